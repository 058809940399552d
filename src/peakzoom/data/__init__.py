"""Observations in model coordinates: screening, replicates and cells."""
