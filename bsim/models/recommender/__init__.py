"""`Recommender`: what to show a user. Chapters 16 and 17 derive it.

score = trend x (ridge + votes) + recent popularity

- `ridge`: a regression from a user's items to the *head*, the most popular items.
- `votes`: other users vote for their items, each with a weight. That reaches the *tail* too.
- `ranker` adds the parts up and explains them, and `tuning` chooses their weights.

Inside, an item goes by its *place*: the head comes first, and then the rest by popularity.
"""

from .model import Recommender

__all__ = ["Recommender"]
