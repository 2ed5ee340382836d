"""What chapters share: their parameters, sentences, tables and figures, result tables, and each other's cells."""

from ..definitions import definitions
from ..evaluation.result import side_by_side
from ..evaluation.runs import Results, Run, gather, provenance
from ..paths import DATA, STORED_RESULTS
from .display import Link, finding, listed, say, show, to_latex
from .figures import by_k, colour, curves, finish, forest, interval, line, panels

__all__ = [
    "DATA", "STORED_RESULTS", "Link", "Results", "Run", "by_k", "colour", "curves", "definitions", "finding", "finish",
    "forest", "gather", "interval", "line", "listed", "panels", "provenance", "say", "show", "side_by_side", "to_latex",
]  # fmt: skip
