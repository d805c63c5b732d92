"""Stepping a small, discrete environment, numbering its states, and recording every step."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from valuelab.arrays import Bools, Floats
from valuelab.envs.python.exploring.routes import ENDED, Counts
from valuelab.envs.python.exploring.transitions import Transitions
from valuelab.envs.python.faults.running_totals import with_own_rewards
from valuelab.envs.python.hosting.adapter import Adapter
from valuelab.envs.python.hosting.reader import Reader, StateNumbers

_MAX_STATES, _MAX_PAIRS = 5000, 50_000
_ENTRY = np.dtype("i8, i8, i8, f8, i8, ?, ?, ?")

Pair = tuple[int, int]  # A state and an action.


class TooManyStates(Exception):
    """Its text completes "no model was inferred, as …"."""


class Recorder:
    """Always stands in a state where it can act: an episode that ends is followed by a reset."""

    def __init__(self, env: Adapter, limit: int, undo_totals: bool) -> None:
        """Episodes are cut at `limit`. With `undo_totals`, a reward counts as its change from the last."""
        self.env, self.limit, self.undo_totals = env, limit, undo_totals
        self.counts: Counts = []
        self.starts: list[int] = []
        # State, action, arrival, reward, step, terminated, truncated, info["is_success"].
        self.entries: list[tuple[int, int, int, float, int, bool, bool, bool]] = []
        self.new_states: list[int] = []  # First visits, until the caller clears it.
        self.longest = 0  # The longest episode.
        self.own_limit: int | None = None  # The step at which the environment truncates.
        self._table = np.empty(0, _ENTRY)  # The entries that have been converted so far.
        self._acting: set[int] = set()
        self._states: list[tuple[Floats, Bools]] = []
        self._total = 0.0  # The last reward as it was returned, where rewards are running totals.
        self._best_onward = -math.inf  # The highest reward after which an episode went on.
        self.truncates_plainly = False  # It has truncated without terminating, so both flags can be trusted.
        observation, info = env.reset(0)
        self._reader = Reader(env, observation)
        self._numbers = StateNumbers(self._reader)
        self._begin(observation, info)

    @property
    def last_step(self) -> int:
        """No episode goes beyond this."""
        return min(self.limit, self.own_limit or self.limit)

    def pairs(self) -> list[Pair]:
        """Each state in which an agent can come to act, with each action allowed there."""
        return [(state, action) for state in sorted(self._acting) for action in self.counts[state]]

    def untried(self) -> list[Pair]:
        return [(state, action) for state, action in self.pairs() if not self.counts[state][action]]

    def transitions(self) -> Transitions:
        self._table = np.concatenate([self._table, np.array(self.entries[len(self._table) :], _ENTRY)])
        columns = (self._table[name].copy() for name in _ENTRY.names or ())
        state, action, arrival, reward, step, terminated, truncated, succeeds = columns
        observations, allowed = map(np.array, zip(*self._states, strict=True))
        ends = terminated | (truncated & (step != self.own_limit))
        known = observations, allowed, np.array(self.starts), self.env.action_set
        seen = Transitions(*known, state, action, arrival, reward, step, ends, succeeds)
        return with_own_rewards(seen) if self.undo_totals else seen

    def reset(self) -> None:
        self._begin(*self.env.reset())

    def step(self, action: int) -> None:
        observation, paid, terminated, truncated, info = self.env.step(action)
        step, reward = self.env.steps, self._reader.reward(paid)
        if self.undo_totals:
            reward, self._total = reward - self._total, reward
        if step > self.longest:
            self.longest, self.own_limit = step, None
        if not (terminated or truncated):
            self._best_onward = max(self._best_onward, reward)
        is_cut = truncated and step == self.longest
        if is_cut:
            self.own_limit = step
            self.truncates_plainly |= not terminated and not self.env.quirks.done_at
        # Some say `done` at the limit whatever happened. Only a high reward shows a true ending.
        is_ambiguous = is_cut and not self.truncates_plainly
        terminated = terminated or is_ambiguous
        # Only the first counts: recording every such win, and no loss, would bias the counts.
        is_first_win = (
            is_ambiguous and reward > self._best_onward > -math.inf and not self.counts[self.state][action]
        )
        if not is_ambiguous or is_first_win:
            self._reader.read(observation, info, terminated)
            arrival, ends = self._numbers.current(self._add_state), terminated or (truncated and not is_cut)
            flags = bool(terminated), bool(truncated), self.env.flag(info.get("is_success"), "is_success")
            self.entries.append((self.state, action, arrival, reward, step, *flags))
            arrivals, key = self.counts[self.state][action], ENDED if ends else arrival
            arrivals[key] = arrivals.get(key, 0) + 1
            if not ends:
                self._arrive(arrival)
        if terminated or truncated or step >= self.limit:
            self.reset()

    def _begin(self, observation: Any, info: Mapping[str, Any]) -> None:
        self._reader.read(observation, info)
        self._total = 0.0
        self._arrive(self._numbers.current(self._add_state))
        self.starts.append(self.state)

    def _arrive(self, state: int) -> None:
        self.state = state
        if state not in self._acting:
            self._reader.check(is_over=False)
            self._acting.add(state)
            self.new_states.append(state)

    def _add_state(self) -> int:
        allowed = self._reader.allowed
        if len(self._states) >= (most := min(_MAX_STATES, _MAX_PAIRS // len(allowed))):
            raise TooManyStates(f"it has over {most:,} states")
        self._states.append((self._reader.numbers + 0.0, allowed.copy()))
        self.counts.append({action: {} for action in np.flatnonzero(allowed).tolist()})
        return len(self._states) - 1
