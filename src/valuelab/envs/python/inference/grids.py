"""Laying an environment's states out on a grid, with each action's arrow taken from what it does."""

import itertools

import numpy as np
from numpy.typing import NDArray

from valuelab.arrays import Floats, Ints
from valuelab.mdp.model import Grid, Model

_MAX_CELLS = 250_000
_MAX_NUMBERS = 8  # An observation with more that vary is a picture or the like, not a place.
_NAMES = {(-1, 0): "up", (1, 0): "down", (0, -1): "left", (0, 1): "right", (0, 0): "stay"}
_NAMES |= {(-1, -1): "up-left", (-1, 1): "up-right", (1, -1): "down-left", (1, 1): "down-right"}


def find_grid(
    model: Model, observations: Floats, shown: Ints, arrivals: Ints, is_x_first: bool
) -> Grid | None:
    """The grid on which the actions move, if any.

    `shown` [state] and `arrivals` [state, action, outcome] index `observations`.
    A place is two of an observation's numbers, or a single one that counts along the rows.
    """
    varying = [column for column in observations.T if np.ptp(column)]
    if not 0 < len(varying) <= _MAX_NUMBERS:
        return None
    places = np.transpose([np.searchsorted(_lines(column, len(varying) == 1), column) for column in varying])
    here, there = places[shown], places[arrivals]
    if len(varying) == 1:
        if (rows := _rows_of_a_count(model, here, there, places.min())) is None:
            return None
        first, cols = rows
        here, there = (np.concatenate(divmod(cells - first, cols), -1) for cells in (here, there))
    for pair in itertools.combinations(range(here.shape[1]), 2):
        axes = list(pair[::-1] if is_x_first else pair)
        if grid := grid_of(model, here[:, axes], there[..., axes]):
            return grid
    return None


def grid_of(model: Model, here: Ints, there: Ints) -> Grid | None:
    """From each state's (row, col), and that of each outcome. None unless the actions move as on a grid."""
    happens = model.chance > 0
    shifts = there - here[:, None, None]
    rows, cols = np.concatenate([here, there[happens]]).max(axis=0) + 1
    moving, is_near = model.chance * shifts.any(axis=-1), abs(shifts).max(axis=-1) <= 1
    if rows * cols > _MAX_CELLS or model.states < 3 or (moving * is_near).sum() < 0.7 * moving.sum():
        return None
    moves = _moves(model.chance * (abs(shifts).max(axis=-1) <= 3), shifts)
    if not {(0, 1), (1, 0)} <= set(map(tuple, abs(moves).tolist())):
        return None
    letters = _letters(model, here, there, (rows, cols))
    names = [_NAMES[down, right] for down, right in moves.tolist()]
    names = [name if names.count(name) == 1 else f"{name} ({action})" for action, name in enumerate(names)]
    return Grid(letters, here[:, 0] * cols + here[:, 1], moves, tuple(names))


def _rows_of_a_count(model: Model, here: Ints, there: Ints, lowest: int) -> tuple[int, int] | None:
    """For cells numbered along the rows: the first cell's number, and the length of a row."""
    happens = model.chance > 0
    jumps = abs(there - here[:, None, None])[happens]
    if not (jumps > 1).any():
        return None
    cols = int(np.bincount(jumps[jumps > 1]).argmax())
    # A row begins where no sideways step comes from the number before.
    entered = np.maximum(there, here[:, None, None])[happens][jumps == 1]
    return int(np.bincount(entered % cols, minlength=cols)[: lowest + 1].argmin()), cols


def _letters(model: Model, here: Ints, there: Ints, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """The map in the maze's letters. Prizes and starts are marked only where they are few."""
    happens = model.chance > 0
    letters = np.full(shape, ord("#"), np.uint8)
    letters[tuple(here.T)] = ord(".")
    onward = happens & (model.next_state < model.states)
    prizes = there[onward & (model.reward > np.median(model.reward[onward]).clip(0))]
    if len(np.unique(prizes, axis=0)) <= len(np.unique(here, axis=0)) // 5:
        letters[tuple(prizes.T)] = ord("B")
    if np.count_nonzero(model.start) <= max(1, model.states // 4):
        letters[tuple(here[model.start > 0].T)] = ord("S")
    for ending, letter in ((model.ended, "H"), (model.won, "G")):
        cells = tuple(there[happens & (model.next_state == ending)].T)
        letters[cells] = np.where((letters[cells] == ord("#")) | (letter == "G"), ord(letter), letters[cells])
    return letters


def _lines(values: Floats, numbers_cells: bool) -> Floats:
    """The value at each row or column. Small whole numbers are their own, so that labels match."""
    distinct = np.unique(values)
    if (distinct % 1).any() or np.diff(distinct).min() > 1 or abs(distinct).max() > _MAX_CELLS:
        return distinct
    from_zero = distinct[0] >= 0 and (distinct[0] <= 2 or numbers_cells)
    return np.arange(0 if from_zero else distinct[0], distinct[-1] + 1)


def _moves(chance: Floats, shifts: Ints) -> Ints:
    """Each action's usual move. Where slips or wind leave none, its mean shift less that of all actions."""
    drifts = np.einsum("sak,sakd->ad", chance, shifts)
    drifts -= drifts.mean(axis=0)
    moves = np.zeros(drifts.shape, int)
    for action, drift in enumerate(drifts):
        kinds, kind = np.unique(shifts[:, action].reshape(-1, 2), axis=0, return_inverse=True)
        weights = np.bincount(kind.ravel(), chance[:, action].ravel()) * kinds.any(axis=1)
        if weights.sum() < 0.05 * chance[:, action].sum() or not weights.any():
            continue
        is_usual = weights.max() > 0.7 * weights.sum()
        moves[action] = np.sign(
            kinds[weights.argmax()] if is_usual else drift * (abs(drift) > abs(drift).max() / 2)
        )
    return moves
