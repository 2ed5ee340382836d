"""One person's exported list, matched to a catalogue."""

import pandas as pd
import pytest
from helpers import CASES

import bsim

FILMS = bsim.read_ratings(CASES / "films.csv")
BOOKS = bsim.read_ratings(CASES / "books.csv")


def by_title(name, ratings, **options):
    profile = bsim.read_profile(CASES / name, ratings, **options)
    titles = ratings.titles[ratings.items.codes(list(profile))]
    return dict(zip(titles, profile.values(), strict=True))


def test_a_remake_is_not_taken_for_the_original():
    with pytest.warns(bsim.InputWarning, match=r"not found.*Harbour Lights \(2021\)"):
        assert "Harbour Lights (1961)" not in by_title("profile_remake.csv", FILMS)
    with pytest.warns(bsim.InputWarning, match="not found"):
        assert by_title("profile_remake_both.csv", FILMS)["Harbour Lights (1961)"] == 10


def test_imdb_ids_match_without_their_prefix():
    assert len(by_title("profile_tt.csv", FILMS)) == 2


def test_five_stars_are_not_taken_for_five_of_ten():
    with pytest.raises(bsim.InputError, match="scale="):
        by_title("profile_five_stars.csv", FILMS)
    assert max(by_title("profile_five_stars.csv", FILMS, scale=(0.5, 5)).values()) == 10


def test_another_sites_ids_do_not_win_by_chance():
    wanted = pd.read_csv(CASES / "profile_other_ids.csv").rename(columns=str.lower)["title"]
    assert list(by_title("profile_other_ids.csv", BOOKS)) == wanted.tolist()


def test_a_zero_below_the_scale_means_unrated():
    assert by_title("profile_shelf_zeros.csv", BOOKS) == {"Ash Road": 5, "Cedar Hill": 3}
