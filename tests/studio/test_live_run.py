import itertools

import numpy as np
import pytest

import valuelab as vl
from valuelab.agents.catalogue import AGENTS
from valuelab.experiments.summary.command import EDITED, reproduction, was_edited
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

    assert equations or name in ("dqn", "value-iteration", "policy-iteration")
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
        ("double-q-learning", "y", ""),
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


def test_a_step_of_dqn_shows_the_value_before_and_after():
    live = live_run(vl.load_maze("S....G"), vl.DQN(warmup_steps=2, train_every=1))
    live.advance(1, watched=True)
    assert live.explanation["remark"].startswith("No update yet")
    cell = np.array([[0.0, live.explanation["to"]]])
    before = live.trainer.policy.values(cell)[0]
    live.advance(1, watched=True)
    shown, action = terms(live.explanation), before.tolist().index(terms(live.explanation)["old value"])
    assert shown["new value"] == live.trainer.policy.values(cell)[0, action] != shown["old value"]
    assert shown["the batch's loss"] == live.trainer.tally.losses[0] > 0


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
    assert "diverged" in live.frame(live.moment(None), None, is_fast=False)["notice"]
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
    live.advance(1, watched=False)
    live.catch_up()
    before, after = (live.frame(live.moment(steps), None, is_fast=False) for steps in (10_000, None))
    assert (before["optimal"], after["optimal"]) == (True, False)
    assert live.curves()["gap"][-2:] == [before["gap"], after["gap"]]


def test_the_history_is_thinned_and_keeps_its_ends(monkeypatch):
    monkeypatch.setattr(history, "MAX_MOMENTS", 10)
    live = finished(live_run(ROOM, vl.QLearning(steps=100_000)))
    curves = live.curves()
    assert len(curves["steps"]) == 10
    assert (curves["steps"][0], curves["steps"][-1], curves["gap"][-1]) == (0, 100_000, 0)
    ended = np.diff([moment.point.episodes for moment in live.moments], prepend=0)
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
