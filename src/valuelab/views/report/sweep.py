"""A sweep's report."""

import os
from pathlib import Path

from valuelab.atomic import slug, write_atomically
from valuelab.experiments.folder import REPORT_FILE
from valuelab.experiments.sweep import wording
from valuelab.experiments.sweep.folder import read_plan
from valuelab.experiments.sweep.outcome import Sweep
from valuelab.views import sweeps
from valuelab.views.report import page_and_folder, refuse_to_overwrite
from valuelab.views.report.exhibits import ANIMATED_STEPS, Picture, exhibit
from valuelab.views.report.page import render


def illustrate(sweep: Sweep) -> None:
    """After the runs: the page, and beside it the sweep's own pictures as PNG."""
    own = _pictures(sweep)
    for picture in own:
        write_atomically(sweep.path / f"{picture.name}.png", picture.png)
    write_atomically(sweep.path / REPORT_FILE, _page(sweep, own, None)[0])


def report(sweep: Sweep, out: str | os.PathLike[str] | None, title: str | None) -> Path:
    """Write the page, and each figure as PNG, SVG and PDF. `out` is a folder or an .html file."""
    page, folder = page_and_folder(sweep.path if out is None else Path(out))
    own = _pictures(sweep)
    content, winners = _page(sweep, own, title)
    refuse_to_overwrite(page, content)
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for prefix, pictures in (("", own), ("winner-", winners)):
        for picture in pictures:
            for kind, file in picture.formats().items():
                write_atomically(folder / "figures" / f"{prefix}{picture.name}.{kind}", file)
    write_atomically(page, content)
    return page


def _pictures(sweep: Sweep) -> list[Picture]:
    return [Picture(slug(name), figure) for name, figure in sweeps.pictures(sweep)] if sweep.winner else []


def _page(sweep: Sweep, pictures: list[Picture], title: str | None) -> tuple[bytes, list[Picture]]:
    """The page, and its pictures of the winner. Of several mazes, only the first is drawn."""
    shown = exhibit(sweep.winner.contests[0], sweep.winner.standings) if sweep.winner else None
    page = render(
        "sweep.html",
        title=title or sweep.shape.title,
        sweep=sweep,
        extent=wording.extent(sweep.shape),
        leaders=wording.table(sweep),
        pictures=pictures,
        exhibit=shown,
        design=read_plan(sweep.path).file.text.strip(),
        animated_steps=ANIMATED_STEPS,
    )
    return page.encode(errors="replace"), shown.pictures if shown else []
