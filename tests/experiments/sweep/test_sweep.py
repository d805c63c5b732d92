import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from made_up_runs import exact
from scipy.stats import trim_mean
from sweep_files import GRID, SEARCH, TWO_AGENTS, table

import valuelab as vl
from valuelab.cli import main
from valuelab.envs.resolve import open_task
from valuelab.experiments.log import LogLine
from valuelab.experiments.summary.results import Result
from valuelab.experiments.sweep import effects, wording
from valuelab.experiments.sweep.table import ResultsTable, Shape
from valuelab.training.trainer import Trainer

FRAGILE = """
import valuelab as vl, numpy as np

class Fragile(vl.Agent):
    tabular = True
    mood: str = vl.setting("calm", "What goes wrong.")

    def __post_init__(self):
        super().__post_init__()
        if (self.mood, self.steps) == ("1", 60):
            raise vl.ValuelabError("These do not go together.")

    def setup(self, spaces, rows, rng):
        self.q = np.zeros((rows, spaces.actions))

    def values(self, observation):
        return self.q[observation.row]

    def learn(self, step, explorer):
        if self.mood == "=cross":
            raise RuntimeError("first line\\nsecond line")
        self.q[step.state.row, step.action] = step.reward
        return np.nan if self.mood == "wild" else 0.0
"""


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    return vl.sweep(GRID, out=tmp_path_factory.mktemp("grid"), jobs=2, plots=False)


def gaps(rows, **cells):
    return [float(row["gap"]) for row in rows if cells.items() <= row.items()]


def test_each_row_is_the_run_that_train_makes(grid):
    rows = table(grid.path)
    assert [int(row["run"]) for row in rows] == list(range(16))
    for row in rows:
        settings = {"learning_rate": float(row["learning_rate"]), "steps": int(row["steps"])}
        run = vl.train("S..B\n.#H.\n...G", seed=int(row["seed"]), exploration="epsilon-greedy", **settings)
        assert (float(row["gap"]), int(row["episodes_taken"])) == (run.grade.gap, run.episodes)
    assert [path.name for path in grid.path.iterdir() if path.is_dir()] == ["winner"]


@pytest.mark.parametrize(
    ("env", "gamma"), [("forest", 0.99), ("cliff-walking", 1), (f"S{'.' * 30}G", 0.5)], ids=range(3)
)
def test_the_returns_that_a_sweep_leaves_out_would_not_move_when_a_run_settles(env, gamma):
    def settled(all_returns):
        trainer = Trainer(
            open_task(env), vl.QLearning(gamma=gamma, steps=200_000), 0, all_returns=all_returns
        )
        list(trainer.chunks())
        return Result.of(trainer.finish(), "", "").settled

    assert settled(False) == settled(True)
    assert 0 < settled(True).steps < 200_000


def test_the_leaders_and_the_heat_map_hold_interquartile_means(grid):
    rows = table(grid.path)
    means = [
        [trim_mean(gaps(rows, learning_rate=rate, steps=steps), 0.25) for steps in ("30", "3000")]
        for rate in ("0.01", "0.5")
    ]
    assert [leader.score.value for leader in grid.leaders] == pytest.approx(sorted(np.ravel(means)))
    np.testing.assert_allclose(effects.best_by_pair(grid.table, *effects.factors(grid.table)), means)
    assert grid.best["steps"] == 3000


def test_the_score_is_from_fresh_seeds_and_the_command_gives_it_again(tmp_path, capsys):
    done = vl.sweep(GRID.replace("30, 3000", "30, 60") + "slip = [0.1, 0.3]", out=tmp_path / "a", plots=False)
    again = []
    for command in done.reproduction.commands:
        main([*shlex.split(command)[1:], "--json", "--no-plots", "--out", str(tmp_path / "b")])
        again += json.loads(capsys.readouterr().out)["runs"]
    assert [run["seed"] for run in again] == [4, 5, 6] * 2
    assert [run["value"] for run in again] == [run.grade.value for run in done.winner.runs]
    short = [100 * run["gap"] / run["optimal_value"] for run in again]
    assert done.score.value == pytest.approx(trim_mean(np.reshape(short, (2, 3)), 0.25, axis=1).mean())
    assert "slip" not in done.best


