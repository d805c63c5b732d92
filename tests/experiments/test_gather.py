import pytest

import valuelab as vl
from valuelab.experiments.gather import _is_same, _read
from valuelab.settings import setting

SMALL = "S..B\n.#H.\n...G"
QUICK = {"steps": 500, "jobs": 1, "plots": False}


def seeds(comparison):
    return {
        (env_runs.name, label): [run.seed for run in runs]
        for env_runs in comparison.environments
        for label, runs in env_runs.groups.items()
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


def test_own_agents_with_other_settings_are_kept_apart(tmp_path):
    for zest in (1, 2):
        vl.train(SMALL, Mine(zest=zest), out=tmp_path / str(zest), **QUICK)
    assert list(vl.gather(tmp_path).groups) == ["mine 1", "mine 2"]


def test_a_repeated_seed_with_another_result_is_not_dropped_in_silence(capsys):
    first, again = (vl.train(SMALL, Mine(), **QUICK) for _ in range(2))
    vl.gather(first, again)
    assert not capsys.readouterr().err
    again.outcome = again.outcome._replace(episodes=again.episodes + 1)
    assert vl.gather(first, again).runs == [first]
    assert "is left out" in capsys.readouterr().err


def test_a_comparison_that_lacks_runs_says_so(tmp_path, capsys):
    vl.compare(SMALL, ["q-learning"], seeds=3, out=tmp_path, **QUICK)
    vl.gather(tmp_path)
    assert not capsys.readouterr().err
    (tmp_path / "q-learning-seed2/run.json").unlink()
    vl.gather(tmp_path)
    assert "lacks 1 of its 3 runs. To finish it: valuelab resume" in capsys.readouterr().err


def test_loading_a_comparison_on_several_environments_points_to_a_run(tmp_path):
    vl.compare({"a": SMALL, "b": "SG\n.."}, ["q-learning"], seeds=1, out=tmp_path, **QUICK)
    with pytest.raises(vl.ValuelabError, match=r"such as .*a.q-learning-seed0"):
        vl.load(tmp_path)


def test_a_maze_file_that_lists_fewer_rules_is_the_same_maze(tmp_path):
    for seed in (0, 1):
        vl.train("S.G", steps=50, seed=seed, out=tmp_path / str(seed), plots=False)
    file = tmp_path / "0" / "maze.toml"
    file.write_text(file.read_text().replace("patrols = []\n", ""))
    assert _is_same(_read(tmp_path / "0", None), _read(tmp_path / "1", None))
