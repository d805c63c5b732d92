import random
import types

import coursework
import gymnasium as gym
import numpy as np
import pytest
from coursework import Clean, Fragile
from gymnasium import spaces

import valuelab as vl
from valuelab.envs.indexer import Indexer
from valuelab.envs.resolve import open_task
from valuelab.envs.task import Halted


def table(env, **layout):
    return vl.train(open_task(env, layout, seconds=0), steps=1500).q_table


@pytest.mark.parametrize("habit", ["Old", "DoneFirst", "OneArray", "Numbered"])
def test_coursework_habits_give_the_same_table_as_a_clean_environment(habit):
    def learned(env):
        return vl.train(env, steps=1500, env_args={"limit": None}).q_table.reshape(25, 4)

    np.testing.assert_array_equal(learned(getattr(coursework, habit)), learned(Clean))


def test_done_at_the_time_limit_is_not_an_ending():
    old, clean = (vl.train(env, steps=1500, env_args={"limit": 12}) for env in (coursework.Old, Clean))
    assert old.spaces.max_steps == 12
    assert old.grade == clean.grade


@pytest.mark.parametrize("habit", ["PlainRandom", "NumpyRandom", "OwnGenerator", "Reseeding"])
def test_a_seed_fixes_the_run_wherever_the_randomness_comes_from(habit):
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first, second = (table(getattr(coursework, habit), slip=0.3) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


class Quiz(gym.Env):
    """Shows one of two observations, and pays for the matching action. Its actions are 5 and 6."""

    action_space = spaces.Discrete(2, start=5)

    def __init__(self, space, cards):
        self.observation_space, self.cards = space, cards

    def reset(self, *, seed=None, options=None):
        self.card = int(self.np_random.integers(2))
        return self.cards[self.card], {}

    def step(self, action):
        return self.cards[self.card], float(action == 5 + self.card), True, False, {}


@pytest.mark.parametrize(
    ("space", "cards"),
    [
        (spaces.Discrete(3, start=-7), (-7, np.int64(-5))),
        (spaces.MultiDiscrete([2, 3], start=[1, 1]), (np.array([1, 3]), [2, 3])),
        (spaces.MultiBinary([2, 2]), (np.eye(2, dtype=np.int8), np.ones((2, 2), bool))),
        (spaces.Box(-np.inf, np.inf, (1,)), (np.array([-0.3]), np.array([250.5]))),
        (spaces.Box(0, 255, (8, 8), np.uint8), (np.zeros((8, 8), np.uint8), np.eye(8, dtype=np.uint8))),
        (spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1)]), ((0, np.array([0.1])), (0, np.array([0.9])))),
        (spaces.Dict(b=spaces.Discrete(9), a=spaces.Discrete(2)), ({"b": 8, "a": 0}, {"a": 1, "b": 8})),
        (spaces.Discrete(25), ((0, 1), (4, 4))),
        (types.SimpleNamespace(low=0, high=6), (0, 6)),
        (None, ((1, True), (1, False))),
    ],
)
def test_every_kind_of_observation_is_learned(space, cards):
    run = vl.train(open_task(Quiz(space, cards), seconds=0), steps=200)
    assert [run.act(card) for card in cards] == [5, 6]
    assert run.grade.mean_return == 1


class Masked(Clean):
    """Going down is forbidden until the last column, and would pay well."""

    def mask(self):
        return {"action_mask": np.array([1, self.cell[1] == self.size - 1, 1, 1], np.int8)}

    def reset(self, **options):
        return super().reset(**options)[0], self.mask()

    def step(self, action):
        assert self.mask()["action_mask"][action]
        return *super().step(action)[:4], self.mask()


