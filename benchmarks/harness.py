"""What the benchmarks share: the agents, the mazes, and peers in environments of their own."""

import json
import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import valuelab as vl
from valuelab.agents import catalogue
from valuelab.maze.files import to_toml
from valuelab.maze.generate import generate

HERE = Path(__file__).parent
PEERS = {
    "jax": "jax==0.10.2 gymnasium==1.4.0 scipy==1.17.1",
    # Later releases of rejax and JAX run this work some seventy times slower.
    "rejax": "rejax==0.1.0 jax==0.4.30 jaxlib==0.4.30 gymnax==0.0.8 flax==0.10.4 optax==0.2.5 chex==0.1.90 "
    "distrax==0.1.5 evosax==0.1.6 numpy==2.0.2 scipy==1.14.1",
    "sb3": "stable-baselines3==2.9.0 torch==2.13.0",
    "mushroom": "mushroom-rl==1.10.1 torch==2.13.0 gymnasium==1.4.0",
}
AGENTS = dict(sorted(catalogue.AGENTS.items()))


def fresh_maze(side, badges=3, **rules):
    """A maze of rooms that nothing was tuned on, with one cell in 30 hell."""
    return generate(side, "rooms", badges, side * side // 30, seed=70_000 + side, **rules)


def peer_python(name):
    """The interpreter of a peer's environment, installed on first use."""
    folder = HERE / ".peers" / name
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (folder / "ready").exists():
        print(f"Installing {name} in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEERS[name].split()], check=True)
        (folder / "ready").touch()
    return python


def run_peer(environment, script, maze="forest", **options):
    """The number that a script in peers/ prints, given a maze's layout."""
    layout = tomllib.loads(to_toml(vl.load_maze(maze)))["layout"]
    command = [peer_python(environment), "-W", "ignore", HERE / "peers" / f"{script}.py"]
    given = json.dumps({"layout": layout, "options": options})
    done = subprocess.run(command, input=given, text=True, stdout=subprocess.PIPE, check=True)
    return float(done.stdout.split()[-1])
