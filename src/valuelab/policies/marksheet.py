"""Many policies' grades side by side, for the terminal and for a spreadsheet."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.table import Column, Table

from valuelab.mdp.grade import Grade
from valuelab.mdp.verdict import estimate, figure, percent
from valuelab.text_files import csv_bytes

_FIGURES = (
    "value",
    "optimal_value",
    "gap",
    "mean_return",
    "optimal_return",
    "success_rate",
    "exact",
    "optimal",
)
_VERDICTS = {True: "yes", False: "no", None: "?"}
_MARKS = ("cells", "suboptimal", "loop", "hell", "lost")


@dataclasses.dataclass
class Entry:
    """One file's row. A file that could not be graded has an error and an empty grade."""

    file: str
    grade: Grade = dataclasses.field(default_factory=Grade)
    marks: dict[str, int] | None = None
    picture: Path | None = None
    error: str | None = None

    def summary(self) -> dict[str, Any]:
        picture = self.picture and str(self.picture)
        return {
            "file": self.file,
            **self.grade.as_dict(),
            "marks": self.marks,
            "picture": picture,
            "error": self.error,
        }


def as_table(entries: Sequence[Entry]) -> Table:
    counted = ("suboptimal", "lost") if any(entry.marks for entry in entries) else ()
    numbers = (
        Column(name, justify="right") for name in ("optimal", "value", "gap", "return", "success", *counted)
    )
    table = Table(Column("file", overflow="fold"), *numbers, box=None, pad_edge=False)
    for entry in entries:
        grade, marks = entry.grade, entry.marks or {}
        estimates = (estimate(grade, name) for name in ("value", "gap", "mean_return"))
        figures = _VERDICTS[grade.optimal], *estimates, percent(grade.success_rate)
        cells = ["not graded"] if entry.error else [*figures, *(figure(marks.get(name)) for name in counted)]
        table.add_row(entry.file, *cells)
    return table


def as_csv(entries: Sequence[Entry]) -> bytes:
    rows: list[list[object]] = [["file", *_FIGURES, *_MARKS, "picture", "error"]]
    for entry in entries:
        figures = [None if entry.error else getattr(entry.grade, name) for name in _FIGURES]
        marks = map((entry.marks or {}).get, _MARKS)
        rows.append([entry.file, *figures, *marks, entry.picture and entry.picture.name, entry.error])
    return csv_bytes(rows)
