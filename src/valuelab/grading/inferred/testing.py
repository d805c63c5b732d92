"""Testing an inferred model on steps that it was not fitted to."""

import math

import numpy as np
import scipy  # Its parts load on first use.

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.python.exploring.experience import ROUNDING
from valuelab.envs.python.inference.truth import InferredTruth
from valuelab.grading.inferred.play import Played

_FALSE_ALARMS = 1e-5
_LARGE_SHIFT, _SHIFT_AN_EPISODE = 0.5, 0.02  # Of a chance.
_LEAST_SAMPLES, _STANDARD_ERRORS = 10, 6.5


class Test:
    def __init__(self, truth: InferredTruth, played: Played) -> None:
        model = truth.model
        is_known = played.state < model.states
        self._truth, self._reward = truth, played.reward[is_known]
        state, action = played.state[is_known], played.action[is_known]
        self._episodes = len(played.starts)
        self._pair, self._outcomes = state * model.actions + action, model.chance.shape[2]
        self._outcome = np.full(len(state), self._outcomes)  # The one after the last: any that is new.
        slack = 2 * ROUNDING * np.abs(model.reward).max()
        for outcome in range(self._outcomes):
            at = state, action, outcome
            pays_alike = (truth.reward_variance[at] > 0) | (abs(model.reward[at] - self._reward) <= slack)
            leads_alike = (truth.counts[at] > 0) & (model.next_state[at] == played.next_state[is_known])
            self._outcome[leads_alike & pays_alike] = outcome
        has_new_start = played.starts.max() >= model.states or not truth.start_counts[played.starts].all()
        self.has_surprise = bool(has_new_start or (self._outcome == self._outcomes).any())

    def has_failed(self) -> bool:
        """A surprise alone is no failure: exploring may have missed what is rare."""
        return bool(len(self._pair)) and (self._chances_differ() or self._rewards_differ())

    def missed_a_disaster(self) -> bool:
        """Whether the model knows of a far larger reward or cost, on these very moves, than any that came."""
        model = self._truth.model
        known = np.abs(model.reward * (model.chance > 0)).reshape(-1, self._outcomes)[np.unique(self._pair)]
        return bool(known.max(initial=0) > 2 * np.abs(self._reward).max(initial=0))

    def _chances_differ(self) -> bool:
        """The likelihood ratio, for each outcome, of one chance in exploring and another in play."""
        pairs, pair = np.unique(self._pair, return_inverse=True)
        before = np.pad(self._truth.counts.reshape(-1, self._outcomes)[pairs], ((0, 0), (0, 1)))
        now = np.zeros_like(before)
        np.add.at(now, (pair, self._outcome), 1)
        evidence = _log_likelihood(before) + _log_likelihood(now) - _log_likelihood(before + now)
        is_sure = evidence > math.log(np.count_nonzero(before + now) / _FALSE_ALARMS)
        tries, visits = before.sum(axis=1, keepdims=True).clip(1), now.sum(axis=1, keepdims=True)
        return bool((is_sure & self._matters(abs(now / visits - before / tries), visits)).any())

    def _rewards_differ(self) -> bool:
        """The larger variance serves for both samples, since either may have missed a rare reward."""
        truth, is_known = self._truth, self._outcome < self._outcomes
        cells, cell, now = np.unique(
            (self._pair * self._outcomes + self._outcome)[is_known], return_inverse=True, return_counts=True
        )
        before, explored = truth.counts.flat[cells], truth.reward_variance.flat[cells]
        shifts = self._reward[is_known] - truth.model.reward.flat[cells][cell]
        shift = np.bincount(cell, shifts) / now
        variance = np.maximum(explored, np.bincount(cell, (shifts - shift[cell]) ** 2) / now)
        is_far = abs(shift) > _STANDARD_ERRORS * np.sqrt(variance * (1 / before + 1 / now))
        is_sure = is_far & (explored > 0) & (np.minimum(before, now) >= _LEAST_SAMPLES)
        return bool(self._matters(abs(shift[is_sure]) / (2 * np.sqrt(variance[is_sure])), now[is_sure]).any())

    def _matters(self, shift: Floats, visits: Ints) -> Bools:
        """Hidden state with a slight and rare effect, as of Blackjack's naturals, is not worth the model."""
        return (shift > _LARGE_SHIFT) | (shift * visits > _SHIFT_AN_EPISODE * self._episodes)


def _log_likelihood(counts: Ints) -> Floats:
    """Of each outcome against the rest, at the rate that it had. Counts are [pair, outcome]."""
    tries, xlogy = counts.sum(axis=1, keepdims=True), scipy.special.xlogy
    return np.asarray(xlogy(counts, counts) + xlogy(tries - counts, tries - counts) - xlogy(tries, tries))
