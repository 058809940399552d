"""Solvers of the heat equation behind `diffuse`. Their input has already been checked."""
