"""Scores on held-out ratings: `result` for given settings, `tuning` for a fair contest, `ranking` for lists."""

from .result import evaluate

__all__ = ["evaluate"]
