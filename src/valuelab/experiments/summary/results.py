"""What the statistics need of a run: one light row, without its values or curves."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from valuelab.agents.base import Agent
from valuelab.mdp.grade import POOR_SHORTFALL, Grade
from valuelab.spreadsheet import csv_bytes
from valuelab.training.curves import Settling, steps_to_settle
from valuelab.training.q_function import TRIES
from valuelab.training.run import LARGEST, Outcome, Run

NEAR = POOR_SHORTFALL  # Near-optimal is the opposite of poor.

FIGURES = ("value", "optimal_value", "gap", "mean_return", "optimal_return", "success_rate")
VERDICT = ("optimal", "judged_on")
GRADE = (*FIGURES, "exact", *VERDICT)


class Result(NamedTuple):
    environment: str
    agent: str  # Its label.
    gamma: float
    budget: int | None  # In steps; None where it was given in episodes.
    outcome: Outcome
    grade: Grade
    settled: Settling
    path: str | None
    has_default_budget: bool = False

    @classmethod
    def of(cls, run: Run, environment: str, agent: str) -> Self:
        path = str(run.path) if run.path else None
        settings = run.agent.gamma, run.agent.steps
        settled = steps_to_settle(run.curves, run.grade, run.outcome.kept_step)
        return cls(
            environment, agent, *settings, run.outcome, run.grade, settled, path, _has_default_budget(run)
        )

    @property
    def failure(self) -> str | None:
        """How the run failed, if it did, as in "3 runs diverged"."""
        if self.outcome.status in ("diverged", "crashed"):
            return self.outcome.status
        grade = self.grade
        if (
            grade.mean_return is None
            or max(map(abs, (grade.mean_return, grade.value or 0, grade.gap or 0))) > LARGEST
        ):
            return "could not be graded"
        if grade.score() is None:
            return "learned a policy with no finite value"
        return None

    def row(self) -> dict[str, Any]:
        """The run's line in a tidy table."""
        outcome = self.outcome._asdict()
        problem = outcome.pop("problem")
        return {
            "environment": self.environment,
            "agent": self.agent,
            **outcome,
            "failed": self.failure is not None,
            "gamma": self.gamma,
            **{name: getattr(self.grade, name) for name in GRADE},
            "steps_to_near_optimal": int(self.settled.steps) if math.isfinite(self.settled.steps) else None,
            "near_optimal_at_first_point": self.settled.is_bound,
            "path": self.path,
            "problem": problem,
        }


def results_csv(results: Iterable[Result]) -> bytes:
    rows = [result.row() for result in results]
    return csv_bytes([*rows[:1], *(row.values() for row in rows)])


def shortfall(score: float, best: float) -> float:
    """How far a score is below the best, as a share of the best or, where both are costs, of the score."""
    if score == -math.inf:
        return math.inf
    return (best - score) / (best if best > 0 else -score) if score < best else 0.0


def _has_default_budget(run: Run) -> bool:
    rows = len(run.learned[TRIES])
    usual = run.agent.defaults(run.spaces, rows).get("steps") or Agent().suited_to(run.spaces, rows).steps
    return run.agent.steps == usual
