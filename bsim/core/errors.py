"""The errors and warnings that bsim raises."""

import re
import warnings

# Terminal escapes, and the marks that reverse the direction of what follows.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """Ratings or settings that bsim cannot use. The message names the cause."""


class NotRatings(InputError):
    """A source that looks like events, such as clicks or plays. `read_events` takes it."""


class InputWarning(UserWarning):
    """Input of which bsim could use only a part. The message says what was left out."""


class ChapterError(RuntimeError):
    """A notebook failed. The message names the cell."""


def printable(text: object) -> str:
    """Spell out control characters, so that they show and do nothing."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def warn(message: str) -> None:
    """Give an `InputWarning`."""
    warnings.warn(printable(message), InputWarning, stacklevel=3)
