"""Reads a table of numbers as NumPy, pandas and spreadsheets write it."""

import csv
import dataclasses
import math
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from valuelab.arrays import Floats, Ints
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.maze.cells import CELLS
from valuelab.policies.actions import direction_in

_LETTERS = "".join(kind.letter for kind in CELLS if not kind.is_extra)
# What people write where no action is needed, and what other programs write for a missing number.
_BLANKS = {"", *_LETTERS, "-", "X", "NA", "N/A", "#N/A", "NULL", "NONE"}
_PLACE_HEADINGS = {"state", "observation", "cell", "row", "col", "x", "y"}
_PADDING = " \t\xa0\"'"

_COMMENT_MARK = r"^# *+(?=.*[a-df-z])"  # Before words. Before numbers, even 1e3, a # is a wall.
_DECORATION = re.compile(rf"{_COMMENT_MARK}|\],$|\[|\]")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_UNSPACED_CELLS = re.compile(rf"[\d{re.escape(_LETTERS)}]+")

_Texts = NDArray[np.object_]


@dataclasses.dataclass(frozen=True, eq=False)
class Sheet:
    cells: Floats  # [line, column]; NaN where blank.
    header: list[str]  # Empty unless there is certainly one.
    is_keyed: bool  # Whether the first columns certainly say which place each line is for.


def read_sheet(text: str, source: str, task: Task) -> Sheet:
    """Titles and comments are skipped. Messages call the text `source`."""
    reader = _Reader(text, source)
    header, body = reader.header_and_body()
    texts = reader.texts(body)
    places, columns = list[int](), _used_columns(texts, header)
    if len(header) == texts.shape[1]:
        places, answers = _named_columns({at: header[at].lower() for at in columns}, task.spaces.actions)
        columns = places + answers
        header = [header[at] for at in columns]

    labels = texts[:, columns[0]]
    if any(map(_is_cell, labels)):
        return Sheet(reader.numbers(texts, body, columns), header, is_keyed=bool(places))
    cells = np.column_stack([_numbers_in(labels), reader.numbers(texts, body, columns[1:])])
    return Sheet(cells, header, is_keyed=True)


def counts_up(numbers: Floats) -> bool:
    """Whether they are 0, 1, 2… or 1, 2, 3…, as in a header or an index."""
    return len(numbers) > 0 and any(np.array_equal(numbers, np.arange(len(numbers)) + n) for n in (0, 1))


class _Reader:
    """A line is known by its index in `lines`, and is split only when it is needed."""

    def __init__(self, text: str, source: str) -> None:
        self.source, self.lines = source, text.replace("−", "-").splitlines()
        self.written = np.flatnonzero([bool(line.strip(_PADDING + ",;[]")) for line in self.lines])
        self.delimiter = _delimiter(self.lines[at] for at in self.written[-100:])  # Far from any title.

    def row(self, at: int | np.integer) -> list[str]:
        line = _DECORATION.sub("", self.lines[at])
        try:
            cells = _cells_of(line, self.delimiter)
        except csv.Error:
            raise self.error(at, ": a cell is far too long. Check the quotation marks.") from None
        return [cell.strip(_PADDING) for cell in cells] or [""]

    def header_and_body(self) -> tuple[list[str], Ints]:
        """The body is the lines from the first that holds numbers to the last."""
        first = next((at for at in self.written if _holds_numbers(self.row(at))), None)
        if first is None:
            raise ValuelabError(
                f"{self.source} holds no table. Write numbers, or a grid of arrows or U, D, L and R. "
                'If its arrows have become question marks, save it as "CSV UTF-8".'
            )
        last = next(at for at in self.written[::-1] if _holds_numbers(self.row(at)))
        above, body, _ = np.split(self.written, np.searchsorted(self.written, [first, last + 1]))
        if _is_numbered_header(self.row(first), [self.row(at)[0] for at in body[1:100]]):
            return self.row(first), body[1:]
        header = self.row(above[-1]) if len(above) else []
        return header if any(header[1:]) else [], body

    def texts(self, body: Ints) -> _Texts:
        """[line, column]"""
        cells, widths = list[str](), list[int]()
        for row in map(self.row, body):
            cells += row
            widths.append(len(row))
        if max(widths) == 1 and _are_unspaced_rows(cells):
            cells, widths = list("".join(cells)), list(map(len, cells))
        usual = np.bincount(widths).argmax()
        for odd in np.flatnonzero(np.not_equal(widths, usual))[:1]:
            problem = (
                f": this row has {widths[odd]:,} cell{'s' * (widths[odd] != 1)}, and others have {usual:,}."
            )
            raise self.error(body[odd], f"{problem} Make every row equally long.")
        return np.array(cells, object).reshape(len(body), usual)

    def numbers(self, texts: _Texts, body: Ints, columns: list[int]) -> Floats:
        cells = texts[:, columns].ravel().tolist()

        def fault(at: int, problem: str) -> ValuelabError:
            line, column = divmod(at, len(columns))
            return self.error(body[line], f", cell {columns[column] + 1}: {problem}")

        if (at := _doubtful_comma(cells, self.delimiter)) is not None:
            advice = "Write every number with a decimal point, and no separator for thousands."
            raise fault(at, f"the comma in {cells[at][:20]!r} may mark decimals or thousands. {advice}")
        numbers = np.fromiter(map(_number, cells), float, len(cells))  # None becomes NaN, as a blank does.
        for gap in map(int, np.flatnonzero(np.isnan(numbers))):
            if not _is_cell(cells[gap]):
                raise fault(gap, f"{cells[gap][:20]!r} is not a number. Correct or empty it.")
        return numbers.reshape(len(body), len(columns))

    def error(self, at: int | np.integer, problem: str) -> ValuelabError:
        return ValuelabError(f"{self.source}, line {at + 1}{problem}")


