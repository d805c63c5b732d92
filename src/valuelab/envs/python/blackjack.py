"""Gymnasium's Blackjack, whose model follows from its rules: cards are drawn with replacement.

The dealer's hidden card bears on nothing until the player sticks, so it is drawn then.
"""

import collections
import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.envs.toy_text import BlackjackEnv

from valuelab.envs.fingerprint import model_summary
from valuelab.envs.model_task import ModelTask
from valuelab.envs.python.exploring.random_walk import DEFAULT_STEP_LIMIT
from valuelab.envs.python.hosting.goal import NamedGoal
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.sourced import SourcedTask
from valuelab.envs.task import Task
from valuelab.mdp.enumeration import State, Transition, enumerate_model

Hand = tuple[int, bool]  # Its total, and whether an ace counts as 11 in that.

_ACE, _STICK = 1, 0
_CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}  # Their probabilities.
_EMPTY: Hand = 0, False
_HARD, _SOFT, _NATURAL = range(3)  # A natural is 21 in two cards. It looks like any soft 21.
_KINDS = 3
_SIZES = 32, 11, 2  # Of an observation: the player's total, the dealer's card, and a usable ace.


def is_blackjack(source: Source) -> bool:
    """A wrapper, a subclass or a replaced method may play by other rules."""
    env = source.env
    return type(env) is BlackjackEnv and not any(map(callable, vars(env).values()))


class BlackjackTask(SourcedTask, ModelTask):
    def __init__(self, source: Source, task_of: Callable[[Source], Task]) -> None:
        goal, deals = source.quirks.goal, _deals()
        rules, shape = (
            _Rules(source.env.sab, source.env.natural, goal),
            (int(np.prod(_SIZES)), 2, len(_CARDS)),
        )
        limit = source.step_limit or DEFAULT_STEP_LIMIT
        built = enumerate_model(rules, list(deals), list(deals.values()), shape, limit, bool(goal), sort=True)
        assert built, "There is room for every hand."
        model, states = built
        observations = np.array([_observation(state) for state in states.tolist()])
        # A table gives a soft 21 the values of a natural, which are those of a game that begins there.
        tabled = np.flatnonzero(states[:, 0] != 21 * _KINDS + _SOFT)
        ModelTask.__init__(self, source.name, model, None, observations, _SIZES, tabled)
        SourcedTask.__init__(self, source, task_of)

    def example_observation(self) -> Any:
        return 12, 1, 0

    def _behaviour(self) -> dict[str, Any]:
        return {"model": model_summary(self.truth), "attributes": {}}


class _Rules:
    """A state is (the player's total × 3 + its kind, the dealer's card)."""

    def __init__(self, sab: bool, natural: bool, goal: NamedGoal | None) -> None:
        self._natural_wins, self._natural_pays = sab, 1.5 if natural and not sab else 1.0
        self._goal = goal
        self.outcomes = functools.cache(self._outcomes)

    def _outcomes(self, state: State, action: int) -> tuple[Transition, ...]:
        listed = self._stick(state) if action == _STICK else self._hit(state)
        return (*listed, *[listed[0]._replace(probability=0.0)] * (len(_CARDS) - len(listed)))

    def _hit(self, state: State) -> list[Transition]:
        total, dealer, has_ace = _observation(state)
        listed = []
        for card, probability in _CARDS.items():
            hand = _with_card((total, bool(has_ace)), card)
            after = _state(hand, dealer)
            goes_on = Transition(probability, after, 0.0, False, False)
            listed.append(self._ending(probability, after, -1.0) if hand[0] > 21 else goes_on)
        return listed

    def _stick(self, state: State) -> list[Transition]:
        (total, kind), shown = divmod(state[0], _KINDS), _with_card(_EMPTY, state[1])
        rewards: dict[float, float] = collections.defaultdict(float)
        for hidden, drawn in _CARDS.items():
            dealer = _with_card(shown, hidden)
            for score, probability in _dealers_scores(dealer).items():
                reward = float(np.sign(total - score))
                if kind == _NATURAL and (reward > 0 or (self._natural_wins and dealer[0] != 21)):
                    reward = self._natural_pays
                rewards[reward] += drawn * probability
        return [self._ending(probability, state, reward) for reward, probability in sorted(rewards.items())]

    def _ending(self, probability: float, state: State, reward: float) -> Transition:
        is_success = bool(self._goal and self._goal.is_met(_observation(state), reward))
        return Transition(probability, state, reward, True, is_success)


def _with_card(hand: Hand, card: int) -> Hand:
    total, is_soft = hand
    least, has_ace = total - 10 * is_soft + card, is_soft or card == _ACE
    return (least + 10, True) if has_ace and least + 10 <= 21 else (least, False)


@functools.cache
def _dealers_scores(hand: Hand) -> dict[int, float]:
    """The probability of each. The dealer draws up to 17, and scores 0 for going bust."""
    if hand[0] >= 17:
        return {0 if hand[0] > 21 else hand[0]: 1.0}
    scores: dict[int, float] = collections.defaultdict(float)
    for card, drawn in _CARDS.items():
        for score, probability in _dealers_scores(_with_card(hand, card)).items():
            scores[score] += drawn * probability
    return scores


def _deals() -> dict[State, float]:
    deals: dict[State, float] = collections.defaultdict(float)
    for first, second, dealer in itertools.product(_CARDS, repeat=3):
        hand = _with_card(_with_card(_EMPTY, first), second)
        deals[_state(hand, dealer, is_dealt=True)] += _CARDS[first] * _CARDS[second] * _CARDS[dealer]
    return deals


def _state(hand: Hand, dealer: int, is_dealt: bool = False) -> State:
    total, is_soft = hand
    return total * _KINDS + (_NATURAL if is_dealt and total == 21 else _SOFT if is_soft else _HARD), dealer


def _observation(state: State) -> tuple[int, int, int]:
    total, kind = divmod(state[0], _KINDS)
    return total, state[1], int(kind != _HARD)
