"""A comparison's folder: where each run goes, and the files that describe the whole."""

import contextlib
import errno
import json
import os
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from valuelab.agents.base import Agent
from valuelab.atomic import slug, write_atomically
from valuelab.envs.spaces import Spaces
from valuelab.errors import ValuelabError, say
from valuelab.experiments.plan import Key, Options, Plan, numbered
from valuelab.experiments.summary.results import Result, results_csv
from valuelab.training.loading import DAMAGE, check_format, load, read_agent, reading
from valuelab.training.migrations import FORMAT, upgraded_environment
from valuelab.training.run import Run
from valuelab.training.saving import RUN_FILE, agent_record

MANIFEST_FILE, LABELS_FILE = "experiment.json", "labels.json"
RESULTS_FILE, REPORT_FILE = "results.csv", "report.html"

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


def finished_run(folder: Path, seed: int, cls: type[Agent] | None) -> Run | None:
    """The run in this folder, unless it needs training: it is missing, damaged, or was stopped."""
    if not (folder / RUN_FILE).is_file():
        return None
    with contextlib.suppress(ValuelabError):
        if (run := load(folder, agent=cls)).seed == seed:
            return None if run.outcome.status == "interrupted" else run
    say(f"The run in {folder} is damaged, so it is trained again.")
    return None


def save_manifest(folder: Path, plan: Plan) -> None:
    """Agents are saved as they were given: one with no budget of its own may stop early."""
    save_environments(folder, plan)
    environments = {
        name: {"environment": task.record()[0], "spaces": task.spaces.as_dict()}
        for name, task in plan.tasks.items()
    }
    agents = {label: agent_record(agent) for label, agent in plan.agents.items()}
    head = {"format": FORMAT, "finished": False, **plan.options.as_dict()}
    _write_json(folder / MANIFEST_FILE, head | {"environments": environments, "agents": agents})


def save_environments(folder: Path, plan: Plan) -> None:
    for name, home in env_folders(folder, plan.tasks).items():
        home.mkdir(exist_ok=True)
        for file, text in plan.tasks[name].record()[1].items():
            write_atomically(home / file, text)


def mark_finished(folder: Path) -> None:
    file = folder / MANIFEST_FILE
    _write_json(file, json.loads(file.read_bytes()) | {"finished": True})


class Manifest:
    """A plan as its folder describes it. Reading it imports nothing that it names."""

    def __init__(self, folder: Path, own_classes: Sequence[type[Agent]] = ()) -> None:
        self.folder, by_name = folder, {cls.name: cls for cls in own_classes}
        with reading(folder, MANIFEST_FILE):
            saved = json.loads((folder / MANIFEST_FILE).read_bytes())
            check_format(saved)
            self.is_finished = saved["finished"] is True
            self.options = Options(**{name: saved[name] for name in Options.declared()})
            environments, agents = saved["environments"], saved["agents"]
            self.records = {name: env_record(saved | one) for name, one in environments.items()}
            self.spaces = {name: Spaces.from_dict(one["spaces"]) for name, one in environments.items()}
            # The user's own agents, by label: None for a class that was not named again.
            self.own = {label: by_name.get(one["name"]) for label, one in agents.items() if one["own"]}
            self.agents = {label: read_agent(one, self.own.get(label)) for label, one in agents.items()}
            self.runs = len(self.records) * len(self.agents) * self.options.seeds
            if not self.runs:
                raise LookupError("it names no run")


def env_record(saved: Mapping[str, Any]) -> dict[str, Any]:
    """How a saved file names its environment, checked for what summaries and reports read of it."""
    record = dict(saved["environment"])
    is_named = isinstance(record["kind"], str) and isinstance(record["name"], str)
    if not (is_named and isinstance(record.get("arguments"), dict | None)):
        raise TypeError("its environment is not described")
    return upgraded_environment(record, saved["format"])


def save_results(folder: Path, results: Sequence[Result]) -> None:
    """Write the table, and the names that the run folders themselves do not hold."""
    labels = {
        Path(result.path).relative_to(folder).as_posix(): (result.environment, result.agent)
        for result in results
        if result.path
    }
    _write_json(folder / LABELS_FILE, labels)
    write_atomically(folder / RESULTS_FILE, results_csv(results))


def read_labels(file: Path) -> dict[Path, tuple[str, str]]:
    """Each run's environment and label. Runs can do without them, and the file may be someone else's."""
    try:
        saved = json.loads(file.read_bytes()).items()
        return {(file.parent / place).resolve(): (str(env), str(agent)) for place, (env, agent) in saved}
    except DAMAGE:
        return {}


def resume_command(folder: Path) -> str:
    """Double quotes serve in cmd.exe too, which takes single ones for part of the name."""
    name = str(folder)
    if os.name != "nt" and re.search(r'["$`!\\]', name):
        return f"valuelab resume {shlex.quote(name)}"
    return f"valuelab resume {name}" if re.fullmatch(r"[\w./\\:-]+", name) else f'valuelab resume "{name}"'


def name_again(what: str, keyword: Literal["env", "agent", "network"]) -> ValuelabError:
    flag = "" if keyword == "network" else f"--{keyword} file.py:Name, or "
    return ValuelabError(
        f"Resuming needs {what}, and a folder cannot choose code to import. "
        f"Name it again: {flag}vl.resume(path, {keyword}=…)."
    )


@contextlib.contextmanager
def explaining_full_disk(folder: Path) -> Iterator[None]:
    try:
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
