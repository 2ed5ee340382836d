"""The usual names of columns. They are compared without case or punctuation."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .options import Options


def _names(words: str, *endings: str) -> set[str]:
    return {word + ending for word in words.split() for ending in endings}


PEOPLE = "user customer reviewer member profile visitor reader rater client person account"
THINGS = (
    "item movie book product film song track article business anime game recipe joke beer hotel "
    "place artist video news app"
)

# Each role has its names in tiers. An earlier tier wins; two columns in one tier are ambiguous.
ITEM_IDS = [
    {"itemid", "iid"},
    _names(THINGS, "id"),
    {"parentasin"},
    {"isbn", "isbn13", "asin", "sku", "imdbid", "stockcode"},
    _names(THINGS, "", "s", "no", "number", "code"),
    {"const", "tconst", "tmdbid"},
]
TITLES = [{"title"}, _names(THINGS, "title", "name")]
USUAL = {
    "user": [
        {"userid", "uid"},
        _names(PEOPLE, "id"),
        _names(PEOPLE, "", "s", "name", "no", "number"),
    ],
    "item": [*ITEM_IDS, set.union(*TITLES)],
    "rating": [
        _names(f"{THINGS} user my your star", "rating")
        | _names("rating score star", "", "s")
        | {"overall"},
        {"ratingvalue", "reviewscore", "grade", "vote", "rate", "value"},
    ],
    "timestamp": [
        {"timestamp", "unixreviewtime", "ts"},
        {"datetime", "ratedat", "createdat", "daterated", "ratingdate", "reviewdate", "date"},
        {"time", "eventtime", "invoicedate", "orderdate", "purchasedate"},
    ],
    "title": TITLES,
}

# Columns that hold something other than a rating.
AMOUNTS = _names(
    "weight play playcount count click view listen quantity qty hour minute second duration "
    "playtime amount price purchase visit",
    "",
    "s",
)
EVENTS = _names("event action behavior behaviour interaction", "", "type", "name")
AMOUNT_WORDS = re.compile("play|listen|quantit|qty|hour|minute|count(?!r)|amount|duration|invoices")
USUAL["event"] = [EVENTS]
USUAL["amount"] = [{"strength"}, AMOUNTS - _names("price", "", "s"), USUAL["rating"][0]]
FACTS = {"age", "year", "month", "day", "weekday", "rank", "position", "index", "category", "genre"}


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """Drop case, punctuation, a remark in brackets, and a RecBole type as in user_id:token."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|:(token|float)\w*$|[\W_]", "", name[:200].casefold())


def first_tier_among(header: Sequence[str], tiers: Sequence[set[str]]) -> list[int]:
    """Find the columns whose names are in the earliest tier that has any."""
    for tier in tiers:
        found = [position for position, name in enumerate(header) if plain(name) in tier]
        if found:
            return found
    return []


def columns_named_for(role: str, header: Sequence[str], options: Options) -> list[int]:
    """Find the columns with the name that the options give a role, or else with a usual one."""
    given = getattr(options, role)
    if not isinstance(given, str) or given.isdigit():
        return first_tier_among(header, USUAL[role])
    if given in header:
        return [position for position, name in enumerate(header) if name == given]
    return first_tier_among(header, [{plain(given)}])


def role_of(name: object, options: Options | None = None) -> str | None:
    """Tell what a column of this name holds, if the name says so."""
    options = options or Options()
    fitting = (role for role in options.roles if columns_named_for(role, [str(name)], options))
    return next(fitting, None)
