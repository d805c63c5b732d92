"""Testing an inferred model on steps that it was not fitted to."""

import math

import numpy as np
import scipy  # Its parts load on first use.

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.python.exploring.transitions import REWARD_ROUNDING
from valuelab.envs.python.inference.model import InferredTruth
from valuelab.grading.inferred.play import Rollouts

_FALSE_ALARMS = 1e-5
_LARGE_SHIFT, _SHIFT_AN_EPISODE = 0.5, 0.02  # Of a chance.
_LEAST_SAMPLES, _STANDARD_ERRORS = 10, 6.5


class ModelCheck:
    """Compares rollouts with the counts behind the model. A surprise is a start or outcome that it lacks."""

    def __init__(self, truth: InferredTruth, played: Rollouts) -> None:
        model = self._model = truth.model
        self._counts, self._means, self._variances = _by_next_state(truth)
        is_known = played.state < model.states
        state, action, self._reward = played.state[is_known], played.action[is_known], played.reward[is_known]
        self._episodes, self._outcomes = len(played.starts), model.chance.shape[2]
        self._pair = state * model.actions + action
        self._outcome = np.full(len(state), self._outcomes)  # The one after the last: any that is new.
        slack, next_state = 2 * REWARD_ROUNDING * np.abs(model.reward).max(), played.next_state[is_known]
        for outcome in range(self._outcomes):
            at = state, action, outcome
            pays_alike = (self._variances[at] > 0) | (abs(self._means[at] - self._reward) <= slack)
            leads_alike = (self._counts[at] > 0) & (model.next_state[at] == next_state)
            self._outcome[leads_alike & pays_alike] = outcome
        has_new_start = played.starts.max() >= model.states or not truth.start_counts[played.starts].all()
        self.has_surprise = bool(has_new_start or (self._outcome == self._outcomes).any())

    def has_failed(self) -> bool:
        """A surprise alone is no failure: exploring may have missed what is rare."""
        return bool(len(self._pair)) and (self._chances_differ() or self._rewards_differ())

    def missed_a_disaster(self) -> bool:
        """Whether the model knows of a far larger reward or cost, on these very moves, than any that came."""
        model = self._model
        known = np.abs(model.reward * (model.chance > 0)).reshape(-1, self._outcomes)[np.unique(self._pair)]
        return bool(known.max(initial=0) > 2 * np.abs(self._reward).max(initial=0))

    def _chances_differ(self) -> bool:
        """The likelihood ratio, for each outcome, of one chance in exploring and another in play."""
        pairs, pair = np.unique(self._pair, return_inverse=True)
        before = np.pad(self._counts.reshape(-1, self._outcomes)[pairs], ((0, 0), (0, 1)))
        now = np.zeros_like(before)
        # New outcomes are about as likely as those that were met just once (Good, 1953).
        before[:, -1] = (before == 1).sum(axis=1)
        np.add.at(now, (pair, self._outcome), 1)
        evidence = _log_likelihood(before) + _log_likelihood(now) - _log_likelihood(before + now)
        is_sure = evidence > math.log(np.count_nonzero(before + now) / _FALSE_ALARMS)
        tries, visits = before.sum(axis=1, keepdims=True).clip(1), now.sum(axis=1, keepdims=True)
        return bool((is_sure & self._matters(abs(now / visits - before / tries), visits)).any())

    def _rewards_differ(self) -> bool:
        """The larger variance serves for both samples, since either may have missed a rare reward."""
        is_known = self._outcome < self._outcomes
        cells, cell, now = np.unique(
            (self._pair * self._outcomes + self._outcome)[is_known], return_inverse=True, return_counts=True
        )
        before, explored = self._counts.flat[cells], self._variances.flat[cells]
        shifts = self._reward[is_known] - self._means.flat[cells][cell]
        shift = np.bincount(cell, shifts) / now
        variance = np.maximum(explored, np.bincount(cell, (shifts - shift[cell]) ** 2) / now)
        is_far = abs(shift) > _STANDARD_ERRORS * np.sqrt(variance * (1 / before + 1 / now))
        is_sure = is_far & (explored > 0) & (np.minimum(before, now) >= _LEAST_SAMPLES)
        return bool(self._matters(abs(shift[is_sure]) / (2 * np.sqrt(variance[is_sure])), now[is_sure]).any())

    def _matters(self, shift: Floats, visits: Ints) -> Bools:
        """A slight and rare effect, such as that of Blackjack's naturals, does not reject the model."""
        return (shift > _LARGE_SHIFT) | (shift * visits > _SHIFT_AN_EPISODE * self._episodes)


def _by_next_state(truth: InferredTruth) -> tuple[Ints, Floats, Floats]:
    """Each outcome's count, and its reward's mean and variance. Endings of one kind are pooled."""
    model = truth.model
    counts, means, variances = truth.counts.copy(), model.reward.copy(), truth.reward_variance.copy()
    for ending in model.won, model.ended:
        ends = np.where(model.next_state == ending, truth.counts, 0)
        is_first = (ends > 0) & (ends.cumsum(axis=2) == ends)
        total = ends.sum(axis=2, keepdims=True)
        share = ends / total.clip(1)
        mean = (share * model.reward).sum(axis=2, keepdims=True)
        variance = (share * (truth.reward_variance + (model.reward - mean) ** 2)).sum(axis=2, keepdims=True)
        counts = np.where(ends > 0, total * is_first, counts)
        means, variances = np.where(is_first, mean, means), np.where(is_first, variance, variances)
    return counts, means, variances * (variances > (REWARD_ROUNDING * np.abs(means).max()) ** 2)


def _log_likelihood(counts: Ints) -> Floats:
    """Of each outcome against the rest, at the rate that it had. Counts are [pair, outcome]."""
    tries, xlogy = counts.sum(axis=1, keepdims=True), scipy.special.xlogy
    return np.asarray(xlogy(counts, counts) + xlogy(tries - counts, tries - counts) - xlogy(tries, tries))
