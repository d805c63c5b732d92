"""How well each agent's defaults learn, on mazes and seeds that they were not tuned on.

python benchmarks/learning.py targets [WORD]    the promises made for q-learning, dqn and linear-sarsa
python benchmarks/learning.py table [WORD]      every agent on every task, over fewer seeds

WORD keeps only the rows that contain it.
"""

import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from harness import AGENTS
from tables import heading, machine, row, verdict

import valuelab as vl
from valuelab.maze.generate import generate

FIRST_SEED = 500  # Tuning used seeds from 1000 up.
STYLES = ("corridors", "rooms", "open")


def is_optimal(grade):
    return bool(grade.optimal)


def is_near(grade):
    return grade.gap is not None and grade.gap <= 0.01 * abs(grade.optimal_value)


class Work(NamedTuple):
    name: str
    passes: Callable
    maze: Callable | None = None  # From a run's number to its maze; otherwise `name` is a Gymnasium id.

    def runs(self, agent, count):
        """Two at a time, as `compare` trains them on two cores."""
        if not self.maze:
            return vl.compare(self.name, [agent], seed=FIRST_SEED, seeds=count, jobs=2).runs
        with ThreadPoolExecutor(2) as threads:
            numbers = range(FIRST_SEED, FIRST_SEED + count)
            return list(threads.map(lambda n: vl.train(self.maze(n), agent, seed=n), numbers))


def mazes(name, passes, sizes, badges, **more):
    def maze(number):
        size = sizes[number // len(STYLES) % len(sizes)]
        return generate(size, STYLES[number % len(STYLES)], badges, size * size // 14, number, **more)

    return Work(name, passes, maze)


def control(name, threshold):
    return Work(name, lambda grade: grade.mean_return is not None and grade.mean_return >= threshold)


LARGE = mazes("mazes to 30×30, 4 badges", is_optimal, (10, 20, 30), 4)
SMALL = mazes("10×10 mazes, 3 badges", is_near, (10,), 3)
SLIPPERY = mazes("10×10 mazes, slip 0.2", is_near, (10,), 3, slip=0.2)
GUARDED = mazes("15×15 mazes, a key, 2 doors, 2 patrols", is_optimal, (15,), 3, doors=2, patrols=2, mud=8)
TOY_TEXT = [
    Work(name, is_near) for name in ("FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4", "CliffWalking-v1")
]
CART_POLE, MOUNTAIN_CAR = control("CartPole-v1", 475), control("MountainCar-v0", -110)
HARDER = [control("Acrobot-v1", -100), MOUNTAIN_CAR, control("LunarLander-v3", 200)]

# Agent, work, runs, the share that must pass, and the seconds allowed.
TARGETS = [
    ("q-learning", LARGE, 108, 0.99, 1),
    ("q-learning", GUARDED, 60, 0.95, 2),
    *(("q-learning", work, 40, 0.95, 2) for work in (SLIPPERY, *TOY_TEXT)),
    ("dqn", SMALL, 30, 0.9, 5),
    ("dqn", CART_POLE, 20, 0.95, 6),
    ("linear-sarsa", MOUNTAIN_CAR, 10, 0.8, 10),
    *(("dqn", work, 10, 0.8, 60) for work in HARDER),
]


def targets(word=""):
    heading("Agent", "Work", "Passed", "Median time", "Longest", "Target")
    for agent, work, count, share, allowed in TARGETS:
        if word in f"{agent} {work.name}":
            runs = work.runs(agent, count)
            passed, times = sum(work.passes(run.grade) for run in runs), [run.train_seconds for run in runs]
            median = statistics.median(times)
            is_met = passed >= share * count and (median if work is CART_POLE else max(times)) < allowed
            target = verdict(f"{share:.0%} in {allowed} s", is_met)
            row(
                f"`{agent}`", work.name, f"{passed}/{count}", f"{median:.2g} s", f"{max(times):.2g} s", target
            )


def _cell(agent, work):
    """With a model: how many runs passed. Without: their median return."""
    has_model = work.maze or work in TOY_TEXT
    try:
        runs = work.runs(agent, 6 if has_model else 2)
    except vl.ValuelabError:
        return "–"
    if has_model:
        return sum(is_near(run.grade) for run in runs)
    return f"{statistics.median(run.grade.mean_return for run in runs):.0f}"


def table(word=""):
    works = [SMALL, SLIPPERY, LARGE, *TOY_TEXT, CART_POLE, *HARDER]
    heading("Agent", *(work.name for work in works))
    for agent in AGENTS:
        if word in agent:
            row(f"`{agent}`", *(_cell(agent, work) for work in works))


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in ("targets", "table"):
        sys.exit(__doc__)
    machine()
    {"targets": targets, "table": table}[sys.argv[1]](*sys.argv[2:])
