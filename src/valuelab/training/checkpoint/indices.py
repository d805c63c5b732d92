"""Checking the indices in a checkpoint, since compiled code checks none.

A new part that keeps an index from one step to the next needs a case here. Scratch arrays, which every
step writes before it reads them, need none.
"""

from typing import Any

import numpy as np

from valuelab.agents.deep.encoder import Encoder
from valuelab.agents.deep.replay import Replay
from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.experience import NONE, Experience
from valuelab.agents.tabular.priority_queue import PriorityQueue
from valuelab.agents.tabular.trail import Trail
from valuelab.agents.traces import Traces
from valuelab.envs.indexer import Indexer
from valuelab.envs.maze_task import MazeSimulator
from valuelab.envs.model_task import ModelSimulator
from valuelab.state import Arrays
from valuelab.training.loop import Tally
from valuelab.training.q_function import has_free_slot
from valuelab.training.trainer import Trainer

_MOST = 2**60  # Of anything that is counted.


def are_in_range(live: Any, saved: Arrays, trainer: Trainer) -> bool:
    """Whether one of the trainer's NamedTuples would be safe to run with these arrays for its fields."""
    rows, actions = trainer.explorer.tries.shape
    match part := live._replace(**saved):
        case Tally():
            counts = part.steps, part.episodes, part.successes, part.updates, part.episode_steps
            return _below(counts, _MOST)
        case Explorer():
            return _below(part.promised, actions, least=-1) and _below(part.tries, _MOST)
        case Indexer():
            return has_free_slot(part.spare_keys) and part.spare_used[0] == np.count_nonzero(part.spare_keys)
        case MazeSimulator():
            limits = len(part.is_goal), 1 << part.dynamics.flags, len(part.numbers)
            return _below(part.now, limits) and _below(part.numbers, len(part.is_goal))
        case ModelSimulator():
            return _below(part.now, part.won)
        case Trail():
            fits = _below(part.length, len(part.rows) + 1)
            return fits and _below(part.rows, rows) and _below(part.actions, actions)
        case Replay():
            return (
                _below(part.added, _MOST) and _below(part.action, actions) and _has_categories(part, trainer)
            )
        case Encoder():
            places = part.one_hot[:, 0]
            return np.array_equal(part.shift[places], live.shift[places])
        case Traces():
            return _lists_each_trace_once(part)
        case PriorityQueue():
            return _knows_each_place(part)
        case Experience():
            is_in_table = _below(part.row, rows) and _below(part.next_row, rows, least=NONE)
            return is_in_table and _below(part.action, actions) and _has_lists_that_end(part)
    return True


def _below(values: Any, limit: Any, least: int = 0) -> bool:
    return bool(np.all(np.greater_equal(values, least) & np.less(values, limit)))


def _has_categories(replay: Replay, trainer: Trainer) -> bool:
    """A network's inputs end with the index of each one-hot category."""
    encoder = getattr(trainer.q_function.learner, "encoder", None)
    return encoder is None or all(
        _below(inputs[:, len(encoder.dense) :], encoder.categories)
        for inputs in (replay.inputs, replay.next_inputs)
    )


def _lists_each_trace_once(traces: Traces) -> bool:
    listed = traces.live[: traces.length[0]]
    return _below(traces.length, len(traces.live) + 1) and np.array_equal(
        listed[np.lexsort(listed.T[::-1])], np.argwhere(traces.eligibility)
    )


def _knows_each_place(queue: PriorityQueue) -> bool:
    length = queue.length[0]
    return (
        _below(queue.heap, len(queue.place))
        and np.count_nonzero(queue.place) == length
        and np.array_equal(queue.place[queue.heap[1 : length + 1]], np.arange(1, length + 1))
    )


def _has_lists_that_end(model: Experience) -> bool:
    """Each link leads to an earlier outcome. Those that end the episode are on no list of ways into a row."""
    count = model.outcomes[0]
    if not 0 <= count <= min(map(len, (model.next_row, model.next_from, model.next_into))):
        return False
    earlier, goes_on = np.arange(count), model.next_row[:count] != NONE
    next_into = model.next_into[:count][goes_on]
    into = np.concatenate([model.first_into, next_into])
    return (
        _below(model.first_from, count, least=NONE)
        and _below(model.first_into, count, least=NONE)
        and _below(model.next_from[:count], earlier, least=NONE)
        and _below(next_into, earlier[goes_on], least=NONE)
        and bool(goes_on[into[into != NONE]].all())
    )
