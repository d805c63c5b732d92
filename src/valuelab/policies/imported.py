"""A policy made elsewhere, in any form, reduced to what it answers at each observation."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.errors import ValuelabError
from valuelab.grading.policy import Policy
from valuelab.mdp.grade import greedy
from valuelab.mdp.reach import reachable, taken_by

_REMEMBERED = 4096  # Observations whose actions are kept while episodes are played.
_ASKED_AGAIN = 1000  # Enough to catch a function that acts at random one time in a hundred.
_MASK_ADVICE = "Choose an allowed action there, or give action values, of which the best allowed is taken."


@dataclasses.dataclass(frozen=True, eq=False)
class ImportedPolicy(Policy):
    """`answer` takes observations and their masks, and gives an action or a row of values for each."""

    name: str
    task: Task  # As this policy observes it.
    answer: Callable[[Floats, Bools], Floats]
    order: Ints | None = None  # The environment's action for each of the policy's; None if they are alike.
    is_fixed: bool = True  # False where one observation may get different answers, as from a function.

    def decide(self, observations: Floats, allowed: Bools) -> Ints:
        """The environment's action at each observation. Of action values, the best allowed one counts."""
        order = np.arange(self.task.spaces.actions) if self.order is None else self.order
        allowed = allowed[:, order]
        answers = self.answer(observations, allowed)
        if answers.ndim == 1:
            return order[self._checked_actions(answers, observations)]
        missing = np.asarray((np.isnan(answers) & allowed).any(axis=1))
        advice = "Give a number for each action there."
        self.refuse(missing, observations, "has a missing or NaN action value", advice)
        # Ties go to the policy's own first action, as they did where it was made.
        return order[greedy(answers, allowed)]

    def on_model(self, truth: Truth) -> Ints | None:
        model, actions = truth.model, self._answers_on(truth)
        if not self.is_fixed:
            again = np.random.default_rng(0).choice(np.flatnonzero(reachable(model)[:-2]), _ASKED_AGAIN)
            if (self.decide(truth.observed_in(again), model.allowed[again]) != actions[again]).any():
                return None
        forbidden = ~model.allowed[np.arange(model.states), actions]
        if forbidden.any():
            on_route = forbidden & reachable(model, taken_by(actions, model))[:-2]
            self.refuse(on_route, truth.observed_in(), "breaks the action mask", _MASK_ADVICE)
        return self.actions_to_draw(truth)

    def actions_to_draw(self, truth: Truth) -> Ints:
        """An allowed action for each state, to draw."""
        model, actions = truth.model, self._answers_on(truth)
        return np.where(
            model.allowed[np.arange(model.states), actions], actions, model.allowed.argmax(axis=1)
        )

    def act(self, observation: Floats, allowed: Bools, rng: np.random.Generator) -> int:
        return self._remembered(observation.tobytes(), allowed.tobytes())

    def refuse(self, wrong: Bools, observations: Floats, fault: str, advice: str) -> None:
        """Raise an error that names the first wrong place, if there is one."""
        if count := int(np.count_nonzero(wrong)):
            first = self.task.describe(observations[wrong.argmax()])
            others = f" (and at {count - 1:,} more)" if count > 1 else ""
            raise ValuelabError(f"{self.name} {fault} at {first}, which play can reach{others}. {advice}")

    @functools.cached_property
    def _answers_on(self) -> Callable[[Truth], Ints]:
        return functools.cache(self._ask_everywhere)

    @functools.cached_property
    def _remembered(self) -> Callable[[bytes, bytes], int]:
        return functools.lru_cache(_REMEMBERED * self.is_fixed)(self._ask_once)

    def _ask_everywhere(self, truth: Truth) -> Ints:
        """Once about each observation that play can reach."""
        model, states = truth.model, np.flatnonzero(reachable(truth.model)[:-2])
        asked, first, again = np.unique(truth.seen[states], return_index=True, return_inverse=True)
        actions: Ints = model.allowed.argmax(axis=1)
        actions[states] = self.decide(truth.observations[asked], model.allowed[states[first]])[again]
        return actions

    def _ask_once(self, observation: bytes, allowed: bytes) -> int:
        seen, mask = np.frombuffer(observation)[None].copy(), np.frombuffer(allowed, bool)[None]
        actions = self.decide(seen, mask)
        self.refuse(~mask[0, actions], seen, "breaks the action mask", _MASK_ADVICE)
        return int(actions[0])

    def _checked_actions(self, answers: Floats, observations: Floats) -> Ints:
        count = self.task.spaces.actions
        first = self.task.spaces.action_set.first if self.order is None else 0
        advice = "Only places where the agent never acts, such as walls and goals, can go without one."
        self.refuse(np.isnan(answers), observations, "has no action", advice)
        wrong = np.isin(answers, range(first, first + count), invert=True)
        if wrong.any():
            advice = f"An action is a whole number from {first} to {first + count - 1}."
            if (answers != answers.round()).any():
                advice += f" If these are values, give {count} for each place: one an action."
            self.refuse(wrong, observations, f"gives {answers[wrong][0]:g} as the action", advice)
        return np.asarray(answers - first, int)
