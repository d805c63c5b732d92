"""What is trained, graded, saved and played is one policy in one environment, by a plain Gymnasium loop."""

import contextlib
import json
import os
import random
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl
from valuelab.cli import main
from valuelab.envs.indexer import Indexer
from valuelab.envs.resolve import open_task, reopen_task
from valuelab.experiments.running.progress import Progress
from valuelab.training.trainer import Trainer

CASES = Path(__file__).parents[2] / "cases"
PILE = f"{CASES / 'faults' / 'mask_method.py'}:Pile"
QUICK = {"plots": False, "jobs": 1}
LAKE = {"map_name": None, "is_slippery": False}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def played(run, env, episodes=1):
    returns = np.zeros(episodes)
    for episode in range(episodes):
        (observation, _), is_over = env.reset(seed=episode), False
        while not is_over:
            observation, reward, terminated, truncated, _ = env.step(run.act(observation))
            returns[episode], is_over = returns[episode] + reward, terminated or truncated
    return returns


def agrees(run, returns):
    low, high = run.grade.intervals.get("mean_return", [run.grade.mean_return] * 2)
    slack = 4 * returns.std() / len(returns) ** 0.5 + high - low + 1e-6
    return abs(returns.mean() - run.grade.mean_return) <= slack


@contextlib.contextmanager
def stopped_at(steps):
    """Ctrl-C, once a run has taken so many steps."""
    chunks = Trainer.chunks

    def stopping(trainer):
        for _ in chunks(trainer, seconds=1e-4):
            patch.setattr(Progress, "stopped", trainer.tally.steps[0] >= steps)
            yield

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Trainer, "chunks", stopping)
        with pytest.raises(KeyboardInterrupt):
            yield


# Masks


@pytest.mark.parametrize("steps", [20_000, None])
def test_taxi_earns_its_grade_without_its_hint(steps):
    run = vl.train("Taxi-v4", steps=steps)
    assert agrees(run, played(run, gym.make("Taxi-v4"), 50))
    assert (run.grade.gap == 0) == (steps is None)


@pytest.mark.parametrize("wrap", [lambda env: env, gym.wrappers.RecordEpisodeStatistics])
def test_a_hosted_taxis_hint_is_ignored_too(wrap):
    task = open_task(wrap(gym.make("Taxi-v4", fickle_passenger=True)), seconds=0)
    assert not task.state.masks
    assert "action_mask" not in task.make_env().reset()[1]


def test_a_format_1_taxi_run_acts_as_it_was_graded_and_resumes_as_it_began():
    shutil.copytree(CASES / "format-1" / "taxi-stopped", "stopped")
    (run,) = vl.resume("stopped", plots=False).runs
    ending = json.loads((CASES / "format-1" / "taxi-ending.json").read_bytes())
    assert (run.episodes, run.q_table.sum()) == pytest.approx((ending["episodes"], ending["sum"]))
    old, taxi = vl.load(CASES / "format-1" / "taxi-stopped"), gym.make("Taxi-v4").unwrapped
    for one in (old, vl.load("stopped")):
        assert all(one.act(state) == one.act(state, taxi.action_mask(state)) for state in range(1, 500, 20))
        assert agrees(one, played(one, gym.make("Taxi-v4"), 30))


@pytest.mark.parametrize("arguments", [{}, {"in_info": True}])
def test_masks_are_read_either_way_and_kept_with_the_run(arguments):
    run = vl.train(PILE, steps=2000, env_args=arguments, out="run", **QUICK)
    assert run.grade.optimal_return == run.grade.mean_return == -3
    for one in (run, vl.load("run")):
        assert one.act(1) == 0  # The illegal moves were never tried, so they still look the best.
        assert one.act(1, [1, 1, 1]) > 0
        assert played(one, run.make_env()) == -3


