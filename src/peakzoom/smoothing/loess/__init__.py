"""Exact local polynomial regression, with the conventions of R's ``loess``."""

from peakzoom.smoothing.loess.fit import LoessFit, loess
from peakzoom.smoothing.loess.smoother import loess_matrix

__all__ = ["LoessFit", "loess", "loess_matrix"]
