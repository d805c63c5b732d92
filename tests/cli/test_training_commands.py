import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import valuelab as vl
from valuelab.agents.catalogue import AGENTS
from valuelab.cli import main


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed(capsys, command):
    main(command.split())
    return capsys.readouterr().out


def test_the_main_job(capsys, tmp_path):
    lines = printed(capsys, "compare --seeds 4").splitlines()
    rows = {line.split()[0]: line.split() for line in lines if line.startswith(("q-learning  ", "dqn  "))}
    assert "4/4" in rows["q-learning"]
    assert {"3/4", "4/4"} & set(rows["dqn"])
    drawn = {path.name for path in tmp_path.rglob("*.png")}
    assert drawn >= {"curves.png", "policy.png", "values.png", "action_values.png"}


def test_the_classic_preset_is_optimal_on_forest_over_many_seeds(capsys):
    runs = json.loads(printed(capsys, "train q-learning --preset classic --seeds 30 --no-plots --json"))[
        "runs"
    ]
    assert [run["seed"] for run in runs] == list(range(30))
    assert {run["episodes"] for run in runs} == {50_000}
    assert sum(run["gap"] == 0 for run in runs) >= 29
    assert vl.load(runs[7]["path"]).summary() == runs[7]


def test_classic_dqn_reaches_the_goal_on_forest():
    runs = vl.compare("forest", [vl.DQN.classic()], seeds=6).runs
    assert sum(run.grade.success_rate == 1 for run in runs) >= 5


def test_the_number_of_jobs_changes_nothing(capsys):
    def tables(jobs):
        runs = json.loads(printed(capsys, f"compare --seeds 3 --steps 3000 --jobs {jobs} --no-plots --json"))
        return [vl.load(run["path"]).q_table for run in runs["runs"]]

    alone = tables(1)
    np.testing.assert_equal(alone, tables(3))
    assert not np.array_equal(alone[-1], alone[-2])


def test_flags_change_the_agents_that_have_the_setting(capsys):
    command = "compare --seeds 1 --preset classic --steps 50 --gamma 0.5 --hidden 8,3 --no-plots --json"
    table, network = (vl.load(run["path"]).agent for run in json.loads(printed(capsys, command))["runs"])
    assert (table.gamma, table.steps, table.episodes, table.learning_rate) == (0.5, 50, None, 0.01)
    assert (network.gamma, network.hidden, network.batch_size) == (0.5, (8, 3), 16)


def test_every_setting_is_a_flag(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    text = printed(capsys, "train --help")
    names = {name for agent in AGENTS.values() for name, setting in agent.declared().items() if setting.help}
    assert [name for name in names if f"--{name.replace('_', '-')}" not in text] == []


def test_solve(capsys):
    solved = json.loads(printed(capsys, "solve --gamma 0.9 --env-arg slip=0.2 --json"))
    assert solved.keys() == {
        "optimal_value",
        "optimal_return",
        "states",
        "solve_seconds",
        "exact",
        "intervals",
        "note",
    }
    assert solved["optimal_value"] == pytest.approx(7.146914, abs=1e-6)
    assert "47.695581" in printed(capsys, "solve")


def test_watch_writes_a_frame_for_each_step(capsys):
    printed(capsys, "train q-learning --preset classic --no-plots --out run")
    printed(capsys, "watch run --gif route.gif")
    with Image.open("route.gif") as gif:
        assert gif.n_frames == 1 + 18


def test_a_generated_maze_is_a_file_that_can_be_solved(capsys):
    printed(capsys, "generate --size 6x9 --style rooms --env-arg slip=0.1 --out made.toml")
    maze = vl.load_maze("made.toml")
    assert (maze.shape, maze.rules.slip) == ((6, 9), 0.1)
    with pytest.raises(SystemExit, match="exists already"):
        main(["generate", "--out", "made.toml"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train q-lerning", "Did you mean 'q-learning'"),
        ("train dqn forrest", "Did you mean 'forest'"),
        ("train dqn --gama 0.9", "Did you mean 'gamma'"),
        ("train q-learning --hidden 8", "Unknown setting 'hidden' for q-learning"),
        ("train dqn --gamma 1.5", "gamma must be a number from 0 to 1"),
        ("train dqn --gamma nan", "gamma must be a number from 0 to 1"),
        ("solve --gamma -0.1", "from 0 to 1|between 0 and 1"),
        ("train dqn --hidden 0", "hidden must be a whole number"),
        ("train dqn --steps 10 --episodes 10", "not both"),
        ("train dqn --preset clasic", "It has: classic"),
        ("train dqn --seed -1", "seed must be"),
        ("compare --seeds 0", "seeds must be"),
        ("compare --env-arg slp=0.1", "Did you mean 'slip'"),
        ("compare --env-arg slip", "key=value"),
        ("solve --gamma 1 --env-arg badges=respawn", "γ"),
        ("watch nowhere", "There is no folder nowhere"),
        ("train dqn --preset classic --learning-rate 1e30 --no-plots", "diverged.*learning_rate"),
    ],
)
def test_bad_input_gets_one_message(command, message):
    with pytest.raises(SystemExit, match=message):
        main(command.split())


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
@pytest.mark.parametrize("seeds", [1, 3])
def test_ctrl_c_keeps_what_was_learned(seeds):
    command = f"train q-learning --preset classic --episodes 1e11 --seeds {seeds} --jobs 2 --json".split()
    as_terminal = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": as_terminal}
    with subprocess.Popen([sys.executable, "-m", "valuelab", *command], **pipes) as process:
        seen = b""
        while seen.count(b"steps/s") < 3 and process.poll() is None:
            seen += process.stderr.read1()
        process.send_signal(signal.SIGINT)
        out, errors = process.communicate(timeout=60)
    assert (process.returncode, b"Traceback" in errors) == (130, False)
    runs = [vl.load(run["path"]) for run in json.loads(out)["runs"]]
    assert {run.outcome.status for run in runs} == {"interrupted"}
    assert runs[0].q_table.max() > 49
    assert runs[0].grade.success_rate == 1


@pytest.mark.parametrize("command", ["train dqn --env Taxi-v4", "compare --agent dqn", "compare --plots no"])
def test_a_guessed_option_is_answered_with_the_right_form(command):
    with pytest.raises(SystemExit, match=r"There is no option --.*valuelab train AGENT"):
        main(command.split())
