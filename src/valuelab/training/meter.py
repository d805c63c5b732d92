"""Measuring the greedy policy as a run trains."""

import math

from valuelab.envs.truth import Truth
from valuelab.mdp.grade import greedy
from valuelab.training.q_function import QFunction


class GapMeter:
    """The exact gap, read many times in a run: what does not change between readings is worked out once."""

    def __init__(self, q_function: QFunction, truth: Truth) -> None:
        self._q_function, self._truth = q_function, truth
        self._grader = truth.grader(q_function.agent.gamma)
        # A spare row is handed out on first sight, so it has to be looked up each time.
        self._rows = None if len(q_function.indexer.spare_keys) else q_function.rows(truth.observations)
        self._allows_all = bool(truth.model.allowed.all())
        self._last_choices, self._gap = b"", math.nan

    def read(self) -> float:
        """Without a mask, one choice for each observation shows whether the policy has changed."""
        truth, values = self._truth, self._q_function.values(self._truth.observations, self._rows)
        choices = (
            values.argmax(axis=1) if self._allows_all else greedy(values[truth.seen], truth.model.allowed)
        )
        if choices.tobytes() != self._last_choices:
            self._gap = self._grader.gap(choices[truth.seen] if self._allows_all else choices)
            self._last_choices = choices.tobytes()
        return self._gap
