import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from valuelab.agents.catalogue import AGENTS
from valuelab.cli import COMMANDS, main


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_gives_each_settings_type(capsys):
    main(["train", "--help"])
    types = dict(re.findall(r"(--[a-z-]+) ([A-Z]+)", capsys.readouterr().out))
    assert [types[flag] for flag in ("--gamma", "--steps", "--hidden")] == ["FLOAT", "INT", "INT"]


@pytest.mark.parametrize("command", ["train", "compare"])
def test_help_lists_the_agents(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    main([command, "--help"])
    assert ", ".join(AGENTS) in capsys.readouterr().out


@pytest.mark.parametrize("command", COMMANDS)
def test_usage_names_the_arguments(command, capsys):
    main([command, "--help"])
    usage = capsys.readouterr().out.splitlines()[0]
    assert usage.startswith(f"Usage: valuelab {command} ")
    assert "ARGS" not in usage


def test_play_says_that_it_is_for_mazes():
    with pytest.raises(SystemExit, match="Only a maze can be played"):
        main(["play", "FrozenLake-v1"])


def test_generate_makes_the_folder():
    main(["generate", "--size", "6", "--out", "mazes/new.txt"])
    assert len(Path("mazes/new.txt").read_text().split()) == 6


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_reader_that_has_gone_is_not_complained_of(options):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "valuelab", "solve", *options]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True, env=buffered)
    os.close(writing)
    assert result.returncode == 1
    assert [line for line in result.stderr.splitlines() if not line.startswith("Compiling")] == []


def test_wildcards_are_expanded_where_the_shell_has_not(capsys):
    Path("in").mkdir()
    for name in ("b.txt", "a.txt", "[a].txt"):
        Path("in", name).write_text("R R G\nU U U")
    Path("maze.txt").write_text("S.G\n...")

    def graded(*patterns):
        main(["grade", "maze.txt", "--json", *patterns, "--no-plots"])
        return [Path(one["file"]).name for one in json.loads(capsys.readouterr().out)["grades"]]

    assert graded("in/*") == ["[a].txt", "a.txt", "b.txt"]
    assert graded("in/[a].txt", "*/b.*") == ["[a].txt", "b.txt"]
    with pytest.raises(SystemExit, match=r"Cannot read in.\*\.npy"):
        graded("in/*.npy")

    main(["compare", "m*.txt", "--agents", "q-learning", "--seeds", "2", "--steps", "500", "--no-plots"])
    main(["report", "runs/*/*-seed?", "--out", "page.html", "--title", "m*"])
    assert "<title>m*" in Path("page.html").read_text("utf-8")
