"""The two loops over a block of users: one sums for predictions, the other lists neighbours."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import uint64

from .compiling import compiled, inlined, pasted, plain_int
from .ranking import Candidates, position_of, rank_lists
from .records import Profiles, Raters
from .roster import DENSE, EMPTY, clear, enrol_marked, find_marked, mark
from .selection import Sums, Tables, sum_nearest
from .walk import Recipe, Scratch, fill_with_zeros, score_user


class Nearest(NamedTuple):
    """[user, rank]: the most similar users, best first, and then zeros."""

    neighbour: np.ndarray
    similarity: np.ndarray


@compiled
def sum_for_pairs(
    terms: Callable[..., None],
    finish: Callable[..., None],
    recipe: Recipe,
    profiles: Profiles,
    raters: Raters,
    users: np.ndarray,
    lists: Candidates,
    ks: np.ndarray,
    scratch: Scratch,
    tables: Tables,
    out: Sums,
) -> None:
    """Fill Equation 19's sums for pairs that are sorted by user. A user of -1 is unknown.

    Pair j asks users[j] about the item whose raters are list j. The lists are used up.
    """
    end = plain_int(0)
    while end < len(users):
        first = end
        user = plain_int(users[first])
        candidates = 0
        while end < len(users) and users[end] == user:
            candidates += lists.end[end] - lists.begin[end]
            end += 1
        co_ratings = _co_ratings(profiles, user, raters) if user >= 0 else 0
        if co_ratings == 0 or candidates == 0:
            continue

        # Only a rater of an asked item can be a neighbour. Where those are few, they get a roster.
        places = plain_int(DENSE)
        if candidates + co_ratings // 4 < len(scratch.picked.value):
            for pair in range(first, end):
                mark(lists.place, lists.begin[pair], lists.end[pair], scratch.roster.marks)
            places = enrol_marked(scratch.roster) if recipe.scores_strangers else EMPTY
        places = score_user(
            terms, finish, recipe, profiles, user, raters, places, scratch, tables.similarity
        )
        if profiles.are_members:
            _leave_out(user, places, scratch, tables.similarity)

        scored = len(raters.user_statistics)
        scored_lists = lists
        if places != DENSE:
            scored = places
            scored_lists = _only_on_roster(lists, first, end, places, scratch)
        sum_nearest(scored_lists, first, end, scored, ks, tables, out)
        clear(scratch.roster, places)


@compiled
def find_nearest(
    terms: Callable[..., None],
    finish: Callable[..., None],
    recipe: Recipe,
    profiles: Profiles,
    raters: Raters,
    users: np.ndarray,
    everyone: Candidates,
    scratch: Scratch,
    tables: Tables,
    out: Nearest,
) -> None:
    """List each user's nearest under the first measure. `everyone` is one list of all places."""
    similarity = tables.similarity[0]
    k = out.neighbour.shape[1]
    all_users = len(raters.user_statistics)
    for row in range(len(users)):
        user = plain_int(users[row])
        places = plain_int(DENSE)
        if not recipe.scores_strangers and 4 * _co_ratings(profiles, user, raters) < all_users:
            _mark_co_raters(profiles, user, raters, scratch.roster.marks)
            places = enrol_marked(scratch.roster)
        score_user(
            terms, finish, recipe, profiles, user, raters, places, scratch, tables.similarity
        )
        if profiles.are_members:
            _leave_out(user, places, scratch, tables.similarity)
        if places != DENSE:
            similarity[0] = 0.0  # nobody's place

        everyone.end[0] = all_users if places == DENSE else places
        rank_lists(similarity, everyone, plain_int(0), plain_int(1), k, tables.board)
        for rank in range(k):
            key = tables.board.ranked[rank, 0]
            if key == 0:
                break
            place = position_of(key)
            out.neighbour[row, rank] = place if places == DENSE else scratch.roster.user_at[place]
            out.similarity[row, rank] = similarity[place]
        clear(scratch.roster, places)


@inlined
def _co_ratings(profiles: Profiles, user: int, raters: Raters) -> int:
    total = 0.0
    for entry in range(profiles.start[user], profiles.start[user + 1]):
        total += raters.item_statistics[profiles.item[entry]]["count"]
    return int(total)


@pasted
def _mark_co_raters(profiles: Profiles, user: int, raters: Raters, marks: np.ndarray) -> None:
    for item in profiles.item[profiles.start[user] : profiles.start[user + 1]]:
        begin = raters.group_start[raters.first_group[item]]
        end = raters.group_start[raters.first_group[item + 1]]
        mark(raters.user, begin, end, marks)


@pasted
def _leave_out(user: int, places: int, scratch: Scratch, similarity: np.ndarray) -> None:
    """Keep a user from being their own neighbour."""
    place = user if places == DENSE else scratch.roster.place_of[user]
    for measure in range(len(similarity)):
        similarity[measure, place] = 0.0


@pasted
def _only_on_roster(
    lists: Candidates, first: int, end: int, places: int, scratch: Scratch
) -> Candidates:
    """Shorten the lists first:end to the raters who were scored, and give those their places."""
    roster = scratch.roster
    picked = scratch.picked
    fill_with_zeros(roster.marks)
    mark(roster.user_at, plain_int(EMPTY), places, roster.marks)
    kept = 0
    for pair in range(first, end):
        begin = lists.begin[pair]
        count = find_marked(lists.place, begin, lists.end[pair], roster.marks, picked.position)
        for number in range(uint64(count)):
            position = picked.position[number]
            picked.place[uint64(kept) + number] = roster.place_of[lists.place[position]]
            picked.value[uint64(kept) + number] = lists.deviation[position]
        lists.begin[pair] = kept
        kept += count
        lists.end[pair] = kept
    return Candidates(picked.place, picked.value, lists.begin, lists.end)
