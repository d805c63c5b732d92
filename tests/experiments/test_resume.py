import errno
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import valuelab as vl
from valuelab.atomic import exclusive
from valuelab.cli import main
from valuelab.experiments.folder import resume_command
from valuelab.experiments.running.progress import Progress
from valuelab.training.policy import LearnedPolicy
from valuelab.training.trainer import Trainer

SMALL = "S..B\n.#H.\n...G"
PAIR = {"a b": vl.QLearning(steps=3000), "a/b": vl.QLearning(episodes=200, gamma=0.9)}
QUICK = {"jobs": 1, "plots": False}
OWN_CODE = """
import gymnasium as gym, numpy as np, valuelab as vl
open("imported", "w").close()

class Corridor(gym.Env):
    action_space = gym.spaces.Discrete(2)
    def __init__(self, length=3):
        self.observation_space, self.last = gym.spaces.Discrete(length), length - 1
    def reset(self, *, seed=None, options=None):
        self.at = 0
        return 0, {}
    def step(self, action):
        self.at = max(0, self.at + 2 * int(action) - 1)
        return self.at, float(self.at == self.last), self.at == self.last, False, {}

class Mine(vl.Agent):
    tabular = True
    def setup(self, spaces, rows, rng):
        self.q = np.zeros((rows, spaces.actions))
    def values(self, observation):
        return self.q[observation.row]
    def learn(self, step, explorer):
        future = 0 if step.terminated else self.q[step.next.row].max()
        self.q[step.state.row, step.action] = step.reward + self.gamma * future
"""


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def valuelab(command):
    main(command.split())


def contents(folder):
    """Every file, less the timings and the folder's own name."""
    files = {}
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        content = path.read_bytes()
        if path.name == "run.json":
            content = json.loads(content)
            del content["outcome"]["train_seconds"]
        files[path.relative_to(folder)] = None if path.name in ("results.csv", "log.jsonl") else content
    return files


def figures(comparison):
    return [run.summary() | {"train_seconds": 0, "path": run.path.name} for run in comparison.runs]


