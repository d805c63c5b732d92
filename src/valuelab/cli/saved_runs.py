"""`valuelab watch`, `report` and `export`, which read saved runs. Each imports only what it needs."""

import contextlib
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from valuelab.cli.common import EnvArgs, Json, OwnAgent, Sprites, keywords_of, print_json
from valuelab.cli.working import working
from valuelab.training.loading import load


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
    from valuelab.envs.python.hosting.displays import headless
    from valuelab.views.animation import frame_rate, greedy_frames, save_gif, show_in_window

    with working(), headless() if gif else contextlib.nullcontext():
        trained = load(run, env, agent, keywords_of(env, env_args))
        with trained.task.rendered(sprites) as drawn:
            frames, fps = greedy_frames(trained, drawn, seed), frame_rate(drawn) if fps is None else fps
            if gif:
                save_gif(frames, gif, fps)
            else:
                show_in_window(frames, f"{trained.agent.name} on {trained.task.name}", fps)
    if gif:
        print(f"Saved {gif}")


def report(
    *folders: Annotated[Path, Parameter(name="DIR", help="Folders of runs or of comparisons, or one sweep.")],
    out: Annotated[
        Path | None, Parameter(help="A folder or an .html file. By default, the one folder named.")
    ] = None,
    title: Annotated[str | None, Parameter(help="The page's heading.")] = None,
    as_json: Json = False,
) -> None:
    from valuelab.experiments.gather import gather
    from valuelab.experiments.sweep.folder import is_sweep
    from valuelab.experiments.sweep.outcome import Sweep

    with working():
        found = Sweep.load(folders[0]) if len(folders) == 1 and is_sweep(folders[0]) else gather(*folders)
        page = found.report(out, title)
    if as_json:
        print_json(found.summary() | {"report": str(page)})
    else:
        print(f"{found}\n\nReport: {page}")


def export(
    run: Annotated[Path, Parameter(help="A run folder.")],
    /,
    *,
    format: Annotated[
        str | None,
        Parameter(help="numpy, torch or onnx. By default the suffix of --out decides, or else the agent."),
    ] = None,
    out: Annotated[Path | None, Parameter(help="The file. By default, one in the run's folder.")] = None,
    agent: OwnAgent = None,
    as_json: Json = False,
) -> None:
    from valuelab.export.files import usage_file

    with working():
        path = load(run, agent=agent).export(format, out)
    script = usage_file(path)
    if as_json:
        print_json({"path": str(path), "usage": str(script)})
    else:
        print(f"Saved {path}. To use it, as in {script}:\n\n{script.read_text('utf-8')}", end="")
