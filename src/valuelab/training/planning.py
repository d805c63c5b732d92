"""Giving a planning agent the environment's model. No learner ever gets it."""

import time
from collections.abc import Callable

import numpy as np

from valuelab.agents.planning import PlanningAgent
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.training.policy import LearnedPolicy


def planning(policy: LearnedPolicy, task: Task) -> Callable[[], float] | None:
    """A function that fills in a planner's values, and returns the seconds taken. None for a learner."""
    if not isinstance(agent := policy.agent, PlanningAgent):
        return None
    if (truth := task.truth) is None:
        raise ValuelabError(
            f"{agent.name} needs a model, and there is none of {task.name}: "
            "train a learner such as q-learning."
        )
    rows = policy.rows(truth.observations)
    for at in np.flatnonzero(rows >= policy.indexer.spelt_rows):
        rows[at] = policy.indexer.row_of(truth.observations[at], True)
    rows = rows[truth.seen]
    if np.bincount(rows).max() > 1:
        raise ValuelabError(
            f"{agent.name} plans for each state, but some states of {task.name} look alike in its table. "
            "Observe in full if the table fits, or use solve for the optimum."
        )

    def plan() -> float:
        start = time.perf_counter()
        policy.learner.q[rows] = agent.plan(truth.model)
        return time.perf_counter() - start

    return plan
