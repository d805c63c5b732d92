"""A policy's grade: on the model where there is one, otherwise on fresh episodes."""

import dataclasses
import functools

import numpy as np

from valuelab.agents.base import Agent
from valuelab.arrays import Floats, Ints
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation
from valuelab.envs.truth import Truth
from valuelab.mdp.grade import Grade
from valuelab.mdp.model import Model
from valuelab.mdp.reach import reachable, taken_by
from valuelab.policies.policy import Policy
from valuelab.training import grading
from valuelab.training.q_function import QFunction

_CACHED_OBSERVATIONS = 4096
_MASK_ADVICE = "Choose an allowed action there, or give action values, of which the best allowed is taken."


def grade_on_model(policy: Policy, truth: Truth, gamma: float) -> tuple[Grade, Truth, Ints]:
    """The grade, the truth that it was computed on, and the policy's action in each state."""
    model, actions = truth.model, _actions(policy, truth)
    taken = taken_by(actions, model)
    forbidden = ~model.allowed[np.arange(model.states), actions]
    if not forbidden.any():
        return truth.grader(gamma).grade(actions), truth, actions

    on_route = forbidden & reachable(model, taken)[:-2]
    knows_outcomes = model.exact and np.allclose(model.chance[taken[..., 0]].sum(axis=1), 1)
    if not knows_outcomes:
        policy.refuse(on_route, truth.observations[truth.seen], "breaks the action mask", _MASK_ADVICE)
        actions = _within_mask(actions, model)
        return truth.grader(gamma).grade(actions), truth, actions

    # A mask such as Taxi's is only advice, and the model says what comes of ignoring it.
    truth = dataclasses.replace(
        truth, model=dataclasses.replace(model, allowed=model.allowed | taken[..., 0])
    )
    grade = truth.grader(gamma).grade(actions)
    note = "The policy takes actions that the mask advises against; they count as the environment plays them."
    return dataclasses.replace(grade, note=grade.note or (note if on_route.any() else None)), truth, actions


def _actions(policy: Policy, truth: Truth) -> Ints:
    """The policy is asked once about each observation that play can reach."""
    model, states = truth.model, np.flatnonzero(reachable(truth.model)[:-2])
    asked, first, again = np.unique(truth.seen[states], return_index=True, return_inverse=True)
    actions: Ints = model.allowed.argmax(axis=1)
    actions[states] = policy.decide(truth.observations[asked], model.allowed[states[first]])[again]
    return actions


def sketched_actions(policy: Policy, sketch: Truth) -> Ints:
    """Actions to draw on a model that is too rough to grade on."""
    return _within_mask(_actions(policy, sketch), sketch.model)


def _within_mask(actions: Ints, model: Model) -> Ints:
    return np.where(model.allowed[np.arange(model.states), actions], actions, model.allowed.argmax(axis=1))


class _Follower:
    """A learner that learns nothing, and values only the action that a policy takes."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self.all_allowed = policy, (True,) * policy.task.spaces.actions
        self.choose = functools.lru_cache(_CACHED_OBSERVATIONS if policy.is_fixed else 0)(self._choose)

    def values(self, observation: Observation) -> Floats:
        allowed = self.all_allowed if observation.allowed is None else tuple(observation.allowed)
        return self.choose(observation.numbers.tobytes(), allowed)

    def _choose(self, numbers: bytes, allowed: tuple[bool, ...]) -> Floats:
        seen, mask = np.frombuffer(numbers)[None].copy(), np.array([allowed])
        actions = self.policy.decide(seen, mask)
        self.policy.refuse(~mask[0, actions], seen, "breaks the action mask", _MASK_ADVICE)
        return np.asarray(np.arange(len(allowed)) == actions, float)

    def learn(self, step: object, explorer: object) -> None:
        pass


def grade_on_episodes(policy: Policy, gamma: float, rng: np.random.Generator) -> Grade:
    """The policy poses as an agent, so that it is sampled exactly as a run is."""

    class Following(Agent):
        def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> _Follower:
            return _Follower(policy)

    with policy.task.hosting():
        return grading.grade(QFunction(Following(gamma=gamma), policy.task.spaces, rng), policy.task, rng)
