$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
required: [inputs, budget]
properties:
  version: {enum: [1, 2]}  # format 2 only adds keys
  inputs:
    type: [object, integer]
    minProperties: 1
    propertyNames: {type: string}
  correlation: {type: array, items: {type: array, items: {type: number}}}
  correlation_kind: {type: string}
  thresholds: {type: [number, array], items: {type: number}}
  probabilities: {type: [number, array], items: {type: number}}
  failure: {type: string}
  tail: {type: string}
  known: {type: string}
  budget: {type: integer}
  precision: {type: number}
  method: {type: string}
  on_invalid: {type: string}
  seed: {type: integer, minimum: 0}
  simulator:
    type: object
    additionalProperties: false
    properties:
      function: {type: string, pattern: "^.+:\\w+$"}
      vectorized: {type: boolean}
      command: {type: [string, array], minLength: 1, minItems: 1, items: {type: string}}
      timeout: {type: number, exclusiveMinimum: 0, maximum: 1000000}
      retries: {type: integer, minimum: 0, maximum: 100}
      on_crash: {type: string}
      run_in: {type: string}
      templates:
        type: object
        propertyNames: {type: string}
        additionalProperties: {type: string}
      outputs:
        type: object
        minProperties: 1
        propertyNames: {type: string}
        additionalProperties:
          type: [string, object]
          additionalProperties: false
          required: [pattern]
          properties: {pattern: {type: string}, file: {type: string}}
    dependentRequired:
      command: [timeout]
      timeout: [command]
      vectorized: [function]
      run_in: [command]
      templates: [command]
      outputs: [command]
