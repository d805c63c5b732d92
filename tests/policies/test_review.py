"""Grades of policies made elsewhere, against published figures and sums worked by hand."""

import traceback

import numpy as np
import pytest
from policy_maps import FOREST_POLICY

import valuelab as vl
from valuelab.envs.maze_task import MazeTask

ACTIONS = np.array([["UDLR".find(letter) for letter in row] for row in FOREST_POLICY.split()])
Q = np.eye(4)[ACTIONS]
VALUE = pytest.approx(46.897227, abs=1e-6)
DEAD_END = "S.G\n#B#"


@pytest.mark.parametrize(
    ("rules", "gamma", "value", "optimum", "mean_return"),
    [
        ({}, 0.9, 10.893091, 10.893091, 55.1),
        ({}, 0.99, 46.897227, 47.695581, 55.1),
        ({"slip": 0.2}, 0.9, 6.989511, 7.146914, 54.2524),
        ({"slip": 0.2}, 0.99, 43.942880, 44.690749, 54.2524),
        ({"badges": "respawn"}, 0.99, 46.897227, 92.517487, 55.1),
    ],
)
def test_the_published_policy_gets_its_known_figures(rules, gamma, value, optimum, mean_return):
    grade = vl.grade("forest", FOREST_POLICY, gamma, env_args=rules)
    assert (grade.value, grade.optimal_value) == pytest.approx((value, optimum), abs=1e-6)
    assert grade.mean_return == pytest.approx(mean_return, abs=1e-4)
    assert grade.exact


@pytest.mark.parametrize("policy", [FOREST_POLICY, Q, lambda seen: ACTIONS[tuple(seen)]])
def test_the_published_policy_shows_its_20_lost_cells(policy):
    review = vl.review("forest", policy)
    assert review.marks.items() >= {"cells": 71, "loop": 18, "hell": 2, "lost": 20}.items()
    assert "leads into a loop: 18" in [text.get_text() for text in review.plot_policy().texts]


@pytest.mark.parametrize("gamma", [0.9, 1])
def test_sealed_cells_are_marked_against_their_own_optimum(gamma):
    review = vl.review("SG.B.G", np.full((1, 6), 3), gamma)
    right = review.policy_map.optimal_action_values[0, :, 3]
    assert right[[0, 4]] == pytest.approx(49.95)
    assert right[2] == pytest.approx(1.95 - 0.05 * gamma + 49.95 * gamma**2)


def test_sealed_cells_need_no_action():
    table = ACTIONS.copy()
    table[2:6, 2] = -1
    review = vl.review("forest", table)
    assert review.grade.value == VALUE
    assert (review.marks["cells"], review.marks["lost"]) == (67, 16)


@pytest.mark.parametrize(
    "table",
    [Q, Q.reshape(100, 4), Q.ravel(), Q.reshape(10, 40), Q > 0, Q.tolist(), ACTIONS, ACTIONS.ravel() * 1.0],
)
def test_every_shape_of_table_reads_alike(table):
    assert vl.grade("forest", table).value == VALUE


def test_badge_flags_let_a_policy_leave_a_cell_by_two_ways():
    table = np.full((2, 3, 2), 3)
    table[0, 1, 0], table[1, 1] = 1, 0
    for policy in (table, np.eye(4)[table], np.eye(4)[table].reshape(12, 4)):
        assert vl.grade(DEAD_END, policy).mean_return == pytest.approx(52 - 4 * 0.05)
    assert vl.grade(DEAD_END, lambda seen: table[tuple(seen)], observe="full").gap == 0


def test_a_shape_with_two_readings_is_settled_by_its_contents_or_refused():
    maze, right = "SBBG", np.tile([0, 0, 0, 1], 4)
    assert vl.grade(maze, right / 2).gap == 0
    with pytest.raises(vl.ValuelabError, match=r"could hold action values in the shape 1×4×4 or actions in"):
        vl.grade(maze, right)
    assert vl.grade(maze, right, observe="position").gap == 0


@pytest.mark.parametrize("order", ["left,up,right,down", "W N E S", ["←", "↑", "→", "↓"], [2, 0, 3, 1]])
def test_another_order_of_actions(order):
    theirs = Q[..., [2, 0, 3, 1]]
    for policy in (theirs, theirs.argmax(axis=2), lambda seen: theirs[tuple(seen)], FOREST_POLICY):
        assert vl.grade("forest", policy, actions=order).value == VALUE


def test_ties_go_to_the_policys_own_first_action():
    assert vl.grade("S.G", np.zeros((3, 4)), actions="right,left,up,down").success_rate == 1
    assert vl.grade("S.G", np.zeros((3, 4))).success_rate == 0


