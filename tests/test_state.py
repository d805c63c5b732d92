import collections
from typing import NamedTuple

import numpy as np
import pytest

import valuelab as vl
from valuelab.arrays import Floats, Ints
from valuelab.state import (
    Attributes,
    Counts,
    Filling,
    PerEpisode,
    State,
    Unsaved,
    constants,
    copied,
    flatten,
    in_range,
    restore,
)


@vl.compiled
class Log(NamedTuple):
    rows: Filling[Ints]
    length: Ints
    streak: PerEpisode[Counts]
    table: Unsaved[Floats]
    rate: float
    rng: np.random.Generator

    def size(self):
        return self.length[0]

    def is_sound(self, rows, actions):
        return in_range(self.rows, rows)


def log(*rows, seed=0):
    room = np.array([*rows, 0, 0, 0][:3])
    return Log(room, np.array([len(rows)]), np.array([seed]), np.ones(2), 0.5, np.random.default_rng(seed))


def test_only_what_changes_and_is_in_use_is_saved():
    state = flatten({"log": log(4, 2, seed=7)})
    np.testing.assert_equal(state.arrays, {"log.rows": [4, 2], "log.length": [2], "log.streak": [7]})
    assert (list(state.notes), state.inexact) == (["log.rng"], [])
    assert list(flatten(log(), mid_episode=False).arrays) == ["rows", "length"]
    np.testing.assert_equal(constants(log()), {"table": [1, 1], "rate": 0.5})


def test_a_restored_part_carries_on_with_the_same_draws():
    first, second = log(4, 2, seed=7), log()
    restore(second, flatten(first), rows=5)
    np.testing.assert_equal(second[:3], ([4, 2, 0], [2], [7]))
    assert second.rng.random() == first.rng.random()


def test_a_snapshot_leaves_generators_alone():
    part = log(seed=1)
    restore(part, State(flatten(log(4, seed=7)).arrays), rows=5)
    assert (part.rows[0], part.rng.random()) == (4, np.random.default_rng(1).random())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rows": np.array([4, 5])}, "damaged"),
        ({"length": np.array([3])}, "rows is damaged"),
        ({"rows": np.zeros(4, int)}, "shape"),
        ({"length": np.array([2.0])}, "floats"),
        ({"stray": np.zeros(1)}, "stray"),
    ],
)
def test_a_state_that_is_refused_changes_nothing(change, message):
    part, saved = log(1), flatten(log(4, 2, seed=7))
    with pytest.raises(vl.ValuelabError, match=message):
        restore(part, State(saved.arrays | change, saved.notes), rows=5)
    np.testing.assert_equal(part[:3], ([1, 0, 0], [1], [0]))
    assert part.rng.random() == np.random.default_rng(0).random()


def test_a_built_in_part_that_saves_indices_must_check_them():
    class Pointer(NamedTuple):
        steps: Counts
        at: tuple[Ints]

    pointer = Pointer(np.zeros(1, int), (np.zeros(1, int),))
    assert list(flatten(pointer).arrays) == ["steps", "at.0"]  # A user's code has bounds checks.
    Pointer.__module__ = "valuelab.agents.pointer"
    with pytest.raises(vl.ValuelabError, match=r"Pointer keeps integers in at.0.* is_sound\(.* Counts"):
        flatten(pointer)


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)


def test_attributes_come_back_as_what_they_were():
    values = {"none": None, "big": 10**30, "word": "a", "half": np.float32(0.5), "zero": np.zeros(())}
    first = Plain(**values, q={(1, 2): 3.0}, log=log(4, seed=7), skipped=[])
    second = Plain(none=1, zero=[], q=collections.defaultdict(float, {5: 1.0}), log=log())
    saved = flatten(Attributes(first, ignored=["skipped"]))
    restore(Attributes(second), saved, rows=5)
    assert saved.inexact == []
    assert [(getattr(second, name), type(getattr(second, name))) for name in values] == [
        (value, type(value)) for value in values.values()
    ]
    assert (second.q, second.q[0], second.log.rows[0]) == ({(1, 2): 3.0, 0: 0.0}, 0.0, 4)
    assert not hasattr(second, "skipped")


def test_a_snapshot_of_attributes_takes_their_present_types_and_keeps_views():
    q = np.arange(4.0)
    agent = Plain(q=q, tail=q[2:], recent=[1, 2], pair=(3, 4), count=5, queue=collections.deque())
    saved = flatten(Attributes(agent))
    assert (saved.inexact, "queue" in saved.arrays) == (["tail", "recent", "pair", "queue"], False)
    snapshot = State(copied(saved.arrays))
    q[:], agent.recent, agent.pair, agent.count = 0, [], (), 0
    restore(Attributes(agent), snapshot)
    assert (agent.recent, agent.pair, agent.count, q.tolist()) == ([1, 2], (3, 4), 5, [0, 1, 2, 3])
    assert agent.q is q is agent.tail.base


def test_a_part_that_a_new_object_lacks_is_refused():
    saved = State(flatten(Attributes(Plain(count=1, log=log(4)))).arrays)
    with pytest.raises(vl.ValuelabError, match=r"log\.length"):
        restore(Attributes(fresh := Plain(count=0)), saved, rows=5)
    assert vars(fresh) == {"count": 0}
