import dataclasses
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl
from valuelab.cli import main
from valuelab.envs.maze_task import MazeTask

FAULTS = Path(__file__).parents[1] / "cases" / "faults"
LEDGE = "H" * 30 + "\nS" + "." * 28 + "G\n" + "H" * 30
AT_RANDOM = vl.QLearning(steps=2000, exploration="epsilon-greedy", epsilon_end=1)


class Unmodelled(MazeTask):
    truth = None


def said(run):
    return " ".join(vl.diagnose(run))


@pytest.mark.parametrize("rules", [{}, {"slip": 0.1}, {"goal_reward": -10, "step_reward": -1}])
def test_a_good_run_gets_no_diagnosis(rules):
    assert vl.diagnose(vl.train("S.B\n.H.\n..G", vl.QLearning(steps=10**6), env_args=rules)) == []


def test_a_good_run_without_a_model_gets_none():
    assert vl.diagnose(vl.train(Unmodelled(vl.load_maze("S..G"), "full"), vl.QLearning(steps=5000))) == []


def test_a_goal_never_seen_and_states_never_tried():
    run = vl.train(LEDGE, AT_RANDOM)
    tries = run.learned["tries"][30:59]
    assert "never reached in 2,000 steps of training" in said(run)
    assert f"never tried {np.sum(tries == 0)} of 116 possible moves" in said(run)
    assert f"never saw {np.sum(~tries.any(axis=1))} of 29 reachable states" in said(run)
    assert "--exploration curious" in said(run)
    assert "badges" not in said(run)


def test_a_goal_never_seen_without_a_model():
    assert "goal was never reached" in said(vl.train(Unmodelled(vl.load_maze(LEDGE), "full"), AT_RANDOM))


def test_a_goal_out_of_reach_is_not_blamed_on_training():
    run = vl.train("S..B#G", vl.QLearning(steps=1))
    assert run.grade.gap > 1
    assert "goal" not in said(run)
    assert "never tried" in said(run)


def test_hidden_badges_are_blamed_only_where_the_best_move_depends_on_them():
    agent = vl.QLearning(steps=50_000, observe="position")
    assert "such as (0, 1). Use --observe full" in said(
        vl.train("S.G\n#B#", agent, env_args={"badge_reward": 20})
    )
    poor = vl.train("S.B.G", agent.replace(steps=1))
    assert "never tried" in said(poor)
    assert "badges" not in said(poor)


@pytest.mark.parametrize(("action", "fate"), [(0, "stays where it is"), (2, "walks into hell:")])
def test_the_fate_of_the_greedy_policy(action, fate):
    run = vl.train("HS.G", vl.QLearning(steps=5000))
    q = np.tile(np.eye(4)[action], (4, 1))
    spoilt = dataclasses.replace(run, learned=run.learned | {"q": q}, grade=vl.grade("HS.G", q))
    (sentence,) = vl.diagnose(spoilt)
    assert fate in sentence


def test_values_still_moving():
    run = vl.train("S" + "." * 10 + "G", AT_RANDOM.replace(steps=3000, learning_rate=0.001))
    assert run.outcome.successes > 0
    assert "values were still moving" in said(run)
    assert "never" not in said(run).replace("never finishes", "")


def test_the_command_keeps_its_json_clean(tmp_path, capsys):
    main(["train", "q-learning", LEDGE, "--steps", "20", "--json", "--no-plots", "--out", str(tmp_path)])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["runs"][0]["success_rate"] == 0
    assert "q-learning did poorly on seed 0:\n- The goal was never reached" in printed.err


def test_the_verdict_is_the_grades():
    run = vl.train(LEDGE, AT_RANDOM)
    assert vl.diagnose(dataclasses.replace(run, grade=dataclasses.replace(run.grade, optimal=None))) == []


def test_a_model_that_failed_its_test_is_not_quoted():
    run = vl.train(LEDGE, AT_RANDOM)
    sampled = vl.train(Unmodelled(vl.load_maze(LEDGE), "full"), AT_RANDOM).grade
    assert "optimal route" in said(run)
    assert said(run := dataclasses.replace(run, grade=sampled))
    assert "optimal route" not in said(run)


def test_a_poor_run_always_gets_a_sentence():
    run = vl.train("S.B.G", vl.QLearning(steps=20_000))
    grade = dataclasses.replace(run.grade, value=1.0, gap=run.grade.value - 1, optimal=False)
    (sentence,) = vl.diagnose(dataclasses.replace(run, grade=grade))
    assert "value is 1, where" in sentence


def test_a_planner_that_runs_out_of_time_is_told_of_the_limit():
    (sentence,) = vl.diagnose(vl.train(FAULTS / "short_limit.toml", "value-iteration"))
    assert "limit of 10 steps" in sentence


class Drift(gym.Env):
    """Action 1 pays `edge` more, under noise. Its continuous observation leaves it without a model."""

    observation_space, action_space = gym.spaces.Box(0, 1, (1,), float), gym.spaces.Discrete(2)

    def __init__(self, edge):
        self.edge = edge

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clock = 0
        return self.np_random.random(1), {}

    def step(self, action):
        self.clock += 1
        reward = self.edge * action + self.np_random.normal()
        return self.np_random.random(1), reward, False, self.clock == 10, {}


@pytest.mark.parametrize(("edge", "is_poor"), [(1, True), (0, False), (-1, False)])
def test_worse_than_random_play_is_poor_but_noise_is_not(edge, is_poor):
    run = vl.train(Drift(edge), vl.QLearning(steps=3000, learning_rate=1e-320, initial_value=1))
    assert not np.ptp(run.q_table)  # So it always takes action 0.
    assert ("worse than random actions" in said(run)) == is_poor == bool(said(run))


def test_a_prize_that_training_met_and_the_policy_misses():
    run = vl.train(f"{FAULTS / 'continuous.py'}:Reach", AT_RANDOM.replace(steps=20_000, bins=1))
    assert run.outcome.successes
    assert "success" in said(run) or "reaches the goal in" in said(run)
