"""Reads a grid of arrows or letters. They mean directions, whatever the environment's order of actions."""

import re

import numpy as np

from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.maze.grid_text import Alphabet, is_title, read_grid
from valuelab.policies.actions import directions
from valuelab.policies.layouts import by_cells
from valuelab.policies.policy import Policy
from valuelab.policies.readers.tables import readings

_WAYS = {"U": "up", "D": "down", "L": "left", "R": "right"}
_SPELLINGS = {"U": "U^↑⬆▲⇧", "D": "DV↓⬇▼⇩", "L": "L<←⬅◀◄⇦", "R": "R>→➡▶►⇨", ".": ".#HGBSFX·█■*"}
_ALPHABET = Alphabet(
    letters={written: letter for letter, spellings in _SPELLINGS.items() for written in spellings},
    blank=".",
    legend="↑ ↓ ← →, ^ v < > or U D L R for an action, and # H G B S or . where none is needed",
)
_ARROW = re.compile(f"[{re.escape(''.join(_SPELLINGS[letter] for letter in _WAYS))}]", re.IGNORECASE)
_INDEX = re.compile(r'^ *"?\d+"?(?:[,;\t]| +)')


def is_arrows(text: str) -> bool:
    """Whether a text is a grid of arrows, or else a table of numbers. Most of its last lines decide."""
    lines = [_INDEX.sub("", line) for line in text[-20_000:].splitlines()]
    cells = [line for line in lines if re.search(r"\d[.,;\t]-?\d", line) or not is_title(line, _ALPHABET)]
    arrows = sum(bool(_ARROW.search(line)) and not re.search(r"\d", line) for line in cells)
    return arrows > 0 and arrows >= sum(bool(re.search(r"\d", line)) for line in cells)


def from_arrows(text: str, task: Task, name: str) -> Policy:
    layout, ways = by_cells(task), directions(task)
    if layout is None:
        raise ValuelabError(
            f"{name} is a grid of arrows, but {task.name} has no grid. Give a table of numbers."
        )
    letters = np.array([list(row) for row in read_grid(_bare(text), _ALPHABET, name)])
    actions = np.full(letters.shape, np.nan)
    for letter, way in _WAYS.items():
        if way in ways:
            actions[letters == letter] = ways[way]
        elif letter in letters:
            cell = tuple(np.argwhere(letters == letter)[0].tolist())
            raise ValuelabError(f"{name} goes {way} at cell {cell}, but no action of {task.name} does.")
    found = [reading for reading in readings(actions, [layout]) if reading.table.ndim == 1]
    if not found:
        theirs, ours = ("{}×{} cells".format(*shape) for shape in (letters.shape, layout.shape))
        raise ValuelabError(f"{name} has {theirs}, but {task.name} has {ours}. Give each cell one character.")
    return found[0].policy(name, np.arange(task.spaces.actions))


def _bare(text: str) -> str:
    """Without what printing an array or a data frame adds: brackets, bars, and numbered rows and columns."""
    lines = re.sub(r"\],?|[\['|]", " ", text.replace("\ufe0f", "")).splitlines()
    lines = ["" if re.fullmatch(r'[\s\d,;"]*\d[\s,;"]*|\s*[-+]{3,}\s*', line) else line for line in lines]
    return "\n".join(_INDEX.sub(lambda index: " " * len(index[0]), line) for line in lines)