class Cards(gym.Env):
    """Which action is allowed does not show in the observation, unless that is `open`."""

    action_space = gym.spaces.Discrete(2)

    def __init__(self, open=False):
        self.open = open

    def action_masks(self):
        return [self.card < 0.5, self.card >= 0.5]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.card = self.np_random.random()
        return np.array([self.card * self.open]), {}

    def step(self, action):
        assert self.action_masks()[action]
        return np.zeros(1), 1.0, True, False, {}


@pytest.mark.parametrize(("open", "seen", "words"), [(False, 0, "different masks"), (True, 0.123, "not met")])
def test_acting_is_refused_where_the_observation_does_not_tell_the_mask(open, seen, words):
    run = vl.train(gym.wrappers.RecordEpisodeStatistics(Cards(open)), steps=300, out="run", **QUICK)
    for one in (run, vl.load("run")):
        with pytest.raises(vl.ValuelabError, match=words):
            one.act([seen])
        assert one.act([seen], [0, 1]) == 1


def test_the_books_masks_hold_in_a_plain_loop():
    run = vl.train("maximisation-bias", "double-q-learning", episodes=300)
    assert agrees(run, played(run, run.make_env(), 200))


# Layouts


@pytest.mark.parametrize("is_instance", [False, True])
def test_a_random_lake_is_one_lake(is_instance):
    own = gym.make("FrozenLake-v1", **LAKE)
    env, arguments = (own, None) if is_instance else ("FrozenLake-v1", LAKE)
    run = vl.train(env, "value-iteration", env_args=arguments, out="run", **QUICK)
    lake, loaded = (own if is_instance else run.make_env()).unwrapped.desc, vl.load("run")
    for other in (loaded.make_env(), loaded.task.rendered()):
        with other:
            np.testing.assert_array_equal(other.unwrapped.desc, lake)
    assert played(loaded, gym.make("FrozenLake-v1", desc=lake, is_slippery=False)) == 1


DRAWS = {
    "global": lambda: random.random(),
    "numpy": lambda: np.random.default_rng().random(),
    "own": lambda: random.Random().random(),
    "system": lambda: int.from_bytes(os.urandom(4)) / 2**32,
}


class Bandit(gym.Env):
    action_space, observation_space = gym.spaces.Discrete(4), gym.spaces.Discrete(1)

    def __init__(self, draw="numpy", copyable=True):
        self.arms = [DRAWS[draw]() for _ in range(4)]
        if not copyable:
            self.best = lambda: max(self.arms)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.arms[action], True, False, {}


@pytest.mark.parametrize("copyable", [True, False])
@pytest.mark.parametrize("draw", DRAWS)
def test_what_is_drawn_when_built_is_kept(draw, copyable):
    run = vl.train(Bandit, steps=400, env_args={"draw": draw, "copyable": copyable}, out="run", **QUICK)
    arms = run.make_env().unwrapped.arms
    assert run.grade.optimal_return == pytest.approx(max(arms))
    assert run.grade.mean_return == pytest.approx(arms[run.act(0)])
    assert vl.load("run", env=Bandit).make_env().unwrapped.arms == arms
    assert draw == "system" or any("draw_per_seed" in note for note in run.task.notes)


class LateBandit(Bandit):
    """It draws its arms at the first reset, and keeps them."""

    def __init__(self, draw="numpy", copyable=True):
        self.arms, self.draw = None, draw
        if not copyable:
            self.best = lambda: max(self.arms)

    def reset(self, *, seed=None, options=None):
        gym.Env.reset(self, seed=seed)
        self.arms = self.arms or [DRAWS.get(self.draw, self.np_random.random)() for _ in range(4)]
        return 0, {}


@pytest.mark.parametrize("copyable", [True, False])
@pytest.mark.parametrize("draw", ["np_random", "numpy", "system"])
def test_what_is_drawn_at_the_first_reset_is_kept(draw, copyable):
    arguments = {"draw": draw, "copyable": copyable}
    run = vl.train(LateBandit, steps=400, seed=3, env_args=arguments, out="run", **QUICK)
    for one in (run, vl.load("run", env=LateBandit)):
        (env := one.make_env()).reset(seed=7)
        arms = env.unwrapped.arms
        assert run.grade.optimal_return == pytest.approx(max(arms))
        assert run.grade.mean_return == run.values(0).max() == pytest.approx(arms[run.act(0)])
    assert any("first reset" in note for note in run.task.notes)


