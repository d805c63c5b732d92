"""What every built-in environment promises, and that a new one is one file and a line in BUILT_IN.

Those with a model keep to it. The classics have none, and keep to their Gymnasium originals.
"""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from stepping import compiled_step

import valuelab as vl
from valuelab import state
from valuelab.envs.built_in import BUILT_IN
from valuelab.envs.compiled.classics import TWINS
from valuelab.envs.indexer import Indexer
from valuelab.envs.model_task import BuiltInTask
from valuelab.envs.resolve import can_reopen, open_task, reopen_task
from valuelab.maze.files import BUILT_IN as MAZES
from valuelab.maze.layout import ACTIONS, MOVES
from valuelab.mdp.enumeration import Transition, enumerate_model
from valuelab.mdp.model import Grid


class Ice:
    """Five cells in a row. A step to the right falls back to the start one time in five."""

    def outcomes(self, state, action):
        col = max(state[1] + MOVES[action][1], 0)
        falls = 0.2 * (ACTIONS[action] == "right")
        return Transition(1 - falls, (0, col), -1.0, col == 4, True), Transition(
            falls, (0, 0), -1.0, False, False
        )


def ice(name):
    model, states = enumerate_model(Ice(), [(0, 0)], 1, shape=(5, 4, 2), max_steps=500)
    letters = np.frombuffer(b"S...G", np.uint8)[None]
    return BuiltInTask(name, model, Grid(letters, states[:, 1], np.array(MOVES), ACTIONS))


@pytest.fixture(autouse=True)
def with_ice(monkeypatch):
    monkeypatch.setitem(BUILT_IN, "ice", ice)


def test_a_new_environment_is_solved_trained_saved_and_drawn(tmp_path):
    assert vl.solve("ice").optimal_return == pytest.approx(-(0.8**-4 - 1) / 0.2)  # Four successes in a row.
    run = vl.train("ice", steps=200_000, out=tmp_path)
    assert run.grade.optimal
    assert (tmp_path / "policy.png").is_file()
    assert vl.load(tmp_path).task.name == "ice"


CASES = [(name, {}) for name in (*MAZES, *BUILT_IN, "ice", "FrozenLake-v1", "CliffWalking-v1", "Taxi-v4")]


@pytest.fixture(params=[*CASES, ("forest", {"slip": 0.3})], ids=str)
def task(request, with_ice):
    return open_task(*request.param).observed("full", tabular=True)


class Listed:
    """Follows real steps through a task's model, and fails at any that the model does not have."""

    def __init__(self, task):
        self.task, self.model = task, task.truth.model
        seen = task.truth.observations[task.truth.seen]
        self.states = {tuple(numbers): state for state, numbers in enumerate(seen.tolist())}
        self.choices = np.random.default_rng(0)

    def begin(self, observation):
        self.state = self.states[tuple(self.task.spaces.checked(observation))]
        assert self.model.start[self.state] > 0

    def choose(self):
        self.action = int(self.choices.choice(np.flatnonzero(self.model.allowed[self.state])))
        return self.action

    def follow(self, observation, reward, terminated, success=None):
        model, at = self.model, (self.state, self.action)
        endings = [model.won, model.ended] if success is None else [model.won if success else model.ended]
        self.state = None if terminated else self.states[tuple(self.task.spaces.checked(observation))]
        fits = np.isin(model.next_state[at], endings if terminated else self.state) & (model.chance[at] > 0)
        assert fits.any()
        assert self.task.name == "maximisation-bias" or reward in model.reward[at][fits]  # Its are noisy.


def simulated(task, seed):
    env, listed, steps = (
        task.simulator(np.random.default_rng(seed), Indexer.of(task.spaces), True),
        Listed(task),
        [],
    )
    terminated = True
    for _ in range(300):
        if terminated:
            env.reset()
            listed.begin(env.observe().numbers)
        reward, terminated, truncated = env.step(listed.choose())
        listed.follow(env.observe().numbers, reward, terminated, env.succeeded())
        assert not truncated
        steps.append((listed.state, reward))
    return steps


