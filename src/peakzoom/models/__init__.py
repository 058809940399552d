"""Observations to a posterior: the Gaussian process, its noise and feasibility."""
