"""The exact model of a `vl.Env` that lists its outcomes, once its steps are seen to agree with the list."""

import collections
import math
import numbers
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from valuelab.arrays import Floats
from valuelab.envs.actions import ActionSet
from valuelab.envs.compiled.env import Env, checked_result, checked_state, has, observation_of, plain_actions
from valuelab.envs.compiled.numbers import as_floats
from valuelab.envs.compiled.rng import Rng
from valuelab.envs.crash import users_code
from valuelab.errors import ValuelabError
from valuelab.mdp.model import Model

MAX_OUTCOMES = 500_000  # States × actions × the longest list.
_TESTED_STEPS, _MOST_TRIES = 40_000, 2000
_SURPRISE = 25  # A right list fails one comparison with a probability below 2 exp(−25).


class Listing(NamedTuple):
    model: Model
    observations: Floats  # [state, number]
    arrivals: Floats  # [state, action, outcome, number]: what is seen after each outcome, even an ending.


class _Outcome(NamedTuple):
    state: Hashable
    reward: float = 0.0
    terminated: bool = False


_Chances = dict[_Outcome, float]


def listing_of(env: Env, actions: ActionSet) -> Listing | None:
    """None if there are too many outcomes."""
    lister = _Lister(env, plain_actions(env, actions))
    starts = lister.starts()
    order, rows, widest = dict.fromkeys(start.state for start in starts), list[list[_Chances]](), 1
    found = list(order)
    for key in found:
        rows.append([lister.outcomes(key, action) for action in lister.actions])
        for chances in rows[-1]:
            new = dict.fromkeys(one.state for one in chances if not (one.terminated or one.state in order))
            order |= new
            found += new
            widest = max(widest, len(chances))
        if len(found) * actions.count * widest > MAX_OUTCOMES:
            return None
    if has(env, "transition"):
        lister.test_transitions(found, rows)
    return lister.listing(starts, found, rows, widest)


