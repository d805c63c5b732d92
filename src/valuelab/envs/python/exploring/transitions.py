"""Every step taken while exploring an environment, as columns."""

import dataclasses
import functools

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.actions import ActionSet
from valuelab.envs.spaces import describe

REWARD_ROUNDING = 1e-9  # Rewards that differ by less than this share of the largest are the same.
_LEAST_TIMEOUTS = 3


@dataclasses.dataclass(frozen=True, eq=False)
class Transitions:
    """A state here is an observation together with its action mask. Episodes lie one after another."""

    observations: Floats  # [state, number]
    allowed: Bools  # [state, action]
    starts: Ints  # [reset]: the state that it gave.
    action_set: ActionSet
    state: Ints  # [entry], like the rest.
    action: Ints
    arrival: Ints
    reward: Floats
    step: Ints  # From 1 in each episode.
    ends: Bools  # Not counting a cut at the step limit.
    succeeds: Bools  # According to info["is_success"].

    @functools.cached_property
    def pair(self) -> Ints:
        return np.asarray(self.state * self.allowed.shape[1] + self.action)

    @functools.cached_property
    def acting(self) -> Ints:
        """The states in which an agent can come to act."""
        return np.unique(np.r_[self.starts, self.arrival[~self.ends]])

    @functools.cached_property
    def episode(self) -> Ints:
        return np.asarray(np.cumsum(self.step == 1) - 1)

    @functools.cached_property
    def move(self) -> Ints:
        """A number for each different (state, action, arrival, ends)."""
        code = (self.pair * len(self.observations) + self.arrival) * 2 + self.ends
        return np.unique(code, return_inverse=True)[1]

    @functools.cached_property
    def outcome(self) -> Ints:
        """A number for each different move and reward."""
        grain = REWARD_ROUNDING * np.abs(self.reward).max() or 1
        rewards, paid = np.unique((self.reward / grain).round(), return_inverse=True)
        return np.unique(self.move * len(rewards) + paid, return_inverse=True)[1]

    @functools.cached_property
    def varying(self) -> list[Ints]:
        """For each state and action that has had different outcomes, its entries in order."""
        order = np.argsort(self.pair, kind="stable")
        tries = np.split(order, np.flatnonzero(np.diff(self.pair[order])) + 1)
        return [entries for entries in tries if len(entries) and np.ptp(self.outcome[entries])]

    @functools.cached_property
    def timed_out(self) -> Bools:
        """Endings that look like a time limit: at the last step, by actions that otherwise go on."""
        is_last = self.step == self.step.max()
        is_limit = self.ends[is_last].all() and is_last.sum() >= _LEAST_TIMEOUTS
        return is_last & is_limit & np.isin(self.pair, self.pair[~self.ends])

    def history(self, entry: int) -> slice:
        """The entries of an episode, up to and including this one."""
        return slice(entry + 1 - self.step[entry], entry + 1)

    def name(self, state: int) -> str:
        """Its mask is told too, where the observation alone would not say which state is meant."""
        name = describe(self.observations[state])
        is_shared = (
            not self.allowed.all() and (self.observations == self.observations[state]).all(axis=1).sum() > 1
        )
        if not is_shared:
            return name
        actions = ", ".join(map(self.action_set.name, np.flatnonzero(self.allowed[state]).tolist()))
        return f"{name} with actions [{actions}] allowed"

    def attempt(self, entry: int) -> str:
        return f"action {self.action_set.name(self.action[entry])} from {self.name(self.state[entry])}"

    def result(self, entry: int) -> str:
        verb = "ended the episode at" if self.ends[entry] else "led to"
        return f"{verb} {self.name(self.arrival[entry])} and paid {self.reward[entry]:.6g}"
