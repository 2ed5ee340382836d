"""How much bsim reads. A file's size is checked while it is unpacked, before it is parsed."""

import io
from typing import IO

from ..core.errors import InputError

MAX_BYTES = 4 * 2**30  # unpacked
MAX_ROWS = 250_000_000
MAX_IDS = 16_000_000  # users, and items: the engine keeps a position in 24 bits
CHUNK_BYTES = 2**20
ADVICE = "Take a sample of users."


def check_bytes(source: str, count: int) -> None:
    """Refuse a source with too many bytes."""
    if count > MAX_BYTES:
        raise InputError(f"{source} is over the limit of {MAX_BYTES / 2**30:g} GB. {ADVICE}")


def check_rows(source: str, count: int) -> None:
    """Refuse a source with too many rows."""
    if count > MAX_ROWS:
        raise InputError(f"{source} has too many rows; the limit is {MAX_ROWS:,}. {ADVICE}")


def check_ids(source: str, count: int) -> None:
    """Refuse a source with too many users or items."""
    if count > MAX_IDS:
        raise InputError(
            f"{source} has {count:,} users or items; the limit is {MAX_IDS:,}. {ADVICE}"
        )


def read_within_limits(stream: IO[bytes] | IO[str] | io.BufferedIOBase, source: str) -> bytes:
    """Read a stream to its end, unless it passes a limit first. Text comes back as UTF-8."""
    content = io.BytesIO()
    line_ends = 0
    while piece := stream.read(CHUNK_BYTES):
        chunk = piece.encode() if isinstance(piece, str) else piece
        content.write(chunk)
        line_ends += chunk.count(b"\n") or chunk.count(b"\r")
        check_bytes(source, content.tell())
        check_rows(source, line_ends - 1)  # one line may be a header
    return content.getvalue()
