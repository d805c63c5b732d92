"""The model that exploring showed, as a task's truth."""

from collections.abc import Mapping

from valuelab.envs.python.exploring.random_walk import RandomWalk
from valuelab.envs.python.hosting.host import Goal
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.model import infer_model
from valuelab.envs.python.study import Study
from valuelab.envs.truth import Truth


def truth_of(
    source: Source, walk: RandomWalk, found: Study, goal: Goal | None, max_steps: int
) -> Truth | None:
    """The model of what was seen, however rough."""
    is_x_first = isinstance(walk.sample, Mapping) and bool({"x", "col", "column"} & walk.sample.keys())
    return infer_model(found.seen, goal, max_steps, is_x_first) if found.seen else None
