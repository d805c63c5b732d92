"""A sweep's folder: the file as it was given, what was made of it when the sweep began, and the winner."""

import contextlib
import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from valuelab.atomic import write_atomically
from valuelab.envs.spaces import Spaces
from valuelab.errors import ValuelabError
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import RESULTS_FILE, env_record, resume_command
from valuelab.experiments.gather import gather
from valuelab.experiments.sweep.file import MAX_RUNS, SweepFile
from valuelab.experiments.sweep.plan import Plan
from valuelab.experiments.sweep.table import ResultsTable, Shape
from valuelab.text_files import read_text
from valuelab.training.loading import check_format, reading
from valuelab.training.migrations import FORMAT, upgraded_sweep

SWEEP_FILE, PLAN_FILE = "sweep.toml", "sweep.json"
WINNER_FOLDER, CHECKPOINTS_FOLDER = "winner", "checkpoints"


class SavedPlan(NamedTuple):
    file: SweepFile
    shape: Shape
    environment: dict[str, Any]
    spaces: Spaces
    plots: bool


def is_sweep(folder: Path) -> bool:
    return (folder / PLAN_FILE).is_file()


def save_plan(plan: Plan, shape: Shape, folder: Path, plots: bool) -> None:
    """sweep.json comes last, so a folder that has it can be resumed."""
    record, texts = plan.task.record()
    text = plan.file.text
    description = {"format": FORMAT, "sha256": _digest(text), "shape": shape._asdict(), "plots": plots}
    description |= {"environment": record, "spaces": plan.task.spaces.as_dict()}
    for name, content in {**texts, SWEEP_FILE: text, PLAN_FILE: json.dumps(description, indent=2)}.items():
        write_atomically(folder / name, content)


def read_plan(folder: Path) -> SavedPlan:
    if not is_sweep(folder):
        raise ValuelabError(f"No sweep was begun in {folder}. Start one with valuelab sweep FILE.toml.")
    with reading(folder, PLAN_FILE):
        saved, text = json.loads((folder / PLAN_FILE).read_bytes()), read_text(folder / SWEEP_FILE)
        check_format(saved)
        saved = upgraded_sweep(saved)
        if saved["sha256"] != _digest(text):
            raise ValuelabError(
                f"{SWEEP_FILE} was edited after the sweep began. Undo that, or sweep it anew."
            )
        file, shape = SweepFile(text, str(folder / SWEEP_FILE)), Shape(**saved["shape"])
        if not _fits(shape, file):
            raise ValueError(f"its shape is not that of {SWEEP_FILE}")
        return SavedPlan(
            file, shape, env_record(saved), Spaces.from_dict(saved["spaces"]), bool(saved["plots"])
        )


def saved_winner(folder: Path, saved: SavedPlan, table: ResultsTable) -> Comparison | None:
    """The winner's runs, or None if every run failed. It is an error if the sweep is not finished."""
    advice = f"Carry on with {resume_command(folder)}."
    if table.done < table.shape.runs:
        raise ValuelabError(f"The sweep in {folder} is not finished: {table.status()}. {advice}")
    if table.failed == table.shape.runs:
        return None
    if (folder / WINNER_FOLDER / RESULTS_FILE).is_file():
        with contextlib.suppress(ValuelabError):
            winner = gather(folder / WINNER_FOLDER)
            if len(winner.runs) >= table.shape.mazes * saved.file.counts.fresh_seeds:
                return winner
    raise ValuelabError(
        f"The sweep in {folder} is not finished: some of the winner's runs are missing or damaged. {advice}"
    )


def _fits(shape: Shape, file: SweepFile) -> bool:
    """As far as can be told without the agents and the environment, which may be the user's code."""
    sizes = shape.combinations, shape.mazes, shape.seeds
    varied = [*file.sections["grid"], *file.sections["search"], *["agent"] * (len(file.agents) > 1)]
    return (
        all(type(size) is int and size > 0 for size in sizes)
        and shape.runs <= MAX_RUNS
        and shape.seeds == file.counts.seeds
        and sorted(shape.settings + shape.rules) == sorted(varied)
        and all(set(names) < set(shape.settings) for names in shape.lacking.values())
        and isinstance(shape.title, str)
        and isinstance(shape.has_one_gamma, bool)
    )


def _digest(text: str) -> str:
    return hashlib.sha256("\n".join(text.splitlines()).encode()).hexdigest()
