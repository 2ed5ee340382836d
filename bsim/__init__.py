"""Bayesian similarity for collaborative filtering, and its rivals.

The public names are listed in `__init__.pyi`. Each loads at its first use, so that
`bsim --help` does not wait for numba.
"""

import sys

import lazy_loader

from . import storage
from .core import VERSION

__version__ = VERSION
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "notebook"]  # that one loads matplotlib

sys.meta_path.append(storage.GoneModules())  # so that old pickles find their classes
