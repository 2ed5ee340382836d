"""Files as people save them give the same ratings; broken ones say where, and what mends them."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import bsim
from bsim import reading
from bsim.options import Options
from bsim.reading.delimited import TextTable

ROWS = [
    ("007", "NA", 4.5),
    ("7", "NA", 1.0),
    ("null", "é1", 3.0),
    ("7", "1e3", 2.5),
    ("007", "1000", 5.0),
] + [(f"u{n}", f"i{n % 4}", 1 + n % 9 / 2) for n in range(12)]
FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating"])


def text(sep=",", header=("user", "item", "rating"), end="\n", cell=str):
    return "".join(sep.join(map(cell, row)) + end for row in [header, *ROWS] if row)


def read(tmp_path, content, name="mine.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return bsim.read_ratings(tmp_path / name, **options)


def rows_of(ratings):
    return list(ratings.to_frame()[["user", "item", "rating"]].itertuples(index=False, name=None))


FORMS = {
    "csv": text(),
    "no header": text(header=None),
    "tabs": text("\t"),
    "semicolons and decimal commas": text(";").replace(".", ","),
    "decimal commas, no header": text(";", None).replace(".", ","),
    "double colons": text("::", None),
    "runs of spaces": text("   ", None),
    "aligned": text(" ", cell=lambda value: f"{value:>8}"),
    "full-width digits": text().replace("4.5", "４．５"),
    "RecBole": text("\t", ("user_id:token", "item_id:token", "rating:float")),
    "Amazon": text(header=("user_id", "parent_asin", "rating")),
    "JSON lines": FRAME.to_json(orient="records", lines=True),
    "pipes": text("|"),
    "padded": text(" , "),
    "quoted": text(cell=lambda value: f'"{value}"'),
    "BOM and CRLF": text(end="\r\n").encode("utf-8-sig"),
    "UTF-16": text("\t").encode("utf-16"),
    "Windows-1252": text().encode("cp1252"),
    "blank rows": "\n" + text(end="\n\n") + ",,\n",
    "title": "Ratings export, May 2020\n\n" + text(),
    "trailing delimiter": text(end=",\n"),
    "other names and order": FRAME[["rating", "item", "user"]]
    .set_axis(["Stars", "ISBN", "User-ID"], axis=1)
    .assign(note="a, b")
    .to_csv(),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_text_forms(tmp_path, content):
    assert rows_of(read(tmp_path, content)) == ROWS


def test_containers(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    FRAME.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text().encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("export/README.txt", "hello")
        archive.writestr("export/ratings.csv", text())
    for path in tmp_path.iterdir():
        assert rows_of(bsim.read_ratings(path)) == ROWS, path.name


def test_frames_keep_their_ids_and_matrices_their_stored_zeros():
    frame = pd.DataFrame(
        {"userId": [10, 9], "movieId": ["a", "b"], "rating": [1.0, 2.0], "timestamp": [5, 4]}
    )
    assert (
        bsim.Ratings.from_frame(frame).to_frame().to_numpy().tolist() == frame.to_numpy().tolist()
    )
    matrix = sparse.csr_array(([0, 2, 1], ([0, 0, 3], [1, 2, 2])))
    assert rows_of(bsim.Ratings.from_sparse(matrix)) == [(0, 1, 0), (0, 2, 2), (3, 2, 1)]


@pytest.mark.parametrize(
    "source",
    [
        ROWS,
        FRAME.to_numpy(),
        pl.DataFrame(ROWS, list(FRAME), orient="row"),
        {u: {i: r for v, i, r in ROWS if v == u} for u, _, _ in ROWS},
    ],
    ids=["triples", "array", "Polars", "nested dict"],
)
def test_python_objects(source):
    assert sorted(rows_of(bsim.read_ratings(source))) == sorted(ROWS)


def test_columns_by_option(tmp_path):
    assert (
        rows_of(
            read(
                tmp_path, text(header=("who", "what", "how")), user="who", item="what", rating="how"
            )
        )
        == ROWS
    )
    assert rows_of(read(tmp_path, text(header=None), user=1, item=0)) == [
        (i, u, r) for u, i, r in ROWS
    ]


@pytest.mark.parametrize(
    ("values", "options", "scale"),
    [
        ([0.5, 1, 4], {}, (0.5, 4, 0.5)),
        ([0, 3, 10], {}, (0, 10, 1)),
        ([-2, -1, 2], {}, (-2, 2, 1)),
        ([1, 37, 50, 100], {}, (1, 100, 1)),
        ([1, 3, 5], {"scale": (1, 5)}, (1, 5, 1)),
        ([2, 3.5], {"scale": (1, 5, 0.5)}, (1, 5, 0.5)),
        (np.float32([0.1, 0.2, 0.7]), {}, (0.1, 0.7, 0.1)),
        ([-9.95, 0.123456, 3.14159], {"scale": (-10, 10), "levels": 5}, (-10, 10, 5)),
    ],
)
def test_scales(values, options, scale):
    frame = pd.DataFrame({"user": range(len(values)), "item": 1, "rating": values})
    assert bsim.Ratings.from_frame(frame, **options).scale == bsim.Scale(*scale)


def test_what_is_left_out_is_counted(tmp_path):
    ratings = read(
        tmp_path, text() + "7,NA,2\nx,y,\nx,z,N/A\nx,w,0\nx,v,good\n", unrated=0, bad_rows="skip"
    )
    assert set(rows_of(ratings)) == {*ROWS, ("7", "NA", 2)} - {("7", "NA", 1)}
    for note in (
        "without a rating, left out: 2",
        "last rating; left out: 1",
        "not rated, left out: 1",
        "no number, left out: 1",
    ):
        assert note in " ".join(ratings.notes)


def test_titles_and_dates(tmp_path):
    ratings = read(
        tmp_path,
        'user,item,rating,date,title\n1,a,1,2020-03-01,"One, ""the"" first"\n2,b,2,2019-01-31,NA\n',
    )
    assert ratings.titles.tolist() == ['One, "the" first', "NA"]
    assert ratings.to_frame()["timestamp"].dt.year.tolist() == [2020, 2019]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "mine.csv is empty"),
        ("user,item,rating\n", {}, "mine.csv is empty"),
        (text() + "a,b,good\n", {}, "mine.csv, line 19.*'good'.*--bad-rows skip"),
        (text() + "a,b,3,5\n", {}, "line 19: more cells"),
        (text() + ",b,3\n", {}, "line 19: a rating with no user"),
        (text() + 'a,"b,3\nc,d,4\n', {}, "line 19: a quote.*--quote none"),
        (text() + "a,b,55\n", {"scale": (1, 5, 0.5)}, "line 19: the rating 55 is off the scale"),
        (text() + "a,b,inf\n", {}, "line 19"),
        (text(header=("who", "what", "how")), {}, "--user-column"),
        ("user,item,rating,score\n1,2,3,4\n", {}, "could be 'rating' or 'score'.*--rating-column"),
        ("1,2,1\n2,3,1\n", {}, "implicit feedback"),
        ("user,item\n1,2\n", {}, "implicit feedback"),
        ("1,1,0.1234\n2,2,0.98765\n3,3,0.5551\n", {}, "continuous.*--levels"),
        (text(), {"scale": (0, 1000)}, "limit is 256"),
        (text(), {"delimiter": ","}, "Unknown reading option"),
        (gzip.compress(text().encode()), {}, "mine.csv"),
    ],
)
def test_broken_files(tmp_path, content, options, cause):
    with pytest.raises(bsim.InputError, match=cause):
        read(tmp_path, content, **options)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.xlsx", "a.parquet"])
def test_cut_off_containers(tmp_path, name):
    with pytest.raises(bsim.InputError, match=f"Cannot read .*{name}"):
        read(tmp_path, gzip.compress(text().encode())[:40], name)


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(reading.files, "MAX_BYTES", 10_000)
    with pytest.raises(bsim.InputError, match="over the limit"):
        read(tmp_path, gzip.compress(text().encode() * 100), "big.csv.gz")
    monkeypatch.setattr(reading.rows, "MAX_RATINGS", 10)
    with pytest.raises(bsim.InputError, match="the limit is 10"):
        read(tmp_path, text())


@pytest.mark.parametrize("sep", [",", ";", "\t", "|", "::"])
def test_arrow_takes_only_files_that_it_splits_as_the_strict_reader_does(sep):
    rng, taken = np.random.default_rng(0), 0
    plain = ["", "a", "NA", "é ", 'a"b', '""', f'"a{sep}b"', '"a""b"', "a\\", ":a"]
    odd = [" a", ' "a"', '"a"b', '"', '"a\nb"', "\n", "\r", sep, '"a" ']
    for _ in range(400):
        rows = [
            sep.join(rng.choice(odd if rng.random() < 0.08 else plain) for _ in range(3))
            for _ in range(4)
        ]
        end = str(rng.choice(["\n", "\r\n"]))
        table = TextTable(
            (end.join(rows) + end * int(rng.integers(3))).encode(),
            "",
            Options.checked({"sep": sep}),
        )
        if fast := table._regular_cells([0, 1, 2], 3):
            taken += 1
            assert [
                list(row) for row in zip(*(fast[0][at].to_pylist() for at in range(3)), strict=True)
            ] == [*table.rows()]
    assert 40 < taken < 300


@pytest.mark.parametrize("seed", range(5))
def test_a_row_that_adds_up_tenths_with_gaps_is_left_out(seed):
    rng = np.random.default_rng(seed)
    rating = np.where(rng.random(3000) < 0.02, np.nan, rng.integers(1, 51, 3000) / 10)
    frame = pd.DataFrame(
        {"user": np.arange(3000) // 30, "item": np.arange(3000) % 30, "rating": rating}
    )
    summed = pd.concat(
        [frame, pd.DataFrame({"user": [100], "item": [30], "rating": [np.nansum(rating)]})]
    )
    assert bsim.read_ratings(summed).checksum == bsim.read_ratings(frame).checksum


@pytest.mark.filterwarnings("error")
def test_a_column_without_a_number_gives_its_error_and_no_warning():
    with pytest.raises(bsim.InputError, match="ratings are words"):
        bsim.read_ratings(FRAME.assign(rating="good"))
