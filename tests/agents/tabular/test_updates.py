"""Each rule's update, against arithmetic done by hand. α = γ = 0.5 throughout."""

import numpy as np
import pytest
from stepping import END, Bench

import valuelab as vl

Q = [[1, 2], [4, 8], [16, 32], [0, 0]]
RULES = [
    vl.QLearning,
    vl.Sarsa,
    vl.ExpectedSarsa,
    vl.NStepSarsa,
    vl.SarsaLambda,
    vl.QLambda,
    vl.MonteCarlo,
    vl.DynaQ,
    vl.PrioritisedSweeping,
    vl.LinearSarsa,
    vl.LinearQLearning,
]


def bench_for(cls, **settings):
    return Bench(cls, Q, **settings | ({"planning_steps": 0} if "planning_steps" in cls.declared() else {}))


@pytest.mark.parametrize("cls", RULES)
@pytest.mark.parametrize(
    ("ending", "target"),
    [
        ({"to": END}, 3),
        ({"to": 1, "truncated": True}, 3 + 8 / 2),
        ({"to": 1, "truncated": True, "allowed": [1, 0]}, 3 + 4 / 2),
    ],
    ids=["terminated", "truncated", "masked"],
)
def test_an_episode_of_one_step(cls, ending, target):
    bench = bench_for(cls)
    update = bench.step(0, 0, 3, **ending)
    assert update[:7] == ((target - 1) ** 2, 0, 0, 1, target, 0.5, (1 + target) / 2)
    assert update.updates == 1
    if cls.equation.next_value:
        assert update.next_value == (target - 3) / 0.5
    assert bench.q == [[(1 + target) / 2, 2], *Q[1:]]


@pytest.mark.parametrize("cls", [vl.Sarsa, vl.SarsaLambda, vl.LinearSarsa])
def test_sarsa_bootstraps_from_the_action_that_is_then_taken(cls):
    bench, taken = Bench(cls, Q, learning_rate=1, epsilon_start=1), set()
    for _ in range(20):
        bench.step(0, 0, 0, 1)
        action = bench.explorer.choose(bench.learner, None)
        assert bench.q[0][0] == Q[1][action] / 2
        taken.add(action)
    assert taken == {0, 1}


def test_expected_sarsa_averages_over_its_policy():
    bench = Bench(vl.ExpectedSarsa, Q, epsilon_start=0.5)
    bench.step(0, 0, 3, 1)
    assert bench.q[0][0] == (1 + 3 + (0.25 * 4 + 0.75 * 8) / 2) / 2


@pytest.mark.parametrize(
    ("ending", "first", "second"),
    [({"to": 1}, 3 + 10 / 2, 3 + 4 / 2), ({"to": END}, 3, 3), ({"to": 1, "allowed": [1, 0]}, 3 + 20 / 2, 5)],
)
def test_double_q_has_one_table_choose_and_the_other_judge(ending, first, second):
    bench, outcomes = Bench(vl.DoubleQLearning), set()
    a, b = bench.learner.first.q, bench.learner.second.q
    for _ in range(20):
        a[:2], b[:2] = [[0, 0], [4, 8]], [[0, 0], [20, 10]]
        bench.step(0, 0, 3, **ending)
        outcomes.add((a[0, 0], b[0, 0]))
    assert outcomes == {(first / 2, 0), (0, second / 2)}
    assert bench.q[1] == [12, 9]


def test_n_step_sarsa_waits_for_n_rewards_and_catches_up_at_the_end():
    bench = Bench(vl.NStepSarsa, Q, n_step=2)
    assert bench.step(0, 0, 1, 1) is None
    assert bench.q == Q
    bench.step(1, 1, 2, 2)
    assert bench.q[0][0] == (1 + 1 + 2 / 2 + 32 / 4) / 2
    update = bench.step(2, 1, 4, END)
    assert (update.row, update.action, update.target, update.updates) == (1, 1, 4, 2)
    assert update.loss == ((8 - 4) ** 2 + (32 - 4) ** 2) / 2
    assert bench.q[1:3] == [[4, (8 + 2 + 4 / 2) / 2], [16, (32 + 4) / 2]]
    assert bench.step(0, 1, 1, 1) is None


