"""The targets that were set for the self-tuning procedure before it was designed."""

LOCATION_MSE, HEIGHT_MSE = 1.5e-5, 1e-4  # on the 2012 function
YOO_GHOSAL_MSE = 2e-7

SMOOTH_COVERAGE, KINK_COVERAGE = 0.92, 0.85
RELATIVE_WIDTH = 2
FALSE_PEAK_RATE = 0.05

# Mean regret over BoTorch's at small budgets: over all problems, and in any one family.
REGRET_RATIO, FAMILY_REGRET_RATIO = 0.5, 1.5