def test_a_mask_holds_in_acting_in_targets_and_in_the_grade():
    run = vl.train(Masked, vl.QLearning(initial_value=50.0, gamma=0.9), steps=5000, env_args={"toll": 0})
    assert run.q_table[0, 0, 3] == pytest.approx(10 * 0.9**7, abs=0.01)
    assert run.grade.gap == 0


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (((0, 0), np.nan, False, False, {}), "the reward nan at step 1"),
        (((0, 0), None, False, False, {}), "the reward None"),
        (((0, np.inf), 0, False, False, {}), "NaN or infinite"),
        (((0, 0, 0), 0, False, False, {}), "an observation of size 3"),
        (((0, 10**400), 0, False, False, {}), "made of numbers"),
        (((0, 0), 0, False, False, {"is_success": np.array([True, False])}), "as is_success"),
        (("here", 0, False, False, {}), "made of numbers"),
        (((0, 0), 0, False, False, {"action_mask": [0, 0, 0, 0]}), "all zeros"),
        (((0, 0), 0, False, False, {"action_mask": [1]}), "each of the 4 actions"),
        (((0, 0), 0, np.array([True, False]), False, {}), "one True or False"),
        (((0, 0), 0, {"first": False, "second": False}, {}), "one True or False"),
        (((0, 0), 0, False, {"lives": 3}, False), "one True or False"),
        (None, "step.. returned None"),
    ],
)
def test_an_unusable_answer_is_named(answer, words):
    class Broken(Clean):
        def step(self, action):
            return answer

    with pytest.raises(vl.EnvCrashed, match=words):
        vl.train(Broken)


def test_a_crash_shows_the_users_frames_and_keeps_the_run(tmp_path):
    with pytest.raises(vl.EnvCrashed, match="RuntimeError: worn out") as caught:
        vl.train(Fragile(), out=tmp_path)
    frames = [line for line in str(caught.value).splitlines() if line.startswith("  File")]
    assert len(frames) == 1
    assert "coursework.py" in frames[0]
    assert isinstance(caught.value.__cause__, RuntimeError)
    kept = vl.load(caught.value.runs[0].path)
    assert kept.outcome.status == "crashed"
    assert 800 < kept.steps <= 1000
    assert kept.q_table.any()


def test_the_users_own_instance_is_trained_on_without_drawing():
    class Showy(Fragile):
        render_mode, frames = "human", 0

        def step(self, action):
            self.render()
            return super().step(action)

        def render(self):
            self.frames += 1

    env = Showy(life=10**6)
    vl.train(env, steps=300)
    assert (env.life, env.frames, env.render_mode) == (10**6 - 300, 1, "human")
    assert "render" not in vars(env)


def test_a_continuous_environment_is_graded_on_sampled_episodes():
    grade = vl.train("CartPole-v1", steps=500).grade
    low, high = grade.intervals["mean_return"]
    assert low <= grade.mean_return <= high
    assert (grade.exact, grade.gap, grade.success_rate) == (False, None, None)


def test_a_stop_cuts_an_episode_short_and_halts_at_the_reset():
    env = Clean(limit=None)
    task = open_task(env, seconds=0)
    with task.hosting(should_stop=lambda: getattr(env, "steps", 0) >= 20):
        simulator = task.simulator(np.random.default_rng(0), Indexer.of(task.spaces), True)
        simulator.reset()
        truncated = [simulator.step(0)[2] for _ in range(40)]
        assert truncated.index(True) in range(19, 39)
        with pytest.raises(Halted):
            simulator.reset()


@pytest.mark.parametrize("actions", [4, range(4), np.arange(4), {0: "up", 1: "down", 2: "left", 3: "right"}])
def test_actions_may_be_listed_by_number(actions):
    env = Clean()
    env.action_space = actions
    assert open_task(env, seconds=0).spaces.actions == 4


@pytest.mark.parametrize("name", ["action_space", "observation_space"])
def test_a_space_that_raises_is_named(name):
    env = Clean()
    env.__class__ = type("Abstract", (Clean,), {name: property(lambda _: 1 / 0)})
    with pytest.raises(vl.EnvCrashed, match=f"while its {name} was read"):
        vl.check(env)