def test_a_short_sighted_gamma_does_not_win_by_making_its_gap_small(tmp_path):
    text = 'env = "B.S...G"\nseeds = 1\nfresh_seeds = 1\nagent = "value-iteration"\n'
    text += "[fixed]\nbadge_reward = 20\n[grid]\ngamma = [0, 0.99]"
    done = vl.sweep(text, out=tmp_path, plots=False)
    assert gaps(table(tmp_path)) == [0, 0]
    assert (done.measure.name, done.best) == ("return", {"gamma": 0.99})
    assert done.leaders[0].score.value > done.leaders[1].score.value


def test_a_search_is_the_same_at_any_jobs_and_keeps_to_its_ranges(tmp_path):
    one, two = (vl.sweep(SEARCH, out=tmp_path / str(jobs), jobs=jobs, plots=False) for jobs in (1, 2))
    rows = table(one.path)
    assert rows == table(two.path)
    assert len({row["learning_rate"] for row in rows}) == 15
    assert all(0.001 <= float(row["learning_rate"]) <= 1 and 20 <= int(row["steps"]) <= 400 for row in rows)


def test_runs_that_diverge_or_crash_are_failures_that_stop_nothing(tmp_path):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    text = (
        'env = "SG"\nagent = "fragile.py"\nseeds = 2\nfresh_seeds = 1\n[fixed]\nsteps = 50\n[grid]\nmood = '
    )
    (tmp_path / "plan.toml").write_text(text + '["wild", "=cross", "calm"]')
    done = vl.sweep(tmp_path / "plan.toml", out=tmp_path / "out", jobs=1, plots=False)
    rows = table(done.path)[::2]
    assert [(row["mood"], row["status"], row["failed"]) for row in rows] == [
        ("wild", "diverged", "true"),
        ("'=cross", "crashed", "true"),
        ("calm", "finished", "false"),
    ]
    assert "first line second line" in rows[1]["problem"]
    assert (done.best, done.summary()["failed_runs"]) == ({"mood": "calm"}, 4)
    assert [row[2:4] for row in wording.table(done)[2:]] == [["failed", "–"]] * 2

    (done.path / "log.jsonl").unlink()
    with pytest.raises(vl.ValuelabError, match="cannot choose code to import"):
        vl.resume(done.path)
    assert vl.resume(done.path, agent=str(tmp_path / "fragile.py"), plots=False).best == done.best

    (tmp_path / "plan.toml").write_text(text + '["wild"]')
    with pytest.raises(SystemExit, match="Every run failed"):
        main(["sweep", str(tmp_path / "plan.toml"), "--json", "--out", str(tmp_path / "none")])


def test_odd_texts_stay_text_and_settings_that_clash_fail_alone(tmp_path):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    moods = ["", "1", "TRUE", "a  b\n", "'q"]
    text = f'env = "SG"\nagent = "fragile.py"\nseeds = 1\nfresh_seeds = 1\n[grid]\nmood = {json.dumps(moods)}'
    (tmp_path / "plan.toml").write_text(f"{text}\nsteps = [50, 60]")
    done = vl.Sweep.load(vl.sweep(tmp_path / "plan.toml", out=tmp_path / "out", jobs=1, plots=False).path)
    assert [settings["mood"] for settings in done.table.settings.values()][::2] == moods
    assert [row["problem"] for row in table(done.path) if row["failed"] == "true"] == [
        "These do not go together."
    ]


def test_an_agent_is_not_run_over_a_setting_that_it_lacks(tmp_path):
    done = vl.sweep(TWO_AGENTS, out=tmp_path, plots=False)
    rows = [(row["agent"], row["steps"], row["planning_steps"]) for row in table(tmp_path)]
    expected = [("q-learning", steps, "") for steps in ("30", "300")]
    expected += [("dyna-q", steps, planning) for steps in ("30", "300") for planning in "15"]
    assert rows[::2] == rows[1::2] == expected
    assert {"agent": "q-learning", "steps": 300} in [leader.settings for leader in done.leaders]
    assert repr(vl.Sweep.load(tmp_path)) == repr(done)

    agent, _, planning = effects.factors(done.table)
    assert effects.runs_within(done.table, (planning, 0)).combinations.tolist() == [2, 4]
    assert effects.best_by_pair(done.table, agent, planning)[0].tolist() == [done.table.loss_of(1)] * 2