def test_an_instance_and_each_seed_keep_their_first_reset_too():
    run = vl.train(env := LateBandit("np_random"), steps=400, seed=3)
    assert run.grade.optimal_return == pytest.approx(max(env.arms))
    arguments = {"draw": "np_random", "draw_per_seed": True}
    runs = vl.compare(LateBandit, "q-learning", seeds=2, steps=200, env_args=arguments, **QUICK).runs
    best = [max(run.make_env().unwrapped.arms) for run in runs]
    assert [run.grade.optimal_return for run in runs] == pytest.approx(best)
    assert best[0] != best[1]


def test_what_is_drawn_at_every_reset_is_no_layout():
    class Noting(Far):
        first_seed = None

        def reset(self, *, seed=None, options=None):
            self.first_seed = seed if self.first_seed is None else self.first_seed
            return super().reset(seed=seed)

    assert not hasattr(open_task(Noting).make_env().unwrapped, "x")


def test_a_layout_is_kept_without_numpys_private_name(monkeypatch):
    monkeypatch.setattr(np.random, "bit_generator", object())
    arms = vl.train(Bandit, steps=100, out="run", **QUICK).make_env().unwrapped.arms
    assert open_task(Bandit).make_env().unwrapped.arms != arms
    assert vl.load("run", env=Bandit).make_env().unwrapped.arms == arms


def test_generators_are_unseeded_again_after_building():
    def make():
        imported.append(random.seed)
        return Bandit()

    imported, draws = [], set()
    for _ in range(2):
        open_task(make)
        imported[-1]()
        draws |= {random.random(), *(draw() for draw in DRAWS.values())}
    assert len(draws) == 10


def test_a_layout_that_cannot_be_had_again_is_refused():
    vl.train(Bandit(), steps=100, out="run", **QUICK)
    with pytest.raises(vl.ValuelabError, match="its rewards were"):
        vl.load("run", env=Bandit()).make_env()

    def hiding():
        env, prize = Bandit(), DRAWS["system"]()
        env.step = lambda action: (0, prize, True, False, {})
        return env

    with pytest.raises(vl.ValuelabError, match="different each time that it is built"):
        vl.train(hiding)


def test_a_format_1_run_on_a_random_lake_is_not_shown_on_another():
    vl.train("FrozenLake-v1", steps=100, env_args=LAKE, out="run", **QUICK)
    Path("run/environment.json").unlink()
    with pytest.raises(vl.ValuelabError, match="was not saved"):
        reopen_task(json.loads(Path("run/run.json").read_bytes())["environment"], Path("run"))


def test_each_seed_can_have_a_draw_of_its_own():
    arguments = {"draw_per_seed": True}
    runs = vl.compare(Bandit, "q-learning", seeds=3, steps=200, env_args=arguments, out="all", **QUICK).runs
    best = [max(vl.load(run.path, env=Bandit).make_env().unwrapped.arms) for run in runs]
    assert len(set(best)) == 3
    assert [run.grade.optimal_return for run in runs] == pytest.approx(best)
    assert len(vl.gather("all").environments) == 1


def test_each_seed_can_have_a_lake_of_its_own():
    arguments = LAKE | {"draw_per_seed": True}
    runs = vl.compare("FrozenLake-v1", "value-iteration", seeds=3, jobs=2, env_args=arguments).runs
    lakes = [run.make_env().unwrapped.desc for run in runs]
    assert len({lake.tobytes() for lake in lakes}) == 3
    for run, lake in zip(runs, lakes, strict=True):
        assert played(run, gym.make("FrozenLake-v1", desc=lake, is_slippery=False)) == 1


