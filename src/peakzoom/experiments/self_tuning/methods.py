"""The names under which the methods appear in tables and figures."""

DEFAULT, HEIGHT_FOCUS = "Self-tuning", "Self-tuning, focus on height"

SINGLE_STAGE, TWO_STAGE, FREE_GRID = "Single stage", "Two stages", "Two stages, grid tuned"
KIEFER_WOLFOWITZ, SPSA = "Kiefer-Wolfowitz", "SPSA"
CMA_ES, GAUSSIAN_PROCESS = "CMA-ES", "Thompson sampling"
PEERS = (TWO_STAGE, FREE_GRID, SINGLE_STAGE, KIEFER_WOLFOWITZ, SPSA, CMA_ES, GAUSSIAN_PROCESS)