def _cells_of(line: str, delimiter: str | None) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if delimiter else line.split()


def _delimiter(lines: Iterable[str]) -> str | None:
    """The first that half of the lines show, or None for spaces."""
    unquoted = [re.sub(r'"[^"]*"', "0", line.strip(" ")) for line in lines]
    sample = [line for line in unquoted if re.search(r"\d", line) and not re.match(r"#.*[a-z]{3}", line)]
    spaced_decimal_commas = r",\d+ +-?\d"
    for delimiter, sign in ((";", ";"), ("\t", "\t"), (None, spaced_decimal_commas), (",", ",")):
        if sum(bool(re.search(sign, line)) for line in sample) >= len(sample) / 2:
            return delimiter
    return None


def _holds_numbers(row: list[str]) -> bool:
    """A line with one slip in it still does, so that the slip is named and not taken for a title."""
    cells = [cell for cell in row if cell]
    numbers = sum(bool(_is_cell(cell) or _UNSPACED_CELLS.fullmatch(cell)) for cell in cells)
    is_labelled = len(cells) == 2 and _is_cell(cells[1]) and bool(re.search(r"\d", cells[0]))
    return is_labelled or (numbers > len(cells) / 2 and (numbers >= len(cells) - 1 or _is_cell(cells[0])))


def _is_numbered_header(row: list[str], below: list[str]) -> bool:
    """Whether it is ",0,1,2" or "state,0,1,2", as pandas writes. `below` is the rest of the first column."""
    corner, *headings = row
    is_word = len(corner) > 1 and not re.search(r"\d", corner) and not _is_cell(corner)
    tops_an_index = not corner and len(set(below) - {""}) == len(below)
    numbers = np.array([_number(heading) for heading in headings if heading], float)
    return bool(below) and (is_word or tops_an_index) and counts_up(numbers)


def _are_unspaced_rows(lines: list[str]) -> bool:
    """Whether lines such as "331#" hold a cell in each character, rather than one number each."""
    if not all(len(line) > 2 and _UNSPACED_CELLS.fullmatch(line) for line in lines):
        return False
    return sum(bool(re.fullmatch(r"\d+\.\d+", line)) for line in lines) <= len(lines) / 2


def _used_columns(texts: _Texts, header: list[str]) -> list[int]:
    """Without empty ones at either side, as a separator at each line's end makes. A numbered one is kept."""
    is_used = (texts != "").any(axis=0)
    if len(header) == len(is_used):
        is_used |= np.array([heading.isdigit() for heading in header])
    first, last = np.flatnonzero(is_used)[[0, -1]]
    return list(range(first, last + 1))


def _named_columns(names: dict[int, str], actions: int) -> tuple[list[int], list[int]]:
    """The columns that say where, row before col, and those that say what to do there.

    Where the headings do not tell, all columns are of the second kind.
    """
    column = {name.replace("column", "col"): at for at, name in names.items()}
    places = sorted(column[name] for name in _PLACE_HEADINGS & column.keys())
    ways = {at: way for at, name in names.items() if (way := direction_in(name))}
    row_and_col = [column["row"], column["col"]] if {"row", "col"} <= column.keys() else []
    if len(ways) == len(set(ways.values())) == actions:
        answers = list(ways)
    elif places and "action" in column:
        answers = [column["action"]]
    elif row_and_col and places[-1] < max(names):
        answers = [at for at in names if at > places[-1]]
    else:
        return [], list(names)
    before = [at for at in names if at < answers[0]]
    others = [at for at in before if names[at] and at not in places]  # Such as badge flags.
    return (row_and_col + others if row_and_col else sorted(places + others) or before), answers


def _doubtful_comma(cells: list[str], delimiter: str | None) -> int | None:
    """A comma within a number is a decimal comma, unless it may separate thousands. Then, the first one."""
    found = [at for at, cell in enumerate(cells) if "," in cell and _is_cell(cell.replace(",", ""))]
    if not found:
        return None
    has_points = any(re.search(r"\d\.\d", cell) for cell in cells)
    all_like_thousands = delimiter != ";" and all(_THOUSANDS.fullmatch(cells[at]) for at in found)
    return found[0] if has_points or all_like_thousands else None


def _numbers_in(labels: _Texts) -> Floats:
    """The numbers in each label, such as "s12" or "(np.int64(3), 4)". Without any, lines are counted."""
    found = [re.findall(r"-?\d+", re.sub(r"int\d+", "", label)) for label in labels]
    is_regular = found[0] and len(set(map(len, found))) == 1
    return np.array(found, float) if is_regular else np.arange(len(labels), dtype=float)


def _is_cell(text: str) -> bool:
    return _number(text) is not None


def _number(text: str) -> float | None:
    """NaN for a blank, and None for what is neither a blank nor a number."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan if text.upper() in _BLANKS else None
