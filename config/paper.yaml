# Every constant of the four experiments of Hadzic, Delecki and Kochenderfer, as their code ran
# them, and beside them the arm `default`: this library's own estimator.
# schema.yaml describes each key. Override any with --config or --configfile.

output: .  # results/, figures/ and scratch/ go here
seeds: 10
seeds_per_job: 10
verdict_seeds: 100

# The crosswalk's true curve, from nominal rollouts. The first two chunks are a run of the
# published size, 26 million.
reference:
  problem: crosswalk
  chunks: 8
  rollouts_per_chunk: 13000000
  seed: 0

exp1:
  cells:
    m10: {problem: toy, parameters: &toy {points: 10, offset: 3, commonest: 1.0e-3}, budget: 25000}
    m25: {problem: toy, parameters: {<<: *toy, points: 25}, budget: 25000}
    m50: {problem: toy, parameters: {<<: *toy, points: 50}, budget: 25000}
    m100: {problem: toy, parameters: {<<: *toy, points: 100}, budget: 25000}
  arms:
    amortized:
      method: published
      target: 0
      settings: &published
        model: &full
          kind: full
          components: 2
          restarts: 5
          tolerance: 1.0e-3
          max_steps: 1000
          ridge: 1.0e-2
          ridge_below: 1.0e-3
          partly_unweighted: true
        batch_size: 1000
        quantile: 0.2
        weight_cap: 10
        defensive: 0
        jitter: 1.0e-4
        single_precision: true
      read: &pooled_with_emission {estimator: pooled, emission_rule: true}
      shared: &one_run_for_all_grids {m25: m10, m50: m10, m100: m10}
    unconditional_cem:
      method: cem
      target: 0
      settings:
        model: *full
        batch_size: 1000
        elite_fraction: 0.2
        weight_cap: 10
        single_precision: true
      read: {estimator: pooled}
      shared: *one_run_for_all_grids
    per_threshold:
      method: published
      settings: *published
      per_threshold: {batches: 10, least: 50, most: 500}
    default: {method: default}

exp2:
  cells:
    d2_B25000:
      problem: shell
      parameters: &d2 {dimension: 2, points: 16, commonest: 1.0e-3, rarest: 1.0e-6, margin: 0.5}
      budget: 25000
    d2_B50000: {problem: shell, parameters: *d2, budget: 50000}
    d20_B25000: {problem: shell, parameters: &d20 {<<: *d2, dimension: 20}, budget: 25000}
    d20_B50000: {problem: shell, parameters: *d20, budget: 50000}
  arms:
    amortized:
      method: published
      target: 0
      settings: *published
      read: *pooled_with_emission
      shared: {d2_B25000: d2_B50000, d20_B25000: d20_B50000}
    per_threshold:
      method: published
      settings: *published
      per_threshold: {candidates: [100, 250, 500]}
    ams:
      method: ams
      target: 0
      settings: {step: 0.5, max_levels: 200, cut_ties: true}
      sweep: {fractions: [0.1, 0.2, 0.3], moves: [5, 10], least_particles: 40, sized_for: 1.0e-6}
      read: {charge_per_move: 2}
    default: {method: default}

exp3:
  cells:
    c2_16: {problem: tail, parameters: {c1: 5.5, c2: 16}, budget: 80000}
    c2_18: {problem: tail, parameters: {c1: 5.5, c2: 18}, budget: 80000}
    c2_20: {problem: tail, parameters: {c1: 5.5, c2: 20}, budget: 80000}
    c2_23: {problem: tail, parameters: {c1: 5.5, c2: 23}, budget: 80000}
  arms:
    conditioned:
      method: published
      target: 0
      settings:
        <<: *published
        model: &three {<<: *full, components: 3}
        batch_size: 2000
        quantile: 0.15
        refit_last: true
    unconditional:
      method: cem
      target: 0
      settings:
        model: *three
        batch_size: 2000
        elite_fraction: 0.15
        weight_cap: 10
        single_precision: true
        refit_last: true
    default: {method: default}
  regimes: {amplified_share: 0.1, collapsed_small_weights: 50, collapsed_draws: 1000}

