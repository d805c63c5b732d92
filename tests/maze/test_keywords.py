import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from valuelab.errors import ValuelabError
from valuelab.maze.env import MazeEnv

KEYWORDS = ["maze", "grid_size", "hell_states", "badge_states", "wall_states", "observe", "slip", "max_steps"]
numbers = st.integers(-1, 12) | st.sampled_from([10**30, 0.5, np.nan, np.inf, True, np.int8(3)])
others = st.sampled_from([None, "", "ab", "full", "S.G", b"ab", {}, np.array(3), np.eye(2, dtype=int)])
values = st.recursive(numbers | others, lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.dictionaries(st.sampled_from(KEYWORDS), values, max_size=2))
def test_any_keywords_give_an_environment_or_a_message(keywords):
    try:
        env = MazeEnv(**keywords)
    except ValuelabError:
        return
    assert env.reset(seed=0)[0] in env.observation_space
    assert env.step(1)[0] in env.observation_space


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"hell_states": np.array(3)}, r"must list \(row, col\) pairs"),
        ({"observe": np.array(["full", "position"])}, "Unknown observe choice"),
        ({"render_mode": "rgb_array", "sprites": 0}, "sprites is a path"),
    ],
)
def test_a_value_of_the_wrong_type_is_named(keywords, message):
    with pytest.raises(ValuelabError, match=message):
        MazeEnv(**keywords)
