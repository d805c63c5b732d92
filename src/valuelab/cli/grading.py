"""`valuelab grade`."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from valuelab.atomic import RUNS_FOLDER, new_folder, slug, write_atomically
from valuelab.cli.common import (
    ActionBins,
    Env,
    EnvArgs,
    Gamma,
    Json,
    NoPlots,
    Out,
    OwnAgent,
    ResetOptions,
    env_keywords,
    print_json,
    stdout,
)
from valuelab.cli.working import working
from valuelab.errors import ValuelabError
from valuelab.experiments.summary.formatting import optima
from valuelab.grading.optimum import withdrawn
from valuelab.mdp.verdict import verdict
from valuelab.policies.marksheet import Entry, as_csv, as_table
from valuelab.policies.review import Reviewer

SHEET_FILE = "grades.csv"


def grade(
    env: Env,
    files: Annotated[
        list[Path],
        Parameter(help="Tables in .npy or CSV, grids of arrows or U D L R, or run folders."),
    ],
    /,
    *,
    gamma: Gamma = 0.99,
    actions: Annotated[
        str | None, Parameter(help="The tables' order of actions, such as up,down,right,left.")
    ] = None,
    observe: Annotated[
        Literal["position", "full"] | None,
        Parameter(
            help="In a maze: whether tables go by more than the position. By default, their shape says."
        ),
    ] = None,
    seed: Annotated[int, Parameter(help="Fixes the episodes that are sampled where no model is known.")] = 0,
    agent: OwnAgent = None,
    env_args: EnvArgs = None,
    action_bins: ActionBins = None,
    reset_options: ResetOptions = None,
    out: Out = RUNS_FOLDER,
    no_plots: NoPlots = False,
    as_json: Json = False,
) -> None:
    with working():
        arguments = env_keywords(env_args, action_bins, reset_options)
        reviewer = Reviewer(
            env, gamma, actions, arguments, observe=observe, seed=seed, agent=agent, policies=files
        )
        # The folder is made once there is work to save.
        folder = functools.cache(lambda: new_folder(out, f"{reviewer.task.name}-grade"))
        drawn_in = None if no_plots else folder
        if len(files) == 1:
            entries = [_graded(reviewer, files[0], drawn_in, "policy.png")]
        else:
            entries = _graded_each(reviewer, files, drawn_in)
            write_atomically(folder() / SHEET_FILE, as_csv(entries))
        for note in dict.fromkeys(note for view in reviewer.reader.views for note in view.notes):
            print(note)
    if len(files) == 1:
        _report_one(entries[0], reviewer, as_json)
    else:
        _report_many(entries, reviewer, folder() / SHEET_FILE, as_json)


def _graded(reviewer: Reviewer, file: Path, folder: Callable[[], Path] | None, picture: str) -> Entry:
    review = reviewer.review(file)
    entry = Entry(_shown(str(file)), review.grade, review.marks)
    if folder and review.policy_map:
        from valuelab.views.drawing.formats import png

        review.title = _shown(review.title)
        entry.picture = folder() / picture
        write_atomically(entry.picture, png(review.plot_policy()))
    return entry


def _graded_each(reviewer: Reviewer, files: list[Path], folder: Callable[[], Path] | None) -> list[Entry]:
    """Pictures are numbered, since files from different folders often share a name."""
    entries = []
    for number, file in enumerate(files, 1):
        picture = f"{number:0{len(str(len(files)))}}-{slug(file.parent.name + '-' + file.stem)}.png"
        try:
            entries.append(_graded(reviewer, file, folder, picture))
        except ValuelabError as error:
            entries.append(Entry(_shown(str(file)), error=_shown(str(error))))
    for entry, agreed in zip(entries, withdrawn([entry.grade for entry in entries]), strict=True):
        entry.grade = agreed
    return entries


def _shown(text: str) -> str:
    """A file's name may hold bytes that are not text."""
    return os.fsencode(text).decode(errors="replace")


def _report_one(entry: Entry, reviewer: Reviewer, as_json: bool) -> None:
    if as_json:
        print_json(entry.summary())
        return
    print(f"{entry.file} on {reviewer.task.name} at γ {reviewer.gamma}: {verdict(entry.grade)}")
    if entry.grade.note:
        print(entry.grade.note)
    if marks := entry.marks:
        labels = {"loop": "loop", "hell": reviewer.task.failure_label}
        counts = ", ".join(f"{marks[mark]:,} {label}" for mark, label in labels.items() if mark in marks)
        lost = [f"{marks['lost']:,} lost ({counts})"] if counts else []
        worse = [f"{marks['suboptimal']:,} with a suboptimal action"] if "suboptimal" in marks else []
        print(f"{marks['cells']:,} cells", *lost, *worse, sep=", ")
    if entry.picture:
        print(f"Saved {entry.picture}")


def _report_many(entries: list[Entry], reviewer: Reviewer, sheet: Path, as_json: bool) -> None:
    errors = [entry.error for entry in entries if entry.error]
    if as_json:
        print_json({"grades": [entry.summary() for entry in entries], "path": str(sheet)})
    else:
        for entry in [entry for entry in entries if not entry.error][:1]:
            print(f"{reviewer.task.name} at γ {reviewer.gamma}: {optima([entry.grade])}")
        stdout().print(as_table(entries))
        for note in dict.fromkeys(entry.grade.note for entry in entries if entry.grade.note):
            print(note)
        pictures = ", with a picture of each policy" if any(entry.picture for entry in entries) else ""
        print(f"\nSaved {sheet}{pictures}", flush=True)
    if errors:
        raise ValuelabError("\n  ".join([f"{len(errors)} of {len(entries)} files were not graded.", *errors]))
