"""Reads a grid of one-character cells as people type it and spreadsheets export it."""

import dataclasses
import functools
import itertools
import re
from collections import Counter
from collections.abc import Mapping

from valuelab.errors import ValuelabError
from valuelab.maze.layout import MAX_CELLS, check_size

_MAX_CHARACTERS = 5 * MAX_CELLS  # Room for a quoted cell and its separator.
_MAX_TITLE_LINES = 20

_EMPTY = " "  # Stands for a spreadsheet's empty cell until its meaning is settled.
_PADDING = ' \t\xa0"'


@dataclasses.dataclass(frozen=True)
class Alphabet:
    """What a grid may hold."""

    letters: Mapping[str, str]  # Each character as written, in upper case, and the letter it is read as.
    blank: str  # The letter that a spreadsheet's empty cell is read as.
    legend: str  # For messages, after "Use".
    extras: str = ""  # Letters that most grids lack. In a title, such as "Map 1", they are no sign of a row.
    hints: Mapping[str, str] = dataclasses.field(default_factory=dict)  # For letters that people often try.

    @functools.cached_property
    def usual(self) -> "Alphabet":
        letters = {written: letter for written, letter in self.letters.items() if written not in self.extras}
        return Alphabet(letters, self.blank, self.legend)

    @functools.cached_property
    def in_both_cases(self) -> dict[str, str]:
        return {**self.letters, **{written.lower(): letter for written, letter in self.letters.items()}}

    def spells(self, text: str) -> bool:
        return self.in_both_cases.keys() >= set(text)


@dataclasses.dataclass(slots=True, eq=False)
class _Line:
    number: int
    text: str


def check_length(text: str, source: str) -> None:
    """Refuse, before parsing it, a text with far more in it than any grid and its title."""
    separators = sum(map(text.count, ",;\n"))
    letters = len(text) - separators - sum(map(text.count, _PADDING + "\r"))
    if len(text) > _MAX_CHARACTERS or max(separators, letters) > 1.01 * MAX_CELLS:
        raise ValuelabError(f"{source} is too large: the limit is {MAX_CELLS:,} cells. Make it smaller.")


def read_grid(text: str, alphabet: Alphabet, source: str) -> tuple[str, ...]:
    """One string of the alphabet's letters a row, all equally long. Messages call the text `source`."""
    check_length(text, source)
    texts = text.removeprefix("\ufeff").splitlines()
    lines = [_Line(number, line) for number, line in enumerate(texts, 1) if line.strip(" ")]
    lines = lines[_title_lines(lines, alphabet) :]
    reader = _Reader(alphabet, source, _delimiter(lines))
    lines = [line for line in lines if line.text.strip() or reader.delimiter == "\t"]
    if not any(_tokens(line.text) for line in lines):
        raise ValuelabError(f"{source} holds no grid. Write one row a line. Use {alphabet.legend}.")
    check_size(len(lines), len(reader.row(lines[0])))
    return reader.grid(lines)


def is_title(text: str, alphabet: Alphabet) -> bool:
    """Whether a line is made of words, so that it cannot be a mistyped row."""
    start, alphabet = text[:1000], alphabet.usual
    if "\t" not in text.lstrip():  # Any tabs only indent it.
        start = start.lstrip()
    first, *others = (field.strip(_PADDING) for field in re.split("[,;\t]", start))
    if not first or any(field and alphabet.spells(field) for field in others):
        return False
    tokens = _tokens(re.sub(r"^#+ | #+$", "", " ".join([first, *others]).strip()))
    cells = sum(len(token) for token in tokens if alphabet.spells(token))
    return cells <= 1 and any(_is_word(token, alphabet) for token in tokens)


def _is_word(token: str, alphabet: Alphabet) -> bool:
    """Whether it is mostly characters that no grid holds, of several kinds, a letter among them."""
    foreign = [character for character in token if not alphabet.spells(character)]
    return len(foreign) > len(token) / 2 and len(set(foreign)) > 1 and any(map(str.isalpha, foreign))


def _tokens(text: str) -> list[str]:
    return re.findall(r'[^\s,;"]+', text)


def _title_lines(lines: list[_Line], alphabet: Alphabet) -> int:
    """How many lines to skip before the grid."""
    written = [
        (index, line.text) for index, line in enumerate(lines[:_MAX_TITLE_LINES]) if _tokens(line.text)
    ]
    skipped = 0
    rows = [text for _, text in written if is_row(text, alphabet) and not is_title(text, alphabet)]
    has_extras = not set(alphabet.extras).isdisjoint("".join(rows).upper())
    for (index, text), (_, below) in itertools.pairwise(written):
        bare = text.strip()
        as_wide = len(_tokens(text)) == 1 and len(bare) == len("".join(below.split()))
        could_be_row = as_wide and (bare.isupper() or not alphabet.usual.letters.keys().isdisjoint(bare))
        # A line of cells, such as "mmk", passes for a word only above a grid that is written otherwise.
        is_like_the_rest = (
            as_wide and is_row(below, alphabet) and (bare.isupper() or "".join([bare, *rows]).islower())
        )
        if is_row(text, alphabet) and (has_extras or is_like_the_rest):
            break
        underlines = skipped and re.fullmatch("=+|-+", bare) and not as_wide
        if not underlines and (not is_title(text, alphabet) or (could_be_row and below in rows)):
            break
        skipped = index + 1
    return skipped


