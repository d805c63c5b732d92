"""What a sweep adds to a folder: its file as it was given, its shape in the manifest, and the winner."""

import contextlib
import hashlib
from collections.abc import Iterable
from pathlib import Path

import msgspec

from valuelab.atomic import write_atomically
from valuelab.errors import ValuelabError
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import LABELS_FILE, Manifest, manifest_file, resume_command, save_manifest
from valuelab.experiments.gather import gather
from valuelab.experiments.log import LOG_FILE, RESULTS_FILE
from valuelab.experiments.plan import Options
from valuelab.experiments.sweep.design import SweepDesign
from valuelab.experiments.sweep.file import MAX_RUNS, SweepFile
from valuelab.experiments.sweep.table import ResultsTable, Shape
from valuelab.records import convert
from valuelab.text_files import read_text
from valuelab.training.loading import reading
from valuelab.training.migrations import sweep_log

SWEEP_FILE, WINNER_FOLDER, CHECKPOINTS_FOLDER = "sweep.toml", "winner", "checkpoints"


def is_sweep(folder: Path) -> bool:
    return bool((folder / SWEEP_FILE).is_file() and manifest_file(folder) and Manifest(folder).sweep)


def save_sweep(
    folder: Path, design: SweepDesign, shape: Shape, options: Options, given_agents: Iterable[str]
) -> None:
    write_atomically(folder / SWEEP_FILE, design.file.text)
    sweep = {"sha256": _digest(design.file.text), "shape": msgspec.to_builtins(shape)}
    save_manifest(folder, {design.task.name: design.task}, {}, options, given_agents, sweep)


def read_sweep(manifest: Manifest) -> tuple[SweepFile, ResultsTable]:
    """Nothing that the folder names is imported."""
    folder = manifest.folder
    with reading(folder, manifest.file.name):
        text = read_text(folder / SWEEP_FILE)
        if manifest.sweep["sha256"] != _digest(text):
            raise ValuelabError(
                f"{SWEEP_FILE} was edited after the sweep began. Undo that, or sweep it anew."
            )
        file, shape = SweepFile(text, str(folder / SWEEP_FILE)), convert(manifest.sweep["shape"], Shape)
        if not _fits(shape, file) or len(manifest.records) != 1:
            raise ValueError(f"its shape is not that of {SWEEP_FILE}")
    is_old = manifest.format == 1 and not (folder / LOG_FILE).exists()
    migrated = sweep_log(folder / RESULTS_FILE, [*shape.settings, *shape.rules]) if is_old else None
    return file, ResultsTable(folder, shape, migrated)


def saved_winner(folder: Path, file: SweepFile, table: ResultsTable) -> Comparison | None:
    """The winner's runs, or None if every run failed. It is an error if the sweep is not finished."""
    advice = f"Carry on with {resume_command(folder)}."
    if table.done < table.shape.runs:
        raise ValuelabError(f"The sweep in {folder} is not finished: {table.status()}. {advice}")
    if table.failed == table.shape.runs:
        return None
    if (folder / WINNER_FOLDER / LABELS_FILE).is_file():
        with contextlib.suppress(ValuelabError):
            winner = gather(folder / WINNER_FOLDER)
            ended = sum(run.outcome.status != "interrupted" for run in winner.runs)
            if ended >= table.shape.mazes * file.counts.fresh_seeds:
                return winner
    raise ValuelabError(
        f"The sweep in {folder} is not finished: some of the winner's runs are missing or damaged. {advice}"
    )


def _fits(shape: Shape, file: SweepFile) -> bool:
    """As far as can be told without the agents and the environment, which may be the user's code."""
    varied = [*file.sections["grid"], *file.sections["search"], *["agent"] * (len(file.agents) > 1)]
    return (
        0 < shape.runs <= MAX_RUNS
        and shape.seeds == file.counts.seeds
        and sorted(shape.settings + shape.rules) == sorted(varied)
        and all(set(names) < set(shape.settings) for names in shape.lacking.values())
    )


def _digest(text: str) -> str:
    return hashlib.sha256("\n".join(text.splitlines()).encode()).hexdigest()
