import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from valuelab.errors import ValuelabError

UP, DOWN, LEFT, RIGHT = range(4)


def make(**keywords):
    return gym.make("valuelab:Maze-v0", **keywords)


def walk(env, actions, seed=0):
    env.reset(seed=seed)
    return [env.step(action) for action in actions]


@pytest.mark.parametrize("keywords", [{}, {"observe": "full", "slip": 0.3}, {"maze": "SG"}, {"grid_size": 3}])
def test_passes_gymnasium_s_checker(keywords, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(make(**keywords).unwrapped)


def test_the_published_route_through_the_forest():
    steps = walk(make(), [RIGHT] * 8 + [DOWN] * 6 + [RIGHT] + [DOWN] * 3)
    assert sum(step[1] for step in steps) == pytest.approx(55.1)
    assert [step[2:] for step in steps] == [(False, False, {})] * 17 + [(True, False, {"is_success": True})]
    assert steps[-1][0].tolist() == [9, 9]


def test_hell_ends_the_episode_and_holds_the_agent():
    fall, after = walk(make(maze="SHG"), [RIGHT, RIGHT])
    assert fall[1:] == (-5.05, True, False, {"is_success": False})
    assert (after[0].tolist(), *after[1:3]) == ([0, 1], 0.0, True)


def test_truncates_at_the_maze_s_step_limit():
    env = make(max_steps=3)
    for _ in range(2):
        steps = walk(env, [UP] * 3)
        assert [step[3] for step in steps] == [False, False, True]
        assert steps[-1][2:] == (False, True, {"is_success": False})


def test_the_full_observation_flags_each_badge():
    env = make(maze="BSB\n..G", observe="full")
    assert env.observation_space == gym.spaces.MultiDiscrete([2, 3, 2, 2])
    seen = [step[0].tolist() for step in walk(env, [RIGHT, LEFT, LEFT])]
    assert seen == [[0, 2, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]]
    assert env.reset()[0].tolist() == [0, 1, 0, 0]
    assert make(observe="full", badges="respawn").observation_space.shape == (2,)


def test_changing_an_observation_changes_no_later_one():
    env = make()
    env.reset()[0][:] = 7
    assert env.step(UP)[0].tolist() == [0, 0]


def test_slips_and_starts_follow_their_chances():
    env = make(maze="...\n.S.\n..G", slip=0.4)
    env.reset(seed=0)
    landings = [(env.reset(), tuple(env.step(UP)[0]))[1] for _ in range(3000)]
    shares = [landings.count(cell) / 3000 for cell in [(0, 1), (1, 0), (1, 2)]]
    assert shares == pytest.approx([0.6, 0.2, 0.2], abs=0.03)
    env = make(maze="SGS")
    assert np.mean([env.reset(seed=seed)[0][1] for seed in range(400)]) == pytest.approx(1, abs=0.15)


def test_a_seed_fixes_the_episode():
    env = make(grid_size=30, slip=0.5)
    first, other, again = ([step[0].tolist() for step in walk(env, [DOWN] * 50, seed)] for seed in (1, 2, 1))
    assert first == again != other


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_alike(duplicate):
    env = make(grid_size=30, slip=0.5, render_mode="rgb_array")
    walk(env, [DOWN] * 5)
    env.render()
    twin = duplicate(env)
    for _ in range(40):
        assert env.step(RIGHT)[0].tolist() == twin.step(RIGHT)[0].tolist()


def test_built_from_lists_of_cells():
    env = make(grid_size=(2, 4), hell_states=[(1, 0)], badge_states=np.array([[0, 2]]), wall_states=[[1, 2]])
    assert env.unwrapped.maze.rows == ("S.B.", "H.#G")


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"grid_size": 3, "hell_states": [(3, 0)]}, r"cells run from \(0, 0\) to \(2, 2\)"),
        ({"wall_states": [(-1, 0)]}, "cells run from"),
        ({"hell_states": (3, 4)}, r"must list \(row, col\) pairs"),
        ({"hell_states": [(0, 0)]}, "already the start"),
        ({"hell_states": [(1, 1)], "badge_states": [(1, 1)]}, "already in hell_states"),
        ({"grid_size": 1}, "room for a start and a goal"),
        ({"grid_size": 2.5}, "whole number"),
        ({"grid_size": 10**6}, "limit is"),
        ({"maze": "forest", "grid_size": 4}, "not both"),
        ({"hell_state": []}, "Did you mean 'hell_states'"),
        ({"observe": "ful"}, "Did you mean 'full'"),
        ({"slip": 2}, "slip must be"),
    ],
)
def test_bad_keywords(keywords, expected):
    with pytest.raises(ValuelabError, match=expected):
        make(**keywords)


@pytest.mark.parametrize("action", [4, -1, 1.0, "up", None, np.array([1, 2]), np.float32(2)])
def test_bad_actions(action):
    with pytest.raises(ValuelabError, match=r"0 \(up\), 1 \(down\), 2 \(left\), 3 \(right\), not"):
        walk(make(), [action])


def test_ansi_shows_the_agent_and_hides_collected_badges():
    env = make(maze="SB.\n#BG", render_mode="ansi")
    walk(env, [])
    assert env.render() == "AB.\n#BG\nStep 0   Action -   Return 0.00\n"
    walk(env, [RIGHT, RIGHT])
    assert env.render() == "S.A\n#BG\nStep 2   Action right   Return 1.90\n"


def test_stepping_compiles_nothing_and_loads_nothing_that_draws():
    script = """
import sys, gymnasium
from valuelab.jit import on_compile
with on_compile(lambda: print("compiling")):
    env = gymnasium.make("valuelab:Maze-v0")
    env.reset()
    env.step(1)
print({"pygame", "PIL"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
