"""The neighbour search: `layout` arranges ratings, `kernel` walks them, and `search` or `pairs` drives it."""