exp4:
  pareto: {arm: amortized, anchors: [0.02, 0.05, 0.1, 0.2, 0.3]}
  cells:
    d150_B25000:
      problem: crosswalk
      parameters: {thresholds: [0.434, 0.38, 0.32, 0.26, 0.2, 0.14, 0.08, 0]}
      budget: 25000
  arms:
    amortized:
      method: published
      target: 0
      settings:
        <<: *published
        model:
          kind: low_rank
          components: 2
          rank: 10
          outer_rounds: 10
          inner_rounds: 10
          floor: 1.0e-4
          partly_unweighted: true
        weight_cap: null
        defensive: 0.1
      read: {estimator: pooled}
    per_threshold:
      method: published
      settings: *published
      per_threshold: {candidates: [500, 1000]}
    ams:
      method: ams
      target: 0
      settings: {step: 0.194326, max_levels: 8, cut_ties: true}  # the step is 2.38/√150
      sweep: {fractions: [0.1, 0.2, 0.3], moves: [5, 10], least_particles: 40}
      read: {charge_per_move: 2}
    default: {method: default}

# The default estimator on every benchmark problem, on seeds that it was not tuned on.
benchmarks:
  first_seed: 101
  seed_factor: 2
  keep_inputs: false
  cells:
    crosswalk: &crosswalk {problem: crosswalk, budget: 25000}
    toy: &toy_cell {problem: toy, budget: 25000}
    shell_d2: &shell_d2 {problem: shell, parameters: *d2, budget: 25000}
    shell_d20: &shell_d20 {problem: shell, parameters: *d20, budget: 25000}
    tail_16: &tail_16 {problem: tail, parameters: {c2: 16}, budget: 80000}
    tail_18: &tail_18 {problem: tail, parameters: {c2: 18}, budget: 80000}
    tail_20: &tail_20 {problem: tail, parameters: {c2: 20}, budget: 80000}
    tail_23: &tail_23 {problem: tail, parameters: {c2: 23}, budget: 80000}
    rp8: &rp8 {problem: reliability, parameters: {case: rp8}, budget: 25000}
    rp14: &rp14 {problem: reliability, parameters: {case: rp14}, budget: 25000}
    rp22: &rp22 {problem: reliability, parameters: {case: rp22}, budget: 25000}
    rp25: &rp25 {problem: reliability, parameters: {case: rp25}, budget: 25000}
    rp28: &rp28 {problem: reliability, parameters: {case: rp28}, budget: 25000}
    rp33: &rp33 {problem: reliability, parameters: {case: rp33}, budget: 25000}
    rp53: &rp53 {problem: reliability, parameters: {case: rp53}, budget: 25000}
    rp54: &rp54 {problem: reliability, parameters: {case: rp54}, budget: 25000}
    rp63: &rp63 {problem: reliability, parameters: {case: rp63}, budget: 25000}
    rp107: &rp107 {problem: reliability, parameters: {case: rp107}, budget: 25000}
    rp110: &rp110 {problem: reliability, parameters: {case: rp110}, budget: 25000}
    four_branches: &four_branches {problem: reliability, parameters: {case: four_branches}, budget: 25000}
    linear_d100: &linear_d100 {problem: linear, parameters: {dimension: 100}, budget: 25000}
    linear_d1000: &linear_d1000 {problem: linear, parameters: {dimension: 1000}, budget: 25000}
    series: &series
      problem: series
      parameters: {dimension: 50, modes: 4, beta: 4.6, top: 1.2, points: 6}
      budget: 25000
    hidden_lobes: &hidden_lobes {problem: tail, parameters: {c2: 20, dimension: 50}, budget: 25000}
    many_modes: &many_modes
      problem: series
      parameters: {dimension: 20, modes: 20, beta: 5, top: 1, points: 5, rotated: false}
      budget: 25000
    thin_slab: &thin_slab {problem: slab, budget: 25000}
    masked: {problem: masked, parameters: {case: dense_1000}, budget: 1000}
    components: {problem: components, parameters: {case: four_cuts}, budget: 1000}
    crosswalk_5000: {<<: *crosswalk, budget: 5000}
    crosswalk_2500: {<<: *crosswalk, budget: 2500}
    toy_2500: {<<: *toy_cell, budget: 2500}
    shell_d2_2500: {<<: *shell_d2, budget: 2500}
    shell_d20_2500: {<<: *shell_d20, budget: 2500}
    tail_16_2500: {<<: *tail_16, budget: 2500}
    tail_18_2500: {<<: *tail_18, budget: 2500}
    tail_20_2500: {<<: *tail_20, budget: 2500}
    tail_23_2500: {<<: *tail_23, budget: 2500}
    rp8_2500: {<<: *rp8, budget: 2500}
    rp14_2500: {<<: *rp14, budget: 2500}
    rp22_2500: {<<: *rp22, budget: 2500}
    rp25_2500: {<<: *rp25, budget: 2500}
    rp28_2500: {<<: *rp28, budget: 2500}
    rp33_2500: {<<: *rp33, budget: 2500}
    rp53_2500: {<<: *rp53, budget: 2500}
    rp54_2500: {<<: *rp54, budget: 2500}
    rp63_2500: {<<: *rp63, budget: 2500}
    rp107_2500: {<<: *rp107, budget: 2500}
    rp110_2500: {<<: *rp110, budget: 2500}
    four_branches_2500: {<<: *four_branches, budget: 2500}
    linear_d100_2500: {<<: *linear_d100, budget: 2500}
    linear_d1000_2500: {<<: *linear_d1000, budget: 2500}
    series_2500: {<<: *series, budget: 2500}
    hidden_lobes_2500: {<<: *hidden_lobes, budget: 2500}
    many_modes_2500: {<<: *many_modes, budget: 2500}
    thin_slab_2500: {<<: *thin_slab, budget: 2500}
  arms:
    default: {method: default}
    # The ablation: one part off at a time, on cells where it acts.
    no_model: {method: default, settings: {model: false}, only: [masked, toy_2500, rp28_2500]}
    no_model_or_survey:
      {method: default, settings: {model: false, survey: false}, only: [masked, components]}
    no_regression: {method: default, settings: {regression: false}, only: [crosswalk, series]}
    no_time_series: {method: default, settings: {time_series: false}, only: [crosswalk]}
    no_probes: {method: default, settings: {probes: false}, only: [crosswalk, hidden_lobes]}
    no_guards: {method: default, settings: {guards: false}, only: [toy, shell_d2, tail_23]}
    no_sobol: {method: default, settings: {sobol: false}, only: [toy, shell_d20, tail_23]}
    no_curved: {method: default, settings: {curved: false}, only: [thin_slab]}

