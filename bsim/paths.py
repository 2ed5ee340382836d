"""Where the workbook's own files are: inside an installed package, or beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
WORKBOOK = _PACKAGE / "workbook" if (_PACKAGE / "workbook").is_dir() else _PACKAGE.parent
NOTEBOOKS = WORKBOOK / "notebooks"
DATA = WORKBOOK / "data"
STORED_RESULTS = WORKBOOK / "reports" / "results"
