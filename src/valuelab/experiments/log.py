"""log.jsonl, which gets a line as each run ends, and results.csv, which is written from it and never read."""

import codecs
import io
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Self

import msgspec

from valuelab.atomic import write_atomically
from valuelab.experiments.summary.results import Result
from valuelab.mdp.grade import Grade
from valuelab.records import Amount, Count, convert
from valuelab.text_files import csv_bytes
from valuelab.training.run import Status

LOG_FILE, RESULTS_FILE = "log.jsonl", "results.csv"

FIGURES = ("value", "optimal_value", "gap", "mean_return", "optimal_return", "success_rate")
GRADE = (*FIGURES, "exact", "optimal", "judged_on")
COLUMNS = (
    *("environment", "agent", "seed", "status", "steps", "episodes", "successes", "train_seconds"),
    *("kept_step", "failed", "gamma", *GRADE, "steps_to_near_optimal", "near_optimal_at_first_point"),
    *("path", "problem"),
)


class LogLine(msgspec.Struct, kw_only=True):
    run: Count  # Its place in the list of jobs.
    varied: dict[str, Any] = {}  # In a sweep: its settings and rules.
    environment: str
    agent: str
    seed: int
    status: Status
    problem: str | None
    failure: str | None
    steps: Count
    episodes: Count
    train_seconds: Amount
    grade: Grade
    steps_to_near_optimal: Count | None
    near_optimal_at_first_point: bool = False
    successes: Count | None = None
    kept_step: Count | None = None
    gamma: float | None = None
    path: str | None = None

    @classmethod
    def of(cls, run: int, result: Result, varied: dict[str, Any] | None = None) -> Self:
        steps, is_bound = result.settled
        return cls(
            run=run,
            varied=varied or {},
            environment=result.environment,
            agent=result.agent,
            **result.outcome._asdict(),
            failure=result.failure,
            grade=result.grade,
            steps_to_near_optimal=int(steps) if math.isfinite(steps) else None,
            near_optimal_at_first_point=is_bound,
            gamma=result.gamma,
            path=result.path,
        )

    def as_json(self) -> str:
        return json.dumps(msgspec.structs.asdict(self) | {"grade": self.grade.as_dict()})

    def cells(self) -> dict[str, Any]:
        """All that a table can show of it, by column."""
        return vars(self.grade) | msgspec.structs.asdict(self) | {"failed": self.failure is not None}


class Log:
    """Lines are only added. A run's last line stands, and one that cannot be read is as good as missing."""

    columns: Sequence[str] = COLUMNS

    def __init__(self, folder: Path, migrated: bytes | None = None) -> None:
        """`migrated` stands in for the file in a folder of format 1, until `begin` writes it."""
        self._file, self._table = folder.absolute() / LOG_FILE, folder.absolute() / RESULTS_FILE
        self._migrated = migrated
        self.unreadable = 0  # Lines.

    def begin(self, is_afresh: bool = False) -> None:
        """Get ready to add lines. The last one may have been cut short by a kill or a full disk."""
        if is_afresh or self._migrated:
            write_atomically(self._file, self._migrated or b"")
            self._migrated = None
        with self._open() as file:
            if size := file.seek(0, io.SEEK_END):
                file.seek(size - 1)
                _append(self._file, b"" if file.read() == b"\n" else b"\n")
        self.write_table()

    def add(self, line: LogLine) -> None:
        _append(self._file, f"{line.as_json()}\n".encode())
        _append(self._table, csv_bytes([self.row(line)]).removeprefix(codecs.BOM_UTF8))

    def lines(self) -> Iterator[LogLine]:
        """In the order of the runs. Only their places in the file are held in memory."""
        with self._open() as file:
            places, place, self.unreadable = {}, 0, 0
            for text in file:
                try:
                    places[self.parsed(text).run] = place
                except (ValueError, LookupError, RecursionError):
                    self.unreadable += bool(text.strip())
                place += len(text)
            for run in sorted(places):
                file.seek(places[run])
                yield self.parsed(file.readline())

    def write_table(self) -> None:
        write_atomically(self._table, csv_bytes(itertools.chain([self.columns], map(self.row, self.lines()))))

    def parsed(self, text: bytes) -> LogLine:
        return convert(json.loads(text), LogLine)

    def row(self, line: LogLine) -> Iterable[object]:
        return _row(line)

    def _open(self) -> BinaryIO:
        return self._file.open("rb") if self._file.exists() else io.BytesIO(self._migrated or b"")


def results_csv(results: Iterable[Result]) -> bytes:
    """The same table for runs that were gathered from anywhere."""
    return csv_bytes([COLUMNS, *(_row(LogLine.of(*numbered)) for numbered in enumerate(results))])


def _row(line: LogLine) -> Iterable[object]:
    return map(line.cells().get, COLUMNS)


def _append(path: Path, content: bytes) -> None:
    try:
        with path.open("ab") as file:
            file.write(content)
    except OSError as error:  # A full disk's error names no file.
        raise OSError(error.errno, error.strerror, str(path)) from None