def test_a_run_is_graded_again_on_its_own_draw_and_told_of_another_environment(capsys):
    arguments = LAKE | {"draw_per_seed": True}
    run = vl.train("FrozenLake-v1", "value-iteration", seed=2, env_args=arguments, out="run", **QUICK)
    assert vl.grade("FrozenLake-v1", "run", env_args=arguments) == run.grade
    assert "trained on" not in capsys.readouterr().err
    assert vl.grade("FrozenLake-v1", "run", env_args=arguments | {"is_slippery": True}).mean_return < 1
    assert "not as run was trained on" in capsys.readouterr().err


# Statistics


class Far(gym.Env):
    """Says whether a number is above 1,000. Only its distance from the running mean is any use."""

    action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Box(990, 1010, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(990, 1010)
        return self.shown(), {}

    def shown(self):
        return np.float32([self.x])

    def step(self, action):
        return self.shown(), float(action == (self.x > 1000)), True, False, {}


class Centred(Far):
    """It keeps the statistics itself."""

    observation_space, mean, count = None, 0.0, 0

    def shown(self):
        self.count += 1
        self.mean += (self.x - self.mean) / self.count
        return np.float32([self.x - self.mean])


def normalised():
    return gym.wrappers.NormalizeObservation(Far())


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (normalised, lambda env: env.get_wrapper_attr("obs_rms").count),
        (Centred, lambda env: env.unwrapped.count),
    ],
)
def test_statistics_are_graded_saved_and_checkpointed(make, count):
    with stopped_at(1000):
        vl.train(make, steps=1500, out="run", **QUICK)
    (run,) = vl.resume("run", env=make, plots=False).runs
    for one in (run, vl.load("run", env=make)):
        assert count(one.make_env()) == pytest.approx(2 * 1500, abs=10)  # A reset and a step each.
        assert agrees(one, played(one, one.make_env(), 200))
    assert run.grade.mean_return > 0.8


def test_statistics_that_cannot_be_frozen_do_not_drift_between_episodes():
    run = vl.train(Centred, steps=300)
    env = run.make_env()
    first = env.reset(seed=0)[0], env.unwrapped.count
    played(run, env, 50)
    assert (env.reset(seed=0)[0], env.unwrapped.count) == first


def test_statistics_come_back_from_a_worker_frozen():
    def make():
        return gym.wrappers.NormalizeReward(gym.wrappers.NormalizeObservation(gym.make("CartPole-v1")))

    here, there = (vl.compare(make, "q-learning", seeds=2, steps=500, jobs=jobs).runs for jobs in (1, 2))
    assert [run.env_state.statistics for run in here] == [run.env_state.statistics for run in there]
    played(there[1], env := there[1].make_env())
    for name in ("obs_rms", "return_rms"):
        assert 500 <= env.get_wrapper_attr(name).count == here[1].make_env().get_wrapper_attr(name).count


@pytest.mark.parametrize("is_updating", [True, False])
def test_the_instance_that_was_trained_on_can_be_named_again(is_updating):
    vl.train(env := normalised(), steps=300, out="run", **QUICK)
    env.update_running_mean, before = is_updating, random.getstate()
    played(run := vl.load("run", env=env), again := run.make_env())
    assert again.get_wrapper_attr("obs_rms").count == env.obs_rms.count
    assert again.get_wrapper_attr("obs_rms").mean == env.obs_rms.mean
    assert (env.update_running_mean, random.getstate()) == (is_updating, before)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("statistics.json", '{"NormalizeObservation.obs_rms.mean": {"array": 1}}'),
        ("statistics.json", "["),
        ("environment.json", '{"goal": 1}'),
        ("environment.json", None),
    ],
)
def test_a_damaged_or_missing_file_about_the_environment_is_named(file, text):
    vl.train(normalised, steps=20, out="run", **QUICK)
    Path("run", file).write_text(text) if text else Path("run", file).unlink()
    with pytest.raises(vl.ValuelabError, match="damaged"):
        vl.load("run", env=normalised).make_env()


# Goals


