"""Plots of results, in one colour-blind-safe style."""
