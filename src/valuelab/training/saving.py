"""Writing a run as a folder of plain files, which docs/run-format.md describes."""

import functools
import importlib.metadata
import io
import json
import platform
from pathlib import Path
from typing import Any

import gymnasium
import numba
import numpy as np
import safetensors.numpy

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import AGENTS
from valuelab.arrays import Floats
from valuelab.atomic import claim, write_atomically
from valuelab.envs.fingerprint import FINGERPRINT_FILE
from valuelab.envs.indexer import Indexer
from valuelab.errors import ValuelabError
from valuelab.training.migrations import FORMAT
from valuelab.training.run import Run

RUN_FILE = "run.json"
LEARNED_FILE = "learned.safetensors"
CURVES_FILE = "curves.csv"
TABLE_FILE = "q_table.npy"
MASKS_FILE, STATISTICS_FILE = "masks.safetensors", "statistics.json"


def save_as(run: Run, folder: Path) -> Path:
    if not claim(folder):
        raise ValuelabError(f"{folder} is not empty, and a run never overwrites anything. Name a new folder.")
    return save_into(run, folder)


def save_into(run: Run, folder: Path) -> Path:
    """Write into a folder already claimed. run.json comes last, so a folder that has it is whole."""
    place = folder.absolute()  # Asking a user's agent for its table may change the working directory.
    environment, texts = run.task.record()
    description: dict[str, Any] = {
        "format": FORMAT,
        "versions": versions(),
        "agent": agent_record(run.agent),
        "environment": environment,
        "spaces": run.spaces.as_dict(),
        "outcome": run.outcome._asdict(),
        "grade": run.grade.as_dict(),
    }
    files: dict[str, bytes | str] = {
        **texts,
        LEARNED_FILE: safetensors.numpy.save(run.learned),
        CURVES_FILE: run.curves.to_csv(),
    }
    if masks := run.env_state.masks.as_arrays():
        files[MASKS_FILE] = safetensors.numpy.save(masks)
    if statistics := run.env_state.statistics:
        files[STATISTICS_FILE] = json.dumps(statistics) + "\n"
    if (table := _table(run)) is not None:
        np.save(buffer := io.BytesIO(), table)
        files[TABLE_FILE] = buffer.getvalue()
    description["files"] = sorted(files.keys() & {FINGERPRINT_FILE, MASKS_FILE, STATISTICS_FILE})
    files[RUN_FILE] = json.dumps(description, indent=2, allow_nan=False) + "\n"
    for name, content in files.items():
        write_atomically(place / name, content)
    return folder


def agent_record(agent: Agent) -> dict[str, Any]:
    return {"name": agent.name, "own": type(agent) is not AGENTS.get(agent.name), "settings": agent.as_dict()}


def _table(run: Run) -> Floats | None:
    """Most tabular agents hold the table as it is, which spares building a learner to ask."""
    indexer = Indexer.of(run.spaces, run.agent.bins) if run.agent.tabular and run.agent.has_values else None
    if indexer is None or not indexer.spelt_rows:
        return None
    if "q" not in run.learned or len(indexer.digits) < run.spaces.width:
        return run.q_table
    return run.learned["q"][: indexer.spelt_rows].reshape(*indexer.digits, run.spaces.actions)


@functools.cache
def versions() -> dict[str, str]:
    libraries = {library.__name__: library.__version__ for library in (np, numba, gymnasium)}
    return {
        "python": platform.python_version(),
        "valuelab": importlib.metadata.version("valuelab"),
    } | libraries
