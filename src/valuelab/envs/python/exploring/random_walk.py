"""A first, seeded look at an environment: some random episodes, to see what it returns."""

import contextlib
import copy
import dataclasses
import json
import random
from collections.abc import Callable, Container, Mapping
from typing import Any

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.crash import EnvCrashed, users_code
from valuelab.envs.env_state import Masks
from valuelab.envs.python.hosting.adapter import Adapter
from valuelab.envs.python.hosting.constants import Constants
from valuelab.envs.python.hosting.reader import Reader
from valuelab.envs.python.hosting.snapshot import (
    INNERMOST,
    Snapshot,
    differences,
    layer_of,
    put_back,
    snapshot,
)
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.texts import TextLog
from valuelab.errors import ValuelabError
from valuelab.timer import Timer

DEFAULT_STEP_LIMIT = 1000
CUT_NOTE = f"The environment has no step limit, so episodes are cut at {DEFAULT_STEP_LIMIT:,} steps."
ENDLESS_STEPS = 10_001  # An episode that lasts this long is taken to have no limit.

_STEPS, _REPEATED_STEPS, _NUMBERS, _SECONDS = 3000, 200, 4_000_000, 1.0
_ROUND_COUNTS = (3, 10, 30, 100, 300, 1000)


@dataclasses.dataclass(frozen=True, eq=False)
class RandomWalk:
    """One entry for each reset and each step."""

    env: Adapter
    sample: Any  # The first observation as it came, but for numbers in place of any text.
    numbers: Floats  # [entry, number]
    step: Ints  # 0 for a reset.
    reward: Floats
    terminated: Bools
    truncated: Bools
    reports_success: bool  # In info["is_success"].
    seconds_per_step: float
    crash: EnvCrashed | None  # Training is left to meet this for itself, so that there is a run to keep.
    masks: Masks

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


@dataclasses.dataclass(frozen=True, eq=False)
class FirstWalk(RandomWalk):
    """The walk that opens an environment, with what goes into its fingerprint."""

    repeatable: int  # How many of its entries a second walk gave again.
    statistics: tuple[str, ...]  # The attributes in which the environment keeps running statistics.
    settings: Mapping[str, str]  # As in `Constants`, like the next two.
    code: Mapping[str, list[str]]
    sha256: str | None


def first_walk(source: Source) -> FirstWalk:
    """Training depends on the ranges seen here, so the clock may end a walk only at a few round counts."""

    def walk(env: Adapter, steps: int = _REPEATED_STEPS, seconds: float = _SECONDS / 10) -> RandomWalk:
        return walk_randomly(env, steps, source.step_limit or ENDLESS_STEPS, seconds, _ROUND_COUNTS)

    def repeats(env: Adapter) -> bool:
        return found.repeats(walk(env))

    with source.workspace.exploring():
        observation, _ = (unused := source.open()).reset(0)
        fresh, constants = snapshot(unused.env), Constants(unused.env)
        sha256 = constants.sha256(fresh, source.step_limit, str(source.quirks.goal))
        _collect_text(source, observation)
        found, again = walk(source.open(), _STEPS, _SECONDS), walk(source.open())
        if (goal := source.quirks.goal) and goal.at is not None:
            goal.places(found.numbers.shape[1])
        if found.crash is None and not found.repeats(again):
            source.quirks.needs_every_seed = True
            found, again = walk(source.open(), _STEPS, _SECONDS), walk(source.open())
        repeatable = min(len(found.step), len(again.step)) if found.repeats(again) else 0
        if source.is_rebuilt and not (repeatable or found.crash) and again.repeats(walk(again.env)):
            raise ValuelabError(
                f"{source.name} is different each time that it is built, and can be neither copied nor "
                "seeded. Draw its layout from random, np.random or self.np_random, or pass it a seed."
            )
        later = Constants(found.env.env).settings
        settings = {name: text for name, text in constants.settings.items() if later.get(name) == text}
        statistics: tuple[str, ...] = ()
        with contextlib.suppress(EnvCrashed):
            statistics = _running_statistics(source, fresh, found.env, repeats if repeatable else None)
    return FirstWalk(
        **vars(found),
        repeatable=repeatable,
        statistics=statistics,
        settings=settings,
        code=constants.code,
        sha256=sha256,
    )


def _collect_text(source: Source, sample: Any) -> None:
    """If there is text, see what it may be: in long episodes, and at many starts."""
    if log := TextLog(sample):
        source.quirks.texts = log
        for steps, limit in ((_STEPS, source.step_limit or ENDLESS_STEPS), (_STEPS // 3, 1)):
            walk_randomly(source.open(), steps, limit, _SECONDS, _ROUND_COUNTS)
        source.quirks.texts = log.texts()


def walk_randomly(
    env: Adapter, steps: int, limit: int, seconds: float, stops: Container[int] | None = None
) -> RandomWalk:
    """Random actions, in runs of varied length, which stray further than single ones do.

    Once the time is up, the walk ends: at once, or else at the next count of entries in `stops`.
    """
    choices = random.Random(0)
    observation, info = env.reset(0)
    reader = Reader(env, observation, masks=(masks := Masks()))
    with users_code("while its observation was copied"):
        sample = copy.deepcopy(env.quirks.texts.as_numbers(observation))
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
    return RandomWalk(env, sample, numbers, step, rewards, ended, cut, reports_success, pace, crash, masks)


def _running_statistics(
    source: Source, fresh: Snapshot, used: Adapter, repeats: Callable[[Adapter], bool] | None
) -> tuple[str, ...]:
    """The attributes that carry over from one episode to the next, if the steps depend on them.

    `fresh` is of a new environment after the same reset, and `repeats` says whether one steps as that did.
    Within the environment itself only fractions count: a flag that reset() forgets is a fault to report.
    """
    used.reset(0)
    lasting = differences(fresh, snapshot(used.env))
    keepers = {layer_of(name) for name, value in lasting.items() if _may_be_statistic(name, value)}
    lasting = {name: value for name, value in lasting.items() if layer_of(name) in keepers}
    if lasting and repeats:
        put_back((other := source.open()).env, lasting)
        if repeats(other):
            return ()
    elif not source.is_shared:  # It differs from itself, so only a wrapper can be taken to keep statistics.
        return tuple(name for name in lasting if layer_of(name) != INNERMOST)
    return tuple(lasting)


def _may_be_statistic(name: str, value: object) -> bool:
    return layer_of(name) != INNERMOST or "." in json.dumps(value)