def failing_write(patch, number, error):
    """The write of this number leaves half a file, and fails."""
    real, count = Path.write_bytes, iter(range(10**9))

    def write(path, content):
        if next(count) == number:
            real(path, content[: len(content) // 2])
            raise error
        return real(path, content)

    patch.setattr(Path, "write_bytes", write)


def interrupt(work, pause, run=0):
    """Do the work, with Ctrl-C at this pause of this run."""
    count = iter(range(10**9))
    with pytest.MonkeyPatch.context() as patch, pytest.raises((KeyboardInterrupt, SystemExit)):  # noqa: PT012
        patch.setattr(
            Progress,
            "update",
            lambda progress, row, *_: row == run and next(count) == pause and progress.stop(),
        )
        work()


def test_a_comparison_killed_at_any_write_ends_the_same():
    def begin(out):
        return vl.compare([SMALL, "S.G\n..."], PAIR, seeds=1, out=out, **QUICK)

    alone, first_after_manifest = begin("alone"), 3
    for number in range(first_after_manifest, len(contents("alone"))):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
            failing_write(patch, number, Killed)
            begin(f"killed-{number}")
        assert figures(vl.resume(f"killed-{number}")) == figures(alone)
        assert contents(f"killed-{number}") == contents("alone")


def test_ctrl_c_leaves_a_checkpoint_and_finished_runs_are_not_trained_again(monkeypatch):
    alone = vl.compare(SMALL, PAIR, seeds=2, out="alone", **QUICK)
    interrupt(lambda: vl.compare(SMALL, PAIR, seeds=2, out="stopped", **QUICK), pause=9, run=1)
    (checkpoint,) = Path("stopped").rglob("checkpoint*")
    stopped = vl.load(checkpoint.parent)
    assert (stopped.outcome.status, stopped.seed) == ("interrupted", 1)

    starts, chunks = [], Trainer.chunks
    monkeypatch.setattr(Trainer, "chunks", lambda trainer: starts.append(trainer.spent) or chunks(trainer))
    resumed = vl.resume(checkpoint.parent)
    assert starts == [stopped.steps, 0, 0]
    assert (figures(resumed), contents("stopped")) == (figures(alone), contents("alone"))


def test_a_comparison_of_format_1_carries_on_from_its_checkpoint(capsys):
    shutil.copytree(Path(__file__).parents[1] / "cases/format-1/comparison-stopped", "old")
    runs = vl.resume("old").runs
    assert "damaged" not in capsys.readouterr().err
    assert [(run.steps, run.episodes) for run in runs[:2]] == [
        (3000, 14),
        (3000, 34),
    ]  # As it would have ended.
    logged = [json.loads(line) for line in Path("old/log.jsonl").read_text().splitlines()]
    assert [(line["agent"], line["seed"]) for line in logged] == [
        ("bold", 0),
        ("bold", 1),
        ("timid", 0),
        ("timid", 1),
    ]
    assert figures(vl.resume("old")) == figures(vl.gather("old"))


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_agent_that_changes_directory_moves_no_file(jobs, tmp_path):
    (tmp_path / "away").mkdir()
    away = f"        import os; os.chdir({str(tmp_path / 'away')!r})\n        self.q = "
    Path("own.py").write_text(OWN_CODE.replace("        self.q = ", away))
    Path("plan.toml").write_text(
        'env = "SG"\nagent = "own.py:Mine"\nseeds = 1\nfresh_seeds = 1\n[grid]\nsteps = [9, 99]'
    )
    options = {"jobs": jobs, "checkpoint_seconds": 0}
    comparison = vl.compare(
        "SG", "own.py:Mine", seeds=2, steps=99, out="run", report=False, plots=jobs == 1, **options
    )
    swept = vl.sweep("plan.toml", out="swept", plots=False, **options)
    assert (Path.cwd(), list(Path("away").iterdir())) == (tmp_path, [])
    assert [run.path for run in comparison.runs] == [Path("run/Mine-seed0"), Path("run/Mine-seed1")]
    assert len(vl.gather("run").runs) == 2
    assert vl.Sweep.load("swept").best == swept.best


def test_a_budget_that_was_left_open_stays_open():
    interrupt(lambda: vl.train(SMALL, "q-learning", out="run", **QUICK), pause=5)
    saved = json.loads(Path("run/experiment.json").read_text())
    assert saved["agents"]["q-learning"]["settings"]["steps"] is None


def test_a_finished_folder_is_only_reported(capsys):
    valuelab("train q-learning --steps 3000 --seeds 2 --out run --no-plots --json")
    printed, times = capsys.readouterr().out, [path.stat().st_mtime_ns for path in Path("run").rglob("*")]
    valuelab("resume run --json")
    again = capsys.readouterr()
    assert (again.out, again.err) == (printed, "run is finished already.\n")
    assert times == [path.stat().st_mtime_ns for path in Path("run").rglob("*")]


def test_the_pictures_and_the_report_are_owed_until_they_are_drawn():
    interrupt(
        lambda: vl.compare(SMALL, ["q-learning"], seeds=2, steps=3000, jobs=1, out="run"), pause=9, run=1
    )
    vl.resume("run", plots=False)
    assert not list(Path("run").rglob("*.png"))
    vl.resume("run")
    assert {"report.html", "curves.png", "policy.png"} <= {path.name for path in contents("run")}


@pytest.mark.parametrize("number", [2, 3, 20])
def test_a_full_disk_loses_nothing(number, monkeypatch):
    options = {"checkpoint_seconds": 0, **QUICK}
    vl.train(SMALL, PAIR["a b"], out="alone", **options)
    with monkeypatch.context() as patch:
        failing_write(patch, number, OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))
        with pytest.raises(vl.ValuelabError, match=r"no space.*valuelab resume full"):
            vl.train(SMALL, PAIR["a b"], out="full", **options)
    assert len(list(Path("full").glob("checkpoint*"))) == (number > 2)
    vl.resume("full")
    assert contents("full") == contents("alone")


def test_a_damaged_run_is_trained_again(capsys):
    vl.compare(SMALL, PAIR, seeds=1, out="run", **QUICK)
    before = contents("run")
    next(Path("run").rglob("learned.safetensors")).write_bytes(b"")
    vl.resume("run")
    assert "damaged" in capsys.readouterr().err
    assert contents("run") == before


def test_only_the_user_names_code(capsys):
    Path("own.py").write_text(OWN_CODE)
    command = "train own.py:Mine own.py:Corridor --env-arg length=5 --steps 2000 --out run --no-plots"
    interrupt(lambda: valuelab(command), pause=30)
    stopped = capsys.readouterr()
    assert "To carry on: valuelab resume run --env own.py:Corridor --agent own.py:Mine\n" in stopped.err
    assert "1 of 1 runs were stopped before they were graded" in stopped.out
    assert "fail" not in stopped.out
    assert "left out" in vl.gather("run").report("page").read_text("utf-8")
    Path("own.py").rename("moved.py")
    Path("own.py").write_text('open("imported-unasked", "w")')
    with pytest.raises(SystemExit, match="--agent file"):
        valuelab("resume run")
    with pytest.raises(SystemExit, match="--env file"):
        valuelab("resume run --agent moved.py:Mine")
    with pytest.raises(SystemExit, match="not the environment"):
        valuelab("resume run --agent moved.py:Mine --env forest")
    capsys.readouterr()
    valuelab("resume run --agent moved.py:Mine --env moved.py:Corridor --env-arg length=5 --json")
    printed = capsys.readouterr()
    assert "start of an episode" in printed.err
    assert [(run["steps"], run["gap"]) for run in json.loads(printed.out)["runs"]] == [(2000, 0)]
    valuelab("resume run")
    assert "Mine" in capsys.readouterr().out
    assert not Path("imported-unasked").exists()


def test_a_network_is_named_again(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(
        LearnedPolicy, "bind", lambda _, kernel, *_arguments: getattr(kernel, "py_func", kernel)
    )

    def network(shape, outputs):
        return torch.nn.Linear(*shape, outputs)

    agent = vl.DQN(steps=300, warmup_steps=250, batch_size=4, hidden=(2,), trials=0, network=network)
    alone = vl.compare(SMALL, agent, seeds=2, **QUICK)
    interrupt(lambda: vl.compare(SMALL, agent, seeds=2, out="run", **QUICK), pause=9, run=1)
    with pytest.raises(vl.ValuelabError, match="network="):
        vl.resume("run")
    resumed = vl.resume("run", network=network)
    np.testing.assert_equal([run.q_table for run in resumed.runs], [run.q_table for run in alone.runs])


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda file: file.write_text("{"), "damaged"),
        (lambda file: file.write_text(file.read_text().replace('"seeds": 1', '"seeds": 0')), "seeds must be"),
        (lambda file: file.write_text(file.read_text().replace('"format": 2', '"format": 3')), "Upgrade"),
        (lambda file: file.with_name("maze.toml").write_text('layout = "S.G"'), "not the environment"),
        (lambda file: file.unlink(), "nothing to resume"),
    ],
)
def test_a_damaged_folder_gets_a_message(harm, message):
    interrupt(lambda: vl.train(SMALL, PAIR["a b"], out="run", **QUICK), pause=9)
    harm(Path("run/experiment.json"))
    with pytest.raises(vl.ValuelabError, match=message):
        vl.resume("run")


