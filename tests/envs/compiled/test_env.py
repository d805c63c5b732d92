"""A user's `vl.Env`: compiled, as a Gymnasium environment, and with mistakes in it."""

import pickle
import random
import runpy
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from gymnasium.utils.env_checker import check_env
from scipy import stats

import valuelab as vl
from valuelab.envs.compiled import linked
from valuelab.envs.compiled.rng import Rng
from valuelab.envs.resolve import open_task
from valuelab.training.checkpoint import Checkpoints
from valuelab.training.trainer import Trainer

FILE = Path(__file__).parents[3] / "examples" / "rover.py"
Rover = runpy.run_path(str(FILE))["Rover"]
AGENT = vl.QLearning(steps=30_000)
PRIZE = 1.0


@vl.compiled
class Line(vl.Env):
    max_steps = 20

    def setup(self):
        self.observation_space, self.action_space = Discrete(1000), Discrete(2)
        self.costs = np.zeros(700)

    def start(self, rng):
        return 0

    def transition(self, state, action, rng):
        return state + 1, PRIZE - self.costs[state], False


def line(**members):
    return vl.compiled(type("Line", (Line,), members))


@vl.compiled
class Everything(vl.Env):
    """Mixed types, a helper, actions in two parts and every kind of draw."""

    max_steps = 30

    def setup(self):
        self.observation_space, self.action_space = Box(-np.inf, np.inf, (2,)), MultiDiscrete([2, 2])

    def start(self, rng):
        return 0, rng.integers(3), False

    def transition(self, state, action, rng):
        x, count, flag = state
        x += self.push(action) + rng.normal() + rng.normal(0.0, 0.1) + rng.uniform(-1, 1)
        count = (count + rng.integers(1, 3) + rng.poisson(0.5)) % 7
        return (x, count, not flag), rng.exponential() - abs(x) + flag, abs(x) > 5

    def push(self, action):
        return action[0] - action[1]

    def observe(self, state):
        return np.array([state[0], state[1]])


@vl.compiled
class Switches(vl.Env):
    max_steps = 10

    def setup(self):
        self.observation_space, self.action_space = MultiDiscrete([2, 2, 2]), Discrete(3, start=-1)

    def start(self, rng):
        return np.zeros(3, np.int8)

    def transition(self, state, action, rng):
        state[action + 1] ^= 1
        return state, -1, state.all()


def test_it_learns_what_a_plain_gymnasium_loop_then_scores(tmp_path):
    run = vl.train(f"{FILE}:Rover", AGENT.replace(steps=300_000), env_args={"length": 8})
    again, env, returns = vl.load(run.save(tmp_path, plots=False), env=Rover), Rover(length=8), []
    for seed in range(400):
        (observation, _), is_over = env.reset(seed=seed), False
        returns.append(0)
        while not is_over:
            observation, reward, terminated, truncated, _ = env.step(again.act(observation))
            returns[-1], is_over = returns[-1] + reward, terminated or truncated
    assert run.grade.mean_return == pytest.approx(np.mean(returns), abs=4 * stats.sem(returns))
    assert run.grade.mean_return > -7  # Driving all the way takes 9 steps.
    assert (run.grade.success_rate, run.grade.exact) == (1, False)


@pytest.mark.parametrize("cls", [Everything, Switches])
def test_compiled_steps_are_those_of_plain_python(cls, monkeypatch):
    task, in_python, move = open_task(cls), [], linked.move_in_python
    monkeypatch.setattr(linked, "move_in_python", lambda *given: in_python.append(1) or move(*given))
    fast, plain = (Trainer(task, AGENT.replace(steps=600), 0) for _ in range(2))
    list(fast.chunks())
    assert len(in_python) == 1  # The first reset.
    plain.watch(lambda: list(plain.chunks()))
    assert len(in_python) > 600
    np.testing.assert_allclose(fast.policy.learned()["q"], plain.policy.learned()["q"], rtol=1e-9)
    assert fast.policy.learned()["q"].any()


@pytest.mark.filterwarnings("ignore:.*(infinity|Not able to test alternative render)")
@pytest.mark.parametrize("cls", [Rover, Everything, Switches])
def test_it_is_a_gymnasium_environment(cls):
    check_env(cls())


def test_solve_explores_one_that_lists_no_outcomes():
    env = line(transition=lambda self, state, action, rng: (state + 1, float(action), state == 2))
    assert vl.solve(env).optimal_return == 3


def test_an_edit_to_a_global_counts_at_once(monkeypatch):
    assert vl.train(Line, AGENT).grade.mean_return == 20
    monkeypatch.setitem(globals(), "PRIZE", 3.0)
    assert vl.train(Line, AGENT).grade.mean_return == 60


