import dataclasses
import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

import valuelab as vl
from valuelab.envs.actions import ActionSet, read_actions
from valuelab.envs.indexer import Indexer
from valuelab.envs.spaces import Spaces
from valuelab.records import convert


def actions_of(space, bins=None):
    return read_actions(SimpleNamespace(action_space=space), bins)


@pytest.mark.parametrize(
    ("space", "bins", "values"),
    [
        (Discrete(3, start=-1), None, [[-1, 0, 1]]),
        (MultiDiscrete([2, 3], start=[5, -1], dtype=np.int8), None, [[5, 6], [-1, 0, 1]]),
        (MultiDiscrete([[2, 1], [3, 2]]), None, [[0, 1], [0], [0, 1, 2], [0, 1]]),
        (MultiBinary(3), None, [[0, 1]] * 3),
        (MultiBinary([2, 1]), None, [[0, 1]] * 2),
        (Box(-2, 2, (1,)), 5, [[-2, -1, 0, 1, 2]]),
        (Box(0, 1, ()), 3, [[0, 0.5, 1]]),
        (Box(np.float32([0.1, 7]), np.float32([0.3, 7])), 2, [np.float32([0.1, 0.3]), [7]]),
        (Box(1, 3, (1,), np.int32), None, [[1, 2, 3]]),
        (Box(0, 255, (1,), np.uint8), 4, [[0, 85, 170, 255]]),
        (Box(0, 1, (1,), np.uint8), 4, [[0, 1]]),
    ],
)
def test_each_number_is_one_combination_in_the_environments_own_form(space, bins, values):
    actions, expected = actions_of(space, bins), list(itertools.product(*values))
    assert actions.count == len(expected)
    assert actions.is_sound(len(expected))
    # A checkpoint is matched to its run by this text, so 0 must not come back as 0.0.
    assert repr(convert(dataclasses.asdict(actions), ActionSet)) == repr(actions)
    for number, parts in enumerate(expected):
        own = actions.own(number)
        assert own in space
        assert type(own) is int if isinstance(space, Discrete) else own.dtype == space.dtype
        assert tuple(np.ravel(own)) == parts
        assert actions.number_of(np.array(parts, float)) == number


@pytest.mark.parametrize("own", [[0.5, 0], [3, 0], [0, -2], [np.nan, 0], [np.inf, 0]])
def test_what_is_no_action_has_no_number(own):
    assert actions_of(Box(-1, 1, (2,)), 3).number_of(np.array(own, float)) is None


def test_a_mask_for_each_part_allows_their_combinations():
    actions = actions_of(MultiDiscrete([2, 3]))
    for mask in ([0, 1, 1, 0, 1], (np.int8([0, 1]), np.int8([1, 0, 1])), [0, 0, 0, 1, 0, 1]):
        assert actions.table[actions.allowed(mask)].tolist() == [[1, 0], [1, 2]]
    assert actions.mask_of(actions.allowed([0, 1, 1, 0, 1])).tolist() == [0, 1, 1, 0, 1]
    flags = actions_of(MultiBinary(2))  # Four entries could also be one for each action.
    assert flags.table[flags.allowed([1, 1, 0, 1])].tolist() == [[0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("space", "bins", "words"),
    [
        (Box(-1, 1, (2,)), None, "continuous actions.*--action-bins 5"),
        (Box(-1, 1, (2,)), 1, "from 2 to 65,536, not 1"),
        (Box(-1, 1, (2,)), 2.5, "whole number"),
        (Box(-1, 1, (8,)), 5, "390,625 combinations, and the limit is 65,536. Use fewer --action-bins"),
        (Box(-1, 1, (17,)), 2, "131,072 combinations.*fewer parts"),
        (Box(0, np.inf, (1,)), 5, "no bounds"),
        (Box(0, 10**6, (1,), int), None, "with --action-bins"),
        (MultiBinary(100_000), None, r"about 10\^30103 combinations"),
        (MultiDiscrete([2**40] * 3), None, "the limit is 65,536"),
        (Discrete(3), 5, "Leave out --action-bins"),
        (Dict(move=Discrete(3)), None, "or to a MultiDiscrete"),
    ],
)
def test_what_cannot_be_numbered_is_refused(space, bins, words):
    with pytest.raises(vl.ValuelabError, match=words):
        actions_of(space, bins)


@pytest.mark.parametrize("width", [1, 30])
def test_the_most_combinations_still_leave_a_table_that_fits_in_memory(width):
    low, actions = np.zeros(width), actions_of(MultiBinary(16))
    spaces = Spaces(2**16, low, low + 9, low == 0, (width,), 10, estimated_bounds=True, own_actions=actions)
    assert Indexer.of(spaces).rows * spaces.actions * 8 < 2**29