@pytest.mark.parametrize(
    ("folder", "spelt"), [("runs/a-2", "runs/a-2"), ("my run's", '"my run\'s"'), ("$x", "'$x'")]
)
def test_the_hint_is_quoted_as_cmd_exe_reads_it_where_that_is_safe(folder, spelt):
    assert resume_command(Path(folder)) == f"valuelab resume {spelt}"


def test_a_folder_that_is_in_use_is_left_alone():
    interrupt(lambda: vl.train(SMALL, PAIR["a b"], out="run", **QUICK), pause=9)
    with exclusive(Path("run")), pytest.raises(vl.ValuelabError, match="Another valuelab"):
        vl.resume("run")


def test_a_network_killed_twice_ends_bit_identical():
    def killed(command):
        """Once it has written a checkpoint, and has been seen to keep others out."""
        file = Path("killed/checkpoint.safetensors")
        before = file.stat().st_mtime_ns if file.exists() else 0
        with subprocess.Popen([sys.executable, "-m", "valuelab", *command.split()]) as process:
            try:
                while process.poll() is None and written_at(file) <= before:
                    time.sleep(0.01)
                with pytest.raises(vl.ValuelabError, match="Another valuelab"):
                    vl.resume("killed")
            finally:
                process.kill()

    command = "train dqn --steps 200000 --hidden 9,20 --no-plots --checkpoint-seconds 0.01 --out "
    valuelab(command + "alone")
    killed(command + "killed")
    killed("resume killed")
    assert not Path("killed/run.json").exists()
    vl.resume("killed")
    assert contents("killed") == contents("alone")


def written_at(file):
    try:
        return file.stat().st_mtime_ns
    except FileNotFoundError:
        return 0


def test_training_without_plots_loads_nothing_that_it_does_not_use():
    heavy = {"matplotlib", "scipy.sparse", "scipy.stats", "statistics", "joblib", "valuelab.views"}
    heavy |= {"valuelab.experiments.running.processes", "valuelab.experiments.sweep"}
    command = ["train", "q-learning", "--preset", "classic", "--no-plots"]
    script = f"import sys, valuelab.cli; valuelab.cli.main({command}); print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script]).splitlines()[-1] == b"set()"
