"""One kernel for every measure: `layout` arranges ratings, `kernel` walks them, `search` drives it."""
