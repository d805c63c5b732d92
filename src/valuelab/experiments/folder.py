"""What a run or comparison is to do, written before it begins, and where each of its runs will be."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from valuelab.agents.base import Agent
from valuelab.atomic import slug, write_atomically
from valuelab.envs.task import Task
from valuelab.experiments.plan import numbered
from valuelab.training.saving import FORMAT, agent_record

RUNS_FOLDER = Path("runs")
MANIFEST_FILE, RESULTS_FILE, REPORT_FILE = "experiment.json", "results.csv", "report.html"

Key = tuple[str, str, int]  # A run's environment, its agent's label and its seed.


def save_manifest(
    folder: Path, tasks: Mapping[str, Task], lineup: Mapping[str, Agent], terms: Mapping[str, Any]
) -> None:
    """Agents are saved as they were given: one with no budget of its own may stop early."""
    environments = {}
    for name, home in homes(folder, tasks).items():
        record, texts = tasks[name].record()
        environments[name] = {"environment": record, "spaces": tasks[name].spaces.as_dict()}
        home.mkdir(exist_ok=True)
        for file, text in texts.items():
            write_atomically(home / file, text)
    agents = {label: agent_record(agent) for label, agent in lineup.items()}
    _write(
        folder, {"format": FORMAT, "finished": False, **terms, "environments": environments, "agents": agents}
    )


def read_manifest(folder: Path) -> Any:
    return json.loads((folder / MANIFEST_FILE).read_bytes())


def mark_finished(folder: Path) -> None:
    _write(folder, read_manifest(folder) | {"finished": True})


def homes(folder: Path, names: Collection[str]) -> dict[str, Path]:
    """Where each environment's runs go: with several, in a folder each."""
    return {name: folder / stem if len(names) > 1 else folder for name, stem in _stems(names).items()}


def run_folders(
    folder: Path, names: Collection[str], labels: Collection[str], seeds: range
) -> dict[Key, Path]:
    """Each run's folder. A run that is alone has the whole folder."""
    is_alone = len(names) * len(labels) * len(seeds) == 1
    return {
        (name, label, seed): home if is_alone else home / f"{stem}-seed{seed}"
        for name, home in homes(folder, names).items()
        for label, stem in _stems(labels).items()
        for seed in seeds
    }


def _stems(names: Collection[str]) -> dict[str, str]:
    return dict(zip(names, numbered(list(map(slug, names)), "-"), strict=True))


def _write(folder: Path, manifest: Mapping[str, Any]) -> None:
    write_atomically(folder / MANIFEST_FILE, json.dumps(manifest, indent=2, allow_nan=False) + "\n")
