"""The Python side of a hosted simulator: it serves the compiled loop's requests to reset and step."""

import dataclasses
from math import isfinite
from typing import Any

import numpy as np

from valuelab.callback import function_of, handle_for
from valuelab.envs.env_state import Masks
from valuelab.envs.hosted_simulator import (
    RESET,
    REWARD,
    SUCCEEDED,
    TERMINATED,
    TRUNCATED,
    HostedSimulator,
)
from valuelab.envs.indexer import Indexer
from valuelab.envs.python.hosting.adapter import SEEDS, Adapter
from valuelab.envs.python.hosting.goal import Goal
from valuelab.envs.python.hosting.reader import Reader
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.hosting.workspace import STEPS_BETWEEN_POLLS
from valuelab.envs.spaces import Spaces
from valuelab.envs.task import Halted


@dataclasses.dataclass
class Hosted:
    """The Python side of one simulator. A checkpoint may change it until the first reset."""

    source: Source
    masks: Masks
    env: Adapter | None = None


def hosted_by(simulator: Any) -> Hosted:
    hosted: Hosted = function_of(simulator.host).hosted
    return hosted


def hosted_simulator(
    hosted: Hosted, spaces: Spaces, goal: Goal | None, rng: np.random.Generator, indexer: Indexer
) -> HostedSimulator:
    """The environment is opened, and seeded from `rng`, at the first reset."""
    source = hosted.source
    answer, numbers, allowed = np.zeros(4), np.zeros(spaces.width), np.ones(spaces.actions, bool)
    slots: Any = answer.data  # Quicker than NumPy, one number at a time.
    least_reward, of_totals = (goal.least_reward, goal.of_totals) if goal else (None, False)
    is_reported = goal is not None and least_reward is None
    # Where `done` is also the time limit, only a positive reward shows a win on that very step.
    may_win_at = source.quirks.done_at if (least_reward or 0) > 0 else None
    env: Adapter
    reader: Reader
    is_open, until_poll = False, STEPS_BETWEEN_POLLS

    def reset() -> None:
        nonlocal env, reader, is_open
        if source.workspace.should_stop():
            raise Halted
        if is_open:
            observation, info = env.reset()
        else:
            env = hosted.env = hosted.source.open(to_train=True)
            observation, info = env.reset(int(rng.integers(SEEDS)))
            reader, is_open = Reader(env, observation, numbers, allowed, hosted.masks), True
        reader.read(observation, info)
        slots[REWARD] = slots[TERMINATED] = slots[TRUNCATED] = slots[SUCCEEDED] = 0.0

    def serve(request: int) -> None:
        nonlocal until_poll
        if request >= 0:
            observation, reward, terminated, truncated, info = env.step(request)
            if type(reward) is not float or not isfinite(reward):
                reward = reader.reward(reward)
            reader.read(observation, info, terminated)
            if not (until_poll := until_poll - 1):
                until_poll = STEPS_BETWEEN_POLLS
                truncated = truncated or source.workspace.should_stop()  # The reset that follows then raises.
            if terminated or truncated:
                slots[TERMINATED], slots[TRUNCATED] = float(terminated), float(truncated)
                paid = reward - of_totals * slots[REWARD]
                is_enough = least_reward is not None and paid >= least_reward
                slots[SUCCEEDED] = float(is_enough and (terminated or env.steps == may_win_at))
            slots[REWARD] = reward
            if is_reported:
                slots[SUCCEEDED] = float(env.flag(info.get("is_success"), "is_success"))
        elif request == RESET:
            reset()
        else:
            reader.check(is_over=bool(answer[TERMINATED] or answer[TRUNCATED]))

    vars(serve)["hosted"] = hosted
    kept = np.zeros((2, spaces.width)), np.ones((2, spaces.actions), bool)
    return HostedSimulator(handle_for(serve), answer, numbers, allowed, *kept, np.zeros(2, int), indexer)
