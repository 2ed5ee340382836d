import pytest
from helpers import NASTY, random_frame


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """An empty home folder to work in, but for mine.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    frame = random_frame(scale=(-2, 2, 1))
    frame.assign(user=frame["user"].map("{:03}".format), title=NASTY).to_csv(
        "mine.csv", index=False
    )
