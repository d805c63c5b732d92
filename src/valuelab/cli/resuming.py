"""`valuelab resume`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from valuelab.cli.common import EnvArgs, Running, keywords_of
from valuelab.cli.sweeping import conclude_sweep
from valuelab.cli.training import conclude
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
    running: Running | None = None,
) -> None:
    running = running or Running()
    work: Callable[[], Any] = functools.partial(
        experiment.resume, folder, env, agent, env_args=keywords_of(env, env_args), **running.keywords()
    )
    (conclude_sweep if is_sweep(folder) else conclude)(work, running.as_json)
