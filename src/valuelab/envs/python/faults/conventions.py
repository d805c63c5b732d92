"""Breaches of Gymnasium's conventions. valuelab puts up with them, but other libraries will not."""

import random
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.arrays import Floats
from valuelab.envs.python.exploring.random_walk import RandomWalk
from valuelab.envs.python.exploring.transitions import Transitions
from valuelab.envs.python.hosting.adapter import Adapter
from valuelab.envs.python.hosting.reader import Reader
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.spaces import declared_bounds
from valuelab.envs.spaces import describe, flatten
from valuelab.mdp.findings import Finding

_STEPS = 300


def broken_conventions(source: Source, walk: RandomWalk, seen: Transitions | None) -> list[Finding]:
    numbers = np.concatenate([walk.numbers, seen.observations]) if seen else walk.numbers
    with source.workspace.exploring():
        messages = {
            "aliased-observation": _aliasing(source.open()),
            "space-mismatch": _mismatch(source.open(), numbers),
            "old-api": _old_api(walk.env),
            "ignores-seed": _ignored_seed(source),
        }
    return [Finding(code, message) for code, message in messages.items() if message]


def _play(env: Adapter, seed: int) -> Iterator[tuple[Any, Reader, float]]:
    """Random steps as another library would take them: each observation, its reading and its reward."""
    choices, reader, is_over = random.Random(0), None, True
    for count in range(_STEPS):
        if reader is None or is_over:
            (observation, info), reward, is_over = env.plain_reset(seed + count), 0.0, False
            reader = reader or Reader(env, observation)
        else:
            action = choices.choice(np.flatnonzero(reader.allowed).tolist())
            observation, reward, terminated, truncated, info = env.step(action)
            is_over = terminated or truncated or env.steps >= _STEPS // 6
        reader.read(observation, info, is_over)
        if observation is not None:
            yield observation, reader, reader.reward(reward)


def _aliasing(env: Adapter) -> str | None:
    last, was, texts = None, None, env.quirks.texts
    for observation, reader, _ in _play(env, 0):
        if was is not None and not np.array_equal(now := flatten(texts.as_numbers(last, True)), was):
            return (
                f"An observation that was {describe(was)} when it was returned had become "
                f"{describe(now)} a step later: the environment changes it in place. A replay "
                "buffer would hold the next state twice. Return a copy, such as self.state.copy()."
            )
        last, was = observation, reader.numbers.copy()
    return None


def _mismatch(env: Adapter, numbers: Floats) -> str | None:
    """`numbers` holds all the observations seen so far."""
    space = env.observation_space()
    if not all(hasattr(space, name) for name in ("contains", "shape", "dtype")):
        problem = "There is no observation_space, so ranges come from sampled steps"
        if space is not None:
            problem = f"observation_space is {space!r:.60}, which other libraries cannot use"
        return f"{problem}: {_range(numbers)}. Declare a space, such as Gymnasium's MultiDiscrete or Box."
    wrong = next(filter(None, (_wrong_form(space, seen) for seen, _, _ in _play(env, 0))), None)
    problems, declared = [wrong] if wrong else [], declared_bounds(space, env.quirks.texts)
    if declared is not None and declared.shape[1] == numbers.shape[1]:
        low, high, is_whole = declared
        outside = ((numbers < low) | (numbers > high) | ((numbers % 1 != 0) & (is_whole > 0))).any(axis=1)
        if outside.any():
            problems.append(f"{describe(numbers[outside.argmax()])} lies outside it ({_range(numbers)})")
    if not problems:
        return None
    return (
        f"observation_space is {space}, but {', and '.join(problems)}. Other libraries size and type their "
        "tables and buffers by it. Declare what is returned, or convert each observation to what is declared."
    )


def _range(numbers: Floats) -> str:
    low, high = (describe(end).removeprefix("state ") for end in (numbers.min(axis=0), numbers.max(axis=0)))
    return f"observations run from {low} to {high}"


def _wrong_form(space: Any, seen: Any) -> str | None:
    if isinstance(space, gym.spaces.Dict):
        if not isinstance(seen, Mapping) or set(seen) != set(space):
            return f"an observation is {seen!r:.60}"
        return next(filter(None, (_wrong_form(space[key], seen[key]) for key in space)), None)
    if isinstance(space, gym.spaces.Tuple):
        if not isinstance(seen, tuple | list | np.ndarray) or len(seen) != len(space):
            return f"an observation is {seen!r:.60}"
        return next(filter(None, map(_wrong_form, space, seen)), None)
    if space.shape is None:
        return None
    if isinstance(seen, Mapping) or np.asarray(seen, object).shape != space.shape:
        return f"an observation has another shape: {seen!r:.60}"
    kind = np.asarray(seen).dtype
    if hasattr(space, "low") and not isinstance(seen, np.ndarray):
        return f"an observation is a {type(seen).__name__} rather than an array"
    is_right = kind == space.dtype if hasattr(space, "low") else kind.kind in "iub" or space.shape != ()
    return None if is_right else f"an observation has dtype {kind}, not {space.dtype}"


def _old_api(env: Adapter) -> str | None:
    habits = sorted(env.old_habits)
    if not env.takes_seed:
        habits.append("reset() takes no seed")
    if env.quirks.done_at:
        habits.append(f"done also stands for the time limit of {env.quirks.done_at:,} steps")
    if not isinstance(env.env, gym.Env):
        habits.append("it does not inherit from gymnasium.Env")
    if not habits:
        return None
    return (
        f"It does not follow the Gymnasium API: {'; '.join(habits)}. In a subclass of gymnasium.Env, write "
        "reset(self, *, seed=None, options=None), returning (observation, info), and have step() return "
        "(observation, reward, terminated, truncated, info)."
    )


def _ignored_seed(source: Source) -> str | None:
    fix = "Call super().reset(seed=seed) in reset(), and draw every random number from self.np_random."
    env = source.open()
    if not env.takes_seed:
        return f"reset(seed=0) fails, so other libraries cannot seed it. Add a seed argument. {fix}"

    def played(env: Adapter, others: int) -> list[str]:
        env.seed_generators(others)  # Every generator starts from elsewhere.
        return [f"{describe(reader.numbers)}, paying {reward:.9g}" for _, reader, reward in _play(env, 0)]

    # Two new environments, so that a reset which forgets something is not taken for chance.
    for count, (one, other) in enumerate(zip(played(env, 1), played(source.open(), 2), strict=False)):
        if one != other:
            return (
                f"With the same seeds and actions, two runs parted after {count} steps: one saw {one} and "
                f"the other {other}. Its randomness comes from elsewhere, such as np.random. {fix}"
            )
    return None
