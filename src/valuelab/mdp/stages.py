"""The part of a maze's states that one map shows: with the key or without it, at one phase of the patrols."""

from typing import NamedTuple

import numpy as np

from valuelab.arrays import Bools, Ints
from valuelab.errors import ValuelabError
from valuelab.mdp.model import Grid, Stages
from valuelab.settings import Declared


class Stage(NamedTuple):
    key: bool | None = None  # Whether it is held. None where there is no key.
    phase: int | None = None  # None where there are no patrols.

    def __str__(self) -> str:
        """As in "without the key, phase 3"."""
        key = {None: "", False: "without the key", True: "with the key"}[self.key]
        return ", ".join(filter(None, [key, "" if self.phase is None else f"phase {self.phase}"]))

    def states(self, grid: Grid) -> Bools:
        """[state]: whether it is of this stage."""
        if grid.stages is None:
            return np.ones(len(grid.cell), bool)
        in_phase: Bools = grid.stages.phase == (self.phase or 0)
        return in_phase if self.key is None else in_phase & (grid.stages.has_key == self.key)

    def waits(self, grid: Grid) -> Bools:
        """[cell, action]: whether it bumps into something, which among patrols is the way to wait."""
        if self.phase is None:
            return np.zeros((grid.letters.size, len(grid.moves)), bool)
        blocks = np.pad(np.isin(grid.letters, list(b"#" if self.key else b"#D")), 1, constant_values=True)
        rows, cols = np.indices(grid.letters.shape).reshape(2, -1, 1) + 1
        bumps: Bools = blocks[rows + grid.moves[:, 0], cols + grid.moves[:, 1]]
        return bumps

    def part_of(self, walk: Ints, grid: Grid) -> Ints:
        """The steps of a walk that are taken with the key, or without it. They pass through every phase."""
        if grid.stages is None or grid.stages.has_key is None:
            return walk
        before = np.count_nonzero(~grid.stages.has_key[walk[:-1]])
        return walk[before:] if self.key else walk[: before + 1]


def stages_to_show(stages: Stages | None, key: bool | None, phase: int | None) -> list[Stage]:
    """Those that were asked for. By default phase 0, without the key and, if it can be had, with it."""
    key = Declared("key", bool, True, None).checked(key)
    if stages is not None and stages.enemies.size:
        phase = Declared("phase", int, True, None, low=0, high=len(stages.enemies) - 1).checked(phase) or 0
    elif phase is not None:
        raise ValuelabError("There are no patrols here, and so no phases. Leave phase out.")
    if stages is not None and stages.has_key is not None and stages.has_key.any():
        return [Stage(held, phase) for held in (False, True) if key in (None, held)]
    if key:
        raise ValuelabError("There is no key to be had here. Leave key out.")
    return [Stage(None if stages is None or stages.has_key is None else False, phase)]


def where_lost(grid: Grid, stages: Stages, state: int, action: int) -> int:
    """The likeliest cell in which a step ends badly among patrols, which the model does not say."""
    (rows, cols), here, phase = grid.letters.shape, int(grid.cell[state]), stages.phase[state]
    was, now = stages.enemies[phase], stages.enemies[(phase + 1) % len(stages.enemies)]
    blocking = b"#" if stages.has_key is not None and stages.has_key[state] else b"#D"
    intended = grid.moves[action]
    for down, right in (intended, intended[::-1], -intended[::-1]):  # And then the slips.
        row, col = here // cols + down, here % cols + right
        is_open = 0 <= row < rows and 0 <= col < cols and grid.letters[row, col] not in list(blocking)
        cell = int(row * cols + col) if is_open else here
        if grid.letters.flat[cell] == ord("H") or cell in now or cell in was[now == here]:
            return cell
    return here
