"""A model from transition and reward matrices, in pymdptoolbox's layout, with each fault named in its terms.

A matrix is held as the list of its entries that are not 0, so a sparse one is never made dense.
"""

import numbers
from typing import Any, NamedTuple

import numpy as np
import scipy  # Its parts load on first use.

from valuelab.arrays import Floats, Ints
from valuelab.errors import ValuelabError
from valuelab.mdp.model import MAX_OUTCOMES, MAX_STATES, SUM_TOLERANCE, Model

_LAYOUT = "P is [action, state, next]"


class Entries(NamedTuple):
    """The transitions that can happen."""

    at: Ints  # [action, state or next state; entry]
    probability: Floats
    reward: Floats

    @property
    def shape(self) -> tuple[int, int]:
        """The states and the actions."""
        return int(self.at[1:].max()) + 1, int(self.at[0].max()) + 1


def entries_of(P: Any, R: Any) -> Entries:
    transitions = _matrices("P", P)
    actions, states, following = shape = _shape("P", transitions, _LAYOUT)
    if states != following:
        way = "1, 0, 2" if actions == following else "2, 0, 1" if actions == states else None
        advice = f"It looks transposed: pass P.transpose({way})." if way else "Its matrices must be square."
        raise ValuelabError(f"P has the shape {shape}, but {_LAYOUT}. {advice}")
    counts = [one.nnz if _is_sparse(one) else np.count_nonzero(one) for one in transitions]
    _check_size(states, int(np.sum(counts)))
    places = [matrix.nonzero() for matrix in transitions]
    at = np.hstack([[np.full(len(state), action), state, to] for action, (state, to) in enumerate(places)])
    probability = _gathered(transitions, places)
    _check_probabilities(at, probability, states, actions)

    rewards = _matrices("R", R)
    if isinstance(rewards, np.ndarray) and rewards.shape in ((states,), (states, actions)):
        reward = np.broadcast_to(rewards.reshape(states, -1), (states, actions))[at[1], at[0]]
    else:
        _check_reward_shape(rewards, states, actions)
        reward = _gathered(rewards, places)
    return Entries(at, probability, reward)


def listed_entries(at: Any, P: Any, R: Any) -> Entries:
    """From a probability and a reward for each (action, state, next) in `at`."""
    at, probability, reward = np.asarray(at), _numbers("P", P), _numbers("R", R)
    fits = at.ndim == 2 and at.shape[0] == 3 and at.shape[1:] == probability.shape == reward.shape
    if not (fits and at.size and at.dtype.kind in "iu" and 0 <= at.min() <= at.max() < at.shape[1]):
        raise ValuelabError(
            "at must be three rows of whole numbers from 0: actions, states and next states, with an entry "
            "for each action in each state. P and R then have one number for each of its columns."
        )
    entries = Entries(at.astype(np.int64), probability, reward)
    states, actions = entries.shape
    _check_size(states, max(len(probability), states * actions))
    _check_probabilities(entries.at, probability, states, actions)
    return entries


def model_of(entries: Entries, start: Any, max_steps: int) -> Model:
    """A state that no action leaves, and in which nothing is paid, ends the episode."""
    (action, state, to), (states, actions) = entries.at, entries.shape
    for bad in np.flatnonzero(~np.isfinite(entries.reward))[:1]:
        raise ValuelabError(
            f"R is {entries.reward[bad]} for action {action[bad]} in state {state[bad]}. Every reward must "
            "be finite: give an action that is ruled out a large cost."
        )
    row = state * actions + action
    widths = np.bincount(row)
    shape = states, actions, int(widths.max())
    if states * actions * shape[2] > MAX_OUTCOMES:
        raise _too_wide(shape, int(widths.argmax()))
    order = np.argsort(row, kind="stable")
    place = np.empty_like(order)
    place[order] = np.arange(len(row)) - (widths.cumsum() - widths)[row[order]]
    is_terminal = np.bincount(state, (to != state) | (entries.reward != 0)) == 0

    next_state, chance, reward = np.full(shape, states + 1, np.int32), np.zeros(shape), np.zeros(shape)
    next_state[state, action, place] = np.where(is_terminal[state], states + 1, to)
    chance[state, action, place] = entries.probability / np.bincount(row, entries.probability)[row]
    reward[state, action, place] = entries.reward
    allowed = np.ones((states, actions), bool)
    return Model(next_state, chance, reward, allowed, _start(start, states), _limit(max_steps), False)


def _matrices(name: str, given: Any) -> Any:
    """A list of matrices if any of them is sparse, and otherwise one array."""
    if _is_sparse(given):
        if name == "P" or given.ndim > 2 or given.shape[0] * given.shape[-1] > MAX_OUTCOMES:
            raise ValuelabError(f"{name} is one sparse array. Give a list, with a matrix for each action.")
        return _numbers(name, given.toarray())  # Rewards by state and action, which the model holds anyway.
    if isinstance(given, np.ndarray) and given.dtype == object and given.ndim:
        given = list(given)
    if isinstance(given, list | tuple) and any(map(_is_sparse, given)):
        return [_compressed(name, one) if _is_sparse(one) else _numbers(name, one) for one in given]
    return _numbers(name, given)


def _is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def _compressed(name: str, sparse: Any) -> Any:
    """A copy with each entry once."""
    _check_size(max(sparse.shape), 0)
    matrix = scipy.sparse.csr_array(sparse, copy=True)
    matrix.sum_duplicates()
    matrix.data = _numbers(name, matrix.data)
    return matrix


