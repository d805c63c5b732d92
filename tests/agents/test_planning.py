import numpy as np
import pytest
from stepping import END, probe, surely

import valuelab as vl

pytestmark = pytest.mark.parametrize("planner", ["value-iteration", "policy-iteration"])


def test_a_planner_is_optimal_without_a_step(planner, tmp_path):
    run = vl.train("forest", planner, gamma=0.9, env_args={"slip": 0.2}, steps=100, out=tmp_path, plots=False)
    loaded = vl.load(run.path)
    assert (loaded.steps, loaded.episodes, loaded.grade.gap) == (0, 0, 0)
    assert loaded.train_seconds > 0
    truth = loaded.task.truth
    assert loaded.values(truth.observations[truth.model.start.argmax()]).max() == pytest.approx(7.146914)


def test_its_values_by_hand_and_a_masked_action_is_never_best(planner):
    task = probe([[surely(0, 1), surely(-3, END)], [surely(9, END), surely(-1, 1)]], allowed=[[1, 1], [0, 1]])
    run = vl.train(task, planner, gamma=0.5)
    np.testing.assert_allclose(run.q_table[[0, 0, 1], [0, 1, 1]], [-1, -3, -2], atol=1e-7)
    assert run.act(1) == 1


def test_undiscounted_it_does_not_dawdle_though_that_costs_nothing(planner):
    assert vl.train("S..\n..G", planner, gamma=1, env_args={"step_reward": 0}).grade.success_rate == 1


@pytest.mark.parametrize(
    ("env", "settings", "reason"),
    [("CartPole-v1", {}, "needs a model"), ("forest", {"observe": "position"}, "look alike")],
)
def test_it_is_refused_where_it_cannot_plan(planner, env, settings, reason):
    with pytest.raises(vl.ValuelabError, match=f"{planner} .*{reason}"):
        vl.train(env, planner, **settings)


def test_it_has_no_exploration_and_no_episodes_to_record(planner):
    runs = vl.compare("forest", ["q-learning", planner], seeds=1, steps=100, epsilon_start=0.5).runs
    assert [run.steps for run in runs] == [100, 0]
    assert "epsilon_start" not in runs[1].agent.as_dict()
    with pytest.raises(vl.ValuelabError, match="takes no steps"):
        vl.record_episodes("forest", planner, episodes=5)
