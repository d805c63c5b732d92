"""A finite Markov decision process, held in arrays, and the grid that its states may lie on."""

import dataclasses
import functools

import numpy as np
from numpy.typing import ArrayLike, NDArray

from valuelab.arrays import Bools, Floats, Ints
from valuelab.errors import ValuelabError

MAX_STATES = 4_000_000
MAX_OUTCOMES = 50_000_000  # States × actions × the most outcomes of any, where a user lists them.
SUM_TOLERANCE = 1e-6  # For a user's probabilities, which may have been rounded to float32.

_TYPES = {"next_state": np.int32, "chance": float, "reward": float, "allowed": bool, "start": float}


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """The states in which an agent can come to act, and the outcomes of each action there.

    Outcomes are indexed [state, action, outcome], padded with zero chances. One that ends the episode
    leads past the last state, to `won` if it reaches a goal and to `ended` otherwise; both are worth 0.
    """

    next_state: Ints  # int32
    chance: Floats
    reward: Floats
    allowed: Bools  # [state, action]; every state allows at least one.
    start: Floats  # [state]: the chance of beginning there.
    max_steps: int
    has_goal: bool  # False where the environment defines no success.
    exact: bool = True  # False where the model was inferred from sampled steps.

    def __post_init__(self) -> None:
        """Compiled code takes one layout of each array, and checks no index."""
        for name, kind in _TYPES.items():
            object.__setattr__(self, name, np.require(getattr(self, name), kind, ["C", "W"]))
        if fault := self._fault():
            raise ValuelabError(f"The environment's model is not valid: {fault}.")

    def _fault(self) -> str | None:
        shape = self.next_state.shape
        if len(shape) != 3 or 0 in shape or not shape == self.chance.shape == self.reward.shape:
            return "next states, chances and rewards must each be [state, action, outcome]"
        if self.start.shape != shape[:1] or self.allowed.shape != shape[:2]:
            return "it needs a start chance for each state, and an allowed flag for each action there"
        if self.next_state.min() < 0 or self.next_state.max() > self.ended:
            return "an outcome leads to a state that does not exist"
        if not np.isfinite(self.reward).all():
            return "a reward is NaN or infinite"
        if not self.allowed.any(axis=1).all():
            return "a state allows no action"
        if not (_are_chances(self.start) and _are_chances(self.chance, self.allowed)):
            return "chances must not be negative, and must add up to 1"
        return None if self.max_steps >= 1 else "its step limit must be at least 1"

    def as_policy(self, actions: ArrayLike) -> Ints:
        """An action for each state, in a copy that no other thread can change once it has been checked."""
        policy = np.asarray(actions)
        if policy.shape != (self.states,) or policy.dtype.kind not in "iu":
            raise ValuelabError(f"A policy must be {self.states:,} whole numbers: an action for each state.")
        return policy.astype(np.int64)

    def paying_for(self, ending: int) -> "Model":
        """The model that pays 1 for this ending alone, so that a value is the probability of reaching it."""
        return dataclasses.replace(self, reward=self.next_state == ending)

    def probabilities(self, policy: Ints | Floats) -> Floats:
        """[state, action], from a policy given in that form or as an action for each state."""
        taken = policy if policy.ndim == 2 else np.equal.outer(policy, np.arange(self.actions))
        return np.asarray(taken, float)

    @functools.cached_property
    def unit(self) -> float:
        """Tolerances are counted in this. It is 1, unless some rewards are so small that they need less."""
        sizes = np.abs(self.reward)
        largest = float(sizes.max())
        smallest = float(sizes.min(where=sizes > 1e-14 * largest, initial=largest))
        return min(1.0, largest, 1000 * smallest) or 1.0

    @functools.cached_property
    def is_deterministic(self) -> bool:
        """Whether each action has one outcome. The start may still be drawn at random."""
        return self.chance.shape[2] == 1 or bool((self.chance.max(axis=2)[self.allowed] == 1).all())

    @property
    def states(self) -> int:
        return len(self.start)

    @property
    def actions(self) -> int:
        return int(self.next_state.shape[1])

    @property
    def won(self) -> int:
        return self.states

    @property
    def ended(self) -> int:
        return self.states + 1


def _are_chances(chance: Floats, where: Bools | bool = True) -> bool:
    """Whether the last axis holds a distribution, at each place that matters."""
    return bool(chance.min() >= 0 and np.all(abs(np.einsum("...k->...", chance) - 1) < 1e-9, where=where))


@dataclasses.dataclass(frozen=True, eq=False)
class Stages:
    """A maze's key and patrols. They change what is on the grid, so a map shows one stage at a time."""

    has_key: Bools | None  # [state]; None where there is no key.
    phase: Ints  # [state]
    enemies: Ints  # [phase, enemy]: its cell.


@dataclasses.dataclass(frozen=True, eq=False)
class Grid:
    """Where a model's states lie in two dimensions, so that they can be drawn."""

    letters: NDArray[np.uint8]  # [row, col]: what to draw, as the codes of the maze's letters.
    cell: Ints  # [state]: row × cols + col. Several states may share a cell, and a cell may have none.
    moves: Ints  # [action]: (rows down, cols right), each −1, 0 or 1; (0, 0) for an action that stays.
    action_names: tuple[str, ...]
    stages: Stages | None = None
