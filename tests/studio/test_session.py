"""A tab's work is kept, and is the same on screen, on disk and when opened again."""

import base64

import numpy as np
import pytest
from studio_rig import Tab, eventually, link, serving

import valuelab as vl
from valuelab.studio import undo

ROOM = "S.B.\n.#..\n.H.G"


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("runs")) as studio:
        yield studio


@pytest.fixture
def tab(studio, request):
    """In a small maze that is named after the test, with a short budget."""
    with link(studio) as socket:
        tab = Tab(socket)
        tab.ask("open_maze", name=f"{request.node.originalname[:50]}.txt", text=ROOM)
        tab.ask("setting", slot=0, name="steps", value=3000)
        tab.until(lambda: tab.known["design"]["agents"][0]["settings"]["steps"] == 3000)
        yield tab


def design_after(tab, command, **details):
    return tab.answer("design", command, **details)


def take_steps(tab, steps):
    for step in range(1, steps + 1):
        tab.ask("step")
        tab.until(lambda step=step: tab.steps() == [step])


def on_screen(tab):
    frame, charts = tab.known["frame"]["runs"][0], tab.known["history"][0]
    q = np.frombuffer(base64.b64decode(frame["cells"]["q"]), "<f4")
    curves = {name: np.array(charts[name], float) for name in ("steps", "return", "gap")}
    return {"start": q[:4], **curves} | {name: frame[name] for name in ("episodes", "optimal", "shortfall")}


def on_disk(run):
    return {
        "start": run.values(np.zeros(run.spaces.width, int)).astype("<f4"),
        **{"steps": run.curves.steps, "return": run.curves.mean_return, "gap": run.curves.gap},
        **{"episodes": run.episodes, "optimal": run.grade.optimal, "shortfall": run.grade.shortfall()},
    }


def reopen(tab, studio, run):
    tab.ask("reset")
    tab.until(lambda: tab.steps() == [])
    tab.ask("open_run", name=run.path.relative_to(studio.tabs.saved_runs.folder).as_posix())
    tab.until(lambda: tab.steps() == [run.steps])


def test_a_dragged_goal_leaves_what_it_passes_over_and_is_one_step_to_undo(tab):
    tab.ask("paint", brush="G", cells=[11], gesture="drag")
    for cell in (10, 9, 5, 2):  # Floor, hell, a wall and a badge.
        tab.ask("drag", brush="G", cells=[cell], gesture="drag")
    tab.ask("drag", brush="G", cells=[1, 0], gesture="drag")
    tab.until(lambda: tab.known["design"]["rows"][0][1] == "G")
    assert tab.known["design"]["rows"] == ["SGB.", ".#..", ".H.."]
    assert design_after(tab, "undo")["rows"] == ROOM.split()


def test_undo_takes_back_gamma_and_not_the_stroke_before(tab):
    painted = design_after(tab, "paint", brush="#", cells=[3])
    for value in (0.9, 0.8):
        design_after(tab, "gamma", value=value, gesture="slide")
    assert design_after(tab, "undo") == painted | {"canRedo": True}


def test_a_bare_grid_keeps_the_rules_and_a_file_with_rules_brings_its_own(tab):
    design_after(tab, "rule", name="slip", value=0.25)
    assert design_after(tab, "open_maze", name="a.csv", text="S,G")["rules"]["slip"] == 0.25
    assert design_after(tab, "open_maze", name="a.toml", text='layout = "SG"')["rules"]["slip"] == 0
    assert design_after(tab, "undo")["rules"]["slip"] == 0.25


def test_the_saved_file_has_a_rule_that_was_sent_just_before(tab):
    tab.ask("rule", name="goal_reward", value=7)
    assert vl.load_maze(tab.answer("download", "save_maze")["text"]).rules.goal_reward == 7


@pytest.mark.parametrize(
    ("command", "details"),
    [
        ("open_maze", {"name": "a.csv", "text": "S,G"}),
        ("open_run", {"name": "other"}),
        ("gamma", {"value": 0.5}),
        ("reset", {}),
    ],
)
def test_undo_brings_back_training_that_was_replaced(tab, studio, command, details):
    if command == "open_run":
        vl.train("S.G", vl.QLearning(steps=50)).save(studio.tabs.saved_runs.folder / "other", plots=False)
    take_steps(tab, 12)
    before = on_screen(tab)
    assert "Undo brings it back" in tab.answer("notice", command, **details)
    tab.until(lambda: tab.steps() != [12])
    tab.ask("undo")
    tab.until(lambda: tab.steps() == [12] and tab.known["design"]["rows"] == ROOM.split())
    np.testing.assert_equal(on_screen(tab), before)


def test_only_the_latest_trainings_are_set_aside():
    history, trainings = undo.UndoHistory(), [undo.Training(["a run"]) for _ in range(9)]
    for training in trainings:
        history.record(undo.Work(None, training), gesture=None)
    assert [bool(training.runs) for training in trainings] == [False] * 3 + [True] * 6


