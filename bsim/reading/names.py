"""The usual names of columns. They are compared whole, without case or punctuation."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from .options import NO_COLUMN, Options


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
AMOUNTS = (
    _names(
        "weight play count click view listen quantity qty duration amount purchase visit", "", "s"
    )
    | _names("play click view listen purchase order visit event interaction", "count", "counts")
    | _names("n num total numberof", "plays", "clicks", "views", "purchases", "orders", "visits")
    | _names("hours minutes seconds ms", "", "played", "watched", "listened")
    | _names("quantity qty units", "ordered", "sold", "bought")
    | _names("playtime playtimeforever watchtime invoices units orderquantity orderqty", "")
)
EVENTS = _names("event action behavior behaviour interaction activity", "", "type", "name", "kind")
RATINGS = _names(f"{THINGS} user my your star review overall", "rating", "ratings")
RATINGS |= _names("rating score star", "", "s") | {"overall"}
MOMENTS = "event order purchase invoice transaction review rating click view play visit checkin"
POSITIONS = {"position", "step", "sequence", "seq"}  # these order events that have no times
USUAL = {
    "user": [
        {"userid", "uid"},
        _names(PEOPLE, "id"),
        _names(PEOPLE, "", "s", "name", "no", "number"),
    ],
    "item": [*ITEM_IDS, set.union(*TITLES)],
    "rating": [RATINGS, {"ratingvalue", "reviewscore", "grade", "vote", "rate", "value"}],
    "timestamp": [
        {"timestamp", "unixreviewtime", "ts"},
        _names("timestamp time", "ms", "utc") | _names("unix", "time", "timestamp"),
        {"datetime", "ratedat", "createdat", "daterated", "ratingdate", "reviewdate", "date"},
        {"time"}
        | _names(MOMENTS, "time", "date", "datetime", "timestamp")
        | _names("purchased ordered clicked viewed played watched visited occurred", "at", "on"),
    ],
    "title": TITLES,
    "event": [EVENTS],
    "amount": [{"strength"}, AMOUNTS, RATINGS],
}
# Small numbers under these names are no ratings.
FACTS = _names("age year month day weekday hour rank position index category genre price", "")


@lru_cache(maxsize=1024)
def bare(name: str) -> str:
    """Drop case, punctuation, a remark in brackets, and a RecBole type as in user_id:token."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|:(token|float)\w*$|[\W_]", "", name[:200].casefold())


def first_tier_among(header: Sequence[str], tiers: Sequence[set[str]]) -> list[int]:
    """Find the columns whose names are in the earliest tier that has any."""
    for tier in tiers:
        found = [position for position, name in enumerate(header) if bare(name) in tier]
        if found:
            return found
    return []


def columns_named_for(role: str, header: Sequence[str], options: Options) -> list[int]:
    """Find the columns with the name that the options give a role, or else with a usual one."""
    given = getattr(options, role)
    if given == NO_COLUMN and given not in header:
        return []
    if not isinstance(given, str) or given.isdigit():
        as_before = {bare(options.earlier[role])} if role in options.earlier else set()
        in_order = [POSITIONS] if role == "timestamp" and options.events else []
        return first_tier_among(header, [as_before, *USUAL[role], *in_order])
    if given in header:
        return [position for position, name in enumerate(header) if name == given]
    return first_tier_among(header, [{bare(given)}])


def role_of(name: object, options: Options | None = None) -> str | None:
    """Tell what a column of this name holds, if the name says so."""
    options = options or Options()
    fitting = (role for role in options.roles if columns_named_for(role, [str(name)], options))
    return next(fitting, None)


def names_a_column(names: Iterable[object]) -> bool:
    """Tell whether any of some names is a usual one for a column of users or items."""
    return any(role_of(name) in ("user", "item") for name in names)
