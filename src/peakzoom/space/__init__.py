"""Factors, constraints, and the transform between user units and model coordinates."""
