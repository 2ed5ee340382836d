"""`python -m bsim`, the same as the command `bsim`."""

from .cli import main

raise SystemExit(main())
