"""results.csv, which is also the record of what is done: a line is added as each run ends."""

import codecs
import contextlib
import csv
import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from valuelab.atomic import write_atomically
from valuelab.errors import ValuelabError
from valuelab.experiments.folder import RESULTS_FILE
from valuelab.experiments.summary.results import Result
from valuelab.experiments.summary.statistics import interquartile_mean
from valuelab.experiments.sweep.measures import MEASURES
from valuelab.spreadsheet import csv_bytes

_FIGURES = ("value", "optimal_value", "gap", "mean_return", "optimal_return", "success_rate")
_SPENT = ("steps_taken", "episodes_taken", "steps_to_near_optimal", "train_seconds")
_OUTCOME = ("seed", "status", "failed", *_FIGURES, "exact", *_SPENT, "problem")
RESERVED = ("run", "combination", "environment", *_OUTCOME)

_LONGEST_PROBLEM = 1000


class Shape(NamedTuple):
    """All that it takes to read a sweep's table."""

    title: str
    settings: list[str]  # Those that vary.
    rules: list[str]
    combinations: int
    mazes: int
    seeds: int
    is_search: bool
    measure: str

    @property
    def runs(self) -> int:
        return self.combinations * self.mazes * self.seeds


class Ledger:
    """Keeps two numbers for each run, by [combination, maze, seed]. The rest is only on disk."""

    def __init__(self, folder: Path, shape: Shape) -> None:
        self.path, self.shape, self.measure = folder / RESULTS_FILE, shape, MEASURES[shape.measure]
        self.losses = np.full((shape.combinations, shape.mazes, shape.seeds), np.nan)  # NaN is not yet run.
        self.settled = np.full_like(self.losses, np.inf)
        self.settings: dict[int, dict[str, Any]] = {}  # By combination.
        self.rules: dict[int, dict[str, Any]] = {}  # By maze.
        varied = ["agent", *shape.settings, *shape.rules]
        self._columns = list(dict.fromkeys(["run", "combination", "environment", *varied, *_OUTCOME]))
        self._header = csv_bytes([self._columns])
        for _, line in self._sound_lines():
            self._take(line)

    @property
    def done(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.losses)))

    def place_of(self, run: int) -> tuple[int, int]:
        """Its combination and its maze."""
        return divmod(run // self.shape.seeds, self.shape.mazes)

    def loss_of(self, combination: int) -> float:
        return float(interquartile_mean(self.losses[combination].ravel()))

    def add(self, run: int, values: Mapping[str, Any], result: Result) -> None:
        row, outcome = result.row(), result.outcome
        row |= {
            "run": run,
            "combination": self.place_of(run)[0],
            "steps_taken": outcome.steps,
            "episodes_taken": outcome.episodes,
            "problem": outcome.problem[-_LONGEST_PROBLEM:] if outcome.problem else result.failure,
            **values,
        }
        line = csv_bytes([[_cell(row[name]) for name in self._columns]]).removeprefix(codecs.BOM_UTF8)
        try:
            with self.path.open("ab") as file:
                file.write(line)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from None
        self._take(line)  # As a resumed sweep would read it.

    def tidy(self) -> None:
        """Put the lines in order, without any that was cut short."""
        lines = dict(self._sound_lines())
        write_atomically(self.path, b"".join([self._header, *map(lines.__getitem__, sorted(lines))]))

    def ranking(self) -> list[int]:
        """Best first, by interquartile mean. Ties go to fewer failures, the better mean, then the quicker."""
        losses, settled = (
            table.reshape(self.shape.combinations, -1) for table in (self.losses, self.settled)
        )
        failed = np.isinf(losses)
        means = np.sort(np.where(failed, 0, losses)).mean(axis=1)
        keys = np.median(settled, axis=1), means, failed.sum(axis=1), interquartile_mean(losses)
        return [int(combination) for combination in np.lexsort(keys)]

    def _sound_lines(self) -> Iterator[tuple[int, bytes]]:
        """A line that is damaged is as good as missing: its run is trained again."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            if file.readline().removeprefix(codecs.BOM_UTF8).strip() not in (
                self._header.removeprefix(codecs.BOM_UTF8).strip(),
                b"",
            ):
                raise ValuelabError(
                    f"{self.path} no longer has this sweep's columns. Put it back as it was, or delete it "
                    "and resume to run everything again."
                )
            for line in file:
                with contextlib.suppress(ValueError, TypeError, csv.Error):
                    row = self._row(line)
                    self.measure.loss(row)
                    if line.endswith(b"\n") and type(row["run"]) is int and 0 <= row["run"] < self.shape.runs:
                        yield row["run"], line

    def _row(self, line: bytes) -> dict[str, Any]:
        cells = dict(zip(self._columns, next(csv.reader([line.decode()])), strict=True))
        needed = (
            "run",
            "steps_to_near_optimal",
            *self.measure.columns,
            *self.shape.settings,
            *self.shape.rules,
        )
        return {name: _value(cells[name]) for name in needed} | {"failed": cells["failed"] != "false"}

    def _take(self, line: bytes) -> None:
        row = self._row(line)
        combination, maze = self.place_of(row["run"])
        self.losses.flat[row["run"]] = self.measure.loss(row)
        settled = row["steps_to_near_optimal"]
        self.settled.flat[row["run"]] = settled if isinstance(settled, int) else math.inf
        self.settings[combination] = {name: row[name] for name in self.shape.settings}
        self.rules[maze] = {name: row[name] for name in self.shape.rules}


def _cell(value: Any) -> Any:
    """Each run keeps to one line, so that a line's end shows that it is whole."""
    if isinstance(value, bool | tuple):
        return json.dumps(value)
    return " ".join(value.split()) if isinstance(value, str) else value


def _value(cell: str) -> Any:
    try:
        value = json.loads(cell or "null")
    except ValueError:
        return cell.removeprefix("'")
    return tuple(value) if isinstance(value, list) else value
