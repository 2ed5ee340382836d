"""What chapters share: parameters, result tables, sentences, tables, figures and exercises."""

from ..core.paths import DATA, STORED_RESULTS
from ..evaluation.result import over_folds, side_by_side
from .cells import definitions
from .display import Link, Verdict, finding, listed, say, show, show_source
from .exercises import check
from .experiments import thinned, turned_round
from .figures import bars, by_k, colour, curves, finish, forest, interval, line, panels
from .interactive import sliders
from .latex import paper_table, to_latex
from .published import PAPER_SETS, across_k, paper_bs, paper_test, table_ii, table_iii
from .results import Results, gather, provenance
from .runs import Run

__all__ = [
    "DATA",
    "PAPER_SETS",
    "STORED_RESULTS",
    "Link",
    "Results",
    "Run",
    "Verdict",
    "across_k",
    "bars",
    "by_k",
    "check",
    "colour",
    "curves",
    "definitions",
    "finding",
    "finish",
    "forest",
    "gather",
    "interval",
    "line",
    "listed",
    "over_folds",
    "panels",
    "paper_bs",
    "paper_table",
    "paper_test",
    "provenance",
    "say",
    "show",
    "show_source",
    "side_by_side",
    "sliders",
    "table_ii",
    "table_iii",
    "thinned",
    "to_latex",
    "turned_round",
]
