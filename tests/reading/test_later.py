"""A model remembers how its data was read, and reads later files alike."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import CASES

import bsim

WEIGHTS = {"view": 1, "purchase": 4}
HEADER = "user,item,event,quantity,date\n"
HISTORY = (
    HEADER + "ann,tea,purchase,1,25/07/2021\nbob,tea,view,,26/07/2021\nbob,jam,view,,27/07/2021\n"
)


@pytest.fixture
def file(tmp_path):
    def write(text):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(text)
        return path

    return write


@pytest.fixture
def model(file):
    fitted = bsim.Recommender().fit(bsim.read_events(file(HISTORY), weights=WEIGHTS))
    return pickle.loads(pickle.dumps(fitted))


def pair(model, user, item):
    return model.train_.to_frame().set_index(["user", "item"]).loc[user, item]


def test_a_late_row_does_not_replace_a_later_rating():
    model = bsim.Recommender().fit(CASES / "late_history.csv").update(CASES / "late_day.csv")
    assert pair(model, "ann", "m1")["rating"] == 5


@pytest.mark.parametrize("as_dates", [False, True])
def test_times_in_another_unit_are_converted(as_dates):
    day = pd.read_csv(CASES / "unit_day_s.csv")
    if as_dates:
        day["timestamp"] = pd.to_datetime(day["timestamp"], unit="s")
    model = bsim.Recommender().fit(CASES / "unit_history_ms.csv").update(day)
    assert model.recommend({}, 1)["item"].tolist() == ["fresh"]
    assert pair(model, "u0", "fresh")["timestamp"] == 1709337600_000
    with pytest.raises(bsim.InputError, match="plain numbers"):
        model.update(day.assign(timestamp=3))


def test_views_without_a_quantity_add_nothing_to_a_purchase(model):
    for _ in range(5):
        model.update(pd.DataFrame({"user": ["ann"], "item": "tea", "event": "view"}))
    assert pair(model, "ann", "tea")["strength"] == 4


def test_a_named_column_is_remembered_for_updates_and_test_sets(file):
    rows = "account,user_id,item\n" + "".join(f"a{n % 6},{n},i{n % 7}\n" for n in range(20))
    later = file("account,user_id,item\na0,77,i3\na1,78,i4\n")
    events = bsim.read_events(file(rows), user="account")
    assert bsim.Recommender().fit(events).update(later).train_.n_users == 6
    assert bsim.evaluate_top_n(events, test=later).unknown.with_unknown_user == 0
    assert bsim.evaluate_top_n(events, str(later)).unknown.with_unknown_user == 0
    assert bsim.Recommender().fit(events).update([("a9", "i1")]).train_.n_users == 7
    with pytest.raises(bsim.InputError, match="account"):
        bsim.Recommender().fit(events).update(file("user_id,item\n77,i3\n"))


@pytest.mark.parametrize("is_read_first", [False, True])
def test_the_history_settles_the_order_of_day_and_month(model, file, is_read_first):
    day = file(HEADER + "cat,tea,view,,03/08/2021\n")
    model.update(bsim.read_events(day, weights=WEIGHTS) if is_read_first else day)
    assert pair(model, "cat", "tea")["timestamp"] == pd.Timestamp("2021-08-03")


def test_a_day_of_one_kind_gets_the_models_weight(model, file):
    day = file(HEADER + "cat,tea,purchase,1,28/07/2021\n")
    with pytest.raises(bsim.InputError, match="same weights="):
        model.update(bsim.read_events(day, weights={"purchase": 9}))
    assert pair(model.update(bsim.read_events(day)), "cat", "tea")["strength"] == 4


@pytest.mark.parametrize("date", ["28/07/2021", ""], ids=["with times", "without"])
def test_the_same_day_given_twice_changes_nothing(model, file, date):
    day = file(HEADER + f"cat,tea,purchase,3,{date}\nann,tea,purchase,2,{date}\n")
    once = model.update(day).train_.checksum
    with pytest.warns(bsim.InputWarning, match="given before"):
        assert model.update(day).train_.checksum == once


def test_an_export_that_overlaps_the_last_counts_each_row_once():
    rows = pd.DataFrame({"user": np.arange(60) % 7, "item": np.arange(60) % 5, "quantity": 2})
    rows["timestamp"] = rows.index
    with pytest.warns(bsim.InputWarning, match="20 rows were given before"):
        model = bsim.Recommender().fit(bsim.read_events(rows[:40])).update(rows[20:])
    assert model.train_.checksum == bsim.read_events(rows).checksum


def test_a_day_without_rows_leaves_the_model_as_it_is(model, file):
    before = model.recommend()
    model.update(file(HEADER)).update(bsim.read_events(file(HEADER), weights=WEIGHTS))
    assert model.recommend().equals(before)
    ratings = bsim.Recommender().fit(CASES / "late_history.csv")
    assert len(ratings.update(file("user,item,rating\n")).train_) == 6
    with pytest.raises(bsim.InputError, match="empty"):
        bsim.Recommender().fit(file(HEADER))
