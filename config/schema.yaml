$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
required: [seed, output, chapters, jobs, reference, two_stage, rates, self_tuning, diffusion]
properties:
  seed: {type: integer, minimum: 0}
  output: {type: string, minLength: 1}
  chapters:
    type: array
    minItems: 1
    uniqueItems: true
    items: {enum: [two_stage, rates, self_tuning, diffusion]}
  jobs: {type: integer, minimum: 1, maximum: 1000}
  reference: {type: string}

  two_stage:
    type: object
    additionalProperties: false
    required: [published, runs, refined_runs, spans, deltas]
    properties:
      published:
        type: object
        additionalProperties: false
        required: [grid, span, delta, replicates, single_grid]
        properties:
          grid: &grid {type: integer, minimum: 8, maximum: 70}
          span: &span {type: number, exclusiveMinimum: 0}
          delta: &delta {type: number, exclusiveMinimum: 0, maximum: 0.5}
          replicates: {type: integer, minimum: 1}
          single_grid: *grid
      runs: {type: integer, minimum: 2}
      refined_runs: {type: integer, minimum: 2}
      spans: {type: array, minItems: 1, uniqueItems: true, items: *span}
      deltas: {type: array, minItems: 1, uniqueItems: true, items: *delta}

  rates:
    type: object
    additionalProperties: false
    required:
      [runs, coverage_runs, budgets, resolution, tolerance, main, rough, unknown, stranded,
       sequential, robust, theorem]
    properties:
      runs: {type: integer, minimum: 2}
      coverage_runs: {type: integer, minimum: 2}
      budgets: {type: integer, minimum: 5}
      resolution: {type: array, minItems: 1, items: {type: number, minimum: 2}}
      tolerance: {type: number, exclusiveMinimum: 0}
      main:
        type: object
        additionalProperties: false
        required: [smoothness, dimensions, decades]
        properties:
          smoothness:
            type: array
            minItems: 1
            uniqueItems: true
            items: &smoothness {type: number, exclusiveMinimum: 2, maximum: 5}
          dimensions: &dimensions
            type: array
            minItems: 1
            uniqueItems: true
            items: &dimension {type: integer, minimum: 1, maximum: 6}
          decades: &decades
            type: array
            minItems: 2
            maxItems: 2
            items: {type: number, minimum: 2, maximum: 18}
      rough: &one_case
        type: object
        additionalProperties: false
        required: [smoothness, dimension, decades]
        properties: {smoothness: *smoothness, dimension: *dimension, decades: *decades}
      robust: *one_case
      unknown:
        type: object
        additionalProperties: false
        required: [cases, decades]
        properties:
          cases:
            type: array
            minItems: 1
            items: {type: array, minItems: 2, maxItems: 2, items: {type: number, minimum: 1}}
          decades: *decades
      stranded:
        type: object
        additionalProperties: false
        required: [decades]
        properties: {decades: *decades}
      sequential:
        type: object
        additionalProperties: false
        required: [dimensions, decades]
        properties: {dimensions: *dimensions, decades: *decades}
      theorem:
        type: object
        additionalProperties: false
        required: [dimension, decade, delta_decades, deltas]
        properties:
          dimension: *dimension
          decade: {type: integer, minimum: 4, maximum: 18}
          delta_decades: {type: array, minItems: 2, maxItems: 2, items: {type: number, maximum: -1}}
          deltas: {type: integer, minimum: 5}

  self_tuning:
    type: object
    additionalProperties: false
    required: [random, runs, peer_runs, comparators]
    properties:
      random:
        type: object
        additionalProperties: false
        required: [first_seed, problem_count]
        properties:
          first_seed: { type: integer, minimum: 500000, exclusiveMaximum: 1000000 }
          problem_count: { type: integer, minimum: 2 }
      runs:
        type: object
        required: &self_tuning_runs [published, height_focus, yoo_ghosal, noise]
        propertyNames: { enum: *self_tuning_runs }
        additionalProperties: { type: integer, minimum: 1 }
      peer_runs:
        type: object
        required: &self_tuning_peers [tuning, two_stage, gradient, cma_es, gaussian_process]
        propertyNames: { enum: *self_tuning_peers }
        additionalProperties: { type: integer, minimum: 2 }
      comparators: { type: string, minLength: 1 }

  diffusion:
    type: object
    additionalProperties: false
    required: [outline, noise, random_shapes, placements]
    properties:
      outline: {type: [string, "null"], minLength: 1}
      noise: {type: number, exclusiveMinimum: 0}
      random_shapes: {type: integer, minimum: 2}
      placements: {type: integer, minimum: 2}