def test_a_stopped_run_resumes_exactly_in_another_process(tmp_path):
    task = open_task(Rover())
    whole, first = Trainer(task, AGENT, 0), Trainer(task, AGENT, 0)
    list(whole.chunks())
    next(None for _ in first.chunks() if first.spent > 500)
    Checkpoints(first, tmp_path, None).save()
    second = Trainer(pickle.loads(cloudpickle.dumps(task)), AGENT, 0)
    Checkpoints(second, tmp_path, None).restore()
    assert second.spent == first.spent
    list(second.chunks())
    np.testing.assert_equal(second.policy.learned(), whole.policy.learned())


def test_an_index_out_of_bounds_in_compiled_code_shows_its_line_and_state():
    def start(self, rng):
        return 0 if rng.random() > 1e-4 else 700

    with pytest.raises(vl.EnvCrashed, match=r"(?s)with the state 700 .*self.costs\[state\].*IndexError"):
        vl.train(line(start=start), AGENT.replace(steps=5_000_000))


def test_a_late_fraction_in_a_whole_number_is_not_rounded():
    def transition(self, state, action, rng):
        return state + (1 if rng.random() > 1e-5 else 0.5), 0.0, False

    with pytest.raises(vl.ValuelabError, match=r"state \d+\.5, which is unlike"):
        vl.train(line(transition=transition, observe=lambda self, state: 0), AGENT.replace(steps=5_000_000))


def assigning(self, state, action, rng):
    self.costs[0] += 1
    return state, 0.0, False


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"step": lambda self, action: 0}, r"transition\(self, state, action, rng\) in place of step\(\)"),
        ({"start": lambda self: 0}, r"must be a method start\(self, rng\)"),
        ({"setup": lambda self: None}, "must set self.observation_space"),
        ({"start": lambda self, rng: "home"}, "gave the state 'home'. A state is a number"),
        ({"start": lambda self, rng: rng.choice(3)}, r"(?s)failed in start\(\).*no attribute 'choice'"),
        ({"transition": lambda self, s, a, rng: (s, 1.0)}, r"gave \(0, 1.0\), where it must give the next"),
        ({"transition": lambda self, s, a, rng: (s, np.nan, False)}, "a finite reward"),
        ({"transition": lambda self, s, a, rng: ((s, s), 0, False), "observe": lambda *_: 0}, "is unlike 0"),
        ({"observe": lambda self, state: 0.5}, r"returned 0.5, but its observation_space.* 1 whole"),
        ({"transition": lambda self, s, a, rng: (s, random.random(), False)}, "does not repeat itself"),
        ({"max_steps": 0}, "max_steps must be a whole number from 1"),
        ({"setup": lambda self: Line.setup(self) or vars(self).update(seen=[])}, "Line.seen, a list, cannot"),
        ({"transition": assigning}, r"(?s)cannot be compiled.*self.costs\[0\] \+= 1.*belongs in the state"),
    ],
)
def test_a_mistake_gets_one_message(members, message):
    with pytest.raises(vl.ValuelabError, match=message):
        vl.train(line(**members), AGENT)


def test_reset_options_are_refused_since_start_would_never_see_them():
    with pytest.raises(vl.ValuelabError, match="takes no reset options"):
        vl.check(Line, reset_options={"start": 2})


def test_a_setting_may_be_any_tuple():
    hints = {"walls": tuple[tuple[int, int], ...], "prize": tuple[float, int]}
    env = line(__annotations__=hints, walls=((0, 1),), prize=(0.5, 2))()
    assert repr((env.walls, env.prize)) == "(((0, 1),), (0.5, 2))"


def test_a_step_limit_from_setup_is_checked():
    def limited(steps):
        return line(setup=lambda self: Line.setup(self) or setattr(self, "max_steps", steps))()

    assert repr(limited(np.prod([2, 3])).max_steps) == "6"  # A run's JSON could not hold NumPy's.
    with pytest.raises(vl.ValuelabError, match="max_steps must be a whole number"):
        limited(2.5)


def test_settings_are_checked():
    with pytest.raises(vl.ValuelabError, match=r"write wear: float = 0\.3"):
        type("Worn", (Line,), {"wear": 0.3})(wear=0.5)
    with pytest.raises(vl.ValuelabError, match="Did you mean 'length'"):
        open_task(Rover, {"lenght": 3})
    with pytest.raises(vl.ValuelabError, match="length must be a whole number"):
        Rover(length=2.5)


@pytest.mark.parametrize(
    ("method", "arguments", "truth"),
    [
        ("uniform", (-1, 3), stats.uniform(-1, 4)),
        ("integers", (4,), stats.randint(0, 4)),
        ("integers", (-2, 3), stats.randint(-2, 3)),
        ("normal", (1, 2), stats.norm(1, 2)),
        ("exponential", (3,), stats.expon(0, 3)),
        ("poisson", (2.5,), stats.poisson(2.5)),
    ],
)
def test_draws_have_their_distributions(method, arguments, truth):
    draw = getattr(Rng(np.random.default_rng(0)), method)
    samples, points = np.array([draw(*arguments) for _ in range(10_000)]), np.linspace(-3, 8, 45)
    np.testing.assert_allclose((samples[:, None] <= points).mean(axis=0), truth.cdf(points), atol=0.02)
