"""The best items of each column of scores, and their counts of neighbours."""

import numpy as np

from ...engine.compiling import compiled, inner
from ...engine.products import Rows

LEAST_SCORE = 1e-9  # anything lower is rounding noise
NOTHING = -1


def best_places(scores: np.ndarray, n: int) -> np.ndarray:
    """Return [column, rank]: the rows of the n highest scores above 0. Earlier rows win ties."""
    columns = scores.shape[1]
    places = np.full((columns, n), NOTHING)
    best = np.full((columns, n), LEAST_SCORE, scores.dtype)
    _fill_best(scores, best[:, -1].copy(), best, places)
    return places


def count_neighbours(
    votes: Rows, closeness: np.ndarray, place: np.ndarray, column: np.ndarray
) -> np.ndarray:
    """Count, for some (place, column), the users who have the item and are neighbours."""
    counts = np.zeros(len(place), int)
    _count(votes, closeness, place.astype(int), column.astype(int), counts)
    return counts


@compiled
def _fill_best(
    scores: np.ndarray, needed: np.ndarray, best: np.ndarray, places: np.ndarray
) -> None:
    for place in range(len(scores)):
        gets_in = False  # seldom true, and a test of the whole row is vector code
        for column in range(len(needed)):
            gets_in |= scores[place, column] > needed[column]
        if gets_in:
            for column in range(len(needed)):
                if scores[place, column] > needed[column]:
                    _insert(best[column], places[column], scores[place, column], place)
                    needed[column] = best[column, -1]


@inner
def _insert(best: np.ndarray, places: np.ndarray, score: float, place: int) -> None:
    rank = len(best) - 1
    while rank and score > best[rank - 1]:
        best[rank] = best[rank - 1]
        places[rank] = places[rank - 1]
        rank -= 1
    best[rank] = score
    places[rank] = place


@compiled
def _count(
    votes: Rows, closeness: np.ndarray, place: np.ndarray, column: np.ndarray, out: np.ndarray
) -> None:
    for pair in range(len(out)):
        for entry in range(votes.start[place[pair]], votes.start[place[pair] + 1]):
            out[pair] += closeness[votes.column[entry], column[pair]] > 0
