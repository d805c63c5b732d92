"""Replacing eligibility traces (Singh and Sutton, 1996), at a cost that does not grow with the table."""

from typing import Any, NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.jit import compiled
from valuelab.settings import setting
from valuelab.state import PerEpisode, in_range

TRACES_REMARK = "Earlier steps share the error, as far as their traces reach."
_TRACE_CUTOFF = 1e-3  # A trace that fades below this is dropped.


@compiled
class Traces(NamedTuple):
    decay: float  # γλ
    eligibility: PerEpisode[Floats]  # [row, action]
    step_size: PerEpisode[Floats]  # [row, action]: its α when it was last marked.
    live: PerEpisode[Ints]  # [trace]: the row and the action of each trace that is not 0.
    length: PerEpisode[Ints]

    @classmethod
    def of(cls, rows: int, actions: int, decay: float) -> Self:
        live = np.zeros((rows * actions, 2), np.int32)
        return cls(decay, np.zeros((rows, actions)), np.zeros((rows, actions)), live, np.zeros(1, int))

    def mark(self, row: int, action: int, step_size: float) -> None:
        """e ← 1."""
        if self.eligibility[row, action] == 0:
            self.live[self.length[0], 0], self.live[self.length[0], 1] = row, action
            self.length[0] += 1
        self.eligibility[row, action], self.step_size[row, action] = 1.0, step_size

    def spread(self, error: float, values: Floats, keep: bool) -> None:
        """values ← values + α δ e. Then e ← γλ e if the traces are kept, and 0 if not."""
        decay, kept = self.decay if keep else 0.0, 0
        for trace in range(self.length[0]):
            row, action = self.live[trace, 0], self.live[trace, 1]
            values[row, action] += self.step_size[row, action] * error * self.eligibility[row, action]
            self.eligibility[row, action] *= decay
            if self.eligibility[row, action] < _TRACE_CUTOFF:
                self.eligibility[row, action] = 0.0
            else:
                self.live[kept, 0], self.live[kept, 1] = row, action
                kept += 1
        self.length[0] = kept

    def is_sound(self, rows: int, actions: int) -> bool:
        """Each trace is listed once."""
        listed = self.live[: self.length[0]]
        return in_range(self.length, len(self.live) + 1) and np.array_equal(
            listed[np.lexsort(listed.T[::-1])], np.argwhere(self.eligibility)
        )


def trace_decay_setting(default: float) -> Any:
    return setting(default, "λ: 0 credits only the last step, 1 the whole episode.", low=0, high=1)
