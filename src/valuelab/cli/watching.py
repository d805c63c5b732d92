"""`valuelab watch`."""

import contextlib
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from valuelab.cli.common import EnvArgs, OwnAgent, Sprites, keywords
from valuelab.cli.working import working
from valuelab.envs.python.hosting.displays import headless
from valuelab.errors import ValuelabError
from valuelab.training.loading import load
from valuelab.views.animation import frame_rate, greedy_frames, save_gif, show_in_window


def watch(
    run: Annotated[Path, Parameter(help="A run folder.")],
    /,
    *,
    gif: Annotated[Path | None, Parameter(help="Write this file, and open no window.")] = None,
    agent: OwnAgent = None,
    env: Annotated[
        str | None, Parameter(help="Your own environment, as you named it to train: a run never imports it.")
    ] = None,
    env_args: EnvArgs = None,
    sprites: Sprites = None,
    fps: Annotated[float | None, Parameter(help="Steps a second; by default, the environment's own.")] = None,
    seed: Annotated[int, Parameter(help="Fixes what is random in the episode.")] = 0,
) -> None:
    if env_args and env is None:
        raise ValuelabError("--env-arg goes with --env. Name the environment too.")
    trained = load(run, env, agent, keywords(env_args))
    with working(), headless() if gif else contextlib.nullcontext(), trained.task.rendered(sprites) as drawn:
        frames, fps = greedy_frames(trained, drawn, seed), frame_rate(drawn) if fps is None else fps
        if gif:
            save_gif(frames, gif, fps)
        else:
            show_in_window(frames, f"{trained.agent.name} on {trained.task.name}", fps)
    if gif:
        print(f"Saved {gif}")