def test_a_search_lists_an_agent_once_whatever_it_drew_for_a_setting_that_it_lacks(tmp_path):
    text = TWO_AGENTS.replace("[grid]\nsteps = [30, 300]", "trials = 12\n[fixed]\nsteps = 30\n[search]")
    leaders = [leader.settings for leader in vl.sweep(text, out=tmp_path, plots=False).leaders]
    assert [settings for settings in leaders if settings["agent"] == "q-learning"] == [
        {"agent": "q-learning"}
    ]


def test_the_report_stands_alone_keeps_a_title_as_text_and_can_be_built_again(tmp_path, capsys):
    (tmp_path / "plan.toml").write_text('title = "<b>$x$ [red]</b>"' + GRID)
    main(["sweep", str(tmp_path / "plan.toml"), "--out", str(tmp_path / "out")])
    assert "<b>$x$ [red]</b>" in capsys.readouterr().out
    page, rows = (tmp_path / "out/report.html").read_text("utf-8"), table(tmp_path / "out")
    assert "<b>" not in page
    assert page.count("<img") == page.count('<img src="data:') > 4
    assert (tmp_path / "out/steps-by-learning_rate.png").exists()
    main(["report", str(tmp_path / "out"), "--json"])
    assert json.loads(capsys.readouterr().out)["total_runs"] == 16
    assert (tmp_path / "out/report.html").read_text("utf-8") == page
    assert (tmp_path / "out/figures/sensitivity.pdf").exists()
    assert table(tmp_path / "out") == rows


def test_a_search_is_drawn_on_fitting_scales_with_its_failures(tmp_path):
    done = vl.sweep(SEARCH, out=tmp_path, plots=False)
    done.table.losses[[0, 1]] = np.inf
    _, *panels = done.plot_sensitivity().axes
    assert [panel.get_xscale() for panel in panels] == ["log", "linear", "linear"]
    crosses = [line for line in panels[0].lines if line.get_marker() == "x"]
    assert sorted(crosses[0].get_xdata()) == sorted(done.table.settings[n]["learning_rate"] for n in (0, 1))
    assert "softmax" in [text.get_text() for text in done.plot_heat_map("exploration", "steps").texts]
    with pytest.raises(vl.ValuelabError, match="Did you mean 'steps'"):
        done.plot_heat_map("exploration", "step")


def test_each_maze_is_scored_before_they_are_combined(tmp_path):
    """Pooled, the first would win, since its three bad runs would be trimmed."""
    results = ResultsTable(tmp_path, Shape("", ["steps"], ["slip"], 2, 2, 6, False, True))
    results.begin()
    for run, one in enumerate(exact("a", [0] * 6 + [1, 1, 1, 9, 9, 9] + [0] * 6 + [2] * 6)):
        results.add(LogLine.of(run, one, {"steps": run // 12, "slip": run // 6 % 2}))
    assert (results.ranking(), results.loss_of(0), results.loss_of(1)) == ([1, 0], 25, 10)


def test_with_a_far_goal_the_budget_that_arrives_wins(tmp_path):
    text = f'env = "S{"." * 30}G"\nseeds = 2\nfresh_seeds = 1\n'
    text += "[fixed]\ngamma = 0.5\n[grid]\nsteps = [5, 200_000]"
    done = vl.sweep(text, out=tmp_path, jobs=1, plots=False)
    assert (done.measure.name, done.best) == ("return", {"steps": 200_000})
    assert [row["optimal"] for row in table(tmp_path)] == ["false", "false", "true", "true"]
    assert any("too far away" in sentence for sentence in done.findings())


def test_an_environment_in_another_folder_keeps_the_sweeps_files_where_they_belong(tmp_path, monkeypatch):
    (tmp_path / "envs").mkdir()
    shutil.copy(Path(__file__).parents[2] / "cases/faults/continuous.py", tmp_path / "envs")
    monkeypatch.chdir(tmp_path)
    text = 'env = "envs/continuous.py:Walk"\nseeds = 1\nfresh_seeds = 1\n[grid]\nsteps = [50, 100]'
    vl.sweep(text, out="out", jobs=1, checkpoint_seconds=0, plots=False)
    assert [row["status"] for row in table(tmp_path / "out")] == ["finished"] * 2
    assert len(vl.Sweep.load("out").winner.runs) == 1
    assert not (tmp_path / "envs/out").exists()
