"""The cost of Factors on a MovieLens 1M fold: python benchmarks/learnt.py

myFM's sampler takes equally long for each of its 200 draws, so a few are timed and scaled up.
"""

import rating_rivals
from common import isolated, long_tailed, movielens_fold, seconds

import bsim

DRAWS = 22


def fit_time(model: object, scale: int | None = None, fits: int = 1) -> float:
    """Fit the fold or, with a `scale`, that many times its count of generated ratings and users."""
    train, _ = movielens_fold()
    if scale:
        train = bsim.read_ratings(long_tailed(800_000 * scale, 6040 * scale, 3706 * scale))
    model.fit(train.take(train.user < 50))  # loads the kernels
    return seconds(lambda: [model.fit(train) for _ in range(fits)], 1) / fits


def myfm_time() -> float:
    """Return the time that all its draws would take."""
    train, test = movielens_fold()
    few = test.take(range(10))
    taken = seconds(lambda: rating_rivals.bayesian_svd(train, few, DRAWS), 1)
    return taken * rating_rivals.SAMPLES / DRAWS


if __name__ == "__main__":
    entries = {
        "Factors": (fit_time, bsim.Factors()),
        "myFM": (myfm_time,),
        "Blend": (fit_time, bsim.Blend()),
        "Blend without Factors": (fit_time, bsim.Blend(factors=False)),
        # The mean of ten fits, which meets as much of the machine's drift as one large fit.
        "Factors, generated": (fit_time, bsim.Factors(), 1, 10),
        "Factors, generated, ten times the size": (fit_time, bsim.Factors(), 10),
    }
    for label, entry in entries.items():
        print("{}: {:.1f} s, {:.0f} MB".format(label, *isolated(*entry)), flush=True)
