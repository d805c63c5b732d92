"""A comparison from any runs, or folders of them. Nothing in a folder is ever imported or run."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from valuelab.envs.fingerprint import FINGERPRINT_FILE, Fingerprint, changes, read_fingerprint
from valuelab.envs.maze_task import MAZE_FILE, MazeTask
from valuelab.envs.names import INFO_MASKS
from valuelab.errors import ValuelabError, say
from valuelab.experiments.comparison import Comparison, EnvRuns, Groups
from valuelab.experiments.folder import (
    LABELS_FILE,
    MANIFEST_FILE,
    Manifest,
    checked_record,
    read_labels,
    resume_command,
)
from valuelab.experiments.plan import numbered
from valuelab.experiments.summary.command import was_edited
from valuelab.training.loading import load, no_folder, reading
from valuelab.training.migrations import upgraded_run
from valuelab.training.run import Run
from valuelab.training.saving import RUN_FILE, agent_record

Names = tuple[str, str]  # Of the environment and the agent.
Runs = Run | str | os.PathLike[str]


class _Found(NamedTuple):
    run: Run
    record: dict[str, Any]
    maze: str | bytes | None  # The text of its file.
    fingerprint: Fingerprint
    environment: str
    label: str


def gather(*given: Runs | Iterable[Runs]) -> Comparison:
    """These runs, and those in and below these folders, by environment and then by agent and settings."""
    sources = [one for each in given for one in _each_of(each)]
    if not sources:
        raise ValuelabError("Name at least one folder that train or compare made.")
    places: list[list[_Found]] = []
    for found in itertools.chain.from_iterable(map(_runs_in, sources)):
        if not (place := next((place for place in places if _is_same(place[0], found)), [])):
            places.append(place)
        place.append(found)
    titles = numbered([found[0].environment for found in places])
    environments = [
        EnvRuns(title, found[0].record, _grouped(found)) for title, found in zip(titles, places, strict=True)
    ]
    home = sources[0].path if isinstance(sources[0], Run) else Path(sources[0])
    return Comparison(environments, home if len(sources) == 1 else None)


def _each_of(given: Runs | Iterable[Runs]) -> list[Runs]:
    found = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if others := [one for one in found if not isinstance(one, Run | str | os.PathLike)]:
        raise ValuelabError(f"gather takes runs, folders or lists of them, not a {type(others[0]).__name__}.")
    return found


def _runs_in(source: Runs) -> list[_Found]:
    if not isinstance(source, Run):
        return list(itertools.starmap(_read, _run_folders(Path(source))))
    record, texts = source.task.record()
    fingerprint = json.loads(texts.get(FINGERPRINT_FILE, "{}"))
    return [_Found(source, record, texts.get(MAZE_FILE), fingerprint, source.task.name, source.agent.name)]


def _run_folders(folder: Path) -> Iterator[tuple[Path, Names | None]]:
    """Each run, in the order of its comparison and with the names that it had there."""
    if not folder.is_dir():
        raise no_folder(folder)
    paths = {file.parent.resolve(): file.parent for file in sorted(folder.rglob(RUN_FILE))}
    if not paths:
        raise ValuelabError(f"There are no runs in {folder}. Name a folder that train or compare made.")
    for file in sorted(folder.rglob(MANIFEST_FILE)):
        _say_if_unfinished(file.parent)
    nearby = [
        above / LABELS_FILE for above in folder.resolve().parents[:2] if (above / LABELS_FILE).is_file()
    ]
    for file in [*sorted(folder.rglob(LABELS_FILE)), *nearby]:
        for place, names in read_labels(file).items():
            if path := paths.pop(place, None):
                yield path, names
    yield from ((path, None) for path in paths.values())


def _say_if_unfinished(folder: Path) -> None:
    """The runs that ended first may be the better ones, or all of one agent."""
    with contextlib.suppress(ValuelabError):  # The file may be someone else's.
        wanted = Manifest(folder).runs
        if (missing := wanted - len(list(folder.rglob(RUN_FILE)))) > 0:
            say(f"{folder} lacks {missing:,} of its {wanted:,} runs. To finish it: {resume_command(folder)}")


def _read(path: Path, names: Names | None) -> _Found:
    run = load(path)
    with reading(path, RUN_FILE):
        record = checked_record(upgraded_run(json.loads((path / RUN_FILE).read_bytes()))["environment"])
        # Written afresh, since an older file lists fewer rules.
        maze = run.task.record()[1][MAZE_FILE] if record["kind"] == MazeTask.kind else None
        # The runs of one comparison share the fingerprint above them, as resuming has checked.
        is_alone = "-seed" not in path.name or (path / MANIFEST_FILE).is_file()
        fingerprint = ({} if is_alone else read_fingerprint(path.parent)) or read_fingerprint(path)
        return _Found(run, record, maze, fingerprint, *(names or (record["name"], run.agent.name)))


def _is_same(first: _Found, second: _Found) -> bool:
    """Whether two environments are named, built and behave alike, however agents observe them."""
    if _identity(first) != _identity(second):
        return False
    old, new = first.fingerprint, second.fingerprint
    return old == new or old.get("draw") != new.get("draw") or not any(changes(old, new))


def _identity(found: _Found) -> tuple[Any, ...]:
    record = {key: value for key, value in found.record.items() if key not in ("observe", INFO_MASKS)}
    return found.environment, record, found.maze


def _grouped(found: list[_Found]) -> Groups:
    """A seed that was run twice counts once. It gives the same result, unless the user's code changed."""
    groups: dict[tuple[str, str, bool], dict[int, Run]] = {}
    for run, *_, label in sorted(found, key=lambda one: one.run.outcome.status == "interrupted"):
        group = groups.setdefault((label, repr(agent_record(run.agent)), was_edited(run)), {})
        kept = group.setdefault(run.seed, run)
        if run.outcome.status != "interrupted" and _result(kept) != _result(run):
            say(
                f"{run.path or run} is left out: it differs from {kept.path or kept}, which has the same "
                "agent, settings and seed. To compare two versions of an agent, give them different names."
            )
    labels = numbered([label for label, *_ in groups])
    return {
        label: [seeds[seed] for seed in sorted(seeds)]
        for label, seeds in zip(labels, groups.values(), strict=True)
    }


def _result(run: Run) -> tuple[int, int, float | None]:
    return run.steps, run.episodes, run.grade.value
