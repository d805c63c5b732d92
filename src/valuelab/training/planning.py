"""Giving a planning agent the environment's model. No learner ever gets it."""

import time
from typing import NamedTuple, Self

import numpy as np

from valuelab.agents.planning import PlanningAgent
from valuelab.arrays import Floats, Ints
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.mdp.model import Model
from valuelab.training.q_function import QFunction


class Plan(NamedTuple):
    agent: PlanningAgent
    model: Model
    table: Floats
    rows: Ints  # [state]

    @classmethod
    def of(cls, q_function: QFunction, task: Task) -> Self | None:
        """None for an agent that learns."""
        agent = q_function.agent
        if not isinstance(agent, PlanningAgent):
            return None
        truth = task.truth
        if truth is None:
            raise ValuelabError(
                f"{agent.name} needs a model, and there is none of {task.name}: "
                "train a learner such as q-learning."
            )
        rows = q_function.rows(truth.observations)
        for at in np.flatnonzero(rows >= q_function.indexer.spelt_rows):
            rows[at] = q_function.indexer.row_of(truth.observations[at], True)
        rows = rows[truth.seen]
        if np.bincount(rows).max() > 1:
            raise ValuelabError(
                f"{agent.name} plans for each state, but some states of {task.name} look alike in its table. "
                "Observe in full if the table fits, or use solve for the optimum."
            )
        return cls(agent, truth.model, agent.learned(q_function.learner)["q"], rows)

    def make(self, tries: Ints) -> float:
        """Fill in the table, and count its rows as known. Returns the seconds that planning took."""
        start = time.perf_counter()
        self.table[self.rows] = self.agent.plan(self.model)
        tries[self.rows] = 1
        return time.perf_counter() - start
