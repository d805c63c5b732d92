import base64
import itertools
import re

import numpy as np
import pytest

import valuelab as vl
from valuelab.agents.catalogue import AGENTS
from valuelab.experiments.summary.command import EDITED, reproduction, was_edited
from valuelab.maze.layout import ACTIONS
from valuelab.studio import snippets
from valuelab.studio.boards import SolvedMaze
from valuelab.studio.editing.controls import listed_agents
from valuelab.studio.editing.painting import paint, resize
from valuelab.studio.training import history
from valuelab.studio.training.live_run import LiveRun
from valuelab.training.loop import NO_LIMIT

ROOM = vl.load_maze("S.B.\n.#..\n.H.G")
SLIPPERY = vl.load_maze(ROOM, slip=0.2, max_steps=12)
SIGNS = {"×": "*", "−": "-", "+": "+", "(": "(", ")": ")"}


def live_run(maze, agent, seed=0):
    return LiveRun(agent, seed, SolvedMaze(maze, agent.gamma))


def finished(live):
    while not live.is_over:
        live.advance(NO_LIMIT, watched=False)
    return live


def edited(live, maze):
    return live.adapted(SolvedMaze(maze, live.agent.gamma))


def half_trained(agent, maze=ROOM):
    live = live_run(maze, agent)
    while live.steps < agent.steps // 2:
        live.advance(agent.steps // 2 - live.steps, watched=False)
    return live


def terms(explanation):
    return {t["meaning"]: t["value"] for line in explanation["lines"] for t in line if isinstance(t, dict)}


@pytest.mark.parametrize("name", listed_agents())
def test_stepping_pacing_and_looking_change_nothing_and_every_equation_holds(name):
    agent = AGENTS[name](steps=1500).replace(**{"warmup_steps": 20} if name == "dqn" else {})
    live, equations = live_run(SLIPPERY, agent, seed=3), []
    for most in itertools.cycle([1, 1, 1, 1, 7, 1, 1, 60]):
        if live.is_over:
            break
        live.advance(most, watched=most == 1)
        equations += [line for line in (live.explanation or {}).get("lines", []) if "=" in line]
        live.frame(live.moment(live.steps // 2), None, is_fast=False)
    live.run()
    run, expected = live.run(), vl.train(SLIPPERY, agent, seed=3)
    assert run.learned.keys() - expected.learned.keys() <= {"tries"}  # The studio always counts visits.
    np.testing.assert_equal({name: run.learned[name] for name in expected.learned}, expected.learned)
    np.testing.assert_equal(run.curves, expected.curves)
    assert (run.steps, run.episodes, run.grade) == (expected.steps, expected.episodes, expected.grade)

    assert equations or name in ("value-iteration", "policy-iteration")
    for result, _, *parts in equations:
        right = " ".join(SIGNS[part] if isinstance(part, str) else repr(part["value"]) for part in parts)
        assert eval(right) == pytest.approx(result["value"], abs=1e-9)


def test_a_step_of_q_learning_shows_its_numbers():
    maze = vl.load_maze("SG", step_reward=-1, goal_reward=10)
    live = live_run(maze, vl.QLearning(gamma=0.5, learning_rate=0.25, initial_value=4))
    live.advance(1, watched=True)
    assert live.explanation["story"].endswith("stayed put, for −1.")
    known = {"reward": -1, "discount": 0.5, "best next value": 4, "old value": 4, "step size": 0.25}
    assert terms(live.explanation) == known | {"target": 1, "new value": 3.25}
    while live.explanation["to"] == 0:
        live.advance(1, watched=True)
    assert live.explanation["story"] == "At (0, 0) it chose right and reached the goal, for +9."
    assert terms(live.explanation).items() >= {"nothing follows": 0, "target": 9, "new value": 5.25}.items()


@pytest.mark.parametrize(
    ("name", "symbol", "remark"),
    [
        ("double-q-learning", "y", "A coin chose"),
        ("sarsa-lambda", "δ", "Earlier steps share the error, as far as their traces reach."),
        ("linear-q-learning", "δ", ""),
        (
            "dyna-q",
            "Q(s, a)",
            "at (1, 1). The target averages all that has followed this action so far. 5 more",
        ),
    ],
)
def test_a_step_is_explained_in_the_words_of_its_rule(name, symbol, remark):
    live = live_run(vl.load_maze("..B\n.S.\nB.G"), AGENTS[name]())
    live.advance(1, watched=True)
    assert live.explanation["lines"][0][0]["symbol"] == symbol
    assert remark in live.explanation["remark"]


def tooltip(live, name="q"):
    """[cell, action], as the board shows it beside the explanation."""
    cells = live.frame(live.moment(None), None, is_fast=False)["cells"]
    return np.frombuffer(base64.b64decode(cells[name]), "<f4").reshape(-1, 4)


def updated_entry(explanation):
    named = re.search(r"(?:updates|first is) (\w+) at \((\d), (\d)\)", explanation["remark"])
    if named:
        return 4 * int(named[2]) + int(named[3]), ACTIONS.index(named[1])
    return explanation["from"], ACTIONS.index(re.search(r"chose (\w+)", explanation["story"])[1])


@pytest.mark.parametrize("name", [name for name in listed_agents() if "iteration" not in name])
def test_every_update_ends_on_the_value_in_the_tooltip(name):
    live, checked = live_run(SLIPPERY, AGENTS[name](steps=100_000), seed=1), 0
    for _ in range(60):
        live.step()
        if shown := terms(live.explanation):
            value = shown.get("now on the board", shown["new value"])
            assert tooltip(live)[updated_entry(live.explanation)] == pytest.approx(value, rel=1e-5)
            checked += 1
    assert checked >= 5


def test_double_q_names_the_table_that_it_changed_and_the_tooltip_has_both():
    live = live_run(ROOM, vl.DoubleQLearning())
    for _ in range(20):
        live.advance(1, watched=True)
        shown, at = terms(live.explanation), updated_entry(live.explanation)
        table = re.search(r"the (\w+) table", live.explanation["remark"])[1]
        assert shown["new value"] == shown[f"{table} table"] == pytest.approx(tooltip(live, table)[at])


def test_an_agent_that_sees_only_its_position_has_values_beyond_a_badge_that_it_does_not_hold():
    live = live_run(vl.load_maze("S.B.G"), vl.QLearning.classic())
    live.advance(1, watched=True)
    assert live.explanation["held"] == 0
    assert np.isfinite([tooltip(live)[:4], tooltip(live, "optimal")[:4]]).all()


def test_a_slip_is_told():
    live = live_run(vl.load_maze("S...\n....\n...G", slip=0.5), vl.QLearning())
    ways, slips = {-4: "up", 4: "down", -1: "left", 1: "right"}, 0
    for _ in range(40):
        live.advance(1, watched=True)
        story, moved = live.explanation["story"], live.explanation["to"] - live.explanation["from"]
        assert not moved or f"{ways[moved]} and" in story
        slips += "slipped" in story
    assert 10 < slips < 30


def test_a_step_of_dqn_shows_a_named_sample_and_a_loss_in_the_unit_of_its_error():
    maze = vl.load_maze("S...G", step_reward=-3)
    live = live_run(maze, vl.DQN(warmup_steps=2, train_every=1, batch_size=1, prioritised=False))
    live.advance(1, watched=True)
    assert live.explanation["remark"].startswith("No update yet")
    before = tooltip(live)
    live.advance(1, watched=True)
    shown, at = terms(live.explanation), updated_entry(live.explanation)
    assert (shown["reward"], shown["old value"]) == pytest.approx((-3, before[at]), rel=1e-5)
    assert pytest.approx(tooltip(live)[at]) == shown["new value"] != shown["old value"]
    assert shown["the batch's loss"] == pytest.approx(shown["error"] ** 2 / 2) != 0
    next_cell = int(re.search(r"led to \(0, (\d)", live.explanation["remark"])[1])
    assert shown["target network's value"] == pytest.approx(min(before[next_cell].max(), 0), abs=1e-4)


def test_a_paused_network_is_saved_as_it_is_and_not_as_it_was_at_its_best():
    live = live_run(ROOM, vl.DQN(steps=50_000))
    while not live.trainer.evaluation.kept:
        live.advance(100, watched=False)
    live.step(after=200)
    run = live.run()
    frame = live.frame(live.moment(None), None, is_fast=False)
    np.testing.assert_allclose(run.values([0, 0, 0]), tooltip(live)[0], rtol=1e-6)
    assert (run.grade.gap, run.outcome.kept_step) == (frame["gap"], None)


def test_finished_sarsa_explores_again_in_a_changed_maze():
    live = finished(live_run(vl.load_maze("S..G\n.##.\n...."), vl.Sarsa(steps=20_000)))
    assert live.trainer.epsilon == 0
    live = edited(live, paint(live.optimum.maze, "#", [2], several=False)).extended()
    assert live.trainer.epsilon == 0.5
    assert (finished(live).run().grade.optimal, live.trainer.epsilon) == (True, 0)


def test_values_that_run_away_are_told_of():
    live = finished(live_run(ROOM, vl.DQN(learning_rate=1000, steps=3000, trials=0)))
    assert "Lower learning_rate" in live.frame(live.moment(None), None, is_fast=False)["problem"]


@pytest.mark.parametrize(
    "maze",
    [
        paint(ROOM, "#", [6], several=False),
        paint(ROOM, "G", [8], several=False),
        paint(ROOM, "B", [1, 4], several=False),
        paint(ROOM, ".", [2], several=False),
        vl.load_maze(ROOM, badges="respawn", badge_reward=0.1),
        resize(ROOM, 5, 3),
    ],
    ids=["wall", "goal moved", "badges added", "badge removed", "rules", "resized"],
)
@pytest.mark.parametrize("observe", ["full", "position"])
def test_an_agent_keeps_what_it_knows_in_an_edited_maze_and_adapts(maze, observe):
    live = half_trained(vl.QLearning(steps=200_000, observe=observe))

    def start_values():
        return live.trainer.policy.values(np.zeros((1, live.trainer.policy.spaces.width)))

    known = start_values()
    live = edited(live, maze)
    np.testing.assert_equal(start_values(), known)
    assert (live.steps, live.edits) == (100_000, [100_000])
    run = finished(live).run()
    assert run.steps == 200_000
    assert run.grade.optimal_value == pytest.approx(vl.solve(maze).optimal_value)
    assert run.grade.gap == 0 or observe == "position"
    assert was_edited(run)


def test_a_network_keeps_its_replay_for_a_wall_and_begins_again_for_a_badge():
    live = half_trained(vl.DQN(steps=3000))
    learner = live.trainer.policy.learner
    live = edited(live, paint(ROOM, "#", [6], several=False))
    assert live.trainer.policy.learner is learner
    assert live.notice is None
    live = edited(live, paint(ROOM, "B", [6], several=False))
    assert "began learning again" in live.notice
    assert finished(live).run().spaces.width == 4


@pytest.mark.parametrize("agent", [vl.QLearning(steps=3000), vl.DQN(steps=3000)], ids=lambda a: a.name)
def test_rubbing_out_a_badge_and_undoing_it_loses_nothing_that_was_learned(agent):
    live = half_trained(agent)
    known = live.run().q_table
    live = edited(edited(live, paint(ROOM, ".", [2], several=False)), ROOM)
    np.testing.assert_equal(live.run().q_table, known)
    assert (live.notice, finished(live).steps) == (None, 3000)


@pytest.mark.parametrize("agent", [vl.QLearning(episodes=50), vl.DQN(episodes=50)], ids=lambda a: a.name)
def test_a_finished_run_can_be_extended(agent):
    live = finished(live_run(ROOM, agent))
    known = live.run().q_table
    assert not was_edited(live.run())
    live = live.extended()
    np.testing.assert_equal(live.run().q_table, known)
    assert finished(live).run().episodes == 100
    assert was_edited(live.run())


def test_a_diverged_run_says_so_and_can_still_be_drawn():
    live = finished(live_run(ROOM, vl.DQN(learning_rate=1e30, warmup_steps=10, steps=5000)))
    assert "diverged" in live.frame(live.moment(None), None, is_fast=False)["problem"]
    assert live.run().outcome.status == "diverged"


def test_rewinding_shows_the_values_of_the_time():
    live, frames = live_run(ROOM, vl.QLearning(steps=5000)), {}
    for _ in range(20):
        live.advance(10, watched=False)
        live.catch_up()
        frames[live.steps] = live.frame(live.moment(None), 0, is_fast=False)["cells"]
    finished(live)
    assert {steps: live.frame(live.moment(steps), 0, is_fast=False)["cells"] for steps in frames} == frames


def test_a_moment_before_an_edit_is_graded_on_the_maze_of_its_time():
    live = half_trained(vl.QLearning(steps=20_000))
    live.catch_up()
    live = edited(live, paint(ROOM, "H", [1], several=False))
    before, after = (live.frame(live.moment(10_000, maze), None, is_fast=False) for maze in (ROOM, None))
    assert (before["optimal"], after["optimal"]) == (True, False)
    assert live.charts()["gap"][-2:] == [before["gap"], after["gap"]]


def test_the_history_is_thinned_and_keeps_its_ends(monkeypatch):
    monkeypatch.setattr(history, "MAX_MOMENTS", 10)
    live = finished(live_run(ROOM, vl.QLearning(steps=100_000)))
    curves = live.charts()
    assert len(curves["moments"]) == 10
    assert (curves["moments"][0], curves["moments"][-1], curves["gap"][-1]) == (0, 100_000, 0)
    ended = np.diff(live.run().curves.episodes, prepend=0)
    assert np.nansum(ended * np.array(curves["return"], float)) == pytest.approx(
        live.trainer.tally.returns[0]
    )


def test_no_command_is_said_to_reproduce_an_edited_run(tmp_path):
    run = finished(edited(half_trained(vl.QLearning(steps=2000)), paint(ROOM, "#", [6], several=False))).run()
    assert reproduction(vl.gather(run.save(tmp_path, plots=False))) == ([], [f"q-learning: {EDITED}"])
    assert snippets.command(run).startswith("valuelab train q-learning")


def test_a_run_saved_after_one_step_opens_with_its_epsilon():
    live = live_run(ROOM, vl.QLearning.classic())
    live.advance(1, watched=True)
    assert LiveRun.showing(live.run(), live.agent, live.optimum).moment(None).point.epsilon == 1


def test_the_verdict_is_the_grades_and_not_a_gap_of_zero():
    maze = vl.load_maze("B...S...G", max_steps=10, badge_reward=5)
    live = LiveRun(vl.ValueIteration(), 0, SolvedMaze(maze, 0.99))
    while not live.is_over:
        live.advance(1000, watched=False)
    frame, grade = live.frame(live.moment(None), None, is_fast=False), live.run().grade
    assert (frame["gap"], frame["optimal"], frame["judgedOn"]) == (0, False, "return")
    assert frame["shortfall"] == grade.optimal_return - grade.mean_return > 0
