"""The named data sets. Downloads are tried against a server on loopback."""

import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import real
from internals import change_dataset, force

import bsim

CONTENT = b"1 1 2\n1 2 4\n2 1 3.5\n"


def zipped(content, name="folder/ratings.txt"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


ARCHIVE = zipped(CONTENT)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(max(len(ARCHIVE), len(self.server.body))))
        self.end_headers()
        self.wfile.write(self.server.body)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BSIM_DATA", str(tmp_path))
    force(monkeypatch, "download home", lambda: tmp_path)
    return tmp_path


@pytest.fixture(params=["archive_hash", "file_sha256"])
def server(request, home, monkeypatch):
    hashed = ARCHIVE if request.param == "archive_hash" else CONTENT
    hashes = {"archive_hash": None, request.param: hashlib.sha256(hashed).hexdigest()}
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status = 200
        server.body = ARCHIVE
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/a.zip"
        change_dataset(monkeypatch, "filmtrust", url=url, **hashes)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def test_a_download_is_made_once(server):
    assert len(bsim.load_dataset("filmtrust")) == 3
    server.status = 500
    assert len(bsim.load_dataset("filmtrust")) == 3


@pytest.mark.parametrize(
    ("status", "body"),
    [(404, ARCHIVE), (200, ARCHIVE[:50]), (200, b"<html>" * 99), (200, zipped(CONTENT * 2))],
    ids=["missing", "cut off", "a web page", "other data"],
)
def test_a_broken_download_leaves_nothing(server, home, status, body):
    server.status = status
    server.body = body
    with pytest.raises(bsim.InputError, match=r"Put the file ratings\.txt"):
        bsim.load_dataset("filmtrust")
    assert not [path for path in home.rglob("*") if path.is_file()]


def test_a_data_set_without_a_download_says_what_to_put_where(home):
    with pytest.raises(bsim.InputError, match=r"BX-Book-Ratings\.csv") as caught:
        bsim.load_dataset("bookcrossing")
    assert str(home / "bookcrossing") in str(caught.value)


def test_an_archive_of_bookcrossing_is_judged_by_its_counts(home, monkeypatch):
    (home / "bookcrossing").mkdir()
    archive = zipped(b"User-ID;ISBN;Book-Rating\n1;a;5\n2;a;0\n2;b;9\n", "BX-Book-Ratings.csv")
    (home / "bookcrossing/BX-CSV-Dump.zip").write_bytes(archive)
    with pytest.raises(bsim.InputError, match=r"has \(2, 2, 2\) users, items and ratings"):
        bsim.load_dataset("bookcrossing")
    change_dataset(monkeypatch, "bookcrossing", counts=(2, 2, 2))
    assert len(bsim.load_dataset("bookcrossing")) == 2


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("sample", (671, 9066, 100_004)),
        ("filmtrust", (1508, 2071, 35_494)),
        ("ml-100k", (943, 1682, 100_000)),
        ("ml-1m", (6040, 3706, 1_000_209)),
        ("epinions", (40_163, 139_738, 664_824)),
    ],
)
def test_the_counts_of_real_data(name, counts):
    ratings = real(name)
    assert (ratings.n_users, ratings.n_items, len(ratings)) == counts


def test_bookcrossing_leaves_out_its_zeros():
    ratings = real("bookcrossing")
    assert ratings.scale == bsim.Scale(1, 10)
    assert len(ratings) == pytest.approx(433_668, abs=5)
