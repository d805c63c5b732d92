import contextlib
import json
import shlex
import shutil
import signal
import subprocess
import sys
import time

import httpx
import numpy as np
import pytest
from studio_rig import Tab, eventually, link, serving
from websockets.exceptions import ConnectionClosed, InvalidStatus

import valuelab as vl
from valuelab.cli import main
from valuelab.studio import limits, snippets
from valuelab.studio.editing.design import listed_agent


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("studio") / "runs") as studio:
        yield studio


@pytest.fixture
def tab(studio):
    with link(studio) as socket:
        yield Tab(socket)


def stands_still(live):
    steps = live.steps
    time.sleep(0.3)
    return live.steps == steps


def train_for_ever(tab):
    tab.ask("setting", slot=0, name="steps", value=10**12)
    tab.ask("speed", notch=6)
    tab.ask("train")
    tab.until(lambda: tab.steps() > [100])


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200),
        ({"host": "example.invalid"}, 403),
        ({"host": "localhost.example.invalid"}, 403),
        ({"origin": "http://example.invalid"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_it_answers_only_its_own_page(studio, headers, status):
    assert httpx.get(studio.url, headers=headers, trust_env=False).status_code == status


def test_a_foreign_page_cannot_connect(studio):
    with pytest.raises(InvalidStatus, match="403"), link(studio, origin="http://example.invalid"):
        pass


def test_only_the_page_is_served(studio):
    assert httpx.get(studio.url + "%2e%2e/server.py", trust_env=False).status_code == 404
    assert "default-src 'self'" in httpx.get(studio.url, trust_env=False).headers["content-security-policy"]


def test_a_port_in_use_is_explained(studio):
    with pytest.raises(SystemExit, match=f"Port {studio.port} is in use"):
        main(["studio", "--port", str(studio.port), "--no-browser"])


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C is sent as a POSIX signal.")
def test_the_command_serves_until_ctrl_c(tmp_path):
    command = [sys.executable, "-m", "valuelab", "studio", "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            assert "valuelab studio" in httpx.get(url, trust_env=False, timeout=60).text
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, list(tmp_path.iterdir())) == (0, [])


@pytest.mark.parametrize(
    ("command", "details", "message"),
    [
        ("agent", {"slot": 0, "name": "mine.py:Agent"}, "Unknown agent"),
        ("agent", {"slot": 2, "name": "sarsa"}, "slot must be"),
        ("setting", {"slot": 0, "name": "learning_rate", "value": "fast"}, "learning_rate must be a number"),
        ("rule", {"name": "slip", "value": float("nan")}, "slip must be"),
        ("rule", {"name": "max_steps", "value": 10**6}, "at most 20,000"),
        ("open_maze", {"name": "a", "text": vl.__file__}, "Maze text"),
        ("open_maze", {"name": "a", "text": "S" + "." * 60 + "G"}, "up to 50×50"),
        ("open_maze", {"name": "a", "text": "S" * 70_000}, "64,000 bytes"),
        ("open_maze", {"name": "a", "text": "SKDG"}, "cannot show keys, doors or patrols"),
        ("rule", {"name": "patrols", "value": [[[0, 1]]]}, "cannot show keys, doors or patrols"),
        ("open_run", {"name": "../elsewhere"}, "no maze run"),
        ("paint", {"brush": "#", "cells": [-1]}, "cell must be"),
        ("hold", {"badges": 32}, "0 to 31"),
        ("save", {}, "Press Train first"),
        ("paint", {"colour": "red"}, "does not understand"),
        ("_edit", {"maze": 1}, "does not understand"),
    ],
)
def test_bad_input_is_explained_and_the_maze_is_kept(tab, command, details, message):
    design = tab.known["design"]
    assert message in tab.answer("problem", command, **details)["message"]
    assert tab.answer("design", "reset") == design


@pytest.mark.parametrize("settings", [{"network": "torch.nn.Linear"}, {"device": "cuda"}])
def test_a_page_cannot_name_code_or_a_device(settings):
    with pytest.raises(vl.ValuelabError, match="Unknown setting"):
        listed_agent("dqn", settings)


def test_a_stroke_is_one_step_to_undo(tab):
    forest = tab.known["design"]["rows"]
    for cell in (91, 92, 93):
        painted = tab.answer("design", "paint", brush="#", cells=[cell], gesture="one")["rows"]
    assert painted[9] == ".###.....G"
    assert tab.answer("design", "undo")["rows"] == forest
    assert tab.answer("design", "undo", forwards=True)["rows"] == painted


def test_closing_a_tab_stops_its_work_and_coming_back_resumes_it(studio):
    with link(studio) as socket:
        train_for_ever(first := Tab(socket))
    session = studio.tabs.sessions[first.known["tab"]]
    eventually(lambda: not session.is_attached)
    live = session.scheduler.runs[0]
    eventually(lambda: stands_still(live))
    steps = live.steps
    assert not live.is_over
    with link(studio) as socket:
        again = Tab(socket, tab=first.known["tab"])
        assert again.steps() >= [steps]
        again.until(lambda: again.steps() > [steps + 100])


def test_a_duplicated_tab_gets_a_copy_and_neither_disturbs_the_other(studio, tab):
    tab.answer("design", "paint", brush="H", cells=[91])
    train_for_ever(tab)
    with link(studio) as socket:
        twin = Tab(socket, tab=tab.known["tab"], design=tab.known["design"])
        assert (twin.known["design"]["rows"], twin.steps()) == (tab.known["design"]["rows"], [])
        twin.answer("design", "clear")
        twin.answer("design", "reset")
    steps = tab.steps()
    tab.until(lambda: tab.steps() > [steps[0] + 3000])
    assert tab.known["design"]["rows"][9] == ".H.......G"


def test_a_slow_tab_drops_frames(studio, tab):
    train_for_ever(tab)
    live, seen = studio.tabs.sessions[tab.known["tab"]].scheduler.runs[0], tab.steps()[0]
    eventually(lambda: live.steps > seen + 5000)  # Half a second's frames, none of them drawn.
    waiting = []
    with contextlib.suppress(TimeoutError):
        while True:
            waiting.append(tab.socket.recv(0.05))
    assert len(waiting) <= 2
    for _ in waiting:
        tab.socket.send("drawn")
    tab.until(lambda: tab.steps() > [seen + 5000])


def test_tabs_and_messages_have_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABS", 1)
    monkeypatch.setattr(limits, "MAX_MESSAGE_BYTES", 2000)  # A long one can be cut off while it is sent.
    with serving(tmp_path) as studio:
        with link(studio) as socket, link(studio) as extra:
            tab = Tab(socket)
            with pytest.raises(ConnectionClosed, match="Close one"):
                Tab(extra)
            tab.ask("open_maze", name="big", text="." * limits.MAX_MESSAGE_BYTES)
            with pytest.raises(ConnectionClosed, match="1009"):
                tab.until(lambda: False)
        eventually(lambda: not studio.tabs.sessions[tab.known["tab"]].is_attached)
        with link(studio) as socket:
            assert [Tab(socket).known["tab"]] == list(studio.tabs.sessions)


def test_racers_stay_level_and_save_the_runs_that_their_code_gives(tab, tmp_path, capsys):
    tab.ask("open_maze", name="hall.txt", text="#S.B\n.#..\n.H.G")
    tab.ask("rule", name="slip", value=0.1)
    tab.ask("agent", slot=0, name="q-learning", preset="classic")
    tab.ask("setting", slot=0, name="episodes", value=300)
    tab.ask("agent", slot=1, name="dqn")
    for name, value in {"steps": 2000, "hidden": [8, 8], "double": False, "trials": 0}.items():
        tab.ask("setting", slot=1, name=name, value=value)
    for name in ("warmup_steps", "train_every"):  # So that Step takes a single step.
        tab.ask("setting", slot=1, name=name, value=1)
    tab.ask("seed", value=7)
    tab.ask("step")
    tab.until(lambda: tab.steps() == [1, 1])
    tab.ask("speed", notch=4)
    tab.ask("train")
    tab.until(lambda: min(tab.steps()) > 20)
    assert max(tab.steps()) <= 1.03 * min(tab.steps()) + 1
    tab.finish()

    snippets, folders = tab.answer("snippets", "snippets"), tab.answer("saved", "save")
    assert not snippets["isEdited"]
    for code, folder in zip(snippets["runs"], folders, strict=True):
        exec(code["python"], names := {})
        capsys.readouterr()
        main([*shlex.split(code["command"])[1:], "--json", "--no-plots", "--out", str(tmp_path)])
        by_command = vl.load(json.loads(capsys.readouterr().out)["runs"][0]["path"])
        np.testing.assert_equal(vl.load(folder).learned, by_command.learned)
        np.testing.assert_equal(vl.load(folder).learned, names["run"].learned)


def test_the_python_starts_from_a_preset_where_that_is_shorter():
    agent = vl.DQN.classic(steps=9, epsilon_decay=None)
    line = snippets.python(vl.load_maze("forest"), agent, 0).splitlines()[3]
    assert line.startswith('agent = vl.DQN.preset("classic"')
    assert eval(line.removeprefix("agent = ")) == agent


def test_earlier_runs_open_but_only_from_inside_the_runs_folder(studio, tab, tmp_path):
    runs = studio.tabs.saved_runs.folder
    run = vl.train("S.B\n..G", vl.QLearning(steps=5000, gamma=0.8), seed=2)
    run.save(runs / "term" / "mine", plots=False)
    (runs / "linked").symlink_to(run.save(tmp_path / "outside", plots=False))
    shutil.copytree(runs / "term" / "mine", runs / "damaged")
    (runs / "damaged" / "run.json").write_text("{")
    names = {entry["name"] for entry in tab.answer("runs", "list_runs")["all"]}
    assert names & {"term/mine", "linked", "damaged"} == {"term/mine"}
    assert "no maze run" in tab.answer("problem", "open_run", name="linked")["message"]

    tab.ask("open_run", name="term/mine")
    tab.until(lambda: tab.steps() == [5000])
    assert [tab.known["design"][key] for key in ("rows", "gamma", "seed")] == [["S.B", "..G"], 0.8, 2]
    assert tab.known["frame"]["runs"][0]["gap"] == run.grade.gap
    assert tab.known["history"][0]["steps"] == run.curves.steps.tolist()
    tab.ask("train")
    tab.until(lambda: tab.steps() == [10_000])
    assert tab.answer("snippets", "snippets")["isEdited"]