class TwoExits(gym.Env):
    action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.MultiDiscrete([1, 5])

    def reset(self, *, seed=None, options=None):
        self.at = 1
        return (0, self.at), {}

    def step(self, action):
        self.at += 2 * int(action) - 1
        return (0, self.at), {0: 1.0, 4: 5.0}.get(self.at, 0.0), self.at in (0, 4), False, {}


@pytest.mark.parametrize(
    ("goal", "success"),
    [({"success_reward": 5}, 0), ({"success_at": (0, 4)}, 0), ({"success_at": [(0, 0), (0, 4)]}, 1)],
)
def test_a_named_goal_decides_success_and_is_saved(goal, success):
    run = vl.train(TwoExits(), steps=2000, gamma=0.1, env_args=goal, out="run", **QUICK)
    assert (run.grade.mean_return, run.grade.success_rate) == (1, success)
    env = vl.load("run", env=TwoExits()).make_env()
    env.reset()
    assert env.step(0)[4]["is_success"] == success


class Hurried:
    """Its `done` is both the goal and a limit of four steps. Moving works seven times in ten."""

    action_space = gym.spaces.Discrete(2)

    def reset(self):
        self.at = self.clock = 0
        return 0

    def step(self, action):
        self.at, self.clock = self.at + bool(action and random.random() < 0.7), self.clock + 1
        return self.at, float(self.at == 3), self.at == 3 or self.clock == 4, {}


@pytest.mark.parametrize("goal", [{}, {"success_reward": 1}, {"success_at": 3}])
def test_a_goal_on_the_limits_very_step_counts(goal):
    task, last_steps = open_task(Hurried, goal), set()
    with task.hosting():
        env = task.simulator(np.random.default_rng(0), Indexer.of(task.spaces), True)
        for _ in range(50):
            env.reset()
            last = [env.step(action) for action in (0, 1, 1, 1)][-1]
            last_steps.add((last[0], env.succeeded()))
    assert last_steps == {(0, False), (1, True)}


def test_a_goal_can_be_named_in_a_toy_text_environment(capsys):
    hole = ["--env-arg", "success_at=[5,7]", "--env-arg", "is_slippery=false"]
    main(["train", "value-iteration", "FrozenLake-v1", *hole, "--no-plots", "--json"])
    (run,) = json.loads(capsys.readouterr().out)["runs"]
    assert (run["mean_return"], run["success_rate"]) == (1, 0)


def test_an_environment_keeps_an_argument_of_the_same_name():
    def make(success_reward):
        return gym.wrappers.TransformReward(TwoExits(), lambda reward: reward * success_reward)

    assert vl.solve(make, env_args={"success_reward": 2}).optimal_return == 10


@pytest.mark.parametrize(
    ("env", "arguments", "words"),
    [
        ("FrozenLake-v1", {"success_at": (3, 3)}, "here is 1 number"),
        (TwoExits, {"success_at": 4}, "here is 2 numbers"),
        (TwoExits, {"success_at": "goal"}, "takes numbers"),
        (TwoExits, {"success_reward": "high"}, "takes a number"),
        (TwoExits, {"draw_per_seed": True}, "leave it out"),
        (TwoExits(), {"draw_per_seed": True}, "built already"),
    ],
)
def test_a_reserved_argument_that_cannot_apply_is_refused(env, arguments, words):
    with pytest.raises(vl.ValuelabError, match=words):
        open_task(env, arguments)


# Folders and edits

WALK = """
import os, gymnasium as gym, numpy as np
PRIZE = 10
MODE = "easy"

class Walk(gym.Env):
    action_space = gym.spaces.Discrete(2)
    def __init__(self, noise=0.0, length=20):
        self.noise, self.length = noise, length
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = self.clock = 0
        return 0.0, {}
    def bonus(self):
        return 7 if MODE else None
    def step(self, action):
        self.at, self.clock = (self.at + 1) * int(action), self.clock + 1  # One slip, and it is back.
        won, seen = self.at == self.length, self.at + self.noise * self.np_random.random()
        return seen, PRIZE + self.bonus() if won else -1, won, self.clock >= 100, {}
"""


