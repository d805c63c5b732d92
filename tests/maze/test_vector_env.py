import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from valuelab.errors import ValuelabError
from valuelab.maze.vector_env import MazeVectorEnv


def make(count, **keywords):
    return gym.make_vec("valuelab:Maze-v0", count, **keywords)


@pytest.mark.parametrize("keywords", [{"observe": "full"}, {"badges": "respawn"}])
def test_agrees_with_single_envs_in_step(keywords):
    keywords = keywords | {"maze": "SB.\n.#B\nH.G", "max_steps": 12, "render_mode": "ansi"}
    native, plain = make(8, **keywords), make(8, vectorization_mode="sync", **keywords)
    assert isinstance(native, MazeVectorEnv)
    assert (native.observation_space, native.action_space) == (plain.observation_space, plain.action_space)
    assert data_equivalence(native.reset(seed=0), plain.reset(seed=0))
    successes = 0
    for actions in np.random.default_rng(0).integers(4, size=(300, 8)):
        result = native.step(actions)
        assert data_equivalence(result, plain.step(actions))
        assert native.render() == plain.render()
        successes += np.sum(result[4].get("is_success", 0))
    assert successes > 0


def test_slips_follow_their_chances_and_the_seed():
    env = make(20_000, maze="...\n.S.\n..G", slip=0.4)
    first, again = ((env.reset(seed=3), env.step([0] * 20_000)[0])[1] for _ in range(2))
    shares = [np.mean((first == cell).all(axis=1)) for cell in [(0, 1), (1, 0), (1, 2)]]
    assert shares == pytest.approx([0.6, 0.2, 0.2], abs=0.015)
    assert (first == again).all()


def test_works_under_gymnasium_s_wrappers():
    env = gym.wrappers.vector.RecordEpisodeStatistics(make(2, maze="SG", render_mode="rgb_array"))
    env.reset()
    info = env.step(np.array([3, 2], np.uint8))[4]
    assert (info["episode"]["r"].tolist(), info["_episode"].tolist()) == ([49.95, 0], [True, False])
    assert [frame.ndim for frame in env.render()] == [3, 3]


@pytest.mark.parametrize(
    ("actions", "expected"),
    [
        ([0, 4], "not 4"),
        ([-1, 0], "not -1"),
        ([0.0, 1.5], "integers"),
        ([0], "each of the 2"),
        (1, "each of"),
    ],
)
def test_bad_actions(actions, expected):
    env = make(2)
    env.reset()
    with pytest.raises(ValuelabError, match=expected):
        env.step(actions)


def test_needs_at_least_one_copy():
    with pytest.raises(ValuelabError, match="num_envs"):
        MazeVectorEnv(0)


@pytest.mark.parametrize(("limit", "length"), [(5, 5), (20, 8), (-1, 8), (None, 8)])
@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_it_takes_the_step_limit_of_gym_make(mode, limit, length):
    envs = make(2, vectorization_mode=mode, max_steps=8, max_episode_steps=limit, disable_env_checker=True)
    envs.reset(seed=0)
    truncated = [envs.step(np.zeros(2, int))[3].all() for _ in range(length)]
    assert truncated == [False] * (length - 1) + [True]
