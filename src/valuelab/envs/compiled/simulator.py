"""A `vl.Env` inside the training loop.

A step writes a row of a frame: the reward, two flags, the state and the observation. Its two rows take
turns, so that the state and the observation from before the step stay as they were.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.envs.actions import ActionSet
from valuelab.envs.compiled.env import Env, checked_result, checked_state, observation_of, plain_actions
from valuelab.envs.compiled.numbers import LARGEST, as_floats, like
from valuelab.envs.compiled.rng import Rng
from valuelab.envs.crash import users_code
from valuelab.envs.indexer import Indexer
from valuelab.envs.steps import Observation
from valuelab.errors import ValuelabError
from valuelab.jit import compiled, index, is_users, rarely
from valuelab.state import Transient, Unsaved, in_range
from valuelab.tuple_classes import as_tuple, users_fields
from valuelab.uniforms import Uniforms

RESET = -1  # In place of an action.
_REWARD, _TERMINATED, _SUCCEEDED, _STATE = range(4)
_TURN, _ROW = range(2)
_TRIAL_STEPS = 500
_NOT_COMPILED = {
    *("observation_space", "action_space", "render_mode", "spec", "metadata"),
    *("state", "_steps", "_np_random", "_np_random_seed"),
}


class StepRefused(Exception):
    """Compiled code can raise only a constant message, so the step is then taken again in Python."""


@compiled
class Stepper(NamedTuple):
    env: Any  # As a tuple.
    example_state: Any  # Of the types that states have.
    example_action: Any
    actions: Unsaved[Any]  # [action, number]
    first_observed: int  # Where the observation begins in a row.
    is_whole: bool  # The observation space's type, like the next.
    is_float32: bool

    @classmethod
    def of(cls, env: Env, action_set: ActionSet) -> Self:
        actions = plain_actions(env, action_set)
        state, dtype = _example_state(env, actions), np.dtype(env.observation_space.dtype)
        own = as_tuple(env, type(env), users_fields(env, _NOT_COMPILED), is_fresh=is_users(type(env)))
        table = np.array(actions).reshape(len(actions), -1)
        return cls(
            _read_only(own),
            state,
            actions[0],
            table,
            _STATE + np.size(state),
            dtype.kind != "f",
            dtype == "f4",
        )

    def move(self, frame: Floats, turn: int, action: int, rng: Uniforms) -> None:
        row, draws = frame[turn], Rng(rng)
        if action == RESET:
            self.write(row, self.env.start(draws), 0.0, False)
        else:
            before = like(self.example_state, frame[1 - turn, _STATE:])
            chosen = like(self.example_action, self.actions[index(action)])
            state, reward, terminated = self.env.transition(before, chosen, draws)
            self.write(row, state, reward, terminated)

    def write(self, row: Floats, state: Any, reward: float, terminated: bool) -> None:
        numbers = as_floats(state)
        if rarely(len(numbers) != self.first_observed - _STATE):
            raise StepRefused
        is_sound = math.isfinite(reward)
        for at in range(len(numbers)):
            row[_STATE + at] = numbers[at]
            is_sound &= abs(numbers[at]) < LARGEST
        if rarely(not is_sound):
            raise StepRefused
        kept, seen = as_floats(like(self.example_state, row[_STATE:])), as_floats(self.env.observe(state))
        for at in range(len(numbers)):
            is_sound &= kept[at] == numbers[at]
        if rarely(len(seen) != len(row) - self.first_observed):
            raise StepRefused
        for at in range(len(seen)):
            number = np.float64(seen[at])
            row[self.first_observed + at] = np.float64(np.float32(number)) if self.is_float32 else number
            is_sound &= math.isfinite(number) and (not self.is_whole or np.floor(number) == number)
        if rarely(not is_sound):
            raise StepRefused
        row[_REWARD], row[_TERMINATED] = reward, bool(terminated)
        row[_SUCCEEDED] = bool(terminated) and bool(self.env.is_goal(state))


@compiled
class EnvSimulator(NamedTuple):
    stepper: Any  # A `Stepper`, or something with its `move`.
    frame: Floats  # [turn, number]
    first_observed: int
    now: Ints
    rng: Uniforms
    indexer: Transient[Indexer]  # It is the policy's, and is saved with that.

    @classmethod
    def of(cls, stepper: Stepper, width: int, rng: np.random.Generator, indexer: Indexer) -> Self:
        frame = np.zeros((2, stepper.first_observed + width))
        return cls(stepper, frame, stepper.first_observed, np.zeros(2, int), Uniforms.of(rng), indexer)

    def reset(self) -> None:
        self.step(RESET)

    def observe(self) -> Observation:
        return Observation(index(self.now[_ROW]), self._numbers(self.turn()), None)

    def step(self, action: int) -> tuple[float, bool, bool]:
        self.now[_TURN] = turn = index(1 - self.turn())
        self.stepper.move(self.frame, turn, action, self.rng)
        self.now[_ROW] = self.indexer.row_of(self._numbers(turn), True)
        return self.frame[turn, _REWARD], self.frame[turn, _TERMINATED] != 0, False

    def succeeded(self) -> bool:
        return bool(self.frame[self.turn(), _SUCCEEDED] != 0)

    def is_sound(self, rows: int, actions: int) -> bool:
        return in_range(self.now, [2, max(rows, 1)]) and bool(np.isfinite(self.frame).all())

    def turn(self) -> int:
        return index(self.now[_TURN])

    def _numbers(self, turn: int) -> Floats:
        return self.frame[turn, index(self.first_observed) :]


def move_in_python(env: Env, stepper: Stepper, frame: Floats, turn: int, action: int, rng: Uniforms) -> None:
    """As `Stepper.move`, with errors that show the user's own lines and values."""
    before = like(stepper.example_state, frame[1 - turn, _STATE:])
    chosen = None if action == RESET else like(stepper.example_action, stepper.actions[action])
    state, reward, terminated = _checked_step(env, before, chosen, Rng(rng))
    if _form(state) != _form(before) or (as_floats(like(before, as_floats(state))) != as_floats(state)).any():
        raise _unlike(env, state, before)
    with users_code(f"in is_goal({state!r:.80})"):
        stepper.write(frame[turn], state, reward, terminated)


