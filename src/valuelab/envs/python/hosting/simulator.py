"""A Python environment inside the compiled loop, which calls it back and reads its answer from arrays."""

import math
from typing import Any, NamedTuple

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.callback import call_back, handle_for
from valuelab.envs.indexer import Indexer
from valuelab.envs.python.hosting.adapter import SEEDS
from valuelab.envs.python.hosting.reader import Reader
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.goals import Goal
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation
from valuelab.envs.task import Halted
from valuelab.jit import compiled

_RESET, _OBJECT = -1, -2  # Any other request is an action.
_REWARD, _TERMINATED, _TRUNCATED, _SUCCEEDED = range(4)
_TURN, _ROW = range(2)


@compiled
class HostedSimulator(NamedTuple):
    host: Ints
    answer: Floats
    new_numbers: Floats
    new_allowed: Bools
    numbers: Floats  # [turn, number]: this observation and the last take turns.
    allowed: Bools  # [turn, action]
    now: Ints
    indexer: Indexer

    def reset(self) -> None:
        self._ask(_RESET)

    def observe(self) -> Observation:
        turn = self.now[_TURN]
        return Observation(self.now[_ROW], self.numbers[turn], self.allowed[turn])

    def step(self, action: int) -> tuple[float, bool, bool]:
        self._ask(action)
        return self.answer[_REWARD], self.answer[_TERMINATED] != 0, self.answer[_TRUNCATED] != 0

    def succeeded(self) -> bool:
        return bool(self.answer[_SUCCEEDED] != 0)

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
            call_back(self.host, _OBJECT)  # This returns only where the episode is over.
        for action in range(len(self.new_allowed)):
            self.allowed[turn, action] = self.new_allowed[action] or is_stuck
        self.now[_ROW] = self.indexer.row_of(self.numbers[turn], True)


def hosted(
    source: Source, spaces: Spaces, goal: Goal | None, rng: np.random.Generator, indexer: Indexer
) -> HostedSimulator:
    """The environment is opened, and seeded from `rng`, at the first reset."""
    answer, numbers, allowed = np.zeros(4), np.zeros(spaces.width), np.ones(spaces.actions, bool)
    slots: Any = answer.data  # Quicker than NumPy, one number at a time.
    reader: Any = None

    def serve(request: int) -> None:
        nonlocal reader
        if request >= 0:
            observation, reward, terminated, truncated, info = reader.env.step(request)
            if type(reward) is not float or not math.isfinite(reward):
                reward = reader.reward(reward)
            reader.read(observation, info, terminated)
            slots[_REWARD] = reward
            slots[_TERMINATED] = 1.0 if terminated else 0.0
            slots[_TRUNCATED] = 1.0 if truncated else 0.0
            slots[_SUCCEEDED] = 1.0 if goal and goal.is_reached(reward, terminated, info) else 0.0
        elif request == _OBJECT:
            reader.check(is_over=bool(answer[_TERMINATED] or answer[_TRUNCATED]))
        elif source.should_stop():
            raise Halted
        else:
            env = reader.env if reader else source.open(to_train=True)
            observation, info = env.reset(None if reader else int(rng.integers(SEEDS)))
            reader = reader or Reader(env, observation, numbers, allowed)
            reader.read(observation, info)
            slots[_TERMINATED] = slots[_TRUNCATED] = 0.0

    kept = np.zeros((2, spaces.width)), np.ones((2, spaces.actions), bool)
    return HostedSimulator(handle_for(serve), answer, numbers, allowed, *kept, np.zeros(2, int), indexer)
