"""Walking to each state and action on purpose: a random walk would never get past a grid's pits."""

import math
import random
from collections.abc import Iterator

from valuelab.envs.python.exploring.recorder import Pair, Recorder
from valuelab.envs.python.exploring.routes import ENDED, Route, Steering, routes_from, safe_actions
from valuelab.timer import Timer

_PATIENCE = 5000  # Steps without reaching anything wanted, after which the rest is given up.
_FRUITLESS_RESETS = 30
_RESET_EFFORT = 8  # In steps.
_SCATTER = 90  # Outcomes of one state's random actions. A slippery grid has fewer.
# Where steps scatter: the most steps, on average, that are spent in getting to a first try, and to another.
_STEPS_A_FIRST_TRY, _STEPS_A_TRY = 300, 5


class GuidedWalk:
    """Chooses the steps that `record` takes, for as long as time and the allowed effort last."""

    def __init__(self, record: Recorder, timer: Timer, effort: int) -> None:
        self.record, self.timer, self._most_effort = record, timer, effort
        self._random = random.Random(0)
        self._wanted: dict[int, list[int]] = {}  # The actions still to try in each state.
        self._route: Route = {}
        self._searches: dict[int, Iterator[Route]] = {}  # Only the one from the latest start is kept.
        self.scatters = False  # Whether steps lead in so many ways that some states are met only by luck.
        self._steering: tuple[int, Steering] | None = None  # With the count of steps that it was made from.
        self._note_progress()

    @property
    def is_spent(self) -> bool:
        return self.timer.is_up or self._effort() >= self._most_effort

    def allow(self, effort: int) -> None:
        """Allow this much more effort from now, counted in steps."""
        self._most_effort = self._effort() + effort

    def reset(self) -> None:
        self.record.reset()
        self._note_progress()

    def sweep(self, times: int = 1) -> None:
        """Try everything again. Endings come last, so that one long episode sees all that it can change."""
        pairs, counts = self.record.pairs(), self.record.counts
        endings = {(state, action) for state, action in pairs if ENDED in counts[state][action]}
        self.scatters |= any(map(_scatters, counts))
        self.visit([pair for pair in pairs if pair not in endings] * times)
        self.visit(sorted(endings) * times)

    def wander(self, steps: int) -> None:
        """Cross from place to place at random, so that each kind of ending is met after many histories."""
        pairs, entries = self.record.pairs(), self.record.entries
        by_reward: dict[float, list[Pair]] = {}
        for state, action, _, reward, _, terminated, _, _ in entries:
            if terminated:
                by_reward.setdefault(round(reward, 1), []).append((state, action))
        kinds, until = list(by_reward.values()), len(entries) + steps
        if self.scatters:  # Random actions then do that by themselves.
            for _ in range(steps):
                if not self.is_spent:
                    self._step(self._random.choice(list(self.record.counts[self.record.state])))
            return
        for _ in range(steps // 4):
            if len(entries) >= until:
                break
            is_ending = kinds and self._random.random() < 0.2
            self.visit([self._random.choice(self._random.choice(kinds) if is_ending else pairs)], resets=1)

    def visit(self, pairs: list[Pair], resets: int = _FRUITLESS_RESETS) -> None:
        """Try each of these, and everything in any new state, as far as they can be reached."""
        self._wanted, self._route, self._searches = {}, {}, {}
        for state, action in self._random.sample(pairs, len(pairs)):
            self._wanted.setdefault(state, []).append(action)
        if self.scatters:  # A state may be given up, so its least tried actions come first.
            for state, wanted in self._wanted.items():
                wanted.sort(key=lambda action: -sum(self.record.counts[state][action].values()))
        waited = fruitless = 0
        while self._wanted and waited < _PATIENCE and fruitless <= resets and not self.is_spent:
            state = self.record.state
            if actions := self._wanted.get(state):
                action, fruitless = actions.pop(), 0
                worth = _STEPS_A_TRY if self.record.counts[state][action] else _STEPS_A_FIRST_TRY
                waited = max(waited - worth, 0) if self.scatters else 0
                if not actions:
                    del self._wanted[state]
                if not (actions and self.scatters):
                    self._route = {}
                self._step(action)
            elif state in self._route or self._find_route():
                self._step(self._route[state])
                waited += 1
            else:
                self.reset()
                fruitless += 1

    def longest_episode(self, steps: int) -> int:
        """Make a new episode last as long as possible, up to so many steps, and say how long it did."""
        record = self.record
        safe, limit, record.limit = safe_actions(record.counts), record.limit, steps
        self.reset()
        begun, lasted, timer = len(record.starts), 0, Timer((self.timer.seconds - self.timer.spent) / 3)
        while len(record.starts) == begun and not timer.is_up:
            tried = record.counts[record.state]
            never_ended = safe.get(record.state) or [action for action in tried if ENDED not in tried[action]]
            self._step(self._random.choice(never_ended or list(tried)))
            lasted += 1
        record.limit = limit
        self.reset()
        return lasted

    def follow(self, policy: dict[int, int], epsilon: float = 0, episodes: float = math.inf) -> None:
        """Spend what is left on so many episodes of a policy, with this probability of a random action."""
        record = self.record
        self.reset()
        last = len(record.starts) + episodes
        while len(record.starts) < last and (len(record.entries) % 16 or not self.is_spent):
            is_greedy = record.state in policy and self._random.random() >= epsilon
            self._step(
                policy[record.state] if is_greedy else self._random.choice(list(record.counts[record.state]))
            )

    def _effort(self) -> int:
        return len(self.record.entries) + _RESET_EFFORT * len(self.record.starts)

    def _step(self, action: int) -> None:
        self.record.step(action)
        self._note_progress()

    def _note_progress(self) -> None:
        """Queue every action of a new state, and drop the route of an episode that is over."""
        record = self.record
        while record.new_states:
            actions = list(record.counts[state := record.new_states.pop(0)])
            self._wanted[state] = self._random.sample(actions, len(actions))
        if record.env.steps == 0 and not self.scatters:
            self._route = {}

    def _find_route(self) -> bool:
        """To what is wanted, or back onto the route after a slip."""
        here, steps = self.record.state, self.record.env.steps
        self.scatters |= _scatters(self.record.counts[here])
        if self.scatters:
            self._route = self._steered()
            return here in self._route
        route = next(self._searches[here], None) if steps == 0 and here in self._searches else None
        if route is None:
            search = routes_from(self.record.counts, here, self.record.last_step - steps, self._is_target)
            route = next(search, None)
            if steps == 0:
                self._searches = {here: search}
        self._route |= route or {}
        return route is not None

    def _steered(self) -> Route:
        record, steps = self.record, len(self.record.entries)
        made_at, steering = self._steering or (0, None)
        if steering is None or steps > 1.1 * made_at or len(record.counts) > steering.states:
            self._steering = steps, (steering := Steering(record.counts, record.env.actions))
        return steering.towards(list(self._wanted))

    def _is_target(self, state: int) -> bool:
        return state in self._wanted or state in self._route


def _scatters(tried: dict[int, dict[int, int]]) -> bool:
    return sum(len(arrivals) for arrivals in tried.values() if len(arrivals) > 1) > _SCATTER
