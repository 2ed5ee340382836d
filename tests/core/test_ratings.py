"""Parts of ratings, and splits."""

import numpy as np
import pandas as pd
import pytest
from helpers import random_frame

import bsim

FRAME = random_frame().sample(frac=1, random_state=0, ignore_index=True)
FRAME["timestamp"] = np.random.default_rng(0).integers(50, size=len(FRAME))
RATINGS = bsim.read_ratings(FRAME)


def assert_holds(part, rows):
    pd.testing.assert_frame_equal(part.to_frame(), rows.reset_index(drop=True), check_dtype=False)


def test_every_array_follows_the_rows_of_the_source():
    assert_holds(RATINGS, FRAME)
    assert RATINGS.users.given[RATINGS.user].tolist() == FRAME["user"].tolist()
    assert RATINGS.liked.tolist() == (FRAME["rating"] >= 4).tolist()
    assert_holds(RATINGS.split(2)[1], FRAME[RATINGS.fold_numbers() == 2])


def test_take_goes_by_the_rows_of_to_frame():
    is_high = RATINGS.to_frame()["rating"] >= 4
    for mask in is_high, is_high.to_numpy(), is_high.sample(frac=1, random_state=1):
        assert_holds(RATINGS.take(mask), FRAME[is_high])


def test_take_of_shuffled_rows_gives_sound_ratings():
    rows = np.random.default_rng(0).permutation(len(FRAME))[:200]
    part = RATINGS.take(rows)
    assert_holds(part, FRAME.iloc[np.sort(rows)])
    from_part, from_frame = (bsim.KNN("pcc").fit(each) for each in (part, FRAME.iloc[rows]))
    np.testing.assert_allclose(from_part.predict(FRAME), from_frame.predict(FRAME))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [([True], "1 entries"), ([0, 0], "twice"), ([10**6], "numbered from 0"), ([0.5], "take needs")],
)
def test_take_refuses_what_names_no_rows(rows, cause):
    with pytest.raises(bsim.InputError, match=cause):
        RATINGS.take(rows)


@pytest.mark.parametrize("per_user", [False, True])
def test_a_time_split_trains_on_the_past(per_user):
    parts = RATINGS.split_by_time(per_user=per_user)
    train, test = (part.to_frame().assign(everyone=0) for part in parts)
    key = "user" if per_user else "everyone"
    waits = test.groupby(key)["timestamp"].min() - train.groupby(key)["timestamp"].max()
    assert waits.min() > 0
    assert set(test[key]) <= set(train[key])
    assert len(train) + len(test) == len(FRAME)
    assert len(test) / len(FRAME) == pytest.approx(0.2, abs=0.05)


def test_a_user_with_one_rating_stays_in_training():
    rows = {"user": [1, 2, 2], "item": [1, 1, 2], "rating": [1, 2, 3], "timestamp": [9, 1, 2]}
    _, test = bsim.read_ratings(pd.DataFrame(rows)).split_by_time(per_user=True)
    assert test.timestamp.tolist() == [2]


@pytest.mark.parametrize("unit", ["dates", "seconds", "milliseconds"])
def test_a_cut_at_a_date_works_whatever_the_times_are_kept_in(unit):
    dates = pd.Timestamp("2011-10-01") + pd.to_timedelta(FRAME["timestamp"], "D")
    seconds = (dates - pd.Timestamp(0)) // pd.Timedelta("1s")
    times = {"dates": dates, "seconds": seconds, "milliseconds": 1000 * seconds}[unit]
    _, test = bsim.read_ratings(FRAME.assign(timestamp=times)).split_by_time(at="2011-11-01")
    assert len(test) == (FRAME["timestamp"] >= 31).sum()


def test_rolling_splits_each_train_on_all_before_and_test_up_to_the_next():
    (early, middle), (most, late) = RATINGS.rolling_splits([40, 30])
    time = FRAME["timestamp"]
    assert_holds(early, FRAME[time < 30])
    assert_holds(middle, FRAME[time.between(30, 39)])
    assert_holds(most, FRAME[time < 40])
    assert_holds(late, FRAME[time >= 40])
    shares = [len(test) / len(FRAME) for _, test in RATINGS.rolling_splits(3, share=0.1)]
    assert shares == pytest.approx([0.1] * 3, abs=0.03)


def test_a_cut_that_leaves_one_side_empty_is_refused():
    for moment in -1, 1000:
        with pytest.raises(bsim.InputError):
            RATINGS.split_by_time(at=moment)
