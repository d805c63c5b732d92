import pytest

import valuelab as vl
from valuelab.settings import setting

SMALL = "S..B\n.#H.\n...G"
QUICK = {"steps": 500, "jobs": 1, "plots": False}


def seeds(comparison):
    return {
        (contest.name, label): [run.seed for run in runs]
        for contest in comparison.contests
        for label, runs in contest.groups.items()
    }


def test_a_moved_comparison_keeps_its_names_order_and_figures(tmp_path):
    agents = {"zebra": vl.QLearning(gamma=0.5), "ant": vl.QLearning()}
    made = vl.compare({"wood": "forest", "box": SMALL}, agents, seeds=3, out=tmp_path / "a", **QUICK)
    (tmp_path / "a").rename(tmp_path / "b")
    assert repr(vl.gather(tmp_path / "b")) == repr(made)
    assert seeds(vl.gather(tmp_path / "b/box/ant-seed1")) == {("box", "ant"): [1]}


def test_runs_group_by_environment_and_settings_and_a_seed_counts_once(tmp_path):
    for options in ({}, {}, {"seed": 5}, {"gamma": 0.5}, {"env_args": {"slip": 0.5}}):
        vl.train("forest", out=tmp_path / str(len(list(tmp_path.iterdir()))), **QUICK, **options)
    assert seeds(vl.gather(tmp_path, tmp_path / "0")) == {
        ("forest 1", "q-learning 1"): [0, 5],
        ("forest 1", "q-learning 2"): [0],
        ("forest 2", "q-learning"): [0],
    }


def test_runs_in_memory_join_saved_ones(tmp_path):
    vl.train(SMALL, out=tmp_path, **QUICK)
    assert seeds(vl.gather(vl.train(SMALL, seed=3, **QUICK), tmp_path)) == {("maze", "q-learning"): [0, 3]}


class Mine(vl.QLearning):
    name = "mine"
    zest: float = setting(2.0, "Unused.")


def test_a_users_own_agent_is_read_without_its_code(tmp_path):
    trained = vl.train(SMALL, Mine(), out=tmp_path, **QUICK)
    (run,) = vl.gather(tmp_path).runs
    assert (run.agent.name, run.agent.as_dict(), run.grade) == (
        "mine",
        trained.agent.as_dict(),
        trained.grade,
    )


def test_bad_folders(tmp_path):
    with pytest.raises(vl.ValuelabError, match="There is no folder"):
        vl.gather(tmp_path / "absent")
    with pytest.raises(vl.ValuelabError, match="There are no runs"):
        vl.gather(tmp_path)
    (tmp_path / "run.json").write_text("{")
    with pytest.raises(vl.ValuelabError, match="damaged"):
        vl.gather(tmp_path)
