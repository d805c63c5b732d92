"""What the statistics need of a run: one light row, without its values or curves."""

import math
from typing import NamedTuple, Self

from valuelab.mdp.grade import POOR_SHORTFALL, Grade
from valuelab.training.curves import Settling, steps_to_settle
from valuelab.training.run import LARGEST, Outcome, Run

NEAR = POOR_SHORTFALL  # Near-optimal is the opposite of poor.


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
        settled = steps_to_settle(run.curves, run.grade, run.outcome.kept_step)
        return cls(
            environment, agent, run.agent.gamma, run.agent.steps, run.outcome, run.grade, settled, path
        )

    @property
    def is_unfinished(self) -> bool:
        """Whether it was stopped, and not graded. That is no failure, and no result either."""
        return self.outcome.status == "interrupted" and self.grade.mean_return is None

    @property
    def failure(self) -> str | None:
        """How the run failed, if it did, as in "3 runs diverged"."""
        if self.outcome.status in ("diverged", "crashed"):
            return self.outcome.status
        if self.is_unfinished:
            return None
        grade = self.grade
        if (
            grade.mean_return is None
            or max(map(abs, (grade.mean_return, grade.value or 0, grade.gap or 0))) > LARGEST
        ):
            return "could not be graded"
        if grade.score() is None:
            return "learned a policy with no finite value"
        return None


def shortfall(score: float, best: float) -> float:
    """How far a score is below the best, as a share of the best or, where both are costs, of the score."""
    if score == -math.inf:
        return math.inf
    return (best - score) / (best if best > 0 else -score) if score < best else 0.0
