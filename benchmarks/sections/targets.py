"""Q-learning, DQN, the solver, the environments and the main commands, each against its target."""

import csv
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from harness import HERE, run_peer
from meter import command, cores, fastest, measure, steps_per_second
from tables import bound, ratio

import valuelab as vl
from valuelab.maze.generate import generate


@cores(1)
def q_learning():
    ours = steps_per_second(vl.QLearning.classic(), repeats=20)
    ratio("Classic Q-learning", ours, "JAX scan", run_peer("jax", "jax_q_learning"), 2)
    ratio("Classic Q-learning", ours, "NumPy loop", run_peer("jax", "numpy_q_learning", episodes=5000))
    for name, episodes in [("FrozenLake8x8-v1", 3000), ("Taxi-v4", 500)]:
        ours = steps_per_second(vl.QLearning.classic(steps=5_000_000), name)
        theirs = run_peer("jax", "numpy_q_learning", env=name, episodes=episodes)
        ratio(f"Classic Q-learning on {name}", ours, "NumPy loop", theirs, 500)


@cores(1)
def dqn():
    for width, batch, steps, target in [(16, 16, 200_000, 2.5), (64, 64, 20_000, 2), (256, 64, 2000, 1.5)]:
        shape = {"hidden": [width, width], "batch_size": batch, "warmup_steps": batch}
        work, ours = (
            f"DQN {width}×{width}, batch {batch}",
            steps_per_second(vl.DQN.classic(**shape, steps=steps)),
        )
        ratio(work, ours, "rejax", run_peer("rejax", "rejax_dqn", **shape, steps=steps), target)
        by_hand = run_peer("rejax", "jax_dqn", **shape, steps=steps)
        ratio(work, ours, "JAX by hand", by_hand, 1 if width == 256 else None)
        if width == 16:
            ratio(work, ours, "Stable-Baselines3", run_peer("sb3", "sb3_dqn", **shape, steps=1500))


@cores(1)
def dqn_options():
    plain = vl.DQN.classic(hidden=(64, 64), batch_size=64, warmup_steps=64, steps=20_000)
    everything = plain.replace(double=True, dueling=True, prioritised=True, n_step=3)
    ratio(
        "DQN 64×64 with all four options", steps_per_second(everything), "plain", steps_per_second(plain), 0.5
    )

    from torch import nn

    def network(shape, outputs):
        return nn.Sequential(
            nn.Linear(*shape, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, outputs)
        )

    ours = steps_per_second(vl.DQN.classic(network=network, batch_size=64, warmup_steps=64, steps=3000))
    theirs = run_peer("sb3", "sb3_dqn", hidden=[64, 64], batch_size=64, warmup_steps=64, steps=1500)
    ratio("DQN 64×64 as a PyTorch module", ours, "Stable-Baselines3", theirs, 2)


class Ring(gym.Env):
    """An environment that does next to nothing, so that what is timed is the calling of it."""

    observation_space, action_space = gym.spaces.Discrete(50), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.at = 0
        return 0, {}

    def step(self, action):
        self.at = (self.at + 1) % 50
        return self.at, 0.0, self.at == 0, False, {}


@cores(1)
def python_envs():
    ours = 1e6 / steps_per_second(vl.QLearning.classic(steps=500_000), Ring)
    bound("A step of an empty Python environment, learning included", ours, 3, "µs")
    coursework = f"{HERE / 'coursework.py'}:Warehouse"
    seconds = min(measure("-m", "valuelab", "check", coursework).seconds for _ in range(2))
    bound("`check` on a 10×10 coursework environment", seconds, 5, "s")


@cores(1)
def solving():
    maze = generate(300, "open", badges=0, hells=300, seed=7, slip=0.2)
    solutions = [vl.solve(maze) for _ in range(3)]
    options = {"gamma": 0.99, "slip": 0.2, "answer": solutions[0].optimal_value}
    theirs = run_peer("jax", "scipy_value_iteration", maze, **options)
    ours = 1 / min(solution.solve_seconds for solution in solutions)
    ratio("Solving a slippery 300×300 maze", ours, "SciPy loop", theirs, 5, "solves/s")
    # These mazes allow about 4,000 steps. In the last, the policy spreads over half of the states.
    for style, slip in [("corridors", 0), ("rooms", 0.2), ("open", 0.2)]:
        with tempfile.TemporaryDirectory() as folder:
            layout = f"--size 1000 --style {style} --badges 0 --hells 2000 --seed 7"
            command(f"generate {layout} --env-arg slip={slip} --out maze.toml", folder=folder)
            np.save(Path(folder, "policy.npy"), np.random.default_rng(0).choice([1, 3], (1000, 1000)))
            seconds, megabytes, _ = command("grade maze.toml policy.npy --no-plots", folder=folder)
        bound(f"Reading, solving and grading a 1000×1000 maze: {style}, slip {slip}", seconds, 15, "s")
        bound("Its memory", megabytes, 2000, "MB")


def stepping_rate(env, actions):
    def run():
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if is_single and (terminated or truncated):
                env.reset()

    is_single = isinstance(env, gym.Env)
    return np.size(actions) / fastest(run)


