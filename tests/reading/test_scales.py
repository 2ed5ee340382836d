"""Which values are ratings, on what scale, and which of two ratings of one pair counts."""

import numpy as np
import pandas as pd
import pytest
from helpers import random_frame

import bsim

pytestmark = pytest.mark.filterwarnings("error")
FRAME = random_frame()


def with_ratings(values):
    return pd.DataFrame({"user": range(len(values)), "item": 1, "rating": values})


@pytest.mark.parametrize(
    ("values", "options", "scale"),
    [
        ([0.5, 1, 4], {}, (0.5, 4, 0.5)),
        ([0, 3, 10], {}, (0, 10, 1)),
        ([-2, -1, 2], {}, (-2, 2, 1)),
        ([-1, 0, 1] * 20, {}, (-1, 1, 1)),
        ([1, 37, 50, 100], {}, (1, 100, 1)),
        ([0] * 3 + [*range(1, 11)] * 30, {}, (0, 10, 1)),
        ([0] * 2 + [*range(4, 11)] * 30, {}, (0, 10, 1)),
        ([1] + [3, 4, 5] * 30, {}, (1, 5, 1)),
        ([1, 3, 5], {"scale": (1, 5)}, (1, 5, 1)),
        ([2, 3.5], {"scale": (1, 5, 0.5)}, (1, 5, 0.5)),
        (np.float32([0.1, 0.2, 0.7]), {}, (0.1, 0.7, 0.1)),
        ([-9.95, 0.123456, 3.14159], {"scale": (-10, 10), "levels": 5}, (-10, 10, 5)),
    ],
)
def test_scales(values, options, scale):
    assert bsim.read_ratings(with_ratings(values), **options).scale == bsim.Scale(*scale)


@pytest.mark.parametrize("stray", [7, 10, 55, -5, 3.7])
def test_a_stray_value_is_refused_and_can_be_skipped(stray):
    frame = FRAME.copy()
    frame.loc[100, "rating"] = stray
    with pytest.raises(bsim.InputError, match=f"{stray} stands apart"):
        bsim.read_ratings(frame)
    skipped = bsim.read_ratings(frame, bad_rows="skip")
    assert skipped.checksum == bsim.read_ratings(FRAME.drop(100)).checksum


@pytest.mark.parametrize("mark", [-1, 0, 99])
def test_a_pile_at_an_end_is_refused_and_can_be_called_unrated(mark):
    is_marked = FRAME.index % 4 == 1
    frame = FRAME.assign(rating=FRAME["rating"].mask(is_marked, mark))
    with pytest.raises(bsim.InputError, match=f"unrated={mark}"):
        bsim.read_ratings(frame)
    assert len(bsim.read_ratings(frame, unrated=mark)) == (~is_marked).sum()
    assert len(bsim.read_ratings(frame, scale=(-1, 99))) == len(frame)


@pytest.mark.parametrize("seed", range(5))
def test_a_row_that_adds_up_tenths_with_gaps_is_left_out(seed):
    rng = np.random.default_rng(seed)
    rating = np.where(rng.random(3000) < 0.02, np.nan, rng.integers(1, 51, 3000) / 10)
    user, item = np.divmod(np.arange(3000), 30)
    frame = pd.DataFrame({"user": user, "item": item, "rating": rating})
    total = pd.DataFrame({"user": [100], "item": [30], "rating": [np.nansum(rating)]})
    with_total = bsim.read_ratings(pd.concat([frame, total]))
    assert with_total.checksum == bsim.read_ratings(frame).checksum


def test_words_are_no_ratings():
    with pytest.raises(bsim.InputError, match="ratings are words"):
        bsim.read_ratings(FRAME.assign(rating="good"))


@pytest.mark.parametrize(("rule", "kept"), [("last", [2, 3]), ("mean", [3.5, 2]), ("max", [5, 3])])
def test_the_rules_for_repeats(rule, kept):
    rows = [("a", "x", 5), ("b", "x", 1), ("a", "x", 2), ("b", "x", 3)]
    assert bsim.read_ratings(rows, repeats=rule).rating.tolist() == kept


def test_many_repeats_are_refused_unless_a_time_tells_the_latest():
    twice = pd.concat([FRAME.assign(timestamp=2), FRAME.assign(rating=3, timestamp=1)])
    assert bsim.read_ratings(twice).checksum == bsim.read_ratings(FRAME).checksum
    with pytest.raises(bsim.InputError, match="repeats="):
        bsim.read_ratings(twice.drop(columns="timestamp"))
    a_few = pd.concat([FRAME.head(10).assign(rating=3), FRAME])
    assert bsim.read_ratings(a_few).checksum == bsim.read_ratings(FRAME).checksum
