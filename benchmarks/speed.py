"""valuelab beside its peers, in one run. Name sections to run only those: python benchmarks/speed.py dqn"""

import sys
import tempfile
import time

import gymnasium as gym
import numpy as np
from harness import command, cores, fastest, heading, measure, row, run_peer, short, steps_per_second

import valuelab as vl
from valuelab.maze.generate import generate


def ratio(work, ours, peer, theirs, target=None, unit="steps/s"):
    verdict = "" if target is None else f"{target}×{'' if ours / theirs >= target else ', missed'}"
    row(work, f"{short(ours)} {unit}", f"{peer}: {short(theirs)}", f"{short(ours / theirs)}×", verdict)


def bound(work, ours, most, unit):
    row(work, f"{short(ours)} {unit}", "", "", f"under {most:,} {unit}{'' if ours < most else ', missed'}")


@cores(1)
def q_learning():
    ours = steps_per_second(vl.QLearning.classic(), repeats=20)
    ratio("Classic Q-learning", ours, "JAX scan", run_peer("jax", "jax_q_learning"), 2)
    ratio("Classic Q-learning", ours, "NumPy loop", run_peer("jax", "numpy_q_learning", episodes=10_000))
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
def solving():
    maze = generate(300, "open", badges=0, hells=300, seed=7, slip=0.2)
    solutions = [vl.solve(maze) for _ in range(3)]
    options = {"gamma": 0.99, "slip": 0.2, "answer": solutions[0].optimal_value}
    theirs = run_peer("jax", "scipy_value_iteration", maze, **options)
    ours = 1 / min(solution.solve_seconds for solution in solutions)
    ratio("Solving a slippery 300×300 maze", ours, "SciPy loop", theirs, 5, "solves/s")


def _stepping_rate(env, actions):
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
        _stepping_rate(gym.make(name), actions[:100].ravel().tolist())
        for name in ("valuelab:Maze-v0", "FrozenLake8x8-v1")
    )
    ratio("`gym.make` stepping", ours, "FrozenLake", theirs, 3)
    ours = _stepping_rate(gym.make_vec("valuelab:Maze-v0", 1024), actions)
    ratio("`make_vec` ×1024", ours, "gymnax", run_peer("rejax", "gymnax_stepping"), 3)


@cores(2)
def commands():
    with tempfile.TemporaryDirectory() as cache:
        bound("`compare`, the first time", command("compare", NUMBA_CACHE_DIR=cache)[0], 40, "s")
        bound("`compare` afterwards", command("compare", NUMBA_CACHE_DIR=cache)[0], 15, "s")
    for agent in ("q-learning", "dqn"):
        peaks = [command(f"train {agent} --preset classic")[1] for _ in range(2)]
        bound(f"Memory of `train {agent} --preset classic`", peaks[1], 300, "MB")
    ours = min(command("train q-learning --preset classic --no-plots")[0] for _ in range(3))
    start = time.perf_counter()
    run_peer("jax", "numpy_q_learning", episodes=50_000)
    theirs = time.perf_counter() - start
    ratio(
        "The whole classic `train --no-plots` command", 60 / ours, "NumPy script", 60 / theirs, 10, "runs/min"
    )
    bound("`valuelab --help`", min(command("--help")[0] for _ in range(5)), 0.3, "s")
    bound("`import valuelab`", min(measure("-c", "import valuelab")[0] for _ in range(5)), 0.3, "s")


SECTIONS = {section.__name__: section for section in (q_learning, dqn, solving, stepping, commands)}

if __name__ == "__main__":
    heading("Work", "valuelab", "Peer", "Ratio", "Target")
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
