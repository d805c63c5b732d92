import json
import shlex
import shutil
import subprocess

import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl
from valuelab.cli import main
from valuelab.experiments.summary.command import reproduction

AWKWARD = vl.Maze(("#S.B", "..H.", "...G"), vl.load_maze("forest", slip=0.1).rules, 'it\'s "$HOME" & é')
Q = vl.QLearning(steps=800)

CASES = {
    "rules": (
        "forest",
        ["q-learning", "dqn"],
        {"env_args": {"slip": 0.2, "badges": "respawn"}, "steps": 1100},
    ),
    "preset": ("forest", [vl.DQN.classic(hidden=(8, 3), double=True, epsilon_decay=None, episodes=3)], {}),
    "own maze": ([AWKWARD, "forest"], [Q.replace(initial_value=-1e-5)], {"seed": 7}),
    "agents differ": ("forest", [Q, Q.replace(gamma=0.5)], {}),
    "object": (gym.make("valuelab:Maze-v0"), [Q], {}),
    "gymnasium": ("FrozenLake-v1", [Q], {"env_args": {"desc": ["SF", "HG"], "is_slippery": False}}),
}


def rerun(command, capsys):
    main([*shlex.split(command)[1:], "--json", "--no-plots", "--jobs", "1"])
    return [vl.load(run["path"]) for run in json.loads(capsys.readouterr().out)["runs"]]


@pytest.mark.parametrize(("env", "agents", "options"), CASES.values(), ids=CASES)
def test_the_command_learns_the_same_values_with_no_other_file(
    env, agents, options, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    first = vl.compare(env, agents, seeds=2, jobs=1, out="first", plots=False, **options)
    commands, caveats = reproduction(first)
    assert (commands, caveats) == (reproduction(vl.gather("first")).commands, [])
    shutil.rmtree("first")
    again = [run for command in commands for run in rerun(command, capsys)]
    for run, twin in zip(first.runs, again, strict=True):
        assert (twin.seed, twin.grade, twin.task.name) == (run.seed, run.grade, run.task.name)
        np.testing.assert_equal(twin.learned, run.learned)


def test_the_command_says_only_what_was_changed():
    comparison = vl.compare(preset="classic", steps=50, seeds=2, seed=3, jobs=1)
    expected = (
        "valuelab compare forest --agents q-learning dqn --preset classic --steps 50 --seed 3 --seeds 2"
    )
    assert reproduction(comparison).commands == [expected]


@pytest.mark.skipif(not shutil.which("sh"), reason="There is no POSIX shell.")
def test_a_real_shell_reads_the_quoting():
    (command,) = reproduction(vl.compare(AWKWARD, [Q], seeds=1)).commands
    words = subprocess.check_output(["sh", "-c", rf"printf '%s\0' {command}".encode()]).decode().split("\0")
    assert (vl.load_maze(words[3]), vl.load_maze(words[3]).name) == (AWKWARD, AWKWARD.name)


def test_missing_seeds_are_not_claimed():
    comparison = vl.compare("forest", [Q], seeds=4, jobs=1)
    del comparison.environments[0].groups["q-learning"][1]
    endings = [command.partition("--seed ")[2] for command in reproduction(comparison).commands]
    assert endings == ["0 --seeds 1", "2 --seeds 2"]


class Mine(vl.QLearning):
    name = "mine"


def test_what_no_command_can_name_is_said():
    commands, caveats = reproduction(vl.compare("forest", [Mine(steps=10), Q], seeds=1, jobs=1))
    assert commands == ["valuelab train q-learning forest --steps 800 --seed 0 --seeds 1"]
    assert caveats == ["mine has code of its own, so no command can name it."]