class _Lister:
    def __init__(self, env: Env, actions: Sequence[Any]) -> None:
        self.env, self.actions, self._name = env, actions, type(env).__name__
        self._states: dict[Hashable, Any] = {}  # By key.
        self._rng = Rng(np.random.default_rng(0))

    def starts(self) -> _Chances:
        env: Any = self.env

        def start() -> _Outcome:
            return _Outcome(self._key(checked_state(env, env.start(self._rng), "start")))

        with users_code("in start() or starts()"):
            if not has(env, "starts"):
                before, only = self._rng.source.bit_generator.state, start()
                if self._rng.source.bit_generator.state == before:
                    return {only: 1.0}
                raise ValuelabError(
                    f"{self._name} lists its outcomes, but draws its start at random. List the starts too: "
                    "give it a method starts(self) that returns (probability, state) pairs."
                )
            listed = self._chances(env.starts(), 2, "starts()", "(probability, state)")
            self._test([[("starts()", listed, start)]], _MOST_TRIES * has(env, "start"), "start()")
        return listed

    def outcomes(self, key: Hashable, action: Any) -> _Chances:
        env: Any = self.env
        with users_code(f"in {(call := self._call(key, action))}"):
            listed = env.outcomes(self._state(key), action)
            return self._chances(listed, 4, call, "(probability, next state, reward, terminated)")

    def test_transitions(self, keys: list[Hashable], rows: list[list[_Chances]]) -> None:
        def case(
            key: Hashable, action: Any, chances: _Chances
        ) -> tuple[str, _Chances, Callable[[], _Outcome]]:
            def step() -> _Outcome:
                return self._outcome(self.env.transition(self._state(key), action, self._rng), "transition")

            return self._call(key, action), chances, step

        by_action = (
            (case(key, action, row[at]) for key, row in zip(keys, rows, strict=True))
            for at, action in enumerate(self.actions)
        )
        tries = int(np.clip(_TESTED_STEPS // (len(keys) * len(self.actions)), 1, _MOST_TRIES))
        with users_code("in transition()"):
            self._test(by_action, tries, "transition()")

    def listing(
        self, starts: _Chances, keys: list[Hashable], rows: list[list[_Chances]], widest: int
    ) -> Listing:
        env, shape = self.env, (len(keys), len(self.actions), widest)
        place = {key: at for at, key in enumerate(dict.fromkeys([*keys, *self._states]))}
        with users_code("in observe() or is_goal()"):
            seen = np.array([as_floats(observation_of(env, self._state(key))) for key in place])
            is_goal = np.array([bool(env.is_goal(self._state(key))) for key in place])
        table = np.zeros((*shape, 4))
        for state, row in enumerate(rows):
            for action, chances in enumerate(row):
                listed = [(chance, place[one.state], *one[1:]) for one, chance in chances.items()]
                table[state, action] = listed + [(0, *listed[0][1:])] * (widest - len(listed))
        chance, places, reward, ends = np.moveaxis(table, -1, 0)
        arrival, start = places.astype(int), np.zeros(len(keys))
        start[: len(starts)] = list(starts.values())
        following = np.where(ends, len(keys) + ~is_goal[arrival], arrival)
        allowed, has_goal = np.ones(shape[:2], bool), has(env, "is_goal")
        model = Model(following, chance, reward, allowed, start, env.max_steps, has_goal)
        return Listing(model, seen[: len(keys)], seen[arrival])

    def _chances(self, listed: Any, length: int, call: str, form: str) -> _Chances:
        """Outcomes that are alike become one, and those that never happen are left out."""
        listed = list(listed) if isinstance(listed, Iterable) else [listed]
        chances: _Chances = collections.defaultdict(float)
        for one in listed:
            if not (isinstance(one, tuple) and len(one) == length and isinstance(one[0], numbers.Real)):
                raise ValuelabError(f"{self._name}.{call} must return a list of {form}, not of {one!r:.80}.")
            if one[0] < 0:
                raise ValuelabError(f"{self._name}.{call} lists a negative probability, in {one!r:.80}.")
            if one[0]:
                chances[self._outcome((*one[1:], 0.0, False)[:3], call.partition("(")[0])] += float(one[0])
        if not abs((total := sum(chances.values())) - 1) < 1e-6:
            raise ValuelabError(f"The probabilities of {self._name}.{call} add up to {total:.7g}, not to 1.")
        return {outcome: chance / total for outcome, chance in chances.items()}

    def _test(self, groups: Iterable[Iterable[Any]], tries: int, sampler: str) -> None:
        """Each case's samples are compared with its list, and then its group's, place by place."""
        for group in groups if tries else ():
            pooled: dict[int, Any] = collections.defaultdict(lambda: np.zeros(3))
            for call, chances, sample in group:
                counts = collections.Counter(self._listed_as(sample(), chances) for _ in range(tries))
                for outcome in counts.keys() - chances.keys():
                    raise self._disagreement(sampler, f"gave {tuple(outcome)}, which {call} does not list")
                for place, (outcome, chance) in enumerate(chances.items()):
                    figures = counts[outcome], tries * chance, tries * chance * (1 - chance)
                    pooled[place] += figures
                    if _is_surprising(*figures):
                        seen = f"gave {tuple(outcome)} in {counts[outcome]:,} of {tries:,} tries"
                        raise self._disagreement(sampler, f"{seen}, where {call} says {chance:.3g}")
            for place, (count, expected, variance) in pooled.items():
                if _is_surprising(count, expected, variance):
                    seen = f"gave outcome {place + 1} of lists such as {call} {count:,.0f} times"
                    raise self._disagreement(sampler, f"{seen}, where they expect {expected:,.0f}")

    def _listed_as(self, outcome: _Outcome, chances: _Chances) -> _Outcome:
        """Two ways to work out one reward may round differently."""
        alike = (
            one for one in chances if one[::2] == outcome[::2] and math.isclose(one.reward, outcome.reward)
        )
        return outcome if outcome in chances else next(alike, outcome)

    def _disagreement(self, sampler: str, what: str) -> ValuelabError:
        return ValuelabError(
            f"{self._name}.{sampler} {what}. Make the two agree, or remove {sampler}: the list is enough."
        )

    def _outcome(self, result: Any, method: str) -> _Outcome:
        state, reward, terminated = checked_result(self.env, result, method)
        return _Outcome(self._key(state), reward, terminated)

    def _key(self, state: Any) -> Hashable:
        key = tuple(state.ravel().tolist()) if isinstance(state, np.ndarray) else state
        self._states.setdefault(key, state)
        return key

    def _state(self, key: Hashable) -> Any:
        """An array may be changed in place by whoever gets it."""
        state = self._states[key]
        return state.copy() if isinstance(state, np.ndarray) else state

    def _call(self, key: Hashable, action: Any) -> str:
        return f"outcomes({key}, {action})"


def _is_surprising(count: float, expected: float, variance: float) -> bool:
    """By Bernstein's inequality."""
    return abs(count - expected) > math.sqrt(2 * _SURPRISE * max(variance, 0)) + 2 * _SURPRISE / 3
