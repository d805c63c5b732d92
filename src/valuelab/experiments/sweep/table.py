"""results.csv, which is also the record of what is done: a line is added as each run ends."""

import codecs
import csv
import io
import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from valuelab.arrays import Floats
from valuelab.atomic import write_atomically
from valuelab.errors import ValuelabError
from valuelab.experiments.folder import RESULTS_FILE
from valuelab.experiments.summary.results import FIGURES, GRADE, VERDICT, Result
from valuelab.experiments.summary.statistics import combined
from valuelab.experiments.sweep.axes import is_level, is_number
from valuelab.experiments.sweep.measures import Measure, measures_for
from valuelab.mdp.grade import Grade
from valuelab.spreadsheet import csv_bytes
from valuelab.training.migrations import upgraded_grade

_SPENT = ("steps_taken", "episodes_taken", "steps_to_near_optimal", "train_seconds")
_OUTCOME = ("seed", "status", "failed", *GRADE, *_SPENT, "problem")
RESERVED = ("run", "combination", "environment", *_OUTCOME)

_LONGEST_TEXT = 1000
_WORDS = {"": None, "true": True, "false": False, "TRUE": True, "FALSE": False}  # Spreadsheets use capitals.
_WAY_OUT = "Put it back as it was, or delete it and resume to run everything again."

Values = dict[str, Any]  # Of settings or rules, by name.


