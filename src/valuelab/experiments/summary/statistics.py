"""Estimates over seeds, after Agarwal et al. (2021), "Deep RL at the edge of the statistical precipice".

A sample comes as strata: one array of scores for each environment. A failed run has an infinite score at
the bad end, so it ranks below every other and no number has to be invented for it.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from valuelab.arrays import Floats

LEVEL = 0.05  # Intervals are 95%, and a difference counts as real below this p-value.

_RESAMPLES, _SHUFFLES = 10_000, 20_000
_MOST_SHUFFLED = 100  # Runs. With more, the normal curve is as good.
_LARGE = 500  # Runs. With more, the interval is so narrow that a tenth of the resamples will do.
_BATCH = 1_000_000  # Scores resampled at once.


class Aggregate(NamedTuple):
    """A figure and its 95% interval, whose ends are NaN where one seed is all there is."""

    value: float
    low: float = math.nan
    high: float = math.nan


def rounded(score: float) -> float:
    """To nine digits, so that rounding error never breaks a tie."""
    return float(f"{score:.9g}")


def interquartile_mean(scores: Floats) -> Floats:
    """The mean of the middle half, along the last axis."""
    count = scores.shape[-1]
    return np.asarray(np.sort(scores)[..., count // 4 : count - count // 4].mean(axis=-1))


def combined(strata: Iterable[Floats]) -> Floats:
    """The mean of each stratum's interquartile mean. Pooling them first would trim a hard one away."""
    return np.asarray(np.mean([interquartile_mean(scores) for scores in strata], axis=0))


def bootstrap(strata: Sequence[Floats], seed: int = 0) -> Aggregate:
    """The `combined` score, with a percentile interval from resampling each stratum apart."""
    value, runs, rng = float(combined(strata)), sum(map(len, strata)), np.random.default_rng(seed)
    if min(map(len, strata)) < 2:
        return Aggregate(value)
    resamples = _RESAMPLES if runs <= _LARGE else _RESAMPLES // 10
    batch, means = max(1, min(resamples, _BATCH // runs)), []
    for _ in range(math.ceil(resamples / batch)):
        resampled = [rng.choice(np.sort(scores), (batch, len(scores))) for scores in strata]
        means.append(combined(resampled))
    # Interpolating between infinities would give NaN.
    low, high = np.quantile(np.concatenate(means), [LEVEL / 2, 1 - LEVEL / 2], method="nearest")
    return Aggregate(value, float(low), float(high))


def probability_of_beating(ours: Sequence[Floats], theirs: Sequence[Floats]) -> float:
    """How often one of our runs outscores one of theirs, a tie counting half, averaged over strata."""
    leads = [_leads(*pair)[: len(pair[0])].sum() for pair in zip(ours, theirs, strict=True)]
    return 0.5 + float(np.mean(leads))


def p_value(ours: Sequence[Floats], theirs: Sequence[Floats], seed: int = 0) -> float:
    """How often luck alone would put `probability_of_beating` so far from a half: Mann and Whitney's test.

    Small samples are shuffled within strata, since seeds tie too often for the normal curve to fit.
    """
    strata = [(_leads(*pair), len(pair[0])) for pair in zip(ours, theirs, strict=True)]
    lead = abs(sum(leads[:count].sum() for leads, count in strata))
    if lead < 1e-12:
        return 1.0
    if sum(len(leads) for leads, _ in strata) > _MOST_SHUFFLED:
        return math.erfc(lead / math.sqrt(2 * _variance(strata)))
    rng, by_luck = np.random.default_rng(seed), np.zeros(_SHUFFLES)
    for leads, count in strata:
        by_luck += rng.permuted(np.tile(np.sort(leads), (_SHUFFLES, 1)), axis=1)[:, :count].sum(axis=1)
    return (1 + int(np.sum(abs(by_luck) > lead - 1e-12))) / (1 + _SHUFFLES)


def seeds_to_decide(ours: Sequence[Floats], theirs: Sequence[Floats], level: float) -> int:
    """About how many seeds each would bring `p_value` under `level`, if the lead were to hold."""
    from statistics import NormalDist

    strata = [(_leads(*pair), len(pair[0])) for pair in zip(ours, theirs, strict=True)]
    seeds, lead = min(map(len, [*ours, *theirs])), abs(probability_of_beating(ours, theirs) - 0.5)
    if math.isclose(lead, 0.5):  # Luck sorts every run to its own side in only two of all the shuffles.
        return next(n for n in itertools.count(seeds + 1) if 2 / math.comb(2 * n, n) ** len(strata) < level)
    needed = NormalDist().inv_cdf(level / 2) ** 2 * _variance(strata) / (lead * len(strata)) ** 2
    return max(seeds + 1, math.ceil(seeds * needed))


def holm(p_values: Sequence[float]) -> Floats:
    """Holm's correction: among many pairs, some would otherwise differ by luck."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _variance(strata: Sequence[tuple[Floats, int]]) -> float:
    """Of our summed lead, by luck alone."""
    return float(sum(leads.var(ddof=1) * count * (1 - count / len(leads)) for leads, count in strata))


def _leads(ours: Floats, theirs: Floats) -> Floats:
    """Each score's rank from the middle, ours first, scaled so that ours sum to our chance less a half."""
    scores = np.concatenate([ours, theirs])
    _, places, ties = np.unique(scores, return_inverse=True, return_counts=True)
    ranks = (ties.cumsum() - ties / 2)[places]
    return np.asarray((ranks - len(scores) / 2) / (len(ours) * len(theirs)))
