"""Look-alikes of files that people really have. A test follows the advice that a refusal gives."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import CASES, following_the_advice
from pyarrow import parquet

import bsim

pytestmark = pytest.mark.filterwarnings("error::bsim.InputWarning")
BASE = bsim.read_ratings(CASES / "base.csv")
PLAIN = bsim.read_ratings(CASES / "plain.csv")


def shape(ratings):
    """Return what stays when ids are renamed."""
    return sorted(ratings.per_user), sorted(ratings.per_item), sorted(ratings.rating)


@pytest.mark.parametrize(
    "name",
    [
        *["pandas_default.json", "pandas_split.json", "wrapped.json", "pandas_unnamed.csv"],
        *["mixed_ids.csv", "prefixed_rating.csv", "side_note.xlsx", "with_readme.zip"],
        *["savetxt_header.txt", "savetxt_default.txt", "r_write_table.txt", "matrix.mtx"],
    ],
)
def test_an_ordinary_file_reads_as_the_clean_one(name):
    ratings = bsim.read_ratings(CASES / name)
    assert ratings.checksum == BASE.checksum
    assert ratings.per_user[ratings.users.codes([1])] == BASE.per_user[BASE.users.codes([1])]


@pytest.mark.parametrize(
    "name",
    [
        *["genres.csv", "review_lines.json", "parts.parquet", "total_row.csv", "float_ids.csv"],
        *["review_headlines.csv", "pivot.csv", "wide.xlsx", "dense_zeros.txt"],
    ],
)
def test_an_odd_file_reads_at_once_or_by_following_the_advice(name):
    assert shape(following_the_advice(CASES / name)) == shape(PLAIN)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("one_typo.csv", r"line \d+: the rating 10.*scale=.*bad_rows="),
        ("rounded_isbns.csv", "lost digits"),
        ("two_aspects.csv", "repeats="),
        ("repeat_ambiguous_dates.csv", "date_format="),
        ("minus_one.csv", "unrated=-1"),
        ("pivot.csv", "wide=True"),
        ("dense_zeros.txt", "wide=True.*unrated=0"),
        ("six_columns.txt", "several columns could be the rating"),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_option_that_mends_it(name, cause):
    with pytest.raises(bsim.InputError, match=cause):
        bsim.read_ratings(CASES / name)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("hours.csv", "amounts.*read_events"),
        ("play_counts.dat", "amounts.*read_events"),
        ("clicks_with_time.csv", "no rating.*read_events"),
        ("adjacency.txt", r"list of items.*read_events\(.*baskets=True"),
        ("shop_log.csv", "read_events"),
        ("movies.csv", "list of titles.*titles="),
        ("item_blocks.txt", "items as headings"),
        ("likert.csv", "ratings are words"),
        ("one_person.csv", r"one person's list.*recommend\(\{item: rating\}\)"),
    ],
)
def test_what_has_no_ratings_says_what_it_is_and_no_advice_makes_ratings_of_it(name, cause):
    with pytest.raises(bsim.InputError, match=cause):
        following_the_advice(CASES / name)


def test_the_mended_files():
    assert shape(bsim.read_ratings(CASES / "six_columns.txt", rating=4)) == shape(PLAIN)
    assert bsim.read_ratings(CASES / "one_typo.csv", bad_rows="skip").scale == BASE.scale
    assert len(bsim.read_ratings(CASES / "two_aspects.csv", repeats="mean")) == len(BASE)
    for form in "%d/%m/%Y", "%m/%d/%Y":
        frame = bsim.read_ratings(CASES / "repeat_ambiguous_dates.csv", date_format=form).to_frame()
        assert frame.query("user == '1' and item == '1'")["rating"].item() == 2


@pytest.mark.parametrize("name", ["long_ids_null.jsonl", "long_ids_null.parquet"])
def test_long_ids_stay_exact_beside_a_missing_one(name):
    ratings = bsim.read_ratings(CASES / name, bad_rows="skip")
    assert shape(ratings) == shape(BASE)
    text = (CASES / name).read_text() if name.endswith("jsonl") else None
    text = text or str(parquet.read_table(CASES / name).to_pydict())
    assert set(ratings.users.text) <= set(re.findall(r"\d{17,}", text))


def test_a_wide_frame_is_refused_by_fit_too():
    with pytest.raises(bsim.InputError, match="wide=True"):
        bsim.KNN().fit(pd.DataFrame(np.loadtxt(CASES / "dense_zeros.txt")))


def test_a_row_number_is_not_taken_for_the_user(tmp_path):
    pd.read_csv(CASES / "plain.csv").to_csv(tmp_path / "a.csv", header=False)
    assert shape(following_the_advice(tmp_path / "a.csv")) == shape(PLAIN)


def test_quotes_may_be_escaped_by_a_backslash():
    assert len(bsim.read_ratings(CASES / "escaped_quotes.csv")) == 64


def test_a_repeat_goes_by_time_and_not_by_row():
    frame = bsim.read_ratings(CASES / "repeats_newest_first.csv").to_frame()
    assert frame.query("user == '1' and item == 'a'")["rating"].item() == 5


def test_titles():
    assert bsim.read_ratings(CASES / "shared_title.csv").n_items == 8
    assert bsim.read_ratings(CASES / "review_headlines.csv").titles is None
    for ratings, titles in ("plain.csv", "movies.csv"), ("base.csv", "two_title_columns.csv"):
        titled = bsim.read_ratings(CASES / ratings, titles=CASES / titles)
        assert set(titled.titles) == set(pd.read_csv(CASES / titles)["title"])
