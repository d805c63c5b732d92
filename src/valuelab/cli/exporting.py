"""`valuelab export`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from valuelab.cli.common import Json, OwnAgent, print_json
from valuelab.cli.working import working
from valuelab.export.files import usage_file
from valuelab.training.loading import load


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
    with working():
        path = load(run, agent=agent).export(format, out)
    script = usage_file(path)
    if as_json:
        print_json({"path": str(path), "usage": str(script)})
    else:
        print(f"Saved {path}. To use it, as in {script}:\n\n{script.read_text('utf-8')}", end="")
