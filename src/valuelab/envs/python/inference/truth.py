"""The model that exploring showed, as a task's truth."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from valuelab.envs.python.exploring.random_walk import RandomWalk
from valuelab.envs.python.hosting.host import Goal
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.model import Fitted, infer_model
from valuelab.envs.python.study import Study


@dataclasses.dataclass(frozen=True, eq=False)
class InferredTruth(Fitted):
    """Each grade plays the real environment, and tests the model on those steps."""

    source: Source
    goal: Goal | None
    is_cut_off: bool  # The step limit hides some states.
    truncates_plainly: bool  # So that `terminated` at the step limit is a true ending.
    optima: dict[float, Any] = dataclasses.field(default_factory=dict)  # By γ, once they are estimated.
    failures: list[str] = dataclasses.field(default_factory=list)  # The tests that it has failed.


def truth_of(
    source: Source, walk: RandomWalk, found: Study, goal: Goal | None, max_steps: int
) -> InferredTruth | None:
    """The model of what was seen, however rough."""
    is_x_first = isinstance(walk.sample, Mapping) and bool({"x", "col", "column"} & walk.sample.keys())
    fitted = infer_model(found.seen, goal, max_steps, is_x_first) if found.seen else None
    if fitted is None:
        return None
    return InferredTruth(
        **vars(fitted),
        source=source,
        goal=goal,
        is_cut_off=found.is_cut_off,
        truncates_plainly=found.truncates_plainly,
    )
