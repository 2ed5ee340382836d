"""`Blend`: biases, similar users and similar items, weighted on held-out training ratings."""

from .model import Blend

__all__ = ["Blend"]