def test_its_simulator_keeps_to_its_model_and_to_its_seed_in_any_process(task):
    assert simulated(task, 1) == simulated(pickle.loads(pickle.dumps(task)), 1)
    assert task.can_checkpoint
    assert not any([task.needs_own_process, task.spaces.slow_steps, task.spaces.estimated_bounds])


def test_its_gymnasium_environment_keeps_to_its_model(task):
    listed, is_over = Listed(task), True
    with task.make_env() as env:
        assert env.action_space.n == task.spaces.actions
        for step in range(300):
            if is_over:
                observation, _ = env.reset(seed=step)
                listed.begin(observation)
            observation, reward, terminated, truncated, _ = env.step(listed.choose())
            assert observation in env.observation_space
            listed.follow(observation, reward, terminated)
            is_over = terminated or truncated


CLASSICS = [(name, {"action_bins": 3} if "Pend" in name or "Cont" in name else {}) for name in TWINS]


@pytest.mark.filterwarnings("ignore:.*CartPole-v0 is out of date")
@pytest.mark.parametrize("case", [*CASES, ("Blackjack-v1", {}), *CLASSICS], ids=str)
def test_each_opens_again_from_its_record_and_carries_on_from_a_checkpoint(case, tmp_path):
    task = open_task(*case).observed("full", tabular=True)
    record, files = task.record()
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    assert can_reopen(record)
    again = reopen_task(record, tmp_path)
    assert again.record() == (record, files)
    if case not in CLASSICS:
        np.testing.assert_array_equal(again.truth.model.reward, task.truth.model.reward)

    indexer = Indexer.of(task.spaces)
    first, second = (
        one.training_simulator(np.random.default_rng(seed), indexer, True)
        for seed, one in enumerate([task, pickle.loads(pickle.dumps(again))])
    )
    first.reset()
    walked(first, task, indexer)
    assert task.can_checkpoint
    state.restore(second, state.flatten(first), indexer.rows, task.spaces.actions)
    assert walked(second, task, indexer) == walked(first, task, indexer)


def walked(env, task, indexer):
    """Each observation has its own row, and holds good while the next is made."""
    choices, steps = np.random.default_rng(0), []
    for _ in range(100):
        row, numbers, allowed = env.observe()
        seen = numbers.tolist()
        assert row == indexer.row_of(task.spaces.checked(seen), False)
        actions = np.arange(task.spaces.actions) if allowed is None else np.flatnonzero(allowed)
        reward, terminated, _ = env.step(int(choices.choice(actions)))
        env.observe()
        assert numbers.tolist() == seen
        assert task.has_goal or not env.succeeded()
        steps.append((seen, reward, terminated))
        if terminated:
            env.reset()
    return steps


@pytest.mark.parametrize("case", CLASSICS[1:], ids=str)
def test_a_classic_keeps_to_its_original_when_compiled(case):
    task, real = open_task(*case), gym.make(case[0]).unwrapped
    env = task.training_simulator(np.random.default_rng(0), Indexer.of(task.spaces), True)
    terminated, endings = True, 0
    for step in range(600):
        if terminated:
            env.reset()
            real.reset()
        real.state = env.frame[env.turn(), 3 : env.first_observed].copy()
        action = (task.spaces.actions - 1) * int(real.state[-1] > 0)  # Swinging ever higher ends an episode.
        reward, terminated, _ = compiled_step(env, action)
        observation, paid, has_ended, _, _ = real.step(task.spaces.action_set.own(action))
        np.testing.assert_allclose([*env.observe().numbers, reward], [*observation, paid], 1e-6, 1e-6)
        assert (terminated, env.succeeded()) == (has_ended, has_ended and task.has_goal), step
        endings += terminated
    assert endings or case[0] == "Pendulum-v1"
