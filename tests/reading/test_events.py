"""Clicks, plays and purchases."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from helpers import CASES
from scipy import sparse

import bsim

pytestmark = pytest.mark.filterwarnings("error::bsim.InputWarning")
WEIGHTS = {"view": 1, "cart": 2, "purchase": 4}
LOG = pd.DataFrame(
    [
        ("ann", "tea", "purchase", 1),
        ("ann", "tea", "view", 5),
        ("ann", "jam", "view", 2),
        ("bob", "tea", "cart", 3),
    ],
    columns=["user", "item", "event", "timestamp"],
)
PAIRS = {("ann", "tea"), ("ann", "jam"), ("bob", "tea")}


def pairs_of(events):
    return set(events.to_frame()[["user", "item"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("order", [1, -1])
def test_a_view_never_undoes_a_purchase_and_the_latest_time_stays(order):
    frame = bsim.read_events(LOG[::order], weights=WEIGHTS).to_frame().set_index(["user", "item"])
    assert frame.loc["ann", "tea"].tolist() == [4, 5]
    assert len(frame) == 3


def test_a_shop_log():
    events = bsim.read_events(CASES / "shop_log.csv", weights=WEIGHTS)
    assert len(events) == 58
    assert (events.strength == 4).sum() == 20


def test_amounts_add_up_and_are_damped():
    plays = pd.DataFrame({"user": "ann", "item": ["a", "a", "b", "c"], "plays": [3, 4, 1, 0]})
    assert bsim.read_events(plays).strength.tolist() == pytest.approx([3, 1])


@pytest.mark.parametrize("name", ["hours.csv", "play_counts.dat"])
def test_files_of_amounts_keep_their_order(name):
    amounts = pd.read_csv(CASES / name, sep=None, engine="python").iloc[:, 2]
    strength = bsim.read_events(CASES / name).strength
    np.testing.assert_allclose(strength, np.log2(1 + amounts[amounts > 0]), rtol=1e-6)


def test_a_column_of_times_is_no_amount():
    events = bsim.read_events(CASES / "clicks_with_time.csv")
    assert set(events.strength) == {1}
    assert events.timestamp is not None


def test_baskets():
    lines = [line.split() for line in (CASES / "adjacency.txt").read_text().splitlines()]
    wanted = {(user, item) for user, *items in lines for item in items}
    assert pairs_of(bsim.read_events(CASES / "adjacency.txt", baskets=True)) == wanted
    with pytest.raises(bsim.InputError, match="baskets=True"):
        bsim.read_events(CASES / "adjacency.txt")
    assert pairs_of(bsim.read_events({"ann": ["tea", "jam"], "bob": ["tea"]})) == PAIRS


def test_every_source_of_ratings_is_one_of_events(tmp_path):
    LOG.to_parquet(tmp_path / "a.parquet")
    LOG.to_excel(tmp_path / "a.xlsx", index=False)
    LOG.to_json(tmp_path / "a.json")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(LOG.to_csv(sep=";").encode("utf-16")))
    wanted = bsim.read_events(LOG, weights=WEIGHTS).checksum
    for source in *tmp_path.iterdir(), io.StringIO(LOG.to_csv(index=False)):
        assert bsim.read_events(source, weights=WEIGHTS).checksum == wanted, source
    assert pairs_of(bsim.read_events(sorted(PAIRS))) == PAIRS
    assert pairs_of(bsim.read_events(sparse.csr_array(np.eye(2)))) == {(0, 0), (1, 1)}


def test_a_kind_with_the_weight_0_is_left_out():
    events = bsim.read_events(LOG, weights=WEIGHTS | {"view": 0})
    assert pairs_of(events) == PAIRS - {("ann", "jam")}


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (LOG, {}, "no weight.*weights="),
        (LOG, {"weights": {"view": 1, "purchase": 4}}, r"no weight: \['cart'\]"),
        (LOG, {"weights": WEIGHTS | {"view": -1}}, "weight of 'view'"),
        (LOG.drop(columns="event"), {"weights": WEIGHTS}, "event="),
        (LOG.drop(columns="event").assign(quantity=[1, 2, -3, 4]), {}, "negative"),
        (LOG, {"weights": WEIGHTS, "scale": (1, 5)}, "is for ratings"),
    ],
)
def test_bad_events_name_their_cause(source, options, cause):
    with pytest.raises(bsim.InputError, match=cause):
        bsim.read_events(source, **options)


@pytest.mark.parametrize(
    "use",
    [bsim.KNN().fit, bsim.Blend().fit, bsim.Factors().fit, bsim.evaluate, bsim.compare],
    ids=["KNN", "Blend", "Factors", "evaluate", "compare"],
)
def test_what_needs_ratings_refuses_events_and_names_recommender(use):
    with pytest.raises(bsim.InputError, match="Recommender"):
        use(bsim.read_events(LOG, weights=WEIGHTS))
