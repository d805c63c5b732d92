"""A first, seeded look at an environment: some random episodes, to see what it returns."""

import copy
import dataclasses
import random
from collections.abc import Container
from typing import Any

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.crash import EnvCrashed, users_code
from valuelab.envs.python.exploring.timer import Timer
from valuelab.envs.python.hosting.adapter import Adapter
from valuelab.envs.python.hosting.reader import Reader
from valuelab.envs.python.hosting.source import Source

DEFAULT_STEP_LIMIT = 1000
CUT_NOTE = f"The environment has no step limit, so episodes are cut at {DEFAULT_STEP_LIMIT:,} steps."
ENDLESS_STEPS = 10_001  # An episode that lasts this long is taken to have no limit.

_STEPS, _REPEATED_STEPS, _NUMBERS, _SECONDS = 3000, 200, 4_000_000, 1.0
_ROUND_COUNTS = (3, 10, 30, 100, 300, 1000)


@dataclasses.dataclass(frozen=True, eq=False)
class RandomWalk:
    """One entry for each reset and each step."""

    env: Adapter
    sample: Any  # The first observation, as it came.
    numbers: Floats  # [entry, number]
    step: Ints  # 0 for a reset.
    reward: Floats
    terminated: Bools
    truncated: Bools
    reports_success: bool  # In info["is_success"].
    seconds_per_step: float
    crash: EnvCrashed | None  # Training is left to meet this for itself, so that there is a run to keep.

    @property
    def longest(self) -> int:
        return int(self.step.max())

    @property
    def own_limit(self) -> int | None:
        """The step at which the environment truncated every episode that got so far, and no other."""
        return self.longest if np.array_equal(self.truncated, self.step == self.longest) else None

    def repeats(self, other: "RandomWalk") -> bool:
        """Whether the two agree for as long as both go on."""
        both = slice(min(len(self.step), len(other.step)))
        pairs = (self.numbers, other.numbers), (self.reward, other.reward), (self.step, other.step)
        return all(np.array_equal(mine[both], theirs[both]) for mine, theirs in pairs)


def first_walk(source: Source) -> RandomWalk:
    """Training depends on the ranges seen here, so the clock may end a walk only at a few round counts."""

    def walk(steps: int, seconds: float) -> RandomWalk:
        return walk_randomly(source.open(), steps, source.step_limit or ENDLESS_STEPS, seconds, _ROUND_COUNTS)

    with source.exploring():
        found = walk(_STEPS, _SECONDS)
        if found.crash is None and not found.repeats(walk(_REPEATED_STEPS, _SECONDS / 10)):
            source.quirks.needs_every_seed = True
            found = walk(_STEPS, _SECONDS)
    return found


def walk_randomly(
    env: Adapter, steps: int, limit: int, seconds: float, stops: Container[int] | None = None
) -> RandomWalk:
    """Random actions, in runs of varied length, which stray further than single ones do.

    Once the time is up, the walk ends: at once, or else at the next count of entries in `stops`.
    """
    choices = random.Random(0)
    observation, info = env.reset(0)
    reader = Reader(env, observation)
    with users_code("while its observation was copied"):
        sample = copy.deepcopy(observation)
    reader.read(observation, info)
    reader.check(is_over=False)
    entries: list[tuple[Floats, int, float, bool, bool]] = [(reader.numbers.copy(), 0, 0.0, False, False)]
    action, is_over, reports_success, crash, timer = 0, False, False, None, Timer(seconds)
    try:
        while len(entries) <= min(steps, _NUMBERS // len(reader.numbers)):
            if is_over:
                (observation, info), reward, terminated, truncated = env.reset(), 0.0, False, False
            else:
                if choices.random() < 0.5 or not reader.allowed[action]:
                    action = choices.choice(np.flatnonzero(reader.allowed).tolist())
                observation, reward, terminated, truncated, info = env.step(action)
            is_over = bool(terminated or truncated or env.steps >= limit)
            reader.read(observation, info, terminated)
            reader.check(is_over)
            entry = reader.numbers.copy(), env.steps, reader.reward(reward), bool(terminated), bool(truncated)
            entries.append(entry)
            reports_success |= "is_success" in info
            if (stops is None or len(entries) in stops) and timer.is_up:
                break
    except EnvCrashed as error:
        crash = error
    numbers, step, rewards, ended, cut = map(np.array, zip(*entries, strict=True))
    pace = timer.spent / len(entries)
    return RandomWalk(env, sample, numbers, step, rewards, ended, cut, reports_success, pace, crash)
