"""A bar with the time left, for work that takes more than two seconds."""

import sys
from collections.abc import Iterable
from typing import Any, TypeVar

from tqdm import tqdm

Step = TypeVar("Step")


def progress(
    steps: Iterable[Step], total: int | None = None, unit: str = "block"
) -> Iterable[Step]:
    """Yield the steps, with a bar that leaves nothing behind."""
    where: dict[str, Any] = {}
    if "ipykernel" in sys.modules:
        where = {"file": _NotebookLine(), "position": 0, "ncols": 80}
    return tqdm(steps, total=total, unit=unit, delay=2, leave=False, smoothing=0, **where)


class _NotebookLine:
    """One line of output, rewritten in place. Stderr would be red, and a widget would not keep."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        shown = {"text/plain": text.strip()}
        if self._handle is not None:
            self._handle.update(shown, raw=True)
        elif text.strip():
            self._handle = display(shown, raw=True, display_id=True)

    def flush(self) -> None:
        """Do nothing: each write is shown at once."""