def _numbers(name: str, given: Any) -> Floats:
    try:
        array = np.asarray(given)
    except ValueError:
        raise ValuelabError(f"The rows or matrices of {name} differ in size. Make them alike.") from None
    if array.dtype.kind not in "biuf":
        raise ValuelabError(f"{name} must be an array of real numbers, not {given!r:.60}.")
    return array.astype(float, copy=False)


def _shape(name: str, matrices: Any, layout: str) -> tuple[int, int, int]:
    if isinstance(matrices, np.ndarray):
        shape = matrices.shape
    elif len(shapes := {one.shape for one in matrices}) > 1:
        raise ValuelabError(f"The matrices of {name} have the shapes {sorted(shapes)}. Make them alike.")
    else:
        shape = (len(matrices), *shapes.pop())
    if len(shape) != 3 or 0 in shape:
        raise ValuelabError(f"{name} has the shape {shape}, but {layout}.")
    return shape[0], shape[1], shape[2]


def _gathered(matrices: Any, places: list[Any]) -> Floats:
    pairs = zip(matrices, places, strict=True)
    return np.concatenate([matrix[place] if len(place[0]) else [] for matrix, place in pairs])


def _check_size(states: int, entries: int) -> None:
    for count, most, what in (states, MAX_STATES, "states"), (entries, MAX_OUTCOMES, "transitions"):
        if count > most:
            raise ValuelabError(f"P has {count:,} {what}, past the limit of {most:,}. Use a smaller model.")


def _too_wide(shape: tuple[int, int, int], row: int) -> ValuelabError:
    (states, actions, width), (state, action) = shape, divmod(row, shape[1])
    return ValuelabError(
        f"P[{action}][{state}] leads to {width:,} states, and every row is stored as wide as the widest: "
        f"{states * actions * width:,} entries, past the limit of {MAX_OUTCOMES:,}. Keep each row to "
        f"{MAX_OUTCOMES // (states * actions):,} next states, or spread it over a few steps."
    )


def _check_probabilities(at: Ints, probability: Floats, states: int, actions: int) -> None:
    action, state, to = at
    for bad in np.flatnonzero(~(np.isfinite(probability) & (probability >= 0)))[:1]:
        what = "NaN" if np.isnan(probability[bad]) else f"{probability[bad]:g}"
        raise ValuelabError(
            f"P[{action[bad]}][{state[bad]}, {to[bad]}] is {what}. A probability is from 0 to 1, and is "
            "never negative or NaN."
        )
    rows, columns = (np.bincount(action * states + axis, probability, actions * states) for axis in at[1:])
    wrong = np.flatnonzero(abs(rows - 1) > SUM_TOLERANCE)
    if not len(wrong):
        return
    if (abs(columns - 1) <= SUM_TOLERANCE).all():
        advice = "Its columns do, so it looks transposed: pass P.transpose(0, 2, 1), or each matrix's .T."
    elif rows[wrong[0]] == 0:
        advice = "To end the episode in a state, let every action stay there with probability 1 and pay 0."
    else:
        advice = "Correct it, or divide each row by its sum."
    first_action, first_state = divmod(int(wrong[0]), states)
    others = f", and {len(wrong) - 1:,} more are wrong" * (len(wrong) > 1)
    raise ValuelabError(
        f"Each row of P must sum to 1, but P[{first_action}][{first_state}] (action {first_action}, state "
        f"{first_state}) sums to {rows[wrong[0]]:.8g}{others}. {advice}"
    )


def _check_reward_shape(rewards: Any, states: int, actions: int) -> None:
    wanted = actions, states, states
    layout = f"it must be [state, action], {states, actions}, or shaped like P, {wanted}"
    if getattr(rewards, "shape", None) == (actions, states):
        raise ValuelabError(f"R has the shape {rewards.shape}, but {layout}. It looks transposed: pass R.T.")
    if (shape := _shape("R", rewards, layout)) != wanted:
        advice = " It looks transposed." * (sorted(shape) == sorted(wanted))
        raise ValuelabError(f"R has the shape {shape}, but {layout}.{advice}")


def _start(start: Any, states: int) -> Floats:
    if start is None:
        return np.full(states, 1 / states)
    given = _numbers("start", start)
    if given.shape == () and np.asarray(start).dtype != bool and given % 1 == 0 and 0 <= given < states:
        return np.asarray(np.arange(states) == given, float)
    if given.shape != (states,):
        raise ValuelabError(
            f"start is a state from 0 to {states - 1}, or a probability for each of the {states:,} states, "
            f"not {given.tolist() if given.ndim else start!s:.60}."
        )
    if not (given >= 0).all():
        raise ValuelabError(f"start[{np.argmin(given >= 0)}] is negative or NaN. Give probabilities.")
    if abs(given.sum() - 1) > SUM_TOLERANCE:
        raise ValuelabError(f"start sums to {given.sum():.8g}. Its probabilities must sum to 1.")
    # One that is close enough is left alone, so that saving and loading change no digit.
    return given.copy() if abs(given.sum() - 1) < 1e-12 else np.asarray(given / given.sum())


def _limit(max_steps: Any) -> int:
    steps = max_steps.item() if isinstance(max_steps, np.ndarray) and max_steps.size == 1 else max_steps
    is_number = isinstance(steps, numbers.Real) and not isinstance(steps, bool)
    if not (is_number and 1 <= steps <= 10**6 and steps % 1 == 0):
        raise ValuelabError(f"max_steps is a whole number from 1 to 1,000,000, not {steps!r:.60}.")
    return int(steps)
