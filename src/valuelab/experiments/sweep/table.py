"""A sweep's log, with the few numbers of each run that it takes to rank the combinations."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from valuelab.arrays import Floats
from valuelab.errors import ValuelabError
from valuelab.experiments.log import FIGURES, GRADE, LOG_FILE, RESULTS_FILE, Log, LogLine
from valuelab.experiments.summary.statistics import combined
from valuelab.experiments.sweep.axes import is_level, is_number
from valuelab.experiments.sweep.measures import Measure, measures_for
from valuelab.records import Count

_SPENT = ("steps_taken", "episodes_taken", "steps_to_near_optimal", "train_seconds")
_OUTCOME = ("seed", "status", "failed", *GRADE, *_SPENT, "problem")
RESERVED = ("run", "combination", "environment", *_OUTCOME)

_LONGEST_TEXT = 1000
_WAY_OUT = "Put it back as it was, or delete it and resume to run everything again."

Values = dict[str, Any]  # Of settings or rules, by name.


class Shape(msgspec.Struct, frozen=True):
    """All that it takes to read a sweep's log."""

    title: str
    settings: list[str]  # Those that vary.
    rules: list[str]
    combinations: Count
    mazes: Count
    seeds: Count
    is_search: bool
    has_one_optimum: bool
    lacking: dict[str, list[str]] = {}  # By agent, the varied settings that it does not have.

    @property
    def runs(self) -> int:
        return self.combinations * self.mazes * self.seeds

    def has_runs_of(self, other: "Shape") -> bool:
        return (
            msgspec.structs.replace(self, title=other.title, has_one_optimum=other.has_one_optimum) == other
        )

    def place_of(self, run: int) -> tuple[int, int]:
        """Its combination and its maze."""
        return divmod(run // self.seeds, self.mazes)

    def combination(self, values: Values) -> Values:
        """The varied settings among these values, less any that their agent lacks."""
        lacking = self.lacking.get(str(values.get("agent")), ())
        return {name: values[name] for name in self.settings if name not in lacking}


class ResultsTable(Log):
    """Its arrays are [combination, maze, seed]. The rest is only on disk."""

    def __init__(self, folder: Path, shape: Shape, migrated: bytes | None = None) -> None:
        super().__init__(folder, migrated)
        self.path, self.shape = folder / RESULTS_FILE, shape
        self._source = self.path if migrated else folder / LOG_FILE  # What messages name.
        self.settled = np.full((shape.combinations, shape.mazes, shape.seeds), np.inf)
        measures = measures_for(shape.has_one_optimum, shape.mazes)
        self._losses = {measure: np.full_like(self.settled, np.nan) for measure in measures}
        self.settings: dict[int, Values] = {}  # By combination.
        self.rules: dict[int, Values] = {}  # By maze.
        varied = *shape.settings, *shape.rules
        self.columns = list(dict.fromkeys(["run", "combination", "environment", "agent", *varied, *_OUTCOME]))
        for line in self.lines():
            self._keep(line)

    @property
    def measures(self) -> list[Measure]:
        """Those that can judge every run so far."""
        return list(self._losses)

    @property
    def measure(self) -> Measure:
        return self.measures[0]

    @property
    def losses(self) -> Floats:
        """NaN is not yet run."""
        return self._losses[self.measure]

    @property
    def ended(self) -> list[int]:
        """The numbers of the runs that are done."""
        return np.flatnonzero(~np.isnan(self.losses)).tolist()

    @property
    def done(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.losses)))

    @property
    def failed(self) -> int:
        return int(np.count_nonzero(np.isinf(self.losses)))

    def status(self) -> str:
        """Such as: 12 of 16 runs are done."""
        damage = f" (unreadable lines in {self._source.name}: {self.unreadable:,})" if self.unreadable else ""
        return f"{self.done:,} of {self.shape.runs:,} runs are done{damage}"

    def edited(self) -> ValuelabError:
        return ValuelabError(f"{self._source} holds other settings than this sweep calls for. {_WAY_OUT}")

    def loss_of(self, combination: int) -> float:
        return float(combined(self.losses[combination]))

    def steps_to_settle(self) -> Floats:
        """For each combination, the median on its slowest maze. With few points a run, it is only a bound."""
        return np.asarray(np.median(self.settled, axis=2).max(axis=1))

    def ranking(self) -> list[int]:
        """Best first, by combined score. Ties go to fewer failures, the better mean, then the quicker."""
        losses = self.losses.reshape(self.shape.combinations, -1)
        failed = np.isinf(losses)
        means = np.sort(np.where(failed, 0, losses)).mean(axis=1)
        keys = self.steps_to_settle(), means, failed.sum(axis=1), combined(self.losses.swapaxes(0, 1))
        return np.lexsort(keys).tolist()

    def add(self, line: LogLine) -> None:
        super().add(line)
        self._keep(line)

    def parsed(self, text: bytes) -> LogLine:
        line = super().parsed(text)
        varied = self.shape.combination(line.varied) | {name: line.varied[name] for name in self.shape.rules}
        line.varied = {name: tuple(one) if isinstance(one, list) else one for name, one in varied.items()}
        figures = filter(None, (getattr(line.grade, name) for name in FIGURES))
        is_graded = line.grade.mean_return is not None and all(map(is_number, figures))
        if not ((line.failure or is_graded) and all(map(is_level, line.varied.values()))):
            raise ValueError("no run could have given this line")
        return line

    def row(self, line: LogLine) -> Iterable[object]:
        cells = line.cells() | {
            "combination": self.shape.place_of(line.run)[0],
            "steps_taken": line.steps,
            "episodes_taken": line.episodes,
            "problem": " ".join((line.problem or line.failure or "")[-_LONGEST_TEXT:].split()),
        }
        cells |= {name: line.varied.get(name) for name in (*self.shape.settings, *self.shape.rules)}
        row = map(cells.get, self.columns)
        return (json.dumps(cell) if isinstance(cell, bool | tuple) else cell for cell in row)

    def _keep(self, line: LogLine) -> None:
        combination, maze = self.shape.place_of(line.run)
        settings = self.shape.combination(line.varied)
        rules = {name: line.varied[name] for name in self.shape.rules}
        known = self.settings.setdefault(combination, settings), self.rules.setdefault(maze, rules)
        if line.run >= self.shape.runs or known != (settings, rules):
            raise ValuelabError(
                f"In {self._source}, run {line.run} does not fit the rest of the sweep. {_WAY_OUT}"
            )
        settled = line.steps_to_near_optimal
        self.settled.flat[line.run] = math.inf if settled is None else settled
        for measure in self.measures:
            self._losses[measure].flat[line.run] = loss = measure.loss(None if line.failure else line.grade)
            if math.isnan(loss):
                del self._losses[measure]
