"""Reads a table of numbers as NumPy, pandas and spreadsheets write it."""

import csv
import dataclasses
import math
import re

import numpy as np

from valuelab.arrays import Floats
from valuelab.errors import ValuelabError
from valuelab.policies.actions import direction_in

# What people write where no action is needed, and what other programs write for a missing number.
_BLANKS = {"", "#", "H", "G", "B", "S", ".", "-", "X", "NA", "N/A", "#N/A", "NULL", "NONE"}
_PLACES = {"state", "observation", "cell", "row", "col", "column", "x", "y"}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")

_Rows = dict[int, list[str]]  # Each line's cells, by its number.


@dataclasses.dataclass(frozen=True, eq=False)
class Sheet:
    cells: Floats  # [line, column]; NaN where blank.
    header: list[str]  # Empty unless it is certainly a header.
    has_labels: bool  # Whether the first columns are the numbers in labels such as "s12" or "(3, 4)".


def read_sheet(text: str, source: str) -> Sheet:
    """Titles and comments are skipped. Messages call the text `source`."""
    lines = {number: line for number, line in enumerate(text.splitlines(), 1) if line.strip(' \t\xa0,;"')}
    delimiter = _delimiter(list(lines.values()))
    try:
        rows = {number: _cells(line, delimiter) for number, line in lines.items()}
    except csv.Error as error:
        raise ValuelabError(f"{source} is not a table of numbers: {error}.") from None
    rows, header = _below_header(rows, source)
    if all(
        len(row) == 1 and re.fullmatch(r"[\d#HGBS.]{3,}", row[0]) and row[0][1] != "."
        for row in rows.values()
    ):
        rows = {number: list(row[0]) for number, row in rows.items()}  # A digit a cell, with no spaces.
    rows, header = _without_margins(rows, header, source)
    rows, header = _named_columns(rows, header)
    _check_commas(rows, delimiter, source)
    labels = [row[0] for row in rows.values()]
    has_labels = not any(map(_is_cell, labels))
    cells = np.array([_numbers(row, has_labels, f"{source}, line {number}") for number, row in rows.items()])
    return Sheet(np.column_stack([_keys(labels), cells]) if has_labels else cells, header, has_labels)


def counts_up(numbers: Floats) -> bool:
    """Whether they are 0, 1, 2… or 1, 2, 3…, as in a header or an index."""
    return len(numbers) > 0 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _delimiter(lines: list[str]) -> str | None:
    """None for spaces. It is judged on the last lines, since a title may hold anything."""
    sample = [re.sub(r'"[^"]*"', "0", line.strip(" ")) for line in lines[-100:]]
    sample = [line for line in sample if re.search(r"\d", line) and not re.match(r"#.*[a-z]{3}", line)]
    for delimiter, sign in ((";", ";"), ("\t", "\t"), (None, r",\d+ +[-−]?\d"), (",", ",")):
        if sum(bool(re.search(sign, line)) for line in sample) >= len(sample) / 2:
            return delimiter
    return None


def _cells(line: str, delimiter: str | None) -> list[str]:
    line = re.sub(r"^# *(?=.*[a-z])(?!.*\d[.,]\d.*e)", "", line)  # NumPy's mark before a header.
    line = re.sub(r"[\[\]]+,?$|[\[\]]", "", line).replace("−", "-")
    cells = (
        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if delimiter else line.split()
    )
    return [cell.strip(" \t\xa0\"'") for cell in cells]


def _below_header(rows: _Rows, source: str) -> tuple[_Rows, list[str]]:
    """The lines from the first that holds numbers to the last, and the header above them."""
    filled = [number for number, row in rows.items() if _holds_numbers(row)]
    if not filled:
        raise ValuelabError(f"{source} holds no table. Write numbers, or a grid of arrows or U, D, L and R.")
    above = [row for number, row in rows.items() if number < filled[0]]
    body = {number: row for number, row in rows.items() if filled[0] <= number <= filled[-1]}
    top, *others = body.values()
    corner = len(top) - len(list(filter(None, top)))  # pandas leaves the index's own heading empty.
    is_indexed = len({row[0] for row in others} - {""}) == len(others) > 0
    has_corner = (corner and not top[0] and is_indexed) or re.fullmatch(r"[^\d]{2,}", top[0])
    if (
        has_corner
        and not (top[0] and _is_cell(top[0]))
        and counts_up(np.array([_number(cell) for cell in top[1:]], float))
    ):
        del body[filled[0]]
        return (body, top) if body else (rows, [])
    return body, above[-1] if above and any(above[-1][1:]) else []