def is_row(text: str, alphabet: Alphabet) -> bool:
    return alphabet.spells("".join(_tokens(text)))


def _delimiter(lines: list[_Line]) -> str | None:
    """What separates a spreadsheet's cells, or None for a typed grid."""
    sample = [line.text for line in lines[:100] if line.text.strip()]
    for delimiter in ",;":
        if sum(delimiter in text for text in sample) > len(sample) / 2:
            return delimiter
    # Tabs also indent typed rows, but only in a spreadsheet does each cell have its own.
    tabbed = [text for text in sample if "\t" in text and not re.search(r'[^\s"] *[^\s"]', text)]
    return "\t" if len(tabbed) > len(sample) / 2 else None


@dataclasses.dataclass(frozen=True)
class _Reader:
    alphabet: Alphabet
    source: str
    delimiter: str | None

    def grid(self, lines: list[_Line]) -> tuple[str, ...]:
        rows = {line: self.row(line) for line in lines}
        self.check_widths({line: row for line, row in rows.items() if row.strip()})
        reading = str.maketrans(self.alphabet.in_both_cases | {_EMPTY: self.alphabet.blank})
        cells = self.without_margins(rows) if self.delimiter else rows.values()
        return tuple(row.translate(reading) for row in cells)

    def row(self, line: _Line) -> str:
        """One character for each cell, as written."""
        if self.delimiter:
            cells = [field.strip(_PADDING) or _EMPTY for field in line.text.split(self.delimiter)]
        else:
            cells = line.text.split()
        row = "".join(cells)
        is_one_word = len(cells) == 1 and not self.delimiter
        if (len(row) == len(cells) or is_one_word) and self.alphabet.spells(row.replace(_EMPTY, "")):
            return row
        raise self.fault(line, cells)

    def fault(self, line: _Line, cells: list[str]) -> ValuelabError:
        """Why a line is no row."""
        for character in dict.fromkeys(line.text):
            is_layout = character in _PADDING + self.delimiter if self.delimiter else character.isspace()
            if not is_layout and not self.alphabet.spells(character):
                hint = self.alphabet.hints.get(character.upper(), f"Use {self.alphabet.legend}.")
                problem = f"unknown letter {character!r}. {hint}"
                if character == "\ufffd":
                    problem = 'this character is not UTF-8. Save the file as UTF-8, or as "CSV UTF-8".'
                return self.error(line, line.text.index(character), problem)
        if self.delimiter:
            crowded = next(cell for cell in cells if len(cell) > 1)
            problem = f"{crowded[:20]!r} is in one cell. Give each letter its own."
            return self.error(line, line.text.index(crowded), problem)
        problem = f"a space is not a cell. Write {self.alphabet.blank!r} here, or space all cells alike."
        return self.error(line, line.text.index(cells[0]) + len(cells[0]), problem)

    def check_widths(self, rows: dict[_Line, str]) -> None:
        [(width, _)] = Counter(map(len, rows.values())).most_common(1)
        usual = next(line for line, row in rows.items() if len(row) == width)
        for line, row in rows.items():
            if len(row) != width:
                starts = self.cell_starts(line)
                raise self.error(
                    line,
                    starts[width] if len(row) > width else len(line.text.rstrip(" ")),
                    f"this row has {len(row):,} cell{'s' * (len(row) != 1)}, but line {usual.number} has "
                    f"{width:,}. Make every row equally long.",
                )

    def without_margins(self, rows: dict[_Line, str]) -> list[str]:
        """A sheet's rows, less any empty rows and columns that clearly lie outside the grid."""
        filled = {line: row for line, row in rows.items() if row.strip()}
        first, last = next(iter(filled)), next(reversed(filled))
        width = len(filled[first])
        left = min(len(row) - len(row.lstrip()) for row in filled.values())
        right = max(len(row.rstrip()) for row in filled.values())
        inner = [row[left:right] for row in filled.values()]
        written = set("".join(inner).upper())
        # A sheet that spells out every blank cell leaves only its margins empty.
        spelt_out = _EMPTY not in written and self.alphabet.blank in map(self.alphabet.letters.get, written)
        advice = (
            f"Write {self.alphabet.blank!r} in one of its cells if it is part of the grid, or else delete it."
        )
        for line in rows:
            is_inside = first.number < line.number < last.number
            if line not in filled and is_inside == spelt_out:  # A gap if spelt out; otherwise a margin.
                raise self.error(line, 0, f"this row is empty, and may be just a gap. {advice}")
        if spelt_out:
            return inner
        if (left, right) != (0, width):
            column = self.cell_starts(first)[0 if left else right]
            raise self.error(first, column, f"this column is empty, and may be just a margin. {advice}")
        return [filled.get(line, _EMPTY * width) for line in rows]

    def cell_starts(self, line: _Line) -> list[int]:
        if self.delimiter:
            return [0, *(match.end() for match in re.finditer(self.delimiter, line.text))]
        return [match.start() for match in re.finditer(r"\S", line.text)]

    def error(self, line: _Line, index: int, problem: str) -> ValuelabError:
        cell = f" (cell {line.text.count(self.delimiter, 0, index) + 1})" if self.delimiter else ""
        return ValuelabError(f"{self.source}, line {line.number}, column {index + 1}{cell}: {problem}")
