"""Grading a policy made elsewhere, and showing where it goes wrong."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import named_by_user
from valuelab.envs.names import ACTION_BINS, RESET_OPTIONS, with_reserved, with_saved
from valuelab.envs.resolve import EnvLike, open_task
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError, say
from valuelab.experiments.plan import Seeds
from valuelab.grading import grade as grading
from valuelab.maze.layout import Observe
from valuelab.mdp.grade import Grade
from valuelab.mdp.policy_map import PolicyMap, map_policy
from valuelab.mdp.verdict import verdict
from valuelab.policies.actions import action_order
from valuelab.policies.imported import ImportedPolicy
from valuelab.policies.readers.sources import PolicyReader, RunPolicy, trained_with
from valuelab.policies.sealed_cells import Marking, with_sealed_cells

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclasses.dataclass(eq=False, repr=False)
class Review:
    """A policy's grade and, on a grid, the cells where it goes wrong."""

    title: str
    grade: Grade
    gamma: float
    policy: ImportedPolicy | RunPolicy

    def __repr__(self) -> str:
        return f"<Review of {self.title}: {verdict(self.grade)}>"

    @functools.cached_property
    def policy_map(self) -> PolicyMap | None:
        """None where the environment has no grid with a model."""
        return self._mapped(None, None)

    def _mapped(self, key: bool | None, phase: int | None) -> PolicyMap | None:
        truth = self.policy.task.sketch
        if truth is None or truth.grid is None:
            return None
        actions = self.policy.actions_to_draw(truth)
        if self.grade.optimal_return is None or truth.is_estimate:
            return map_policy(truth.model, truth.grid, actions, None, key=key, phase=phase)
        solution = truth.grader(self.gamma).solution
        marking = Marking(truth, actions, solution.action_values if solution else None)
        if isinstance(self.policy, ImportedPolicy):  # A run has no arrows where play cannot go.
            marking = with_sealed_cells(marking, self.policy, self.gamma)
        truth, actions, optimal = marking
        return (
            map_policy(truth.model, truth.grid, actions, optimal, key=key, phase=phase)
            if truth.grid
            else None
        )

    @property
    def marks(self) -> dict[str, int] | None:
        """How many cells there are, and how many bear each mark. A lost cell leads into a loop or hell."""
        if self.policy_map is None:
            return None
        fates = [mark for mark in self.policy_map.marks if mark in ("loop", "hell")]
        lost = [[board.marks[mark] for board in self.policy_map.boards] for mark in fates]
        counts = {str(mark): count for mark, count in self.policy_map.counts().items()}
        return {"cells": self.policy_map.cells, **counts, "lost": int(np.any(lost, axis=0).sum())}

    def plot_policy(self, *, key: bool | None = None, phase: int | None = None) -> "Figure":
        from valuelab.views.policy import plot_policy

        policy_map = self.policy_map if key is None and phase is None else self._mapped(key, phase)
        if policy_map is None:
            raise ValuelabError(f"Cannot draw {self.title}: there is no grid with a model to draw on.")
        title = f"{self.title}, γ {self.gamma}"
        return plot_policy(policy_map, title, verdict(self.grade), self.policy.task.failure)


class Reviewer:
    """Opens an environment and checks the options once, then reviews any number of policies."""

    def __init__(
        self,
        env: EnvLike,
        gamma: float = 0.99,
        actions: str | Sequence[str | int] | None = None,
        env_args: Mapping[str, Any] | None = None,
        *,
        observe: Observe | None = None,
        seed: int = 0,
        agent: str | None = None,
        policies: Sequence[Any] = (),
    ) -> None:
        """`agent`, as file.py:Name, opens run folders of a user's own agent.

        The first run among `policies` gives its action bins and reset options, unless `env_args` has them.
        """
        own_agent = named_by_user(agent) if agent else None
        self.gamma, self.seed = Agent(gamma=gamma, observe=observe).gamma, Seeds(seed=seed).seed
        self.task = task = open_task(env, _with_remembered(env_args or {}, policies))
        order = None if actions is None else action_order(actions, task)
        self.reader = PolicyReader(_views(task, observe), order, own_agent)

    def review(self, source: Any) -> Review:
        policy = self.reader.read(source)
        title = f"{Path(policy.name).name} on {self.task.name}"
        if isinstance(policy, RunPolicy) and policy.gamma != self.gamma:
            say(
                f"{policy.name} was trained at γ {policy.gamma}, and is graded at γ {self.gamma}. "
                f"To grade it at its own, give --gamma {policy.gamma}, or gamma={policy.gamma} in Python."
            )
        with policy.task.hosting():
            acting = policy.learned if isinstance(policy, RunPolicy) else policy
            graded = grading.grade(policy.task, acting, self.gamma, np.random.default_rng(self.seed))
        return Review(title, graded, self.gamma, policy)


def _with_remembered(env_args: Mapping[str, Any], policies: Sequence[Any]) -> dict[str, Any]:
    saved = next((found for found in map(trained_with, policies) if found is not None), {})
    kept = {
        name: saved[name] for name in (ACTION_BINS, RESET_OPTIONS) if name in saved.keys() - env_args.keys()
    }
    arguments = with_saved(env_args, kept)
    if kept and len(policies) > 1:
        say(f"All are graded as the first run was trained: with {kept}.")
    return arguments


def _views(task: Task, observe: Observe | None) -> list[Task]:
    """The task under each different way of observing it. Most have only one."""
    ways: list[Observe | None] = [observe] if observe else [task.observe, "position", "full"]
    views = [task.observed(way, tabular=False) for way in ways if way]
    if not views[0].observe:  # There is no choice, so a Python environment need not be explored yet.
        return [task]
    return list({view.spaces.width: view for view in views}.values())


def review(env: EnvLike, policy: Any, *arguments: Any, **options: Any) -> Review:
    """Like `grade`, but the result also counts the marked cells and draws them."""
    return Reviewer(env, *arguments, **options, policies=[policy]).review(policy)


def grade(
    env: EnvLike,
    policy: Any,
    gamma: float = 0.99,
    actions: str | Sequence[str | int] | None = None,
    env_args: Mapping[str, Any] | None = None,
    *,
    observe: Observe | None = None,
    seed: int = 0,
    action_bins: int | None = None,
    reset_options: Mapping[str, Any] | None = None,
) -> Grade:
    """Grade a table of actions or action values, a grid of arrows, a function, a model or a run.

    `actions` is the policy's own order, such as "up,down,right,left". In a maze a function sees the
    position, unless `observe` is "full". `seed` fixes the episodes that are sampled where no model is known.
    """
    env_args = with_reserved(env_args, action_bins=action_bins, reset_options=reset_options)
    return review(env, policy, gamma, actions, env_args, observe=observe, seed=seed).grade
