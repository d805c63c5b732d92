"""Each tabular and linear rule, beside the same rule with the same settings in MushroomRL or NumPy."""

from harness import AGENTS, fresh_maze, run_peer
from meter import cores, steps_per_second
from tables import ratio

MUSHROOM = "MushroomRL", "mushroom", "mushroom_rules", 20_000  # Label, environment, script and steps.
NUMPY = "NumPy loop", "jax", "numpy_rules", 50_000
SHARED = {"gamma": 0.95, "learning_rate": 0.2, "epsilon_start": 0.1, "epsilon_end": 0.1, "trials": 0}
SLIP = 0.1  # With nothing random the values settle, and prioritised sweeping has nothing left to do.
TABULAR = {
    "q-learning": (MUSHROOM, {}),
    "double-q-learning": (MUSHROOM, {}),
    "sarsa": (MUSHROOM, {}),
    "expected-sarsa": (MUSHROOM, {}),
    "n-step-sarsa": (NUMPY, {"n_step": 4}),
    "sarsa-lambda": (MUSHROOM, {"trace_decay": 0.6}),
    "q-lambda": (MUSHROOM, {"trace_decay": 0.6}),
    "monte-carlo": (NUMPY, {}),
    "dyna-q": (NUMPY, {"planning_steps": 5}),
    "prioritised-sweeping": (NUMPY, {"planning_steps": 5}),
}
LINEAR = {"linear-sarsa": (MUSHROOM, {"trace_decay": 0.8}), "linear-q-learning": (NUMPY, {})}


def _on_the_maze(rule, peer, settings):
    label, environment, script, steps = peer
    maze, settings = fresh_maze(10, slip=SLIP), SHARED | settings
    ours = steps_per_second(AGENTS[rule](**settings, observe="position", steps=3_000_000), maze)
    theirs = run_peer(environment, script, maze, rule=rule, env="maze", slip=SLIP, steps=steps, **settings)
    ratio(f"`{rule}`", ours, label, theirs, 100)


def _on_mountain_car(rule, peer, settings):
    label, environment, script, steps = peer
    name, settings = "MountainCar-v0", SHARED | {"gamma": 0.99, "tilings": 16, "tiles": 8} | settings
    ours = steps_per_second(AGENTS[rule](**settings, steps=500_000), name, repeats=2)
    theirs = run_peer(environment, script, rule=rule, env=name, steps=steps, **settings)
    ratio(f"`{rule}` on {name}", ours, label, theirs, 100)


@cores(1)
def rules():
    for rule, (peer, settings) in TABULAR.items():
        _on_the_maze(rule, peer, settings)
    for rule, (peer, settings) in LINEAR.items():
        _on_the_maze(rule, peer, settings | {"tilings": 1})
        _on_mountain_car(rule, peer, settings)