def begun(text=WALK, **arguments):
    Path("envs").mkdir()
    Path("envs/walk.py").write_text(text)
    with stopped_at(300):
        vl.compare("envs/walk.py", "q-learning", seeds=2, steps=600, env_args=arguments, out="out", **QUICK)


@pytest.mark.parametrize(
    ("noise", "old", "new", "words"),
    [
        (0, "= 10", "= 20", "its rewards were 17, -1, and are now 27, -1"),
        (0, ">= 100", ">= 90", "its step limit was 100, and is now 90"),
        (0.5, "= 10", "= 20", "PRIZE was 10, and is now 20"),
        (0.5, '"easy"', '"hard"', "MODE was word"),
        (0.5, "return 7", "return 8", "the code of Walk.bonus has lost 7 and gained 8"),
        (0.5, "length=20", "length=21", "env.length was 20, and is now 21"),
        (0.5, "self.at + self.noise", "self.at - self.noise", "another observation at step 1"),
    ],
)
def test_a_changed_environment_is_refused_with_what_changed(noise, old, new, words):
    begun(noise=noise)
    Path("envs/walk.py").write_text(WALK.replace(old, new))
    with pytest.raises(vl.ValuelabError, match=words):
        vl.resume("out", env="envs/walk.py")
    with pytest.raises(vl.ValuelabError, match=words):
        vl.load("out/q-learning-seed0", env="envs/walk.py").make_env()


@pytest.mark.parametrize("noise", [0, 0.5])
def test_a_harmless_edit_resumes_from_the_checkpoint_in_the_runs_folder(noise, capsys):
    begun(noise=noise)
    assert Path("out/q-learning-seed0/checkpoint.safetensors").is_file()
    Path("envs/walk.py").write_text(f"# A remark.\n{WALK}    def render(self):\n        print(42)\n")
    runs = vl.resume("out", env="envs/walk.py", plots=False).runs
    assert [(str(run.path), run.steps) for run in runs] == [(f"out/q-learning-seed{n}", 600) for n in (0, 1)]
    assert "damaged" not in capsys.readouterr().err
    assert {path.name for path in Path("envs").iterdir()} <= {"walk.py", "__pycache__"}


def test_a_number_beside_text_is_compared_and_the_text_is_not_saved():
    text = WALK.replace("PRIZE = 10", 'RULES = {"key": "s3cret", "prize": 10}').replace(
        "PRIZE", 'RULES["prize"]'
    )
    begun(text, noise=0.5)
    assert "s3cret" not in Path("out/q-learning-seed0/environment.json").read_text()
    Path("envs/walk.py").write_text(text.replace(": 10", ": 20"))
    with pytest.raises(vl.ValuelabError, match=r"RULES was \{'prize': 10}, and is now \{'prize': 20}"):
        vl.resume("out", env="envs/walk.py")


def test_what_exploring_meets_in_a_random_environment_is_compared():
    def making(prize):
        class Far(TwoExits):
            def step(self, action):
                self.at = 2 if self.at == 1 and random.random() < 0.001 else 1
                return (0, 1), float(prize) if self.at == 2 else 0.0, True, False, {}

        return Far

    vl.train(making("1e1"), steps=50, out="run", **QUICK)
    assert vl.load("run", env=making("10.")).make_env()
    with pytest.raises(vl.ValuelabError, match="now meets other steps or rewards"):
        vl.load("run", env=making("2e1"))


