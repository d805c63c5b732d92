"""Exploring a small, discrete environment on purpose: a random walk would never pass its pits."""

import math
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from valuelab.arrays import Bools, Floats
from valuelab.envs.python.exploring.experience import Experience
from valuelab.envs.python.exploring.routes import ENDED, Counts, routes_from, safe_actions
from valuelab.envs.python.exploring.timer import Timer
from valuelab.envs.python.hosting.adapter import Adapter
from valuelab.envs.python.hosting.reader import Reader

MAX_STATES, MAX_PAIRS = 5000, 50_000

_PATIENCE = 5000  # Steps without headway, after which whatever is still wanted is given up.
_FRUITLESS_RESETS = 30
_RESET_EFFORT = 8  # In steps.


class TooLarge(Exception):
    """The environment has more states than can be explored."""


class Scout:
    """Walks to wherever an action is wanted, tries it, and notes all that happens."""

    def __init__(self, env: Adapter, limit: int, timer: Timer, undo_totals: bool) -> None:
        """With `undo_totals`, a reward is noted as the change from the one before."""
        self.env, self.limit, self.timer, self.undo_totals = env, limit, timer, undo_totals
        self.counts: Counts = []
        self.starts: list[int] = []
        self.entries: list[tuple[int, int, int, float, int, bool, bool, bool]] = []
        self.longest, self.most_effort = 0, math.inf
        self.cut_at: int | None = None  # The environment's own step limit.
        self._best_onward, self._tells_cuts_apart = -math.inf, False
        self._random = random.Random(0)
        self._ids: dict[bytes, int] = {}
        self._seen: list[tuple[Floats, Bools]] = []
        self._can_act: set[int] = set()
        self._wanted: dict[int, list[int]] = {}
        self._route: dict[int, int] = {}
        self._searches: dict[int, Iterator[dict[int, int]]] = {}  # The one from the latest start.
        observation, info = env.reset(0)
        self._reader = Reader(env, observation)
        self._begin(observation, info)

    @property
    def effort(self) -> int:
        return len(self.entries) + _RESET_EFFORT * len(self.starts)

    @property
    def is_late(self) -> bool:
        return self.timer.is_up or self.effort >= self.most_effort

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Each state in which an agent can come to act, with each action allowed there."""
        return [(state, action) for state in sorted(self._can_act) for action in self.counts[state]]

    def untried(self) -> list[tuple[int, int]]:
        return [(state, action) for state, action in self.pairs if not self.counts[state][action]]

    def sweep(self, times: int = 1) -> None:
        """Try everything again. Endings come last, so that one long episode sees all that it can change."""
        pairs = self.pairs
        endings = {pair for pair in pairs if ENDED in self.counts[pair[0]][pair[1]]}
        self.visit([pair for pair in pairs if pair not in endings] * times)
        self.visit(sorted(endings) * times)

    def tour(self, steps: int) -> None:
        """Cross from place to place at random, so that each kind of ending is met after many histories."""
        pairs, until = self.pairs, len(self.entries) + steps
        by_reward: dict[float, list[tuple[int, int]]] = {}
        for state, action, _, reward, _, terminated, _, _ in self.entries:
            if terminated:
                by_reward.setdefault(round(reward, 1), []).append((state, action))
        kinds = list(by_reward.values())
        for _ in range(steps // 4):
            if len(self.entries) < until:
                is_ending = kinds and self._random.random() < 0.2
                self.visit([self._random.choice(self._random.choice(kinds) if is_ending else pairs)], 1)

    def visit(self, pairs: list[tuple[int, int]], resets: int = _FRUITLESS_RESETS) -> None:
        """Try each of these, and everything in any new state, as far as they can be reached."""
        self._wanted, self._route, self._searches = {}, {}, {}
        for state, action in self._random.sample(pairs, len(pairs)):
            self._wanted.setdefault(state, []).append(action)
        waited = fruitless = 0
        while self._wanted and waited < _PATIENCE and fruitless <= resets and not self.is_late:
            if actions := self._wanted.get(self.state):
                action, self._route, waited, fruitless = actions.pop(), {}, 0, 0
                if not actions:
                    del self._wanted[self.state]
                self._act(action)
            elif self.state in self._route or self._plan():
                self._act(self._route[self.state])
                waited += 1
            else:
                self.restart()
                fruitless += 1

    def linger(self, steps: int) -> int:
        """Make a new episode last as long as possible, up to so many steps, and say how long it did."""
        safe, limit, self.limit = safe_actions(self.counts), self.limit, steps
        self.restart()
        begun, lasted, timer = len(self.starts), 0, Timer((self.timer.seconds - self.timer.spent) / 3)
        while len(self.starts) == begun and not timer.is_up:
            tried = self.counts[self.state]
            unfailing = safe.get(self.state) or [action for action in tried if ENDED not in tried[action]]
            self._act(self._random.choice(unfailing or list(tried)))
            lasted += 1
        self.limit = limit
        self.restart()
        return lasted

    def follow(self, policy: dict[int, int]) -> None:
        """Act on a policy, with a random action now and then, until it is late."""
        while not self.is_late:
            is_sure = self.state in policy and self._random.random() < 0.97
            self._act(policy[self.state] if is_sure else self._random.choice(list(self.counts[self.state])))

    def restart(self) -> None:
        self._begin(*self.env.reset())

    def experience(self) -> Experience:
        state, action, arrival, reward, step, terminated, truncated, succeeds = (
            np.array(column) for column in zip(*self.entries, strict=True)
        )
        observations, allowed = map(np.array, zip(*self._seen, strict=True))
        ends = terminated | (truncated & (step != self.cut_at))
        known = observations, allowed, np.array(self.starts), self.env.first_action
        return Experience(*known, state, action, arrival, reward, step, ends, succeeds)

    def _plan(self) -> bool:
        """Find a route to what is wanted, or back onto the route after a slip."""
        room, here = min(self.limit, self.cut_at or self.limit) - self.env.steps, self.state
        route = next(self._searches[here], None) if self.env.steps == 0 and here in self._searches else None
        if route is None:
            search = routes_from(self.counts, here, room, self._is_worth_reaching)
            route = next(search, None)
            if self.env.steps == 0:
                self._searches = {here: search}
        self._route |= route or {}
        return route is not None

    def _is_worth_reaching(self, state: int) -> bool:
        return state in self._wanted or state in self._route

    def _begin(self, observation: Any, info: Any) -> None:
        self._reader.read(observation, info)
        self._route, self._total = {}, 0.0
        self._arrive(self._identify())
        self.starts.append(self.state)

    def _act(self, action: int) -> None:
        observation, paid, terminated, truncated, info = self.env.step(action)
        step, reward = self.env.steps, self._reader.reward(paid)
        if self.undo_totals:
            reward, self._total = reward - self._total, reward
        if step >= self.longest:
            self.longest, self.cut_at = (
                step,
                step if truncated else None if step > self.longest else self.cut_at,
            )
        is_cut = step == self.cut_at and truncated
        self._tells_cuts_apart |= bool(is_cut and not terminated and not self.env.quirks.done_at)
        if not (terminated or truncated):
            self._best_onward = max(self._best_onward, reward)
        # Some say `done` at the limit whatever happened. Only a prize shows that to be a true ending.
        is_doubtful = is_cut and not self._tells_cuts_apart
        terminated = terminated or is_doubtful
        if not is_doubtful or reward > self._best_onward > -math.inf:
            self._reader.read(observation, info, terminated)
            arrival, ends = self._identify(), terminated or (truncated and not is_cut)
            flags = bool(terminated), bool(truncated), bool(info.get("is_success"))
            self.entries.append((self.state, action, arrival, reward, step, *flags))
            arrivals, key = self.counts[self.state][action], ENDED if ends else arrival
            arrivals[key] = arrivals.get(key, 0) + 1
            if not ends:
                self._arrive(arrival)
        if terminated or truncated or step >= self.limit:
            self.restart()

    def _arrive(self, state: int) -> None:
        self.state = state
        if state not in self._can_act:
            self._reader.check(is_over=False)
            self._can_act.add(state)
            self._wanted[state] = self._random.sample(list(self.counts[state]), len(self.counts[state]))

    def _identify(self) -> int:
        numbers, allowed = self._reader.numbers, self._reader.allowed
        key = numbers.tobytes() + allowed.tobytes()
        if key not in self._ids:
            if len(self._seen) >= min(MAX_STATES, MAX_PAIRS // len(allowed)):
                raise TooLarge
            plain = (numbers + 0.0).tobytes() + allowed.tobytes()  # −0.0 and 0.0 are one place.
            self._ids[key] = self._ids.setdefault(plain, len(self._seen))
            if self._ids[key] == len(self._seen):
                self._seen.append((numbers + 0.0, allowed.copy()))
                self.counts.append({action: {} for action in np.flatnonzero(allowed).tolist()})
        return self._ids[key]