def _checked_step(env: Env, state: Any, action: Any, rng: Rng) -> tuple[Any, float, bool]:
    """With no action, a start."""
    if action is None:
        with users_code("in start()"):
            result = checked_state(env, env.start(rng), "start"), 0.0, False
    else:
        with users_code(f"in transition(), with the state {state!r:.80} and the action {action}"):
            result = checked_result(env, env.transition(state, action, rng), "transition")
    with users_code(f"in observe({result[0]!r:.80})"):
        observation_of(env, result[0])
    return result


def _walk(env: Env, actions: list[Any], steps: int, limit: int) -> Iterator[tuple[Any, float, bool]]:
    """Random steps, from the same draws each time, in episodes no longer than the limit."""
    rng, state, is_over = Rng(np.random.default_rng(0)), None, True
    for step in range(steps):
        action = None if is_over or step % limit == 0 else actions[rng.integers(len(actions))]
        before, (state, reward, is_over) = state, _checked_step(env, state, action, rng)
        if step and _form(state) != _form(before):
            raise _unlike(env, state, before)
        yield state, reward, is_over


def check_repeats(env: Env, action_set: ActionSet) -> None:
    """Chance from elsewhere than `rng` would escape a run's seed, and be frozen into a listed model."""
    actions = plain_actions(env, action_set)

    def trial() -> list[Any]:
        limits = 1, env.max_steps  # The first walk is all starts.
        steps = (step for limit in limits for step in _walk(env, actions, _TRIAL_STEPS // 2, limit))
        return [(*as_floats(state), *as_floats(env.observe(state)), *rest) for state, *rest in steps]

    if trial() != trial():
        raise ValuelabError(
            f"{type(env).__name__} does not repeat itself when rng does. Take all chance from rng, or list "
            "it, and none from np.random, random or self.np_random. Keep all that changes in the state."
        )


def _example_state(env: Env, actions: list[Any]) -> Any:
    """A state in which each number has the widest type that a short walk shows for it."""
    steps = _TRIAL_STEPS if is_users(type(env)) else 2
    states = [state for state, _, _ in _walk(env, actions, steps, env.max_steps)]
    if isinstance(first := states[0], np.ndarray):
        return np.zeros(first.shape, np.result_type(*{state.dtype for state in states}))
    if not isinstance(first, tuple):
        return _widest_zero(states)
    return getattr(first, "_make", tuple)(map(_widest_zero, zip(*states, strict=True)))


def _read_only(value: Any) -> Any:
    """Numba then refuses code that would write to an array in it, which no checkpoint would hold."""
    if isinstance(value, np.ndarray):
        value = value.copy()
        value.flags.writeable = False
    return getattr(value, "_make", tuple)(map(_read_only, value)) if isinstance(value, tuple) else value


def _form(state: Any) -> object:
    return isinstance(state, np.ndarray), np.shape(state)


def _widest_zero(numbers: Any) -> Any:
    return np.zeros(1, np.array(numbers).dtype).item()


def _unlike(env: Env, state: Any, other: Any) -> ValuelabError:
    return ValuelabError(
        f"{type(env).__name__} gave the state {state!r:.80}, which is unlike {other!r:.80}. Every state has "
        "the same length and types. Where a number can be a fraction, have start() give a float, such as 0.0."
    )
