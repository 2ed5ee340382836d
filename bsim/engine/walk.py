"""From one user's co-ratings to their similarity with every other user.

A built-in measure is two small functions. `terms` says what one co-rating adds to a pair's sums,
and `finish` turns the sums into a similarity. They arrive as pointers, so that this file
compiles once for all measures.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import uint64

from .compiling import compiled, inlined, pasted
from .lanes import load, prefetch, store
from .records import Profiles, Raters, Terms, Tile
from .roster import DENSE, Roster, find_marked

TILE_PADDING = 8  # keeps the rows of a tile off each other's cache sets


class Recipe(NamedTuple):
    """The shape of a measure's sums, and its settings."""

    sums_per_plane: int  # 1, 4 or 8; terms with y need 1 or 4
    planes: int
    walk_settings: np.ndarray  # for `terms`
    settings: np.ndarray  # for `finish`: a row for each of the measures that share the walk
    tables: np.ndarray  # and a table for each
    scores_strangers: bool  # two users with nothing in common can be neighbours


class Picked(NamedTuple):
    """Room for the raters on the roster, picked out of a longer list."""

    position: np.ndarray  # in that list
    place: np.ndarray
    value: np.ndarray


class Scratch(NamedTuple):
    """One task's working memory. `sums` is all zero between walks."""

    sums: np.ndarray  # [plane, place and sum]: a group of raters stays within one small plane
    roster: Roster
    picked: Picked
    co_rating: np.ndarray  # of one CO_RATING
    terms: np.ndarray  # of one TERMS
    tile_sums: np.ndarray
    others_rated: np.ndarray  # empty if the measure does not ask


@compiled
def score_user(
    terms: Callable[..., None],
    finish: Callable[..., None],
    recipe: Recipe,
    profiles: Profiles,
    user: int,
    raters: Raters,
    places: int,
    scratch: Scratch,
    similarity: np.ndarray,
) -> int:
    """Fill similarity[measure, place] for one user, and return the roster's count of places."""
    places = walk(terms, recipe, profiles, user, raters, places, scratch)
    rated = profiles.statistics[user]["count"]
    count = len(raters.user_statistics) if places == DENSE else places
    tile_size = scratch.tile_sums.shape[1] - TILE_PADDING
    for first in range(0, count, tile_size):
        size = min(tile_size, count - first)
        _move_into_tile(scratch, recipe, first, size)
        for pair in range(min(size, len(scratch.others_rated))):
            other = first + pair if places == DENSE else scratch.roster.user_at[first + pair]
            scratch.others_rated[pair] = raters.user_statistics[other]["count"]
        for measure in range(len(recipe.settings)):
            next_row = (measure + 1) * similarity.shape[1] + first
            for ahead in range(0, size, 8):  # many measures' rows outgrow the cache
                prefetch(similarity, next_row + ahead)
            settings = recipe.settings[measure]
            table = recipe.tables[measure]
            tile = Tile(scratch.tile_sums, rated, scratch.others_rated, settings, table)
            finish(tile, similarity[measure][first : first + size])
    return places


@pasted
def walk(
    terms: Callable[..., None],
    recipe: Recipe,
    profiles: Profiles,
    user: int,
    raters: Raters,
    places: int,
    scratch: Scratch,
) -> int:
    """For each item that the user rated, add the measure's terms to the sums of its raters."""
    co_rating = scratch.co_rating[0]
    co_rating.low = raters.level_rating[0]
    co_rating.high = raters.level_rating[-1]
    co_rating.step = raters.step
    last_entry = profiles.start[user + 1] - 1

    for entry in range(profiles.start[user], last_entry + 1):
        item = profiles.item[entry]
        level = np.int64(profiles.level[entry])
        co_rating.a = raters.level_rating[level]
        co_rating.x = profiles.value[entry] if len(profiles.value) else 0.0
        co_rating.item_value = raters.item_value[item]
        co_rating.item_count = raters.item_statistics[item]["count"]
        co_rating.item_mean = raters.item_statistics[item]["mean"]
        co_rating.item_sd = raters.item_statistics[item]["sd"]
        _fetch_next_items(profiles.item, entry, last_entry, raters)

        for group in range(raters.first_group[item], raters.first_group[item + 1]):
            begin = raters.group_start[group]
            end = raters.group_start[group + 1]
            others = raters.user[begin:end]
            y = raters.value[begin:end]
            if places != DENSE:  # only the marked raters count, each at their place
                picked = scratch.picked
                count = find_marked(raters.user, begin, end, scratch.roster.marks, picked.position)
                if count == 0:
                    continue
                places = _enrol(raters, count, picked, scratch.roster, places)
                others = picked.place[:count]
                y = picked.value[: min(count, len(y))]

            other_level = np.int64(raters.group_level[group])
            co_rating.b = raters.level_rating[other_level]
            co_rating.steps = abs(level - other_level)
            added = scratch.terms[0]
            terms(co_rating, recipe.walk_settings.ctypes, added)
            _add(scratch.sums[uint64(added.plane)], recipe.sums_per_plane, added, others, y)
    return places


