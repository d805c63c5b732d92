import json

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from scipy.stats import kstest, norm

import valuelab as vl
from valuelab.cli import main
from valuelab.envs.built_in import BUILT_IN
from valuelab.envs.indexer import Indexer
from valuelab.envs.resolve import open_task
from valuelab.envs.textbook.worlds import WORLDS

UP, DOWN, LEFT, RIGHT = range(4)


@pytest.mark.parametrize(
    ("name", "cell", "action", "outcome"),
    [
        ("gridworld-5x5", (0, 1), UP, ((4, 1), 10)),
        ("gridworld-5x5", (0, 3), LEFT, ((2, 3), 5)),
        ("gridworld-5x5", (0, 0), UP, ((0, 0), -1)),
        ("gridworld-5x5", (0, 0), RIGHT, ((0, 1), 0)),
        ("gridworld-4x4", (1, 3), RIGHT, ((1, 3), -1)),
        ("windy-gridworld", (3, 8), LEFT, ((2, 7), -1)),
        ("windy-gridworld", (3, 2), RIGHT, ((3, 3), -1)),
        ("windy-gridworld", (6, 6), DOWN, ((5, 6), -1)),
        ("windy-gridworld", (1, 6), UP, ((0, 6), -1)),
        ("cliff-walking", (2, 5), DOWN, ((3, 0), -100)),
        ("dyna-maze", (2, 1), RIGHT, ((2, 1), 0)),
        ("dyna-maze", (1, 8), UP, ((0, 8), 1)),
    ],
)
def test_moves_worked_by_hand(name, cell, action, outcome):
    (found,) = WORLDS[name].outcomes(cell, action)
    assert (found.state, found.reward) == outcome


def test_the_cliff_is_gymnasiums():
    for state, actions in gym.make("CliffWalking-v1").unwrapped.P.items():
        for ours, theirs in enumerate([0, 2, 3, 1]):
            ((_, there, reward, _),) = actions[theirs]
            (found,) = WORLDS["cliff-walking"].outcomes(divmod(state, 12), ours)
            assert (found.state, found.reward) == (divmod(there, 12), reward)


@pytest.mark.parametrize(
    ("name", "gamma", "value"),
    [
        ("windy-gridworld", 1, -15),
        ("cliff-walking", 1, -13),
        ("dyna-maze", 0.95, 0.95**13),
        ("maximisation-bias", 1, 0),
    ],
)
def test_optimal_values(name, gamma, value):
    assert vl.solve(name, gamma).optimal_value == pytest.approx(value, abs=1e-6)


def test_b_pays_normal_noise_and_is_graded_on_its_mean():
    task = open_task("maximisation-bias")
    env, rewards = task.simulator(np.random.default_rng(0), Indexer.of(task.spaces), False), []
    for episode in range(4000):
        env.reset()
        assert env.observe().allowed.sum() == 2
        assert env.step(0) == (0, False, False)
        reward, terminated, _ = env.step(episode % 10)
        assert terminated
        rewards.append(reward)
    assert kstest(rewards, norm(-0.1, 1).cdf).pvalue > 0.01
    assert vl.grade("maximisation-bias", np.array([0, 3]), gamma=1).gap == pytest.approx(0.1)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_saved_run_reopens_its_environment(name, tmp_path):
    run = vl.train(name, "q-learning", gamma=0.9, steps=100_000, out=tmp_path, plots=False)
    assert run.grade.exact
    assert name == "maximisation-bias" or run.grade.gap == 0
    loaded = vl.load(tmp_path)
    assert loaded.task.name == name
    assert vl.grade(name, loaded, gamma=0.9) == run.grade


@pytest.mark.parametrize(("name", "frames"), [("windy-gridworld", 16), ("gridworld-5x5", 101)])
def test_watching_shows_every_step(name, frames, tmp_path):
    vl.train(name, "q-learning", gamma=0.9, steps=100_000, out=tmp_path, plots=False)
    main(["watch", str(tmp_path), "--gif", str(tmp_path / "episode.gif")])
    with Image.open(tmp_path / "episode.gif") as gif:
        assert gif.n_frames == frames


def test_the_command_line_knows_the_names(capsys):
    main(["solve", "windy-gridworld", "--json"])
    assert json.loads(capsys.readouterr().out)["optimal_return"] == -15


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("maximization-bias", "maximisation-bias"), ("windy", "windy-gridworld"), ("Dyna_Maze", "dyna-maze")],
)
def test_a_near_miss_is_offered_the_name(typed, meant):
    with pytest.raises(vl.ValuelabError, match=f"Did you mean '{meant}'"):
        open_task(typed)


def test_a_file_with_a_near_name_is_still_a_maze(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "windy").write_text("S.G\n")
    assert open_task("windy").maze.rows == ("S.G",)


def test_arguments_are_refused():
    with pytest.raises(vl.ValuelabError, match="takes no slip"):
        open_task("dyna-maze", {"slip": 0.2})
