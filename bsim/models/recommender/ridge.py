"""The ridge regression from the items that a user has to those that they like."""

from typing import NamedTuple

import numpy as np

from ...engine import workers
from ...engine.compiling import compiled
from ...engine.products import Rows
from .inputs import Catalogue

TASKS = 8  # a fixed number, so that the sums do not vary with the threads


class Moments(NamedTuple):
    """X'WX and X'WY, for the inputs X, the targets Y and the users' weights W."""

    gram: np.ndarray
    cross: np.ndarray

    def copy(self) -> "Moments":
        """Copy both, for a solution that overwrites them."""
        return Moments(self.gram.copy(), self.cross.copy())


def moments_of(catalogue: Catalogue, threads: int | None) -> Moments:
    """Add up the moments of the head, playing down the users who have most items."""
    head = catalogue.head
    counts = catalogue.train.per_user
    inputs = catalogue.inputs[:, :head]
    targets = catalogue.targets[:, :head].data  # in the order of the inputs' entries
    weight = np.maximum(counts, 1) ** -0.5
    weight /= np.average(weight, weights=counts)
    by_user = Rows.of(inputs)
    by_item = Rows.of((inputs * weight[:, None]).tocsc())
    moments = Moments(np.zeros((head, head), np.float32), np.zeros((head, head), np.float32))

    def fill_rows(first: int) -> None:
        _fill_moments(by_item, by_user, targets, first, moments)

    list(workers.run(fill_rows, range(TASKS), threads))
    return moments


def solve(moments: Moments, penalty: float) -> np.ndarray:
    """Return the weights from each item to each other, and overwrite the moments.

    No weight leads from an item to itself, as in Steck's EASE (2019). With P the inverse of the
    penalised gram matrix, they are P cross - P diag(g), for the g that makes the diagonal 0.
    """
    from scipy.linalg import blas, lapack  # slow to import, and only fitting needs it

    gram, cross = moments
    if not len(gram):
        return gram
    np.fill_diagonal(gram, 2 * gram.diagonal() + penalty)  # a popular item is shrunk more
    # P is U U', for a triangular U. All is transposed here, as LAPACK stores matrices by column.
    cholesky, _ = lapack.spotrf(gram.T, overwrite_a=True)
    root, _ = lapack.strtri(cholesky, overwrite_c=True)
    half = blas.strmm(1, root, cross.T, side=1, overwrite_b=True)
    g = np.einsum("ij,ij->i", root, half) / np.einsum("ij,ij->i", root, root)
    for column in range(len(g)):  # all at once would take another matrix
        half[:, column] -= g * root[:, column]
    return blas.strmm(1, root, half, side=1, trans_a=True, overwrite_b=True).T


@compiled
def _fill_moments(
    by_item: Rows, by_user: Rows, targets: np.ndarray, first: int, out: Moments
) -> None:
    for item in range(first, len(out.gram), TASKS):
        gram = out.gram[item]
        cross = out.cross[item]
        for entry in range(by_item.start[item], by_item.start[item + 1]):
            user = by_item.column[entry]
            weighted_input = np.float32(by_item.value[entry])
            for theirs in range(by_user.start[user], by_user.start[user + 1]):
                other = by_user.column[theirs]
                gram[other] += weighted_input * by_user.value[theirs]
                cross[other] += weighted_input * targets[theirs]