@pytest.mark.parametrize("story", ["paused", "finished", "edited", "extended"])
def test_screen_saved_run_and_reopened_run_agree(tab, studio, story, monkeypatch):
    monkeypatch.setattr("valuelab.views.runs.save_run_pictures", lambda *_: None)
    tab.ask("hold", badges=0)
    take_steps(tab, 25)
    if story != "paused":
        tab.finish()
    if story == "edited":
        tab.ask("paint", brush="H", cells=[3, 6])
        tab.until(lambda: tab.known["history"][0]["edits"])
    if story == "extended":
        tab.ask("train")
        tab.until(lambda: tab.steps() == [6000] and tab.known["status"]["state"] == "over")
    tab.ask("save")
    (folder,) = tab.answer("saved", "save")
    assert tab.answer("saved", "save") == [folder]
    run = vl.load(folder)
    assert run.curves.steps[0] < 20 < run.curves.steps[-1] == tab.steps()[0]
    np.testing.assert_equal(on_screen(tab), on_disk(run))
    assert vl.gather(run).standings.rows[0].steps == tab.steps()[0]  # As the report has it.
    reopen(tab, studio, run)
    np.testing.assert_equal(on_screen(tab), on_disk(run))

    tab.finish() if story == "paused" else tab.ask("train")
    tab.until(lambda: tab.steps() > [run.steps] and tab.known["status"]["state"] == "over")
    if story == "paused":  # It resumes, and ends as the run that Code promises.
        assert not tab.answer("snippets", "snippets")["isEdited"]
        np.testing.assert_equal(on_screen(tab), on_disk(vl.train(ROOM, vl.QLearning(steps=3000))))
    else:
        for name in ("steps", "return", "gap"):
            np.testing.assert_allclose(on_screen(tab)[name][: len(run.curves.steps)], on_disk(run)[name])


def test_a_run_is_saved_under_the_name_given_to_its_maze(tab, monkeypatch):
    monkeypatch.setattr("valuelab.views.runs.save_run_pictures", lambda *_: None)
    design_after(tab, "forest")
    assert design_after(tab, "paint", brush="#", cells=[91])["name"] == "my-maze"
    take_steps(tab, 1)
    tab.ask("rename", value="迷路")
    (folder,) = tab.answer("saved", "save")
    assert (folder.endswith("迷路-q-learning"), vl.load(folder).task.name) == (True, "迷路")


def test_a_sweeps_winners_are_listed(tab, studio):
    name = "sweep/winner/forest/q-learning-seed3"
    vl.train("S.G", vl.QLearning(steps=50)).save(studio.tabs.saved_runs.folder / name, plots=False)
    assert name in [entry["name"] for entry in tab.answer("runs", "list_runs")["all"]]


def test_a_racer_that_had_finished_is_rewound_to_the_maze_of_the_time(tab):
    tab.ask("setting", slot=0, name="steps", value=500)
    tab.ask("agent", slot=1, name="q-learning")
    tab.ask("setting", slot=1, name="steps", value=5000)
    tab.finish()
    tab.ask("paint", brush="#", cells=[1])
    tab.until(lambda: all(run["rows"][0] == "S#B." for run in tab.known["frame"]["runs"]))
    tab.ask("rewind", steps=4000)
    tab.until(lambda: tab.steps()[1] <= 4000)
    shown = [*tab.known["frame"]["runs"], tab.known["optimum"]]
    assert [board["rows"] for board in shown] == [ROOM.split()] * 3
    assert tab.steps()[0] == 500


def test_a_badge_button_names_a_badge_of_the_maze_on_screen(tab):
    tab.finish()
    tab.ask("paint", brush="B", cells=[1])
    tab.until(lambda: tab.known["frame"]["runs"][0]["badges"] == [1, 2])
    tab.ask("rewind", steps=1000)
    tab.until(lambda: tab.known["optimum"]["badges"] == [2])
    assert "0 to 1" in tab.answer("problem", "hold", badges=2)["message"]
    tab.ask("hold", badges=1)
    tab.until(lambda: tab.known["optimum"]["held"] == 1)
    tab.ask("rewind", steps=None)
    tab.until(lambda: tab.known["optimum"]["badges"] == [1, 2])
    assert tab.known["optimum"]["held"] == 0b01  # Still the badge at cell 2, which is now the second.


def test_step_goes_to_a_networks_next_update_and_a_rival_keeps_level(tab):
    tab.ask("agent", slot=1, name="dqn")
    steps = 999
    for _ in range(10):  # Evaluation episodes fall between some of them.
        tab.ask("step")
        tab.until(lambda steps=steps: tab.steps() > [steps, steps])
        steps, rivals = tab.steps()
        assert steps == rivals
        assert all(run["explanation"]["lines"] for run in tab.known["frame"]["runs"])


def test_a_tab_that_comes_back_while_training_slowly_gets_its_charts(studio):
    with link(studio) as socket:
        take_steps(first := Tab(socket), 2)
        first.ask("speed", notch=0)
        first.answer("status", "train")
    eventually(lambda: not studio.tabs.sessions[first.known["tab"]].is_attached)
    with link(studio) as socket:
        assert Tab(socket, tab=first.known["tab"]).known["history"][0]["steps"]


def test_an_empty_box_gives_the_default(tab):
    design_after(tab, "rule", name="goal_reward", value=7)
    assert design_after(tab, "rule", name="goal_reward", value=None)["rules"]["goal_reward"] == 50
    design_after(tab, "gamma", value=0.5)
    assert design_after(tab, "gamma", value=None)["gamma"] == 0.99


@pytest.mark.parametrize("width", [100_000, 4096, 0])
def test_a_setting_has_one_limit(tab, width):
    design_after(tab, "agent", slot=0, name="dqn")
    assert "256" in tab.answer("problem", "setting", slot=0, name="hidden", value=[width])["message"]


@pytest.mark.parametrize(("name", "layout"), [("a.toml", '"SG"'), ("a.txt", '"""\nSG\n"""')])
def test_a_misspelt_layout_is_called_so(tab, name, layout):
    problem = tab.answer("problem", "open_maze", name=name, text=f"slip = 0.1\nlayuot = {layout}")
    assert "'layuot'" in problem["message"]
