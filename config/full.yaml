# The report at full size. docs/reproducing.md explains the general settings.
seed: 2012
output: results/full
chapters: [two_stage, rates, self_tuning, diffusion]
jobs: 2
reference: reference/full.csv

two_stage:
  # The settings of Belitser, Ghosal and van Zanten.
  published:
    grid: 25 # first-stage points a side
    span: 0.085
    delta: 0.1
    replicates: 70 # at each second-stage point
    single_grid: 36 # points a side for the single stage
  runs: 10000
  refined_runs: 10000 # of the single stage with continuous refinement
  spans: [0.03, 0.04, 0.05, 0.06, 0.07, 0.085, 0.1, 0.11, 0.12, 0.135, 0.15, 0.175, 0.2]
  deltas: [0.02, 0.03, 0.04, 0.05, 0.06, 0.07, 0.08, 0.09, 0.1, 0.12, 0.14, 0.16, 0.18, 0.2]

rates:
  runs: 250
  coverage_runs: 50 # each fits the posterior
  budgets: 9 # evenly spaced in log n over each study's decades
  resolution: [24, 12, 5, 3] # first-stage grid points to a bandwidth, for d = 1, 2, ...
  tolerance: 0.05 # a slope this close to theory agrees with it
  main: {smoothness: [2.5, 3, 4], dimensions: [1, 2, 3, 4], decades: [4, 8]}
  rough: {smoothness: 2.2, dimension: 3, decades: [4, 8]}
  unknown: {cases: [[2.5, 1], [3, 2], [4, 3]], decades: [4, 8]}
  stranded: {decades: [6, 18]}
  sequential: {dimensions: [1, 2, 3], decades: [2, 5]}
  robust: {smoothness: 3, dimension: 2, decades: [3, 6]}
  theorem: {dimension: 2, decade: 14, delta_decades: [-4, -1], deltas: 13}

self_tuning:
  random: # generated problems, one run each
    first_seed: 600000 # of the generator; seeds from 1,000,000 are reserved
    problem_count: 280 # a multiple of 14 balances the families and the budget classes
  runs: # of the self-tuning procedure
    published: 200 # on the 2012 function
    height_focus: 40 # there, with focus="height"
    yoo_ghosal: 60
    noise: 60 # on pure noise
  peer_runs: # on each published function
    tuning: 600
    two_stage: 2000
    gradient: 400 # Kiefer-Wolfowitz, SPSA and the single stage
    cma_es: 40
    gaussian_process: 16
  comparators: reference/comparators.csv # written by benchmarks/comparators, not by the workflow

diffusion:
  # A file of x and y, such as CCcurve.data. Without one, the ICBM152 corpus callosum is used.
  outline: null
  noise: 0.3 # standard deviation of the lecture's test signal
  random_shapes: 42
  placements: 12 # of the circle and of the ellipse
