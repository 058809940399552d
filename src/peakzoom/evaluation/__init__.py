"""Evaluating the user's function, serially or in parallel, with independent noise."""

from peakzoom.evaluation.evaluator import Evaluator
from peakzoom.evaluation.pools import Workers
from peakzoom.evaluation.task import Function

__all__ = ["Evaluator", "Function", "Workers"]
