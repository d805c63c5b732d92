"""The folder of a run, a comparison or a sweep: its manifest, and where each run goes."""

import contextlib
import errno
import json
import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from valuelab.agents.base import Agent
from valuelab.atomic import exclusive, slug, write_atomically
from valuelab.envs.resolve import can_reopen
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError, say
from valuelab.experiments.plan import Key, Options, numbered
from valuelab.training.loading import DAMAGE, check_format, load, read_agent, read_spaces, reading
from valuelab.training.migrations import FORMAT, OLD_SWEEP_MANIFEST, upgraded_manifest
from valuelab.training.run import Run
from valuelab.training.saving import RUN_FILE, agent_record

MANIFEST_FILE, LABELS_FILE, REPORT_FILE = "experiment.json", "labels.json", "report.html"

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def env_folders(folder: Path, names: Collection[str]) -> dict[str, Path]:
    """Where each environment's runs go: with several, in a folder each."""
    return {name: folder / stem if len(names) > 1 else folder for name, stem in _stems(names).items()}


def run_folders(
    folder: Path, names: Collection[str], labels: Collection[str], seeds: range
) -> dict[Key, Path]:
    """Each run's folder. A run that is alone has the whole folder."""
    is_alone = len(names) * len(labels) * len(seeds) == 1
    return {
        (name, label, seed): home if is_alone else home / f"{stem}-seed{seed}"
        for name, home in env_folders(folder, names).items()
        for label, stem in _stems(labels).items()
        for seed in seeds
    }


def finished_runs(
    folder: Path, names: Collection[str], classes: Mapping[str, type[Agent] | None], seeds: range
) -> dict[Key, Run]:
    """Those that need no more training. `classes` is by label, and may have None for a built-in agent."""
    runs = {}
    for (name, label, seed), place in run_folders(folder, names, classes, seeds).items():
        if not (place / RUN_FILE).is_file():
            continue
        run = None
        with contextlib.suppress(ValuelabError):
            run = load(place, agent=classes[label])
        if run is None or run.seed != seed:
            say(f"The run in {place} is damaged, so it is trained again.")
        elif run.outcome.status != "interrupted":
            runs[name, label, seed] = run
    return runs


def manifest_file(folder: Path) -> Path | None:
    return next(filter(Path.is_file, (folder / MANIFEST_FILE, folder / OLD_SWEEP_MANIFEST)), None)


def save_manifest(
    folder: Path,
    tasks: Mapping[str, Task],
    agents: Mapping[str, Agent],
    options: Options,
    given_agents: Iterable[object],
    sweep: Mapping[str, Any] | None = None,
) -> None:
    """It comes last, so a folder that has it can be resumed. Settings that were left open stay so."""
    save_environments(folder, tasks)
    manifest = {"format": FORMAT, "finished": False, **options.as_dict()}
    manifest["environments"] = {
        name: {"environment": task.record()[0], "spaces": task.spaces.as_dict()}
        for name, task in tasks.items()
    }
    manifest["agents"] = {label: agent_record(agent) for label, agent in agents.items()}
    manifest["agent_files"] = [name for name in given_agents if isinstance(name, str) and ".py" in name]
    _write_json(folder / MANIFEST_FILE, manifest | ({"sweep": sweep} if sweep else {}))


def save_environments(folder: Path, tasks: Mapping[str, Task]) -> None:
    for name, home in env_folders(folder, tasks).items():
        home.mkdir(exist_ok=True)
        for file, text in tasks[name].record()[1].items():
            write_atomically(home / file, text)


def mark_finished(folder: Path) -> None:
    if file := manifest_file(folder):
        _write_json(file, json.loads(file.read_bytes()) | {"finished": True})


class Manifest:
    """What was asked for when a folder was begun. Reading it imports nothing that it names."""

    def __init__(self, folder: Path, own_classes: Sequence[type[Agent]] = ()) -> None:
        self.folder, by_name = folder, {cls.name: cls for cls in own_classes}
        self.file = manifest_file(folder) or folder / MANIFEST_FILE
        with reading(folder, self.file.name):
            saved = json.loads(self.file.read_bytes())
            check_format(saved)
            saved = upgraded_manifest(saved)
            self.format, self.sweep = saved["format"], dict(saved.get("sweep", {}))
            self.agent_files = list(map(str, saved.get("agent_files", ())))  # Only ever shown, as a hint.
            self.is_finished = saved["finished"] is True
            self.options = Options(**{name: saved[name] for name in Options.declared()})
            environments, agents = saved["environments"], saved["agents"]
            self.records = {name: checked_record(one["environment"]) for name, one in environments.items()}
            self.spaces = {name: read_spaces(one["spaces"]) for name, one in environments.items()}
            # The user's own agents, by label: None for a class that was not named again.
            self.own = {label: by_name.get(one["name"]) for label, one in agents.items() if one["own"]}
            self.agents = {label: read_agent(one, self.own.get(label)) for label, one in agents.items()}
            self.runs = len(self.records) * len(self.agents) * self.options.seeds
            if not (self.runs or self.sweep):  # A sweep's agents are in its own file.
                raise LookupError("it names no run")


def checked_record(record: dict[str, Any]) -> dict[str, Any]:
    """How a saved file names its environment, checked for what summaries and reports read of it."""
    is_named = isinstance(record["kind"], str) and isinstance(record["name"], str)
    if not (is_named and isinstance(record.get("arguments"), dict | None)):
        raise TypeError("its environment is not described")
    return record


def save_labels(folder: Path, places: Mapping[Key, Path]) -> None:
    """The names that the run folders themselves do not hold."""
    labels = {place.relative_to(folder).as_posix(): key[:2] for key, place in places.items()}
    _write_json(folder / LABELS_FILE, labels)


def read_labels(file: Path) -> dict[Path, tuple[str, str]]:
    """Each run's environment and label. Runs can do without them, and the file may be someone else's."""
    try:
        saved = json.loads(file.read_bytes()).items()
        return {(file.parent / place).resolve(): (str(env), str(agent)) for place, (env, agent) in saved}
    except DAMAGE:
        return {}


def resume_command(folder: Path) -> str:
    """With the flags that name the user's own code again."""
    words = ["valuelab", "resume", str(folder)]
    with contextlib.suppress(*DAMAGE):
        manifest = Manifest(folder)
        envs = [record["name"] for record in manifest.records.values() if not can_reopen(record)]
        for flag, names in (("--env", envs), ("--agent", manifest.agent_files)):
            words += [word for name in names for word in (flag, name if ".py" in name else "file.py:Name")]
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """Double quotes serve in cmd.exe too, which takes single ones for part of the name."""
    if os.name != "nt" and re.search(r'["$`!\\]', word):
        return shlex.quote(word)
    return word if re.fullmatch(r"[\w./\\:-]+", word) else f'"{word}"'


@contextlib.contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """Keep other processes out meanwhile, and explain a full disk."""
    try:
        with exclusive(folder):
            yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise ValuelabError(
            f"There is no space to write in {folder} ({error.strerror}). What was saved is safe. "
            f"Free some space, and then run: {resume_command(folder)}"
        ) from None


def _stems(names: Collection[str]) -> dict[str, str]:
    return dict(zip(names, numbered(list(map(slug, names)), "-"), strict=True))


def _write_json(file: Path, content: Mapping[str, Any]) -> None:
    write_atomically(file, json.dumps(content, indent=2) + "\n")