@cores(1)
def stepping():
    actions = np.random.default_rng(0).integers(4, size=(2000, 1024))
    ours, theirs = (
        stepping_rate(gym.make(name), actions[:100].ravel().tolist())
        for name in ("valuelab:Maze-v0", "FrozenLake8x8-v1")
    )
    ratio("`gym.make` stepping", ours, "FrozenLake", theirs, 3)
    ours = stepping_rate(gym.make_vec("valuelab:Maze-v0", 1024), actions)
    ratio("`make_vec` ×1024", ours, "gymnax", run_peer("rejax", "gymnax_stepping"), 3)


@cores(2)
def main_commands():
    with tempfile.TemporaryDirectory() as cache:
        bound("`compare`, the first time", command("compare", NUMBA_CACHE_DIR=cache).seconds, 40, "s")
        bound("`compare` afterwards", command("compare", NUMBA_CACHE_DIR=cache).seconds, 15, "s")
    for agent in ("q-learning", "dqn"):
        line = f"train {agent} --preset classic"
        command(f"{line} --episodes 10")  # Compiling takes memory too.
        bound(f"Memory of `{line}`", command(line).megabytes, 300, "MB")
    ours = min(command("train q-learning --preset classic --no-plots").seconds for _ in range(3))
    start = time.perf_counter()
    run_peer("jax", "numpy_q_learning", episodes=50_000)
    theirs = time.perf_counter() - start
    ratio(
        "The whole classic `train --no-plots` command", 60 / ours, "NumPy script", 60 / theirs, 10, "runs/min"
    )
    bound("`valuelab --help`", min(command("--help").seconds for _ in range(5)), 0.3, "s")
    bound("`import valuelab`", min(measure("-c", "import valuelab").seconds for _ in range(5)), 0.3, "s")


def _sweep(runs):
    """The whole command's time as a multiple of the training on each of two cores, and its megabytes."""
    text = 'preset = "classic"\nseeds = {}\n[grid]\nlearning_rate = [0.01, 0.02]\n'
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sweep.toml").write_text(text.format(runs // 2))
        seconds, megabytes, _ = command("sweep sweep.toml --out done --no-plots --jobs 2", folder=folder)
        with Path(folder, "done", "results.csv").open(encoding="utf-8-sig") as results:
            training = sum(float(run["train_seconds"]) for run in csv.DictReader(results))
    return seconds / (training / 2), megabytes


@cores(2)
def many_runs():
    line = "train q-learning --preset classic --seeds 1000"
    command("train q-learning --preset classic --seeds 2")
    alone = command(f"{line} --jobs 1").seconds
    seconds, megabytes, _ = command(f"{line} --jobs 2")
    bound("1,000 classic seeds, graded and saved", seconds, 20, "s")
    bound("Their memory", megabytes, 1000, "MB")
    ratio("That whole command on two cores", 1000 / seconds, "one core", 1000 / alone, 1.8, "runs/s")
    one, two = (
        500
        / fastest(lambda jobs=jobs: vl.compare("forest", [vl.QLearning.classic()], seeds=500, jobs=jobs), 2)
        for jobs in (1, 2)
    )
    ratio("`vl.compare`, graded but not saved, on two cores", two, "one core", one, 1.8, "runs/s")
    (_, few), (stretch, many) = _sweep(1000), _sweep(10_000)
    bound("What a sweep of 10,000 such runs adds to their training", 100 * (stretch - 1), 20, "%")
    ratio("Its memory", many, "1,000 runs", few, unit="MB")


class Shop(gym.Env):
    """51 levels of stock × 51 sizes of order, with Poisson demand."""

    observation_space = action_space = gym.spaces.Discrete(51)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = self.day = 0
        return 0, {}

    def step(self, order):
        shelf = min(self.stock + order, 50)
        sold = min(shelf, int(self.np_random.poisson(12)))
        self.stock, self.day = shelf - sold, self.day + 1
        return (
            self.stock,
            5 * sold - 2 * order - 10 * (order > 0) - 0.2 * self.stock,
            False,
            self.day >= 100,
            {},
        )


@cores(1)
def models():
    agent = vl.QLearning.classic
    ours = steps_per_second(agent(steps=5_000_000), "Blackjack-v1")
    ratio("Q-learning on Blackjack", ours, "Gymnasium's steps alone", _blackjack_rate())
    start = time.process_time()
    low, high = vl.solve(Shop, 0.95).intervals["optimal_value"]
    bound(
        f"Estimating a 51×51 shop's optimum, 544: {low:.0f} to {high:.0f}",
        time.process_time() - start,
        30,
        "s",
    )


def _blackjack_rate(games=5000):
    env, start, steps = gym.make("Blackjack-v1"), time.process_time(), 0
    for _ in range(games):
        observation, is_over = env.reset()[0], False
        while not is_over:
            observation, _, is_over, _, _ = env.step(int(observation[0] < 17))
            steps += 1
    return steps / (time.process_time() - start)
