"""Plane curves and their curvature."""
