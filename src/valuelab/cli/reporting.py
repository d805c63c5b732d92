"""`valuelab report`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from valuelab.cli.common import Json, print_json
from valuelab.cli.working import working
from valuelab.experiments.gather import gather
from valuelab.experiments.sweep.folder import is_sweep
from valuelab.experiments.sweep.outcome import Sweep


def report(
    *folders: Annotated[Path, Parameter(name="DIR", help="Folders of runs or of comparisons, or one sweep.")],
    out: Annotated[
        Path | None, Parameter(help="A folder or an .html file. By default, the one folder named.")
    ] = None,
    title: Annotated[str | None, Parameter(help="The page's heading.")] = None,
    as_json: Json = False,
) -> None:
    with working():
        found = Sweep.load(folders[0]) if len(folders) == 1 and is_sweep(folders[0]) else gather(*folders)
        page = found.report(out, title)
    if as_json:
        print_json(found.summary() | {"report": str(page)})
    else:
        print(f"{found}\n\nReport: {page}")
