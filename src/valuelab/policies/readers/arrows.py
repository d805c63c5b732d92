"""Reads a grid of arrows or letters. They mean directions, whatever the environment's order of actions."""

import re

import numpy as np

from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.maze.cells import CELLS
from valuelab.maze.grid_text import Alphabet, is_title, read_grid
from valuelab.policies.actions import directions
from valuelab.policies.imported import ImportedPolicy
from valuelab.policies.layouts import by_cells

_WAYS = {"U": "up", "D": "down", "L": "left", "R": "right"}
# It comes first, so that a direction wins.
_NO_ACTION = "".join(kind.letter for kind in CELLS if not kind.is_extra) + "FX·█■*"
_SPELLINGS = {".": _NO_ACTION, "U": "U^↑⬆▲⇧", "D": "DV↓⬇▼⇩", "L": "L<←⬅◀◄⇦", "R": "R>→➡▶►⇨"}
_ALPHABET = Alphabet(
    letters={written: letter for letter, spellings in _SPELLINGS.items() for written in spellings},
    blank=".",
    legend="↑ ↓ ← →, ^ v < > or U D L R for an action, and # H G B S or . where none is needed",
)
_ARROW = re.compile(f"[{re.escape(''.join(_SPELLINGS[letter] for letter in _WAYS))}]", re.IGNORECASE)
_EMOJI_MARK = "\ufe0f"

# What printing an array or a data frame adds to a grid.
_BRACKETS_AND_BARS = re.compile(r"\],?|[\['|]")
_COLUMN_NUMBERS_OR_RULE = re.compile(r'^(?:[ \t,;"]*\d[\d \t,;"]*|[ \t]*[-+]{3,}[ \t]*)$', re.MULTILINE)
_ROW_NUMBER = re.compile(r'^ *"?\d+"?(?:[,;\t]| +)', re.MULTILINE)


def is_arrows(text: str) -> bool:
    """Whether a text is a grid of arrows, or else a table of numbers. Most of its last lines decide."""
    lines = _ROW_NUMBER.sub("", text[-20_000:]).splitlines()
    rows = [line for line in lines if re.search(r"\d[.,;\t]-?\d", line) or not is_title(line, _ALPHABET)]
    without_digits = [row for row in rows if not re.search(r"\d", row)]
    of_arrows = sum(bool(_ARROW.search(row)) for row in without_digits)
    return of_arrows > 0 and of_arrows >= len(rows) - len(without_digits)


def from_arrows(text: str, task: Task, name: str) -> ImportedPolicy:
    layout, ways = by_cells(task), directions(task)
    if layout is None:
        raise ValuelabError(
            f"{name} is a grid of arrows, but {task.name} has no grid. Give a table of numbers."
        )
    rows = read_grid(_undecorated(text), _ALPHABET, name)
    letters = np.array(rows).view("U1").reshape(len(rows), -1)
    if not layout.fits(letters.shape, with_values=False):
        theirs, ours = ("{}×{} cells".format(*shape) for shape in (letters.shape, layout.shape))
        raise ValuelabError(f"{name} has {theirs}, but {task.name} has {ours}. Give each cell one character.")
    actions = np.full(letters.shape, np.nan)
    for letter, way in _WAYS.items():
        if way in ways:
            actions[letters == letter] = ways[way]
        elif letter in letters:
            cell = tuple(np.argwhere(letters == letter)[0].tolist())
            raise ValuelabError(f"{name} goes {way} at cell {cell}, but no action of {task.name} does.")
    return layout.policy(actions.ravel(), name, order=np.arange(task.spaces.actions))


def _undecorated(text: str) -> str:
    """Decoration gives way to spaces, so that messages name the file's own lines and columns."""
    text = _BRACKETS_AND_BARS.sub(" ", text.replace(_EMOJI_MARK, ""))
    return _ROW_NUMBER.sub(lambda number: " " * len(number[0]), _COLUMN_NUMBERS_OR_RULE.sub("", text))
