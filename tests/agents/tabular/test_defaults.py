import pytest
from stepping import spaces_of

import valuelab as vl
from valuelab.maze.generate import generate

LEDGE = "\n".join(["S" + "." * 18 + "B", "." + "H" * 19, "." * 19 + "G"])


def suited(cls=vl.QLearning, **settings):
    return cls(**settings).suited_to(spaces_of(10, 2), 10)


@pytest.mark.parametrize("style", ["corridors", "rooms", "open"])
def test_q_learning_is_exact_on_a_large_maze(style):
    assert vl.train(generate(30, style, badges=4, hells=20, seed=7)).grade.gap == 0


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_q_learning_fetches_a_badge_from_the_end_of_a_ledge_at_any_reward_scale(scale):
    rewards = {"goal_reward": 50, "badge_reward": 40, "hell_reward": -5, "step_reward": -0.05}
    grade = vl.train(LEDGE, env_args={name: scale * reward for name, reward in rewards.items()}).grade
    assert grade.gap == 0
    assert grade.mean_return == pytest.approx(scale * (90 - 0.05 * (19 + 19 + 21)))


@pytest.mark.parametrize(
    "env", [generate(10, "rooms", seed=7, slip=0.2), "FrozenLake8x8-v1"], ids=["slip", "lake"]
)
def test_q_learning_comes_within_a_hundredth_where_moves_are_random(env):
    grade = vl.train(env).grade
    assert grade.gap <= 0.01 * grade.optimal_value


def test_a_learning_rate_that_is_given_stays_constant():
    assert suited().patience > 0
    assert suited(learning_rate=0.1).patience == 0
    assert suited(learning_rate=0.1, patience=7).patience == 7


@pytest.mark.parametrize(
    ("settings", "exploration"),
    [
        ({}, "curious"),
        ({"epsilon_end": 0.05}, "epsilon-greedy"),
        ({"epsilon_start": 0}, "epsilon-greedy"),
        ({"epsilon_decay": 0.99}, "epsilon-greedy"),
        ({"temperature": 2, "epsilon_end": 1}, "softmax"),
        ({"exploration": "curious", "epsilon_end": 0.2}, "curious"),
    ],
)
def test_a_setting_brings_in_the_exploration_that_it_belongs_to(settings, exploration):
    assert suited(**settings).exploration == exploration


def test_a_high_final_epsilon_is_honoured():
    assert suited(vl.Sarsa, epsilon_end=0.8).epsilon_start == 0.8


def test_a_slip_into_hell_does_not_put_expeditions_off_the_only_way_through():
    ledges = """
        S...HH....
        ...H......
        ......B...
        #...H.#.HH
        ...BH.#...
        .#H..#..H.
        ..H...H...
        ....#...B#
        .#.H..H...
        .....H.H#G
    """
    runs = vl.compare(ledges, ["q-learning"], seeds=6, env_args={"slip": 0.2}).runs
    assert max(run.grade.gap / run.grade.optimal_value for run in runs) < 0.02
