"""Every agent with its defaults: a graded run through the API, and a saved one from the command line."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import AGENTS, fresh_maze
from meter import call, command
from tables import cost, row

import valuelab as vl
from valuelab.maze.files import to_toml

SIDES, PYTHON_ENV = (10, 60), "CartPole-v1"
PLANNERS = "value-iteration", "policy-iteration"
COLUMNS = (
    "Agent",
    *(
        f"{env}, {way}"
        for env in (*(f"{side}×{side}" for side in SIDES), PYTHON_ENV)
        for way in ("API", "command")
    ),
)


def _both_ways(agent, env, folder):
    """The two run at once, since each uses one core."""
    if agent in PLANNERS and env == PYTHON_ENV:
        return "–", "–"
    vl.train(env if env == PYTHON_ENV else Path(folder, env), agent, steps=5000)  # This compiles.
    warm_up = f"vl.train({env if env == PYTHON_ENV else f'{SIDES[0]}.toml'!r}, {agent!r}, steps=5000)"
    with ThreadPoolExecutor(2) as threads:
        api = threads.submit(call, f"vl.train({env!r}, {agent!r})", warm_up, folder=folder)
        line = threads.submit(command, f"train {agent} {env} --no-plots", folder=folder)
    return cost(api.result()), cost(line.result())


def agents():
    with tempfile.TemporaryDirectory() as folder:
        for side in SIDES:
            Path(folder, f"{side}.toml").write_text(to_toml(fresh_maze(side)), "utf-8")
        envs = *(f"{side}.toml" for side in SIDES), PYTHON_ENV
        for agent in AGENTS:
            row(f"`{agent}`", *(cell for env in envs for cell in _both_ways(agent, env, folder)))
