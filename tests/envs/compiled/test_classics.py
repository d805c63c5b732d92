"""The twins against Gymnasium's own, and when each is used."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import MountainCarEnv

import valuelab as vl
from valuelab.envs.compiled.classics import TWINS
from valuelab.envs.python.compiled import TwinTask
from valuelab.envs.resolve import open_task, reopen_task
from valuelab.training.checkpoint import Checkpoints
from valuelab.training.trainer import Trainer

CASES = [
    *((name, {}) for name in TWINS if name != "CartPole-v0"),
    ("CartPole-v1", {"sutton_barto_reward": True}),
    ("MountainCar-v0", {"goal_velocity": 0.03}),
    ("MountainCarContinuous-v0", {"goal_velocity": 0.03}),
    ("Pendulum-v1", {"g": 3.7}),
]
STATES = {"CartPole-v1": [2.5, 3, 0.22, 3], "Acrobot-v1": [np.pi, np.pi, 12, 28], "Pendulum-v1": [np.pi, 8]}


@pytest.mark.parametrize(("name", "arguments"), CASES, ids=str)
def test_a_twin_steps_as_gymnasium_does_from_anywhere(name, arguments):
    real, twin = gym.make(name, **arguments).unwrapped, TWINS[name].cls(**arguments)
    assert (twin.observation_space, twin.action_space) == (real.observation_space, real.action_space)
    assert twin.max_steps == gym.spec(name).max_episode_steps
    high = np.array(STATES.get(name, real.observation_space.high), float)
    low = -high if name in STATES else real.observation_space.low
    rng, endings = np.random.default_rng(0), set()
    real.action_space.seed(0)
    for seed in range(500):
        np.testing.assert_allclose(twin.reset(seed=seed)[0], real.reset(seed=seed)[0], atol=1e-7)
        real.state = rng.uniform(low, high)
        twin.state, action = tuple(real.state), real.action_space.sample()
        action = 1.5 * action if np.ndim(action) else action  # Beyond the bounds too.
        ours, theirs = twin.step(action), real.step(action)
        np.testing.assert_allclose([*ours[0], ours[1]], [*theirs[0], theirs[1]], rtol=1e-6, atol=1e-6)
        assert ours[2] == theirs[2]
        endings.add(ours[2])
    assert endings == {False, name != "Pendulum-v1"}


def test_a_run_trains_on_the_twin_and_is_graded_on_gymnasiums_own(monkeypatch):
    task, steps, step = open_task("MountainCar-v0"), [], MountainCarEnv.step
    monkeypatch.setattr(MountainCarEnv, "step", lambda *given: steps.append(1) or step(*given))
    with task.hosting():
        trainer = Trainer(task, vl.LinearSarsa(steps=2000, trials=0), 0)
        list(trainer.chunks())
        assert (trainer.spent, len(steps)) == (2000, 0)
        run = trainer.finish()
    assert len(steps) >= -run.grade.mean_return
    assert type(run.make_env().unwrapped) is MountainCarEnv


@pytest.mark.parametrize(
    ("env", "arguments"),
    [
        (gym.make("MountainCar-v0"), {}),
        (lambda: gym.wrappers.TransformReward(gym.make("MountainCar-v0"), abs), {}),
        ("MountainCar-v0", {"max_episode_steps": 50}),
        ("MountainCar-v0", {"reset_options": {"low": 0.1, "high": 0.2}}),
        ("MountainCar-v0", {"success_reward": 5}),
    ],
)
def test_anything_but_the_plain_id_trains_on_the_real_one(env, arguments):
    assert not isinstance(open_task(env, arguments), TwinTask)


def test_so_does_an_id_that_was_registered_again(monkeypatch):
    spec = dataclasses.replace(gym.spec("MountainCar-v0"), kwargs={"goal_velocity": 0.05})
    monkeypatch.setitem(gym.registry, spec.id, spec)
    assert not isinstance(open_task(spec.id), TwinTask)


def test_so_does_a_class_that_was_patched(monkeypatch):
    step = MountainCarEnv.step
    monkeypatch.setattr(MountainCarEnv, "step", lambda env, action: step(env, 2 - action))
    assert not isinstance(open_task("MountainCar-v0"), TwinTask)


def test_a_stopped_run_resumes_in_the_middle_of_an_episode(tmp_path):
    task, agent = open_task("MountainCar-v0"), vl.LinearSarsa(steps=3000, trials=0)
    whole, first = Trainer(task, agent, 0), Trainer(task, agent, 0)
    list(whole.chunks())
    next(None for _ in first.chunks() if first.spent > 500 and first.tally.episode_steps[0])
    Checkpoints(first, tmp_path, None).save()
    second = Trainer(reopen_task(task.record()[0], tmp_path), agent, 0)
    Checkpoints(second, tmp_path, None).restore()
    assert second.spent == first.spent
    list(second.chunks())
    np.testing.assert_equal(second.policy.learned(), whole.policy.learned())