class Model:
    def predict(self, observation, state=None, deterministic=False):
        assert deterministic
        assert (observation.dtype, observation.shape) == (np.int64, (2,))
        return np.array(ACTIONS[tuple(observation)]), state


@pytest.mark.parametrize("policy", [Model(), lambda seen: tuple(Q[tuple(seen)]), lambda s: Q[tuple(s)][None]])
def test_functions_and_models(policy):
    assert vl.grade("forest", policy).value == VALUE


def test_an_exception_keeps_the_users_frames_and_names_the_place():
    def faulty(seen):
        return 1 // int(seen[1] != 1)

    with pytest.raises(ZeroDivisionError) as raised:
        vl.grade("S.G", faulty)
    assert traceback.extract_tb(raised.tb)[-1].name == "faulty"
    assert raised.value.__notes__ == ["faulty was asked about cell (0, 1)."]


def changed(table, value):
    table = table.astype(float)
    table[7, 1] = value
    return table


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        (changed(Q, np.nan), {}, r"NaN action value at cell \(7, 1\)"),
        (changed(ACTIONS, np.nan), {}, r"no action at cell \(7, 1\)"),
        (changed(ACTIONS, 4), {}, r"gives 4 as the action at cell \(7, 1\).*from 0 to 3"),
        (changed(ACTIONS, -1), {}, r"gives -1 as the action at cell \(7, 1\)"),
        (ACTIONS + 0.5, {}, "If these are values, give 4 for each place"),
        (Q[:9], {}, "shape 9×10×4, but forest needs action values in the shape 10×10×4 or 100×4"),
        (Q.reshape(100, 4).T, {}, "transpose it"),
        (np.zeros(0), {}, "shape 0,"),
        (Q * 1j, {}, "complex128"),
        ([[0], [0, 1]], {}, "differ in length"),
        ({(0, 0): 3}, {}, "not dict"),
        (FOREST_POLICY.replace("RRRRRRRRDD", "RRRRBRRRDD"), {}, r"no action at cell \(0, 4\)"),
        ("RR\nDD", {}, "2×2 cells, but forest has 10×10"),
        (lambda seen: None, {}, r"returned None at cell \(0, 0\)"),
        (lambda seen: 10**400, {}, "Return an action's number"),
        (lambda seen: [np.zeros((2, 2)), np.zeros((2, 3))], {}, "Return an action's number"),
        (np.array([[b"\xff"]]), {}, "bytes that are not text"),
        (np.array([0x110000], "<u4").view("<U1"), {}, "bytes that are not text"),
        pytest.param("x" * 5000, {}, "Cannot read", id="long name"),
        (lambda seen: [1, 2, 3], {}, "or 4 action values"),
        (lambda seen: Q[0, 0] if seen[0] else 0, {}, "Keep to one"),
        (Q, {"actions": "up,up,left,right"}, "each of forest's 4 actions once"),
        (Q, {"gamma": 1.5}, "gamma"),
        (Q, {"observe": "all"}, "observe"),
    ],
)
def test_faults_are_named(policy, options, message):
    with pytest.raises(vl.ValuelabError, match=message):
        vl.grade("forest", policy, **options)


def test_a_run_its_folder_and_its_table_get_the_runs_own_grade(tmp_path):
    run = vl.train(DEAD_END, vl.QLearning(steps=2000))
    folder = run.save(tmp_path / "run", plots=False)
    for policy in (run, folder, folder / "q_table.npy", run.q_table):
        assert vl.grade(DEAD_END, policy) == run.grade
    with pytest.raises(vl.ValuelabError, match="trained on other observations"):
        vl.grade("forest", folder)


class Unmodelled(MazeTask):
    truth = None


def test_without_a_model_episodes_are_sampled():
    task = Unmodelled(vl.load_maze("forest", slip=0.2), "position")
    review = vl.review(task, FOREST_POLICY, observe="position")
    low, high = review.grade.intervals["mean_return"]
    assert low < 54.2524 < high
    assert (review.grade.exact, review.grade.gap, review.marks) == (False, None, None)
    assert vl.grade(task, Model(), observe="position") == review.grade
    assert vl.grade(task, Q, observe="position", seed=1) != review.grade
    with pytest.raises(vl.ValuelabError, match="no grid with a model"):
        review.plot_policy()


def test_a_run_is_marked_as_in_its_own_picture():
    maze = "S.G#."
    run = vl.train(maze, "q-learning", steps=2000)
    assert vl.review(maze, run).marks["cells"] == run.policy_map().cells == 2