def _holds_numbers(row: list[str]) -> bool:
    """A line with one slip in it still does, so that the slip is named and not taken for a title."""
    cells = [cell for cell in row if cell]
    numbers = sum(_is_cell(cell) or bool(re.fullmatch(r"[\d#HGBS.]+", cell)) for cell in cells)
    is_labelled = len(cells) == 2 and _is_cell(cells[1]) and bool(re.search(r"\d", cells[0]))
    return is_labelled or (numbers > len(cells) / 2 and (numbers >= len(cells) - 1 or _is_cell(cells[0])))


def _without_margins(rows: _Rows, header: list[str], source: str) -> tuple[_Rows, list[str]]:
    """Equally long rows, less the empty column that a separator at the end of each line makes."""
    widths = [len(row) for row in rows.values()]
    width = max(set(widths), key=widths.count)
    for number, row in rows.items():
        if len(row) != width:
            raise ValuelabError(
                f"{source}, line {number}: this row has {len(row):,} cells, and others have {width:,}. "
                "Make every row equally long."
            )
    used = [at for at in range(width) if any(row[at] for row in rows.values())]
    kept = slice(used[0], used[-1] + 1)
    header = header[kept] if len(header) == width else header
    return {number: row[kept] for number, row in rows.items()}, header


def _named_columns(rows: _Rows, header: list[str]) -> tuple[_Rows, list[str]]:
    """Where headings name the four directions: the columns that say where, then those four, and no others."""
    ways = {way: at for at, way in enumerate(map(direction_in, header)) if way}
    if len(ways) < 4 or len(header) != len(next(iter(rows.values()))):
        return rows, header
    values = sorted(ways.values())
    kept = [at for at, name in enumerate(header) if name and (at < values[0] or name.lower() in _PLACES)]
    kept = (kept or list(range(values[0]))) + values
    return {number: [row[at] for at in kept] for number, row in rows.items()}, [header[at] for at in kept]


def _check_commas(rows: _Rows, delimiter: str | None, source: str) -> None:
    """A comma within a number is a decimal comma, unless it may separate thousands."""
    found = [(number, cell) for number, row in rows.items() for cell in row if "," in cell and _is_cell(cell)]
    has_points = any(re.search(r"\d\.\d", cell) for row in rows.values() for cell in row)
    if found and (has_points or (delimiter != ";" and all(_THOUSANDS.fullmatch(cell) for _, cell in found))):
        raise ValuelabError(
            f"{source}, line {found[0][0]}: the comma in {found[0][1]!r} may mark decimals or thousands. "
            "Write every number with a decimal point, and no separator for thousands."
        )


def _numbers(row: list[str], skipped: int, where: str) -> list[float]:
    numbers = [_number(cell) for cell in row[skipped:]]
    if None in numbers:
        at = skipped + numbers.index(None)
        raise ValuelabError(f"{where}, cell {at + 1}: {row[at][:20]!r} is not a number. Correct or empty it.")
    return [number for number in numbers if number is not None]


def _keys(labels: list[str]) -> Floats:
    """The numbers in each line's label. Where labels have none, lines are simply counted."""
    found = [re.findall(r"-?\d+", re.sub(r"int\d+", "", label)) for label in labels]
    is_regular = found[0] and len(set(map(len, found))) == 1
    return np.array(found, float) if is_regular else np.arange(len(labels), dtype=float)


def _is_cell(cell: str) -> bool:
    return _number(cell) is not None


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan if cell.upper() in _BLANKS else None
