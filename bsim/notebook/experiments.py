"""Steps that the experiments of several chapters share."""

import pandas as pd

from ..core.ratings import Ratings


def thinned(train: Ratings, seed: int = 0) -> Ratings:
    """Make cold users: every fourth user keeps just three ratings.

    Parameters
    ----------
    train : Ratings
    seed : int
        It picks the three.
    """
    rows = pd.DataFrame({"user": train.user, "item": train.item})
    shuffled = rows.sort_values(["user", "item"]).sample(frac=1, random_state=seed)
    is_among_three = shuffled.groupby("user").cumcount() < 3
    return train.take(is_among_three | (shuffled["user"] % 4 > 0))


def turned_round(gaps: pd.DataFrame) -> pd.DataFrame:
    """Make each row of some paired differences speak of itself, and not of the reference.

    Parameters
    ----------
    gaps : pandas.DataFrame
        As from `paired_differences`.
    """
    turned = gaps.assign(difference=-gaps["difference"], low=-gaps["high"], high=-gaps["low"])
    opposites = {"better": "worse", "worse": "better"}
    return turned.replace({"verdict": opposites, "verdict_alone": opposites})
