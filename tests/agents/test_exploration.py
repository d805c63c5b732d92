import numpy as np
import pytest
from stepping import END, Bench, seen, spaces_of

import valuelab as vl
from valuelab.agents.value_based import schedule_of
from valuelab.envs.steps import Step

VALUES = np.array([1.0, 3.0, 3.0, 2.0])
DRAWS = 3000


def softmax(values):
    return np.exp(values) / np.exp(values).sum()


@pytest.mark.parametrize(
    ("settings", "allowed", "chances"),
    [
        ({"epsilon_start": 0}, None, [0, 0.5, 0.5, 0]),
        ({"epsilon_start": 0.4}, None, [0.1, 0.4, 0.4, 0.1]),
        ({"epsilon_start": 0.4}, [1, 0, 0, 1], [0.2, 0, 0, 0.8]),
        ({"epsilon_start": 1}, [1, 1, 0, 1], [1 / 3, 1 / 3, 0, 1 / 3]),
        ({"epsilon_start": 0.5, "temperature": 4}, None, softmax(VALUES / 2)),
        ({"epsilon_start": 1, "temperature": 1}, [1, 0, 0, 1], softmax([1, -np.inf, -np.inf, 2])),
        ({"epsilon_start": 0, "temperature": 1}, None, [0, 0.5, 0.5, 0]),
        ({"epsilon_start": 0, "exploration": "curious", "dither": 0.4}, None, [0.1, 0.4, 0.4, 0.1]),
    ],
)
def test_a_strategy_draws_and_expects_what_it_says(settings, allowed, chances):
    bench, state = Bench(vl.QLearning, VALUES, actions=4, **settings), seen(0, allowed)
    actions = [bench.explorer.choose(bench.learner, state) for _ in range(DRAWS)]
    chances = np.array(chances)
    errors = np.bincount(actions, minlength=4) / DRAWS - chances
    assert (abs(errors) <= 4 * np.sqrt(chances * (1 - chances) / DRAWS)).all()
    assert bench.explorer.expectation(bench.learner, state) == pytest.approx(chances @ VALUES)


def test_an_expedition_reaches_the_end_of_a_ledge_that_chance_would_not():
    rows = 20  # Three actions of four fall off, so a random walk gets through once in 4²⁰ episodes.
    bench = Bench(vl.QLearning, rows=rows, actions=4, exploration="curious", epsilon_start=1, epsilon_end=1)
    row = 0
    for _ in range(4000):
        action = bench.explorer.choose(bench.learner, seen(row))
        to = row + 1 if action == row % 4 and row + 1 < rows else END
        following = 0 if to == END else to
        bench.explorer.record(Step(seen(row), action, 0.0, seen(following), to == END, False))
        row = following
    assert bench.explorer.tries.all()


def test_no_action_is_promised_across_the_end_of_an_episode():
    bench = Bench(vl.Sarsa, [[1, 0], [0, 1], [0, 0], [0, 0]])
    bench.step(2, 0, 0, 1, truncated=True)
    assert bench.explorer.choose(bench.learner, seen(0)) == 0


def epsilons(agent, endings):
    schedule, history = schedule_of(agent.suited_to(spaces_of(4, 2), 4)), []
    for episode_ended in endings:
        schedule.tick(episode_ended)
        history.append(schedule.epsilon[0])
    return history


def test_classic_q_learning_decays_by_the_episode():
    expected = [max(0.1, 0.995**episodes) for episodes in np.arange(1, 1501) // 3]
    assert epsilons(vl.QLearning.classic(), [False, False, True] * 500) == pytest.approx(expected, rel=1e-12)


def test_classic_dqn_decays_by_the_step():
    expected = np.maximum(0.01, 0.9999 ** np.arange(1, 50_001))
    np.testing.assert_allclose(epsilons(vl.DQN.classic(), [False, True] * 25_000), expected, rtol=1e-10)


def test_a_straight_fall_follows_the_budget_in_its_own_unit():
    line = {"epsilon_end": 0.2, "epsilon_span": 0.5}
    assert epsilons(vl.QLearning(steps=4, **line), [False] * 3) == pytest.approx([0.6, 0.2, 0.2])
    assert epsilons(vl.QLearning(episodes=4, **line), [False, True, True]) == pytest.approx([1, 0.6, 0.2])
