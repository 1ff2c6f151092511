$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
required: [bayesnet]
properties:
  bayesnet:
    type: object
    additionalProperties: false
    required: [seeds, case_seed, samples, curve, networks, samplers, close_up]
    properties:
      seeds: {$ref: "#/$defs/count", description: Every sampler runs seeds 1 to this on each case.}
      case_seed: {type: integer, minimum: 0, description: Decides the evidence.}
      samples: {$ref: "#/$defs/samples", description: The budget of the table's figures.}
      curve: {$ref: "#/$defs/budgets", description: Further budgets for the plots.}
      networks:
        description: By the name of pgmpy's file. Null removes one.
        type: object
        additionalProperties:
          type: [object, "null"]
          additionalProperties: false
          required: [label, targets]
          properties:
            label: {type: string}
            targets:
              description: The log10 P(e) that each case aims for.
              type: array
              minItems: 1
              items: {type: number, exclusiveMaximum: 0, minimum: -300}
      samplers:
        description: The arms. Null removes one; the others are compared with lw.
        type: object
        required: [lw]
        propertyNames: {pattern: "^[A-Za-z0-9_-]+$"}
        properties:
          lw: {$ref: "#/$defs/sampler", type: object}
        additionalProperties: {$ref: "#/$defs/sampler"}
      close_up:
        description: The plot of a few samplers on one network at small budgets.
        type: object
        additionalProperties: false
        required: [network, samplers, curve]
        properties:
          network: {type: string}
          samplers: {type: array, minItems: 1, items: {type: string}}
          curve: {$ref: "#/$defs/budgets", minItems: 1}

$defs:
  count: {type: integer, minimum: 1}
  samples: {type: integer, minimum: 100, maximum: 100000000}
  budgets: {type: array, items: {$ref: "#/$defs/samples"}}
  sampler:
    type: [object, "null"]
    additionalProperties: false
    required: [label, method]
    properties:
      label: {type: string}
      method: {enum: [default, ais-bn, epis-bn, sis, lw, logic]}
      settings: {type: object, description: Keyword arguments of the sampler's class.}
      plotted: {type: boolean, description: False runs it at the table's budget only.}
