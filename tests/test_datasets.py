"""Downloads, against a server on loopback."""

import hashlib
import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import real

import bsim
from bsim.reading import datasets

CONTENT = b"1 1 2\n1 2 4\n2 1 3.5\n"


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("folder/ratings.txt", content)
    return buffer.getvalue()


ARCHIVE = zipped(CONTENT)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, request):
    if "real" not in request.node.name:
        monkeypatch.setenv("BSIM_DATA", str(tmp_path))
        monkeypatch.setattr(datasets, "_download_home", lambda: tmp_path)


@pytest.fixture(params=["archive_hash", "file_sha256"])
def server(request, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(self.server.status)
            self.send_header("Content-Length", str(max(len(ARCHIVE), len(self.server.body))))
            self.end_headers()
            self.wfile.write(self.server.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.body = 200, ARCHIVE
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        digest = hashlib.sha256(ARCHIVE if request.param == "archive_hash" else CONTENT).hexdigest()
        changes = {
            "url": f"http://127.0.0.1:{server.server_port}/a.zip",
            "archive_hash": None,
            request.param: digest,
        }
        monkeypatch.setitem(
            datasets.SOURCES, "filmtrust", replace(datasets.SOURCES["filmtrust"], **changes)
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def test_a_download_is_made_once(server):
    assert len(bsim.load_dataset("filmtrust")) == 3
    server.status = 500
    assert bsim.load_dataset("filmtrust").c == 0.6


@pytest.mark.parametrize(
    ("status", "body"),
    [(404, ARCHIVE), (200, ARCHIVE[:50]), (200, b"<html>" * 99), (200, zipped(CONTENT * 2))],
    ids=["missing", "cut off", "a web page", "other data"],
)
def test_a_broken_download_leaves_nothing(server, tmp_path, status, body):
    server.status, server.body = status, body
    with pytest.raises(bsim.InputError, match=r"Put the file ratings\.txt"):
        bsim.load_dataset("filmtrust")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_data_set_without_a_download_says_what_to_put_where(tmp_path):
    with pytest.raises(bsim.InputError) as caught:
        bsim.load_dataset("bookcrossing")
    assert "BX-Book-Ratings.csv" in str(caught.value)
    assert str(tmp_path / "bookcrossing") in str(caught.value)


def test_real_bookcrossing_leaves_out_its_zeros():
    ratings = real("bookcrossing")
    assert ratings.scale == bsim.Scale(1, 10)
    assert (ratings.n_users, ratings.n_items, len(ratings)) == pytest.approx(
        (77_805, 185_968, 433_668), abs=5
    )
