"""Scores on held-out data.

`evaluate` scores predictions with the settings that it is given, and `top_n` scores lists.
`compare` tunes either first, and its `comparison` gives the advice.
"""
