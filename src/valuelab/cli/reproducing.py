"""`valuelab reproduce`."""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from rich.console import Console
from rich.table import Column, Table

from valuelab.atomic import RUNS_FOLDER, new_folder, write_atomically
from valuelab.cli.common import Json, NoPlots, Out, print_json, stdout
from valuelab.cli.working import working
from valuelab.errors import ValuelabError
from valuelab.textbook import catalogue
from valuelab.textbook.catalogue import EXPERIMENTS
from valuelab.textbook.result import Claim, Replication


def reproduce(
    name: Annotated[str | None, Parameter(help="A result, or all. Leave it out to list them.")] = None,
    /,
    *,
    seed: Annotated[int, Parameter(help="The first seed, where a result is sampled.")] = 0,
    seeds: Annotated[int | None, Parameter(help="How many seeds; each result has its own default.")] = None,
    out: Out = RUNS_FOLDER,
    no_plots: NoPlots = False,
    as_json: Json = False,
) -> None:
    if name is None:
        _list(as_json)
        return
    names, sampling = catalogue.named(name), catalogue.Sampling(seed=seed, seeds=seeds)
    folder = None if no_plots else new_folder(out, "textbook")
    entries, console = [], stdout()
    console.file = sys.stdout  # Each result is shown as it comes, though `working` redirects the rest.
    with working():
        for one in names:
            result = catalogue.run(one, sampling)
            entries.append(_entry(one, result, folder and _save_picture(one, result, folder)))
            if not as_json:
                _report(console, entries[-1], result)
    if as_json:
        print_json({"results": entries})
    if missed := [entry["name"] for entry in entries if not entry["agrees"]]:
        raise ValuelabError(f"Our figures differ from the book's in {', '.join(missed)}. Try more --seeds.")


def _list(as_json: bool) -> None:
    if as_json:
        print_json({"results": [{"name": name, "title": one.TITLE} for name, one in EXPERIMENTS.items()]})
        return
    for name, experiment in EXPERIMENTS.items():
        print(f"{name:19}{experiment.TITLE}")
    print("\nRun one with `valuelab reproduce NAME`, or all seven with `valuelab reproduce all`.")


def _save_picture(name: str, result: Replication, folder: Path) -> Path:
    from valuelab.textbook.drawing import draw
    from valuelab.views.drawing.formats import png

    path = folder / f"{name}.png"
    write_atomically(path, png(draw(result, EXPERIMENTS[name].TITLE)))
    return path


def _entry(name: str, result: Replication, picture: Path | None) -> dict[str, Any]:
    return {
        "name": name,
        "title": EXPERIMENTS[name].TITLE,
        "setting": result.setting,
        "agrees": all(claim.agrees for claim in result.claims),
        "figures": [dataclasses.asdict(claim) | {"agrees": claim.agrees} for claim in result.claims],
        "picture": picture and str(picture),
    }


def _report(console: Console, entry: dict[str, Any], result: Replication) -> None:
    numbers = (Column(heading, justify="right") for heading in ("ours", "published", "agrees"))
    table = Table(Column("", min_width=42), *numbers, box=None)
    for one in result.claims:
        table.add_row(one.name, *_figures(one), "yes" if one.agrees else "NO")
    console.print(entry["title"], style="bold")
    console.print(result.setting)
    console.print(table)
    console.print(f"Saved {entry['picture']}\n" if entry["picture"] else "", soft_wrap=True)


def _figures(one: Claim) -> tuple[str, str]:
    if one.standard_error is None:
        return f"{round(one.ours, 2):g}", str(one.published)
    return f"{one.ours:.1f} ± {one.standard_error:.1f}", f"about {one.published:g}"
