"""`valuelab sweep`."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from valuelab.cli.common import Json, print_json, working
from valuelab.cli.training import CheckpointSeconds, Jobs, NoPlots, Scheduler
from valuelab.errors import ValuelabError
from valuelab.experiments import sweep as experiment
from valuelab.experiments.folder import REPORT_FILE, RUNS_FOLDER
from valuelab.experiments.sweep.outcome import Sweep
from valuelab.experiments.sweep.runner import Stopped


def sweep(
    file: Annotated[
        Path, Parameter(help="A TOML file: env, agent and seeds, then [fixed], and [grid] or [search].")
    ],
    /,
    *,
    out: Annotated[
        Path, Parameter(help="Where to save. If it is in use, a new folder is made within it.")
    ] = RUNS_FOLDER,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    checkpoint_seconds: CheckpointSeconds = None,
    no_plots: NoPlots = False,
    as_json: Json = False,
) -> None:
    work = functools.partial(
        experiment.sweep,
        file,
        out=out,
        jobs=jobs,
        scheduler=scheduler,
        checkpoint_seconds=checkpoint_seconds,
        plots=not no_plots,
        progress=True,
    )
    conclude_sweep(work, as_json)


def conclude_sweep(work: Callable[[], Sweep], as_json: bool) -> None:
    """Runs that failed are results like any other, unless there is no other."""
    try:
        with working():
            finished = work()
    except Stopped as stop:
        print(stop, file=sys.stderr)
        raise
    page = finished.path / REPORT_FILE
    if as_json:
        print_json(finished.summary() | {"report": str(page) if page.exists() else None})
    else:
        print(f"\n{finished}\n\nResults: {finished.table.path}" + f"\nReport: {page}" * page.exists())
    if finished.winner is None:
        raise ValuelabError(f"Every run failed. See the problem column of {finished.table.path}.")
