"""Where the workbook's files are: inside an installed package, or beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
WORKBOOK = PACKAGE / "workbook" if (PACKAGE / "workbook").is_dir() else PACKAGE.parent
NOTEBOOKS = WORKBOOK / "notebooks"
DATA = WORKBOOK / "data"
STORED_RESULTS = WORKBOOK / "reports" / "results"
