import json

import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl
from valuelab.cli import main
from valuelab.experiments.plan import numbered
from valuelab.experiments.summary.results import Result

SMALL = "S..B\n.#H.\n...G"
QUICK = {"steps": 2000, "jobs": 1, "plots": False}


def test_several_environments_keep_their_runs_apart(tmp_path):
    comparison = vl.compare(["forest", SMALL, "S.G\n..."], "q-learning", seeds=2, out=tmp_path, **QUICK)
    assert [env_runs.name for env_runs in comparison.environments] == ["forest", "maze 1", "maze 2"]
    assert len(comparison.groups["q-learning"]) == len({run.path for run in comparison.runs}) == 6
    alone = vl.train(SMALL, "q-learning", seed=1, **QUICK)
    np.testing.assert_array_equal(vl.load(comparison.runs[3].path).q_table, alone.q_table)
    with pytest.raises(vl.ValuelabError, match="Name one of the environments"):
        comparison.plot_curves()


def test_labels_that_make_the_same_folder_name_lose_no_run(tmp_path):
    agents = {label: vl.QLearning(gamma=gamma) for label, gamma in (("a b", 0.1), ("a/b", 0.2), ("A-B", 0.3))}
    comparison = vl.compare(SMALL, agents, seeds=1, out=tmp_path, **QUICK)
    assert [vl.load(run.path).agent.gamma for run in comparison.runs] == [0.1, 0.2, 0.3]


def test_numbering_never_takes_a_name_in_use():
    assert numbered(["a", "a", "a 1", "b"]) == ["a 2", "a 3", "a 1", "b"]


def test_the_table_fits_a_terminal_and_cuts_nothing():
    agents = {"prioritised-sweeping": "q-learning", "[bold]" + "x" * 60: vl.QLearning(learning_rate=0.01)}
    text = repr(vl.compare({"a forest": "forest", "small": SMALL}, agents, seeds=3, **QUICK))
    assert max(map(len, text.splitlines())) <= 80
    assert "[bold]" in text
    assert "…" not in text


def test_the_json_has_the_runs_and_the_statistics(tmp_path, capsys):
    flags = [
        "--agents",
        "q-learning",
        "--seeds",
        "2",
        "--steps",
        "500",
        "--jobs",
        "1",
        "--no-plots",
        "--json",
    ]
    main(["compare", "forest", SMALL, *flags, "--out", str(tmp_path)])
    printed = json.loads(capsys.readouterr().out)
    assert [run["environment"] for run in printed["runs"]] == ["forest", "forest", "maze", "maze"]
    gaps = [run["gap"] for run in printed["runs"][:2]]
    assert printed["statistics"]["agents"][0]["gap"]["value"] == pytest.approx(np.mean(gaps))
    assert not list(tmp_path.rglob("*.html"))


def test_settling_is_read_from_the_gap_curve():
    run = vl.train("forest", "q-learning", steps=50_000)
    after = run.curves.steps >= Result.of(run, "", "").settled.steps
    assert run.curves.gap[after].max() <= 0.02 * run.grade.optimal_value < run.curves.gap[~after][-1]


class Brittle(gym.Env):
    """It breaks in a long run."""

    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)
    steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        if self.steps > 20_000:
            raise RuntimeError("worn out")
        return self.np_random.random(1, np.float32), float(action), True, False, {}


def test_a_crashed_run_stays_in_as_a_failure():
    agents = {"brief": vl.QLearning(steps=500), "long": vl.QLearning(steps=30_000)}
    comparison = vl.compare(Brittle, agents, seeds=1, jobs=1)
    assert [run.outcome.status for run in comparison.runs] == ["finished", "crashed"]
    assert "1 of 1 long runs crashed" in repr(comparison)


@pytest.mark.parametrize(
    ("envs", "message"), [([], "at least one environment"), (["forest"] * 2, "named twice")]
)
def test_bad_environments(envs, message):
    with pytest.raises(vl.ValuelabError, match=message):
        vl.compare(envs)
