"""`valuelab resume`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from valuelab.cli.common import EnvArgs, Json, keywords
from valuelab.cli.sweeping import conclude_sweep
from valuelab.cli.training import CheckpointSeconds, Jobs, NoPlots, Scheduler, conclude
from valuelab.errors import ValuelabError
from valuelab.experiments import resume as experiment
from valuelab.experiments.sweep.folder import is_sweep


def resume(
    folder: Annotated[Path, Parameter(name="DIR", help="A folder that train, compare or sweep made.")],
    /,
    *,
    env: Annotated[
        list[str] | None,
        Parameter(
            help="Your own environment, as you named it before: a folder never imports it. Repeatable."
        ),
    ] = None,
    agent: Annotated[
        list[str] | None, Parameter(help="Your own agent again, as file.py:Name. Repeatable.")
    ] = None,
    env_args: EnvArgs = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    checkpoint_seconds: CheckpointSeconds = None,
    no_plots: NoPlots = False,
    as_json: Json = False,
) -> None:
    if env_args and not env:
        raise ValuelabError("--env-arg goes with --env. Name the environment too.")
    work: Callable[[], Any] = functools.partial(
        experiment.resume,
        folder,
        env,
        agent,
        env_args=keywords(env_args),
        jobs=jobs,
        scheduler=scheduler,
        checkpoint_seconds=checkpoint_seconds,
        plots=not no_plots,
        progress=True,
    )
    (conclude_sweep if is_sweep(folder) else conclude)(work, as_json)
