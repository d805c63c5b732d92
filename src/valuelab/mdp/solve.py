"""Optimal values and policies, and the two textbook ways to find them."""

import dataclasses
import functools
import time

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.errors import ValuelabError
from valuelab.mdp.kernels.bellman import InfiniteValue, bellman_of, expectation
from valuelab.mdp.kernels.chain import chain_of, chain_values
from valuelab.mdp.kernels.horizon import best_return
from valuelab.mdp.model import Model
from valuelab.mdp.planner import Planner

__all__ = ["InfiniteValue", "ModelSolution", "evaluate", "policy_iteration", "solve", "value_iteration"]

ENDLESS_POLICY = (
    "At γ = 1 this policy has no finite value: it can go on for ever, and its rewards or costs never stop. "
    "Use a γ below 1."
)


@dataclasses.dataclass(frozen=True, eq=False)
class ModelSolution:
    gamma: float
    values: Floats = dataclasses.field(repr=False)  # [state]
    action_values: Floats = dataclasses.field(repr=False)  # [state, action]; −inf where not allowed.
    policy: Ints = dataclasses.field(repr=False)  # [state]; it reaches a goal wherever that is optimal.
    optimal_value: float
    optimal_return: float
    states: int
    solve_seconds: float


def solve(model: Model, gamma: float) -> ModelSolution:
    """The optimum. Raises InfiniteValue where γ = 1 and some state has no finite value."""
    _load_kernels()
    return _timed_solve(model, gamma)


def value_iteration(model: Model, gamma: float) -> Floats:
    """Optimal action values by V(s) ← max Q(s, a), in place (Sutton and Barto, section 4.4)."""
    planner = Planner(bellman_of(model, gamma))
    while not planner.sweep(repeats=0):
        if gamma == 1:
            planner.evaluate()  # Raises where the values would grow for ever.
    return planner.action_values()


def policy_iteration(model: Model, gamma: float) -> Floats:
    """Optimal action values by evaluating a policy and making it greedy, in turn (section 4.3)."""
    planner = Planner(bellman_of(model, gamma))
    while True:
        planner.evaluate()
        q = planner.action_values()
        improves = q.max(axis=1) > q[planner.states, planner.policy] + planner.slack
        if not improves.any():
            return q
        planner.policy[improves] = q[improves].argmax(axis=1)


def checked_chances(model: Model, probabilities: Floats) -> Floats:
    """A policy's probabilities[state, action], with each state's adding up to exactly 1."""
    weights = np.asarray(probabilities, float)
    fits = weights.shape == model.allowed.shape and (weights >= 0).all() and not weights[~model.allowed].any()
    if not (fits and np.allclose(weights.sum(axis=1), 1, rtol=0, atol=1e-6)):
        raise ValuelabError(
            f"The probabilities must be {model.states:,} states × {model.actions} actions, and each state's "
            "must add up to 1 over the actions that it allows."
        )
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def under_policy(model: Model, probabilities: Floats) -> Model:
    """The model with one action, which has the outcomes of all that the policy may take."""
    weights, shape = checked_chances(model, probabilities), (model.states, 1, -1)
    return dataclasses.replace(
        model,
        next_state=model.next_state.reshape(shape),
        chance=(weights[:, :, None] * model.chance).reshape(shape),
        reward=model.reward.reshape(shape),
        allowed=np.ones((model.states, 1), bool),
    )


def evaluate(model: Model, gamma: float, probabilities: Floats) -> Floats:
    """Each state's value under a policy that takes each action with probabilities[state, action]."""
    bellman = bellman_of(under_policy(model, probabilities), gamma)
    values = chain_values(
        bellman, chain_of(bellman, np.zeros(model.states, np.int64), np.arange(model.states))
    )
    if not np.isfinite(values).all():
        raise InfiniteValue(ENDLESS_POLICY)
    return values[:-2]


def _timed_solve(model: Model, gamma: float) -> ModelSolution:
    began = time.perf_counter()
    planner = Planner(bellman_of(model, gamma))
    planner.optimise()
    values = planner.values[:-2]
    return ModelSolution(
        gamma=float(gamma),
        values=values,
        action_values=planner.action_values(),
        policy=planner.policy,
        optimal_value=float(expectation(model.start, values)),
        optimal_return=best_return(model, planner.bellman, planner.predecessors),
        states=model.states,
        solve_seconds=time.perf_counter() - began,
    )


@functools.cache
def _load_kernels() -> None:
    """Solve a model of one state, so that no real one is timed with the compiler."""
    one = np.ones((1, 1, 1))
    _timed_solve(Model(one.astype(np.int32), one, one, one[0] > 0, one[0, 0], 2, has_goal=True), 1.0)
