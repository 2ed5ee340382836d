"""Scores on held-out ratings.

`result` scores the settings that it is given, `contest` tunes them first, and `top_n` scores lists.
"""
