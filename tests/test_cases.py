"""Look-alikes of files that people really have. Where a message gives advice, the test follows it."""

import gzip
import re
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import CASES

import bsim
from bsim.reading import files

pytestmark = pytest.mark.filterwarnings("error::bsim.InputWarning")
PLAIN = (CASES / "plain.csv").read_text()


def shape(ratings):
    """What stays when ids are renamed."""
    return sorted(ratings.per_user), sorted(ratings.per_item), sorted(ratings.rating)


def follow(source, **options):
    """Reads with each option that a refusal or a warning advises, until there is none."""
    for _ in range(3):
        try:
            return bsim.read_ratings(source, **options)
        except (bsim.InputError, bsim.InputWarning) as error:
            if not (advice := re.findall(r"(\w+)=(\S+) \(--", str(error))):
                raise
            options |= {name: eval(value) for name, value in reversed(advice)}
    raise AssertionError(f"the advice goes round in circles: {options}")


@pytest.mark.parametrize(
    "name",
    [
        *["genres.csv", "review_lines.json", "parts.parquet", "total_row.csv", "float_ids.csv"],
        *["review_headlines.csv", "pivot.csv", "wide.xlsx", "dense_zeros.txt", "six_columns.txt"],
    ],
)
def test_it_reads_as_the_plain_file_at_once_or_by_following_the_advice(name):
    assert shape(follow(CASES / name)) == shape(bsim.read_ratings(CASES / "plain.csv"))


@pytest.mark.parametrize("cell", ["a;b;c", "a\tb\tc", "a::b::c", "so very good", '"two\nlines, 5"'])
def test_a_usual_header_decides_the_delimiter(cell, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        PLAIN.replace("\n", f",{cell}\n").replace(cell, "note", 1)
    )
    assert bsim.read_ratings(path).checksum == bsim.read_ratings(CASES / "plain.csv").checksum


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("pivot.csv", "wide=True"),
        ("dense_zeros.txt", "wide=True.*unrated=0"),
        ("six_columns.txt", "several columns could be the rating"),
        ("movies.csv", "list of titles.*titles="),
        ("item_blocks.txt", "items as headings"),
        ("play_counts.dat", "look like counts"),
        ("likert.csv", "ratings are words"),
        ("one_person.csv", r"one person's list.*recommend\(\{item: rating\}\)"),
    ],
)
def test_a_reading_that_is_surely_wrong_is_refused(name, cause):
    with pytest.raises(bsim.InputError, match=cause):
        bsim.read_ratings(CASES / name)


@pytest.mark.parametrize(
    "name", ["movies.csv", "item_blocks.txt", "play_counts.dat", "likert.csv", "one_person.csv"]
)
def test_no_advice_turns_these_into_ratings(name):
    with pytest.raises(bsim.InputError):
        follow(CASES / name)


def test_a_wide_frame_is_refused_by_fit_too():
    with pytest.raises(bsim.InputError, match="wide=True"):
        bsim.KNN().fit(pd.DataFrame(np.loadtxt(CASES / "dense_zeros.txt")))


@pytest.mark.parametrize("mark", [-1, 0, 99])
def test_a_pile_at_the_end_of_the_scale_warns(mark):
    frame = pd.read_csv(CASES / "minus_one.csv")
    frame.iloc[:, 2] = frame.iloc[:, 2].replace(-1, mark)
    with pytest.warns(bsim.InputWarning, match=f"unrated={mark}"):
        assert bsim.read_ratings(frame).warnings
    assert len(follow(frame)) == 51


def test_a_row_number_is_not_taken_for_the_user(tmp_path):
    pd.read_csv(CASES / "plain.csv").to_csv(path := tmp_path / "a.csv", header=False)
    assert shape(follow(path)) == shape(bsim.read_ratings(CASES / "plain.csv"))


def test_escaped_quotes_repeats_headlines_and_titles():
    assert len(bsim.read_ratings(CASES / "escaped_quotes.csv")) == 64
    assert (
        bsim.read_ratings(CASES / "repeats_newest_first.csv")
        .to_frame()
        .query("user == '1' and item == 'a'")["rating"]
        .item()
        == 5
    )
    assert bsim.read_ratings(CASES / "shared_title.csv").n_items == 8
    assert bsim.read_ratings(CASES / "review_headlines.csv").titles is None
    titled, titles = (
        bsim.read_ratings(CASES / "plain.csv", titles=CASES / "movies.csv"),
        pd.read_csv(CASES / "movies.csv"),
    )
    assert set(titled.to_frame()["title"]) == set(titles["title"])


def test_ids_saved_as_floats_are_found():
    plain, floats = (
        bsim.KNN().fit(CASES / name).predict([1, 2, 3], [4, 5, 6])
        for name in ("plain.csv", "float_ids.csv")
    )
    assert floats.tolist() == plain.tolist()


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def test_memory_follows_the_size_of_the_file(tmp_path, monkeypatch):
    rows = [(n % 500, n // 500, 1 + n % 7 % 5) for n in range(20_000)]
    text = "".join(
        f"{user},{item},{rating}{',' * 2000 * (user == item == 3)}\n" for user, item, rating in rows
    )
    (tmp_path / "a.csv").write_text(text)
    book = openpyxl.Workbook()
    for row in [("user", "item", "rating"), *rows[::37]]:
        book.active.append(row)
    book.active["Z1048576"] = "stray"
    book.save(tmp_path / "a.xlsx")
    for name in "a.csv", "a.xlsx":
        assert (
            peak_megabytes(lambda name=name: bsim.read_ratings(tmp_path / name, bad_rows="skip"))
            < 60
        )

    monkeypatch.setattr(files, "MAX_BYTES", 50 * 2**20)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"1,2,3\n" * 10_000_000, 1))

    def refused():
        with pytest.raises(bsim.InputError, match="limit"):
            bsim.read_ratings(tmp_path / "a.gz")

    assert peak_megabytes(refused) < 10


def test_a_very_long_cell_reads(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        f"user,item,rating,review\n1,1,5,{'x' * 140_000}\n2,1,3,y\n"
    )
    assert len(bsim.read_ratings(path)) == 2
