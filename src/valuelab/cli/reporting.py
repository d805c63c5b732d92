"""`valuelab report`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from valuelab.cli.common import Json, print_json, working
from valuelab.experiments.gather import gather


def report(
    *folders: Annotated[Path, Parameter(name="DIR", help="Folders of runs, or of comparisons.")],
    out: Annotated[
        Path | None, Parameter(help="A folder or an .html file. By default, the one folder named.")
    ] = None,
    title: Annotated[str | None, Parameter(help="The page's heading.")] = None,
    as_json: Json = False,
) -> None:
    with working():
        comparison = gather(*folders)
        page = comparison.report(out, title)
    if as_json:
        print_json(comparison.summary() | {"report": str(page)})
    else:
        print(f"{comparison}\n\nReport: {page}")