@pasted
def _fetch_next_items(items: np.ndarray, entry: int, last_entry: int, raters: Raters) -> None:
    """Start the next item's raters on their way to the cache, and the groups of the one after."""
    next_item = items[min(entry + 1, last_entry)]
    item_after = items[min(entry + 2, last_entry)]
    prefetch(raters.group_start, raters.first_group[item_after])
    prefetch(raters.user, raters.group_start[raters.first_group[next_item]])


@pasted
def _enrol(raters: Raters, count: int, picked: Picked, roster: Roster, places: int) -> int:
    """Look up the picked raters' places and values. A rater without a place gets the next."""
    for number in range(uint64(count)):
        position = picked.position[number]
        other = raters.user[position]
        if len(raters.value):
            picked.value[number] = raters.value[position]
        is_new = roster.place_of[other] == 0  # used as a number: a branch would be mispredicted
        place = uint64(roster.place_of[other] + is_new * places)
        roster.place_of[other] = place
        roster.user_at[place] = other
        picked.place[number] = place
        places += is_new
    return places


@inlined
def _add(sums: np.ndarray, width: int, terms: Terms, others: np.ndarray, y: np.ndarray) -> None:
    """Add the terms to each other user's `width` sums: the hot loop, once for each shape."""
    members = range(uint64(len(others)))
    if width == 1:
        _add_to_one_sum(sums, terms, others, y)
    elif len(y):
        constant = load(terms.constant, 0, 4)
        linear = load(terms.linear, 0, 4)
        square = load(terms.square, 0, 4)
        for member in members:
            prefetch(y, member + uint64(128))
            start = others[member] * uint64(4)
            added = constant + y[member] * (linear + y[member] * square)
            store(sums, start, load(sums, start, 4) + added)
    elif width == 4:
        four = load(terms.constant, 0, 4)
        for member in members:
            start = others[member] * uint64(4)
            store(sums, start, load(sums, start, 4) + four)
    else:
        eight = load(terms.constant, 0, 8)
        for member in members:
            start = others[member] * uint64(8)
            store(sums, start, load(sums, start, 8) + eight)


@pasted
def _add_to_one_sum(sums: np.ndarray, terms: Terms, others: np.ndarray, y: np.ndarray) -> None:
    constant = terms.constant[0]
    if len(y):
        linear = terms.linear[0]
        square = terms.square[0]
        for member in range(uint64(len(others))):
            sums[others[member]] += constant + y[member] * (linear + y[member] * square)
    else:
        for member in range(uint64(len(others))):
            sums[others[member]] += constant


@pasted
def _move_into_tile(scratch: Scratch, recipe: Recipe, first: int, size: int) -> None:
    """Give each sum of `size` places a row of the tile, and leave zeros behind."""
    width = recipe.sums_per_plane
    for plane in range(recipe.planes):
        sums = scratch.sums[plane][width * first : width * (first + size)]
        for number in range(width):
            row = scratch.tile_sums[plane * width + number]
            for pair in range(uint64(size)):
                # The test lets the commonest case compile to vector instructions.
                row[pair] = (
                    sums[pair] if width == 1 else sums[pair * uint64(width) + uint64(number)]
                )
        fill_with_zeros(sums)


@inlined
def fill_with_zeros(values: np.ndarray) -> None:
    """Do `values[:] = 0`, which numba compiles to much more code."""
    for position in range(uint64(len(values))):
        values[position] = 0
