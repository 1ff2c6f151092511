# A few seconds of every rule, for the tests. It overrides paper.yaml; null removes an entry.
# Its numbers mean nothing, so it writes under scratch/.

output: scratch/smoke
seeds: 2
verdict_seeds: 2

reference: {chunks: 2, rollouts_per_chunk: 20000}

exp1:
  cells: {m10: {budget: 2000}, m25: {budget: 2000}, m50: null, m100: null}
  arms:
    amortized: {settings: {batch_size: 200}}
    unconditional_cem: {settings: {batch_size: 200}}
    default: &sampler {settings: {model: false}}  # as at the real budgets; benchmarks has a model

exp2:
  cells:
    d2_B25000: {budget: 1000, parameters: {points: 3}}
    d2_B50000: {budget: 2000, parameters: {points: 3}}
    d20_B25000: null
    d20_B50000: null
  arms: {default: *sampler}

exp3:
  cells: {c2_16: {budget: 6000}, c2_18: null, c2_20: null, c2_23: null}
  arms: {default: *sampler}

exp4:
  cells:
    d150_B25000: {budget: 2000, parameters: {thresholds: [0.434, 0.32]}}

benchmarks:
  seed_factor: 1
  only: [toy_2500]
  cells: {toy_2500: {budget: 400}}

bayesnet:
  seeds: 2
  samples: 2000
  curve: [1000]
  networks:
    {alarm: {targets: [-3, -4]}, win95pts: null, pathfinder: null, hepar2: null, hailfinder: null, andes: null}
  close_up: {curve: [1000, 2000]}

optional:
  only: [walk]
  cells: {walk: {budget: 400}}
