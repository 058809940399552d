# The same rules at small sizes: snakemake --configfile config/quick.yaml
output: results/quick
jobs: 1
reference: reference/quick.csv

two_stage:
  runs: 1000
  refined_runs: 250
  spans: [0.05, 0.085, 0.12, 0.2]
  deltas: [0.02, 0.06, 0.1, 0.16]

rates:
  runs: 12
  coverage_runs: 2
  budgets: 5
  resolution: [4, 3, 2]
  main: {smoothness: [3, 4], dimensions: [1, 2], decades: [3, 5]}
  rough: {decades: [3, 5]}
  unknown: {cases: [[3, 1]], decades: [3, 5]}
  sequential: {dimensions: [1], decades: [2, 3]}
  robust: {decades: [2.5, 3.5]}
  theorem: {deltas: 5}

self_tuning:
  random: { problem_count: 4 }
  runs: { published: 2, height_focus: 1, yoo_ghosal: 2, noise: 2 }
  peer_runs: { tuning: 8, two_stage: 40, gradient: 10, cma_es: 2, gaussian_process: 2 }

diffusion:
  random_shapes: 2
  placements: 2
