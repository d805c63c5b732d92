"""One run's grade can prove an inferred model wrong. No other run may then quote that model's optimum."""

import functools

from valuelab.envs.task import Task
from valuelab.grading.optimum import FAILED, withdrawn
from valuelab.mdp.grade import Grade


def refutes(grade: Grade) -> bool:
    return FAILED in (grade.note or "")


class Refutations:
    """Those of one environment. Note every run's grade first, and then correct each."""

    def __init__(self, task: Task) -> None:
        self._task, self._by_seed = task, dict[int, Grade]()

    def __bool__(self) -> bool:
        return bool(self._by_seed)

    def note(self, seed: int, grade: Grade) -> None:
        if refutes(grade):
            self._by_seed[seed] = grade

    def corrected(self, seed: int, grade: Grade) -> Grade:
        if not self or (seed not in self._by_seed and self._has_a_model_a_seed):
            return grade
        return withdrawn([grade, next(iter(self._by_seed.values()))])[0]

    @functools.cached_property
    def _has_a_model_a_seed(self) -> bool:
        """As with draw_per_seed."""
        return any(self._task.for_seed(seed) is not self._task for seed in (0, 1))