# Sampling in Bayesian networks. paper/bayesnet/schema.yaml describes each key.
bayesnet:
  seeds: 5
  case_seed: 1
  samples: 100000
  curve: [1000, 10000]
  networks:
    alarm: {label: ALARM, targets: [-5, -6, -7, -8, -9, -10]}
    win95pts: {label: Win95pts, targets: &unlikely [-5, -7, -9, -11, -13, -15]}
    pathfinder: {label: PathFinder, targets: *unlikely}
    hepar2: {label: HEPAR2, targets: *unlikely}
    hailfinder: {label: Hailfinder, targets: *unlikely}
    andes: {label: ANDES, targets: *unlikely}
  samplers:
    lw: {label: LW, method: lw}
    sis: {label: SIS, method: sis}
    ais-bn: {label: AIS-BN, method: ais-bn}
    ais-bn-without-u:
      {label: AIS-BN without U, method: ais-bn, settings: {uniform_parents: false}, plotted: false}
    epis-bn: {label: EPIS-BN, method: epis-bn}
    default: {label: Default, method: default, plotted: false}  # exact on these networks
    default-small:
      {label: "Default, tables of 64", method: default, settings: {largest_table: 64}}
  close_up: {network: alarm, samplers: [lw, ais-bn], curve: [1000, 2000, 4000, 6000, 8000, 10000]}
