"""Scores on held-out ratings: `result` for given settings, `tuning` for a fair contest, `ranking` for lists."""
