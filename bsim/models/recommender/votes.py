"""Two ways to weigh the other users' votes: by a walk over all of them, or by the K nearest."""

from typing import NamedTuple

import numpy as np

from ...engine.products import Rows
from ..neighbours import Neighbours
from .inputs import Catalogue

USER_POWER = 0.3  # a step of the walk divides by a user's count to this power
ITEM_POWER = 0.5  # and by an item's to this one
POPULARITY = 0.4  # popular items get some of that back as votes, and less as inputs
POWER_ITERATIONS = 15
USUAL_K = 200


class Batch(NamedTuple):
    """Some users. Arrays about them have a column for each."""

    codes: np.ndarray
    inputs: Rows  # [user, place]

    @property
    def entries(self) -> tuple[np.ndarray, np.ndarray]:
        """The place and the column of each input."""
        counts = np.diff(self.inputs.start).astype(int)
        return self.inputs.column, np.repeat(np.arange(len(self.codes)), counts)


class Voters(NamedTuple):
    """[training user, column]: each vote's weight, and whether its voter is a neighbour."""

    weight: np.ndarray
    closeness: np.ndarray  # above 0 for a neighbour


class Walk:
    """A filter on the graph of users and items, after GF-CF (Shen et al. 2021) and BSPM.

    With A the inputs, scaled by both counts and to norm 1, the votes are (G - sharpening x G^2)
    of a user's items, for G = A'A. The second term takes off what is merely popular around
    them. It takes four sparse products, so time and memory follow the count of events.

    `smoothing` is added to every count. Without it, one obscure item that two light users share
    would outweigh all else that is known of them.
    """

    k = USUAL_K  # the neighbours that are listed on request

    def __init__(self, catalogue: Catalogue, smoothing: float, sharpening: float) -> None:
        self._sharpening = sharpening
        inputs = catalogue.inputs
        of_user = (inputs.sum(axis=1) + smoothing) ** -USER_POWER
        count = inputs.sum(axis=0) + smoothing
        steps = (inputs * of_user[:, None] * count**-ITEM_POWER).tocsr().astype(np.float32)
        self._to_users = Rows.of(steps)
        self._to_items = Rows.of(steps.T.tocsr())

        norm = self._norm()
        for rows in self._to_users, self._to_items:
            rows.value[:] /= norm
        self._entering = (count**-POPULARITY).astype(np.float32)
        votes = catalogue.targets * (of_user / norm)[:, None] * count ** (POPULARITY - ITEM_POWER)
        self.votes = Rows.of(votes.T.tocsr().astype(np.float32))  # [place, user]

    def voters(self, batch: Batch, _: Neighbours | None) -> Voters:
        """Walk from some users' items to the users who have them, and then once more round."""
        place, column = batch.entries
        start = np.zeros((len(self._entering), len(batch.codes)), np.float32)
        start[place, column] = batch.inputs.value * self._entering[place]
        near = self._to_users.times(start)
        return Voters(self._sharpened(near), near)

    def weights_to(self, place: int) -> np.ndarray:
        """Walk backwards from one item: what an input of 1 at each place adds to its votes."""
        entries = slice(self.votes.start[place], self.votes.start[place + 1])
        holders = np.zeros((len(self._to_users.start) - 1, 1), np.float32)
        holders[self.votes.column[entries], 0] = self.votes.value[entries]
        return self._to_items.times(self._sharpened(holders))[:, 0] * self._entering

    def _sharpened(self, of_users: np.ndarray) -> np.ndarray:
        further = self._to_users.times(self._to_items.times(of_users))
        further *= -self._sharpening
        return np.add(further, of_users, out=further)

    def _norm(self) -> float:
        vector = np.ones((len(self._to_items.start) - 1, 1), np.float32)
        for _ in range(POWER_ITERATIONS):
            vector = self._to_items.times(self._to_users.times(vector / np.abs(vector).max()))
        return float(
            np.sqrt(np.square(self._to_users.times(vector)).sum() / np.square(vector).sum())
        )


class Nearest:
    """The k nearest users vote, each with their share of the total similarity."""

    def __init__(self, catalogue: Catalogue, k: int) -> None:
        self.k = k
        self._users = catalogue.train.shape[0]
        self.votes = Rows.of(catalogue.targets.T.tocsr())

    def voters(self, batch: Batch, neighbours: Neighbours | None) -> Voters:
        """Search for some users' nearest."""
        shares = np.zeros((self._users, len(batch.codes)), np.float32)
        if neighbours is not None and self.k:
            found = neighbours.search.nearest(neighbours.subjects, batch.codes, self.k, threads=1)
            total = np.bincount(found.row, found.similarity, len(batch.codes))
            shares[found.neighbour, found.row] = found.similarity / total[found.row]
        return Voters(shares, shares)
