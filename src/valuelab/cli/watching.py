"""`valuelab watch`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from valuelab.cli.common import Sprites, working
from valuelab.training.folder import load
from valuelab.views.animation import episode_frames, save_gif, show_in_window


def watch(
    run: Annotated[Path, Parameter(help="A run folder.")],
    /,
    *,
    gif: Annotated[Path | None, Parameter(help="Write this file, and open no window.")] = None,
    agent: Annotated[str | None, Parameter(help="Your own agent again, as file.py:Name.")] = None,
    sprites: Sprites = None,
    fps: Annotated[float | None, Parameter(help="Steps a second; by default, the environment's own.")] = None,
    seed: Annotated[int, Parameter(help="Fixes what is random in the episode.")] = 0,
) -> None:
    trained = load(run, agent=agent)
    with working(), trained.task.rendered(sprites) as env:
        fps = env.metadata.get("render_fps", 8) if fps is None else fps
        frames = episode_frames(
            env, lambda seen, info: trained.act(seen, info.get("action_mask")), seed, trained.spaces.max_steps
        )
        if gif:
            save_gif(frames, gif, fps)
        else:
            show_in_window(frames, f"{trained.agent.name} on {trained.task.name}", fps)
    if gif:
        print(f"Saved {gif}")
