$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
required:
  [output, seeds, seeds_per_job, verdict_seeds, reference, exp1, exp2, exp3, exp4, benchmarks, bayesnet]
properties:
  output: {type: string, description: "The folder that receives results/, figures/ and scratch/."}
  seeds: {$ref: "#/$defs/count", description: Every arm runs seeds 1 to this.}
  seeds_per_job: {$ref: "#/$defs/count", description: Changes no result.}
  verdict_seeds: {$ref: "#/$defs/count", description: The published arms' seeds in the target `verdict`.}
  reference:
    description: The Monte Carlo run that gives the true curve of a problem with no closed form.
    type: object
    additionalProperties: false
    required: [problem, chunks, rollouts_per_chunk, seed]
    properties:
      problem: {type: string}
      chunks: {$ref: "#/$defs/count"}
      rollouts_per_chunk: {$ref: "#/$defs/count"}
      seed: {type: integer, minimum: 0}
  exp1: {$ref: "#/$defs/experiment"}
  exp2: {$ref: "#/$defs/experiment"}
  exp3: {$ref: "#/$defs/experiment"}
  exp4: {$ref: "#/$defs/experiment"}
  benchmarks: {$ref: "#/$defs/experiment"}
  bayesnet: {type: object, description: See paper/bayesnet/schema.yaml.}
  optional: {$ref: "#/$defs/experiment"}

$defs:
  count: {type: integer, minimum: 1}
  counts: {type: array, minItems: 1, items: {$ref: "#/$defs/count"}}
  positive: {type: number, exclusiveMinimum: 0}
  fraction: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
  name: {pattern: "^[A-Za-z0-9_]+$"}

  experiment:
    description: Every arm runs on every cell.
    type: object
    additionalProperties: false
    required: [cells, arms]
    properties:
      cells:
        type: object
        minProperties: 1
        propertyNames: {$ref: "#/$defs/name"}
        additionalProperties: {$ref: "#/$defs/cell"}
      arms:
        type: object
        minProperties: 1
        propertyNames: {$ref: "#/$defs/name"}
        additionalProperties: {$ref: "#/$defs/arm"}
      only: {type: array, items: {type: string}, description: The cells to keep; by default all.}
      first_seed: {$ref: "#/$defs/count"}
      seed_factor: {$ref: "#/$defs/count", description: Run this many times as many seeds.}
      keep_inputs: {type: boolean, description: False leaves the inputs out of the bundles.}
      pareto:
        description: Tails fitted to one arm's draws on the first cell, below these quantiles.
        type: object
        additionalProperties: false
        required: [arm, anchors]
        properties:
          arm: {type: string}
          anchors: {type: array, minItems: 1, items: {$ref: "#/$defs/fraction"}}
      regimes:
        description: The limits that sort runs on the three-lobed problem into regimes.
        type: object
        additionalProperties: false
        required: [amplified_share, collapsed_small_weights, collapsed_draws]
        properties:
          amplified_share: {$ref: "#/$defs/fraction"}
          collapsed_small_weights: {$ref: "#/$defs/count"}
          collapsed_draws: {$ref: "#/$defs/count"}

  cell:
    type: object
    additionalProperties: false
    required: [problem, budget]
    properties:
      problem: {type: string, description: A module of problems/.}
      parameters: {type: object, description: Arguments of its function `problem`.}
      budget: {$ref: "#/$defs/count"}

  arm:
    description: One run a seed, unless it has `per_threshold` or `sweep`.
    type: object
    additionalProperties: false
    required: [method]
    properties:
      method: {type: string, description: A name that aris.estimate takes.}
      settings: {type: object, description: Arguments of the method's class.}
      target: {type: number, description: The run's threshold; by default the cell's own.}
      only: {type: array, items: {type: string}, description: The cells to run on; by default all.}
      shared:
        description: Cells that read the first draws of another cell's run.
        type: object
        additionalProperties: {type: string}
      per_threshold:
        description: >-
          A run for each threshold, on an equal part of the budget. An oracle picks among the
          candidate batch sizes; or the size is that part over `batches`, from `least` to `most`.
        type: object
        additionalProperties: false
        anyOf: [{required: [candidates]}, {required: [batches, least, most]}]
        properties:
          candidates: {$ref: "#/$defs/counts"}
          batches: {$ref: "#/$defs/count"}
          least: {$ref: "#/$defs/count"}
          most: {$ref: "#/$defs/count"}
      sweep:
        description: >-
          Splitting for every fraction and number of moves; an oracle picks one. The population
          is sized for the levels that reach the probability `sized_for`, or else for `max_levels`.
        type: object
        additionalProperties: false
        required: [fractions, moves, least_particles]
        properties:
          fractions: {type: array, minItems: 1, items: {$ref: "#/$defs/fraction"}}
          moves: {$ref: "#/$defs/counts"}
          least_particles: {$ref: "#/$defs/count"}
          sized_for: {$ref: "#/$defs/fraction"}
      read:
        description: How the metrics read the stored draws. A change here reruns no simulation.
        type: object
        additionalProperties: false
        properties:
          estimator: {enum: [origin, pooled]}
          emission_rule: {type: boolean, description: Report nothing below the lowest level.}
          charge_per_move: {enum: [1, 2], description: 2 charges known states again.}
    allOf:
      - if: {properties: {method: {const: default}}}
        then:
          properties:
            settings:
              additionalProperties: false
              properties:
                model: {type: boolean}
                survey: {type: boolean}
                regression: {type: boolean}
                time_series: {type: boolean}
                probes: {type: boolean}
                guards: {type: boolean}
                sobol: {type: boolean}
                curved: {type: boolean}
      - if: {properties: {method: {const: published}}}
        then:
          properties:
            settings:
              additionalProperties: false
              properties:
                <<: &mixture
                  model: {$ref: "#/$defs/model"}
                  batch_size: {type: integer, minimum: 2}
                  weight_cap: {type: [number, "null"], exclusiveMinimum: 0}
                  single_precision: {type: boolean}
                  refit_last: {type: boolean}
                quantile: {$ref: "#/$defs/fraction"}
                defensive: {type: number, minimum: 0, exclusiveMaximum: 1}
                jitter: {$ref: "#/$defs/positive"}
                smoothing: {type: number, minimum: 0}
      - if: {properties: {method: {const: cem}}}
        then:
          properties:
            settings:
              additionalProperties: false
              properties:
                <<: *mixture
                elite_fraction: {$ref: "#/$defs/fraction"}
      - if: {properties: {method: {const: ams}}}
        then:
          properties:
            settings:
              additionalProperties: false
              properties:
                fraction: {$ref: "#/$defs/fraction"}
                moves: {$ref: "#/$defs/count"}
                particles: {$ref: "#/$defs/count"}
                step: {$ref: "#/$defs/positive"}
                max_levels: {$ref: "#/$defs/count"}
                cut_ties: {type: boolean}
      - if: {properties: {method: {const: mc}}}
        then: {properties: {settings: {additionalProperties: false}}}

  model:
    type: object
    required: [kind]
    properties:
      kind: {enum: [full, low_rank]}
    if: {properties: {kind: {const: full}}}
    then:
      additionalProperties: false
      properties:
        <<: &model
          kind: {}
          components: {$ref: "#/$defs/count"}
          partly_unweighted: {type: boolean}
        restarts: {$ref: "#/$defs/count"}
        tolerance: {$ref: "#/$defs/positive"}
        max_steps: {$ref: "#/$defs/count"}
        ridge: {$ref: "#/$defs/positive"}
        ridge_below: {$ref: "#/$defs/positive"}
    else:
      additionalProperties: false
      properties:
        <<: *model
        rank: {$ref: "#/$defs/count"}
        outer_rounds: {$ref: "#/$defs/count"}
        inner_rounds: {$ref: "#/$defs/count"}
        floor: {$ref: "#/$defs/positive"}