def test_monte_carlo_uses_the_return_after_each_first_visit():
    bench = Bench(vl.MonteCarlo, Q)
    assert bench.step(0, 0, 1, 1) is None
    bench.step(1, 0, 2, 0)
    bench.step(0, 0, 8, END)
    assert bench.q[:2] == [[(1 + 1 + 2 / 2 + 8 / 4) / 2, 2], [(4 + 2 + 8 / 2) / 2, 8]]


@pytest.mark.parametrize("cls", [vl.SarsaLambda, vl.QLambda, vl.LinearSarsa])
def test_traces_fade_are_replaced_and_end_with_the_episode(cls):
    bench = Bench(cls, trace_decay=0.5)
    for row, to in (0, 0), (0, 1), (1, 2):
        bench.step(row, 1, 0, to)
    bench.step(2, 1, 32, 3, truncated=True)
    expected = [[0, 1], [0, 4], [0, 16], [0, 0]]
    assert bench.q == expected
    bench.step(3, 0, 2, END)
    assert bench.q == [*expected[:3], [1, 0]]


def test_watkins_cuts_the_traces_at_an_exploring_action():
    cuts = set()
    bench = Bench(vl.QLambda, trace_decay=1, epsilon_start=1)
    for _ in range(20):
        bench.learner.table.q[:2] = [[4, 0], [0, 8]]
        bench.step(0, 0, 0, 1)
        action = bench.explorer.choose(bench.learner, None)
        bench.step(1, action, 16, END)
        assert bench.q[0][0] == (4 + (16 - 8) / 4 if action else 4)
        cuts.add(action)
    assert cuts == {0, 1}


def test_faint_traces_are_dropped():
    bench = Bench(vl.SarsaLambda, rows=200, trace_decay=1)
    for row in range(199):
        bench.step(row, 0, 0, row + 1)
    assert bench.learner.traces.length[0] == np.count_nonzero(bench.learner.traces.eligibility) == 9


@pytest.mark.parametrize("cls", [vl.DynaQ, vl.PrioritisedSweeping])
def test_a_learned_model_weighs_outcomes_by_how_often_they_came(cls):
    bench = bench_for(cls, learning_rate=1)
    for reward, to in (0, 1), (4, 1), (0, 2), (10, END):
        bench.step(0, 0, reward, to)
    assert bench.q[0][0] == pytest.approx((2 * (2 + 8 / 2) + 32 / 2 + 10) / 4)


@pytest.mark.parametrize(("cls", "planning_steps"), [(vl.DynaQ, 100), (vl.PrioritisedSweeping, 3)])
def test_planning_carries_one_reward_all_the_way_back(cls, planning_steps):
    bench = Bench(cls, learning_rate=1, planning_steps=planning_steps)
    for row, reward, to in (0, 0, 1), (1, 0, 2), (2, 0, 3), (3, 8, END):
        bench.step(row, 0, reward, to)
    assert bench.q == [[1, 0], [2, 0], [4, 0], [8, 0]]


def test_sweeping_starts_with_the_largest_error():
    bench = Bench(vl.PrioritisedSweeping, learning_rate=1, planning_steps=1)
    for row, to in (0, 3), (0, END), (1, 3), (2, 3), (2, END):
        bench.step(row, 0, 0, to)
    bench.step(3, 0, 8, END)
    assert bench.q == [[0, 0], [4, 0], [0, 0], [8, 0]]


def test_the_step_size_falls_only_as_the_error_changes_sign():
    table = Bench(vl.QLearning, learning_rate=1, patience=2).learner.table
    errors = [1, 1, -1, -1, 1, 0, -1, -1, 1]
    assert [table.step_size(0, 0, error) for error in errors] == [1] * 6 + [2 / 3, 2 / 3, 2 / 4]