def test_an_untouched_environment_is_watched_and_played_unexplored(monkeypatch):
    Path("walk.py").write_text(f"{WALK}    def render(self):\n        print(self.at)\n")
    run = vl.train("walk.py", steps=2000, env_args={"length": 3}, out="run", **QUICK)
    Path("notes.csv").write_text("no table here")
    with monkeypatch.context() as patch:
        patch.setattr("valuelab.envs.python.task.study", lambda *_: pytest.fail("It was explored."))
        main(["watch", "run", "--env", "walk.py", "--gif", "run.gif"])
        loaded = vl.load("run", env="walk.py")
        assert played(loaded, loaded.make_env()) == run.grade.mean_return
        for file, words in (("missing.csv", "missing.csv"), ("notes.csv", "holds no table")):
            with pytest.raises(vl.ValuelabError, match=words):
                vl.grade("walk.py", file)
    assert loaded.task.truth.model.states == 3
    # No number changes, and the first steps never get so far.
    vl.train("walk.py", steps=50, out="far", **QUICK)
    Path("walk.py").write_text(Path("walk.py").read_text().replace("PRIZE + self", "PRIZE - self"))
    with pytest.raises(vl.ValuelabError, match="its rewards were 17, -1, and are now 3, -1"):
        vl.load("far", env="walk.py").make_env()


def test_a_crash_can_be_mended():
    Path("walk.py").write_text(WALK.replace("        won,", "        assert self.clock < 50\n        won,"))
    with pytest.raises(vl.EnvCrashed):
        vl.train("walk.py", steps=600, env_args={"noise": 0.5}, out="out", **QUICK)
    Path("walk.py").write_text(WALK)
    assert vl.resume("out", env="walk.py", plots=False).runs[0].outcome.status == "finished"


def test_other_arguments_are_taken_to_be_meant_and_two_versions_are_gathered_apart(capsys):
    for out, prize in (("a", "10"), ("b", "10"), ("c", "20")):
        Path("walk.py").write_text(WALK.replace("= 10\n", f"= {prize}\n"))
        vl.train("walk.py", steps=50, seed=ord(out), env_args={"length": 3}, out=out, **QUICK)
    assert [len(env_runs.groups["q-learning"]) for env_runs in vl.gather(["a", "b", "c"]).environments] == [
        2,
        1,
    ]
    assert vl.load("c", env="walk.py", env_args={"length": 4}).make_env().unwrapped.length == 4
    assert "has changed" in capsys.readouterr().err


def test_a_sweep_refuses_a_changed_environment():
    Path("walk.py").write_text(WALK)
    text = 'env = "walk.py"\nagent = "q-learning"\n[env_args]\nlength = 3\n[grid]\nsteps = [500, 600]\n'
    with stopped_at(300):
        vl.sweep(text, out="out", **QUICK)
    Path("walk.py").write_text(WALK.replace("= 10\n", "= 20\n"))
    with pytest.raises(vl.ValuelabError, match="its rewards were"):
        vl.resume("out", env="walk.py")


def test_an_environment_may_change_folder(tmp_path):
    Path("assets").mkdir()
    Path("assets/start").write_text("1")

    class Wandering(TwoExits):
        def __init__(self):
            os.chdir("assets")
            self.uncopyable = lambda: self

        def reset(self, *, seed=None, options=None):
            self.at = int(Path("start").read_text())
            return (0, self.at), {}

    run = vl.train(Wandering, steps=500, out="run", checkpoint_seconds=0, **QUICK)
    assert played(run, run.make_env()) == run.grade.mean_return
    assert (Path.cwd(), *Path("assets").iterdir()) == (tmp_path, Path("assets/start"))
    assert vl.load("run").steps == 500


@pytest.mark.parametrize("has_init", [True, False])
def test_a_file_inside_a_package_may_import_from_above(has_init):
    Path("game/envs").mkdir(parents=True)
    Path("game/rules.py").write_text("PRIZE = 30")
    Path("game/envs/walk.py").write_text(WALK.replace("PRIZE = 10", "from ..rules import PRIZE"))
    if has_init:
        Path("game/__init__.py").write_text("from .envs.walk import Walk")
        Path("game/envs/__init__.py").touch()
    assert vl.solve("game/envs/walk.py", env_args={"length": 3}).optimal_return == 35


def test_the_oldest_gym_api_runs():
    assert vl.solve(CASES / "faults" / "underscore_api.py").optimal_return == 1
