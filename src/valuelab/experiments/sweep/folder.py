"""A sweep's folder: the file as it was given, and what was made of it when the sweep began."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from valuelab.atomic import write_atomically
from valuelab.envs.spaces import Spaces
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.experiments.sweep.file import MAX_RUNS, Design
from valuelab.experiments.sweep.measures import MEASURES
from valuelab.experiments.sweep.plan import Plan
from valuelab.experiments.sweep.table import Shape
from valuelab.training.loading import check_format, reading
from valuelab.training.saving import FORMAT

DESIGN_FILE, SHAPE_FILE = "sweep.toml", "sweep.json"
WINNER_FOLDER, CHECKPOINTS_FOLDER = "winner", "checkpoints"


class Saved(NamedTuple):
    text: str
    shape: Shape
    environment: dict[str, Any]
    spaces: Spaces

    def design(self, folder: Path) -> Design:
        return Design(self.text, str(folder / DESIGN_FILE))

    def is_of(self, task: Task) -> bool:
        return task.spaces.matches(self.spaces)


def save_plan(plan: Plan, shape: Shape, folder: Path) -> None:
    """sweep.json comes last, so a folder that has it can be resumed."""
    record, texts = plan.task.record()
    text = plan.design.text
    description = {"format": FORMAT, "sha256": _digest(text), "shape": shape._asdict()}
    description |= {"environment": record, "spaces": plan.task.spaces.as_dict()}
    for name, content in {**texts, DESIGN_FILE: text, SHAPE_FILE: json.dumps(description, indent=2)}.items():
        write_atomically(folder / name, content)


def read_plan(folder: Path) -> Saved:
    if not (folder / SHAPE_FILE).is_file():
        raise ValuelabError(f"No sweep was begun in {folder}. Start one with valuelab sweep FILE.toml.")
    with reading(folder):
        saved = json.loads((folder / SHAPE_FILE).read_bytes())
        check_format(saved)
        text, shape = (folder / DESIGN_FILE).read_text("utf-8-sig"), Shape(**saved["shape"])
        if saved["sha256"] != _digest(text):
            raise ValuelabError(
                f"{DESIGN_FILE} was edited after the sweep began. Undo that, or sweep it anew."
            )
        sizes = shape.combinations, shape.mazes, shape.seeds
        is_sized = all(type(size) is int and size > 0 for size in sizes) and shape.runs <= MAX_RUNS
        if not (is_sized and shape.measure in MEASURES):
            raise ValueError(f"no sweep has the shape in {SHAPE_FILE}")
        return Saved(text, shape, dict(saved["environment"]), Spaces.from_dict(saved["spaces"]))


def _digest(text: str) -> str:
    return hashlib.sha256("\n".join(text.splitlines()).encode()).hexdigest()
