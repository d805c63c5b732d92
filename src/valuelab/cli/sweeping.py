"""`valuelab sweep`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from valuelab.atomic import RUNS_FOLDER
from valuelab.cli.common import Out, Running, print_json
from valuelab.cli.working import working
from valuelab.errors import ValuelabError, say
from valuelab.experiments.folder import REPORT_FILE
from valuelab.experiments.sweep import experiment
from valuelab.experiments.sweep.outcome import Sweep


def sweep(
    file: Annotated[
        Path, Parameter(help="A TOML file: env, agent and seeds, then [fixed], and [grid] or [search].")
    ],
    /,
    *,
    out: Out = RUNS_FOLDER,
    running: Running | None = None,
) -> None:
    running = running or Running()
    conclude_sweep(functools.partial(experiment.sweep, file, out=out, **running.keywords()), running.as_json)


def conclude_sweep(work: Callable[[], Sweep], as_json: bool) -> None:
    """Runs that failed are results like any other, unless there is no other."""
    try:
        with working():
            finished = work()
    except experiment.Stopped as stop:
        say(str(stop))
        raise
    page = finished.path / REPORT_FILE
    if as_json:
        print_json(finished.summary() | {"report": str(page) if page.exists() else None})
    else:
        print(f"\n{finished}\n\nResults: {finished.table.path}" + f"\nReport: {page}" * page.exists())
    if finished.winner is None:
        raise ValuelabError(f"Every run failed. See the problem column of {finished.table.path}.")
