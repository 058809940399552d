"""The convergence rates of Belitser, Ghosal and van Zanten, tested over many budgets."""
