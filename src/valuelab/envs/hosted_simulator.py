"""A Python environment inside the compiled loop, which calls it back and reads its answer from arrays.

This is kept out of envs/python because Numba imports it to read the loop's cache, even for a maze.
"""

import math
from typing import NamedTuple

from valuelab.arrays import Bools, Floats, Ints
from valuelab.callback import call_back
from valuelab.envs.indexer import Indexer
from valuelab.envs.steps import Observation
from valuelab.jit import compiled

RESET, CHECK = -1, -2  # Any other request is an action.
REWARD, TERMINATED, TRUNCATED, SUCCEEDED = range(4)
_TURN, _ROW = range(2)


@compiled
class HostedSimulator(NamedTuple):
    """`host` serves each request, and leaves its reply in `answer`, `new_numbers` and `new_allowed`."""

    host: Ints
    answer: Floats
    new_numbers: Floats
    new_allowed: Bools
    numbers: Floats  # [turn, number]: this observation and the last take turns.
    allowed: Bools  # [turn, action]
    now: Ints
    indexer: Indexer

    def reset(self) -> None:
        self._ask(RESET)

    def observe(self) -> Observation:
        turn = self.now[_TURN]
        return Observation(self.now[_ROW], self.numbers[turn], self.allowed[turn])

    def step(self, action: int) -> tuple[float, bool, bool]:
        self._ask(action)
        return self.answer[REWARD], self.answer[TERMINATED] != 0, self.answer[TRUNCATED] != 0

    def succeeded(self) -> bool:
        return bool(self.answer[SUCCEEDED] != 0)

    def _ask(self, request: int) -> None:
        call_back(self.host, request)
        self.now[_TURN] = turn = 1 - self.now[_TURN]
        is_finite, is_stuck = True, True
        for at in range(len(self.new_numbers)):
            self.numbers[turn, at] = self.new_numbers[at]
            is_finite &= math.isfinite(self.new_numbers[at])
        for action in range(len(self.new_allowed)):
            is_stuck &= not self.new_allowed[action]
        if is_stuck or not is_finite:
            call_back(self.host, CHECK)  # It raises, unless the episode is over and all is finite.
        for action in range(len(self.new_allowed)):
            self.allowed[turn, action] = self.new_allowed[action] or is_stuck
        self.now[_ROW] = self.indexer.row_of(self.numbers[turn], True)
