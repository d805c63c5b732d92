"""A model made from the outcomes that exploring met, at the rates at which it met them."""

import dataclasses
from typing import Any

import numpy as np
import scipy  # Its parts load on first use.

from valuelab.arrays import Floats, Ints
from valuelab.envs.python.exploring.transitions import REWARD_ROUNDING, Transitions
from valuelab.envs.python.hosting.goal import Goal
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.grids import find_grid
from valuelab.envs.truth import Truth
from valuelab.mdp.model import Model

_MAX_OUTCOMES = 4_000_000  # States × actions × the most outcomes of any.


@dataclasses.dataclass(frozen=True, eq=False)
class FittedTruth(Truth):
    """A model with the counts behind it, which say how far it can be trusted."""

    counts: Ints  # [state, action, outcome]; all 0 for an action that could not be tried.
    reward_variance: Floats  # [state, action, outcome]
    start_counts: Ints  # [state]

    @property
    def is_estimate(self) -> bool:
        return not self.model.is_deterministic or bool(self.reward_variance.any())

    def resampled(self, rng: np.random.Generator) -> Model:
        """Another model that the same samples might as well have come from (Rubin's Bayesian bootstrap)."""
        model = self.model
        weights = np.where(self.counts > 0, rng.gamma(self.counts), model.chance)
        errors = rng.normal(size=self.counts.shape) * np.sqrt(self.reward_variance / self.counts.clip(1))
        start = rng.gamma(self.start_counts)
        return dataclasses.replace(
            model,
            chance=weights / weights.sum(axis=2, keepdims=True),
            reward=model.reward + errors,
            start=start / start.sum(),
        )


@dataclasses.dataclass(frozen=True, eq=False)
class InferredTruth(FittedTruth):
    """A fitted model with the environment that it came from. Each grade plays that, and tests the model."""

    source: Source
    goal: Goal | None
    is_cut_off: bool  # The step limit hides some states.
    truncates_plainly: bool  # So that `terminated` at the step limit is a true ending.
    optima: dict[float, Any] = dataclasses.field(default_factory=dict)  # By γ, once they are estimated.
    failures: list[str] = dataclasses.field(default_factory=list)  # The tests that it has failed.


def infer_model(
    seen: Transitions, goal: Goal | None, max_steps: int, is_x_first: bool = False
) -> FittedTruth | None:
    """None where it would be too large. With `is_x_first`, an observation gives a column before a row."""
    acting = seen.acting
    states, actions = len(acting), seen.allowed.shape[1]
    won = seen.ends & (goal.wins(seen.reward, seen.ends, seen.succeeds) if goal else False)
    _, first, kind, count = np.unique(
        2 * seen.move + won, return_index=True, return_inverse=True, return_counts=True
    )
    pair = seen.pair[first]  # `first` has an entry for each different outcome; `place` numbers a pair's.
    place = np.arange(len(first)) - np.searchsorted(pair, pair)
    shape = states, actions, place.max() + 1
    if np.prod(shape) * seen.observations.shape[1] ** 0.5 > _MAX_OUTCOMES:
        return None
    at = np.searchsorted(acting, seen.state[first]), seen.action[first], place

    def table(default: Any, values: Any) -> Any:
        filled = np.broadcast_to(default, shape).astype(values.dtype)
        filled[at] = values
        return filled

    # What could not be tried, such as all beyond the step limit, is taken to stay put and gain nothing.
    stay, worst = np.arange(states)[:, None, None], seen.reward[~seen.ends].min(initial=0)
    onward = np.where(seen.ends[first], states + ~won[first], np.searchsorted(acting, seen.arrival[first]))
    counts = table(0, count)
    weights = counts.copy()
    weights[..., 0] += ~counts.any(axis=2)
    start_counts = np.bincount(np.searchsorted(acting, seen.starts), minlength=states)
    reward = seen.reward[first]
    reward = reward + np.bincount(kind, seen.reward - reward[kind]) / count  # Exact where it never varies.
    variance = np.bincount(kind, (seen.reward - reward[kind]) ** 2) / count
    variance[variance < (REWARD_ROUNDING * np.abs(seen.reward).max()) ** 2] = 0
    # An outcome that was met once shows no noise of its own, so it takes that of its action's others.
    pooled = np.bincount(pair, variance * count) / np.bincount(pair, count - 1).clip(1)
    variance = np.where(count == 1, pooled[pair], variance)
    model = Model(
        next_state=table(stay, onward),
        chance=weights / weights.sum(axis=2, keepdims=True),
        reward=table(worst, reward),
        allowed=seen.allowed[acting],
        start=_start_chances(start_counts),
        max_steps=max_steps,
        has_goal=goal is not None,
        exact=False,
    )
    arrivals = table(acting[stay], seen.arrival[first])
    grid = find_grid(model, seen.observations, acting, arrivals, is_x_first)
    evidence = counts, table(0, variance), start_counts
    return FittedTruth(model, seen.observations[acting], np.arange(states), grid, *evidence)


def _start_chances(counts: Ints) -> Floats:
    """Starts are taken to be equally likely, as they nearly always are, unless they clearly differ."""
    met = counts[counts > 0]
    chi_squared = ((met - met.mean()) ** 2).sum() / met.mean()
    is_even = len(met) == 1 or scipy.special.chdtrc(len(met) - 1, chi_squared) > 1e-3
    weights = counts > 0 if is_even else counts
    return np.asarray(weights / weights.sum())