class Shape(NamedTuple):
    """All that it takes to read a sweep's table."""

    title: str
    settings: list[str]  # Those that vary.
    rules: list[str]
    combinations: int
    mazes: int
    seeds: int
    is_search: bool
    has_one_gamma: bool
    lacking: dict[str, list[str]] = {}  # noqa: RUF012  By agent, the varied settings that it does not have.

    @property
    def runs(self) -> int:
        return self.combinations * self.mazes * self.seeds

    def place_of(self, run: int) -> tuple[int, int]:
        """Its combination and its maze."""
        return divmod(run // self.seeds, self.mazes)

    def combination(self, values: Values) -> Values:
        """The varied settings among these values, less any that their agent lacks."""
        lacking = self.lacking.get(values.get("agent", ""), ())
        return {name: values[name] for name in self.settings if name not in lacking}


class _Row(NamedTuple):
    run: int
    settings: Values
    rules: Values
    grade: Grade | None  # None for a run that failed.
    settled: float


class ResultsTable:
    """Keeps a few numbers for each run, by [combination, maze, seed]. The rest is only on disk."""

    def __init__(self, folder: Path, shape: Shape) -> None:
        self.path, self.shape = folder / RESULTS_FILE, shape
        self.settled = np.full((shape.combinations, shape.mazes, shape.seeds), np.inf)
        measures = measures_for(shape.has_one_gamma, shape.mazes)
        self._losses = {measure: np.full_like(self.settled, np.nan) for measure in measures}
        self.settings: dict[int, Values] = {}  # By combination.
        self.rules: dict[int, Values] = {}  # By maze.
        self._varied = [*shape.settings, *shape.rules]
        self._columns = list(
            dict.fromkeys(["run", "combination", "environment", "agent", *self._varied, *_OUTCOME])
        )
        self._old_columns = [name for name in self._columns if name not in VERDICT]  # Of format 1.
        self._damaged = 0  # Lines.
        for row, _ in self._sound_lines():
            self._keep(row)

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
    def done(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.losses)))

    @property
    def failed(self) -> int:
        return int(np.count_nonzero(np.isinf(self.losses)))

    def status(self) -> str:
        """Such as: 12 of 16 runs are done."""
        damage = f" (unreadable lines in {RESULTS_FILE}: {self._damaged:,})" if self._damaged else ""
        return f"{self.done:,} of {self.shape.runs:,} runs are done{damage}"

    def edited(self) -> ValuelabError:
        return ValuelabError(f"{self.path} holds other settings than this sweep calls for. {_WAY_OUT}")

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

    def add(self, run: int, values: Values, result: Result) -> None:
        outcome = result.outcome
        facts = result.row() | {
            "run": run,
            "combination": self.shape.place_of(run)[0],
            "steps_taken": outcome.steps,
            "episodes_taken": outcome.episodes,
            "problem": outcome.problem or result.failure,
        }
        line = _line(
            _level_cell(values.get(name)) if name in self._varied else _cell(facts[name])
            for name in self._columns
        )
        try:
            with self.path.open("ab") as file:
                file.write(line)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from None
        self._keep(self._row(line))  # As a resumed sweep would read it.

    def tidy(self) -> None:
        """Put the lines in order, without any that is damaged."""
        lines = {row.run: line for row, line in self._sound_lines()}
        write_atomically(
            self.path, b"".join([csv_bytes([self._columns]), *map(lines.__getitem__, sorted(lines))])
        )

    def _keep(self, row: _Row) -> None:
        combination, maze = self.shape.place_of(row.run)
        known = self.settings.setdefault(combination, row.settings), self.rules.setdefault(maze, row.rules)
        if row.run >= self.shape.runs or known != (row.settings, row.rules):
            raise ValuelabError(
                f"In {self.path}, run {row.run} does not fit the rest of the sweep. {_WAY_OUT}"
            )
        self.settled.flat[row.run] = row.settled
        for measure in self.measures:
            self._losses[measure].flat[row.run] = loss = measure.loss(row.grade)
            if math.isnan(loss):
                del self._losses[measure]

    def _sound_lines(self) -> Iterator[tuple[_Row, bytes]]:
        """A line that is damaged is as good as missing: its run is trained again."""
        self._damaged = 0
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            header = file.readline().removeprefix(codecs.BOM_UTF8).replace(b'"', b"").strip()
            is_old = header == _line(self._old_columns).strip()
            if header and not is_old and header != _line(self._columns).strip():
                raise ValuelabError(f"{self.path} no longer has this sweep's columns. {_WAY_OUT}")
            for line in file:
                try:
                    current = self._upgraded(line) if is_old else line
                    yield self._row(current), current
                except (ValueError, TypeError, csv.Error):
                    self._damaged += bool(line.strip())

    def _upgraded(self, line: bytes) -> bytes:
        """A line of format 1, with its verdict."""
        cells = _cells(line, self._old_columns)
        grade = upgraded_grade({name: _value(cell) for name, cell in cells.items() if name in GRADE})
        cells |= {name: _cell(grade[name]) for name in VERDICT}
        upgraded = io.StringIO()  # The cells are already safe for a spreadsheet.
        csv.writer(upgraded).writerow(cells[name] for name in self._columns)
        return upgraded.getvalue().encode()

    def _row(self, line: bytes) -> _Row:
        """Raises ValueError or TypeError if the line is not one that `add` could have written."""
        cells = _cells(line, self._columns)
        values = {name: _value(cells[name]) for name in self._varied}
        settings, rules = self.shape.combination(values), {name: values[name] for name in self.shape.rules}
        figures = {name: _value(cells[name]) for name in ("steps_to_near_optimal", *FIGURES)}
        run, failed = int(cells["run"]), _value(cells["failed"])
        if not (
            run >= 0
            and int(cells["combination"]) == self.shape.place_of(run)[0]
            and isinstance(failed, bool)
            and (failed or figures["mean_return"] is not None)
            and all(map(is_level, [*settings.values(), *rules.values()]))
            and all(figure is None or is_number(figure) for figure in figures.values())
        ):
            raise ValueError(line)
        grade = None if failed else Grade.from_dict(figures | {name: _value(cells[name]) for name in VERDICT})
        settled = figures["steps_to_near_optimal"]
        return _Row(run, settings, rules, grade, math.inf if settled is None else max(0, settled))


def _cells(line: bytes, columns: list[str]) -> dict[str, str]:
    if not line.endswith(b"\n"):
        raise ValueError(line)
    return dict(zip(columns, next(csv.reader([line.decode()])), strict=True))


def _line(cells: Iterable[object]) -> bytes:
    return csv_bytes([cells]).removeprefix(codecs.BOM_UTF8)


def _cell(value: Any) -> Any:
    """Each run keeps to one line, so that a line's end shows that it is whole."""
    if isinstance(value, bool | tuple):
        return json.dumps(value)
    if isinstance(value, float) and not is_number(float(value)):
        return None
    return " ".join(value[-_LONGEST_TEXT:].split()) if isinstance(value, str) else value


def _level_cell(level: Any) -> Any:
    """A text that would be read back as something else, such as "1", is quoted."""
    cell = _cell(level)
    return json.dumps(level) if isinstance(level, str) and _value(cell) != level else cell


def _value(cell: str) -> Any:
    if cell in _WORDS:
        return _WORDS[cell]
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):
        return cell.removeprefix("'")
    return tuple(value) if isinstance(value, list) else value
