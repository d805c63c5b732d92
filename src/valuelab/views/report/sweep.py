"""A sweep's report."""

import os
from collections.abc import Sequence
from pathlib import Path

from valuelab.atomic import slug, write_atomically
from valuelab.experiments.folder import REPORT_FILE
from valuelab.experiments.sweep import wording
from valuelab.experiments.sweep.outcome import Sweep
from valuelab.views import sweeps
from valuelab.views.drawing.formats import Format
from valuelab.views.report import page_and_folder, refuse_to_overwrite
from valuelab.views.report.contents import EVERY_FORMAT, PNG_ONLY, Picture, contents_of
from valuelab.views.report.page import render


def illustrate(sweep: Sweep) -> None:
    """After the runs: the page, and beside it the sweep's own pictures as PNG."""
    content, own, _ = _page(sweep, PNG_ONLY, title=None)
    for picture in own:
        picture.save(sweep.path)
    write_atomically(sweep.path / REPORT_FILE, content)


def report(sweep: Sweep, out: str | os.PathLike[str] | None, title: str | None) -> Path:
    """Write the page, and each figure as PNG, SVG and PDF. `out` is a folder or an .html file."""
    page, folder = page_and_folder(sweep.path if out is None else Path(out))
    content, own, winners = _page(sweep, EVERY_FORMAT, title)
    refuse_to_overwrite(page, content)
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for prefix, pictures in (("", own), ("winner-", winners)):
        for picture in pictures:
            picture.save(folder / "figures", prefix)
    write_atomically(page, content)
    return page


def _page(
    sweep: Sweep, formats: Sequence[Format], title: str | None
) -> tuple[bytes, list[Picture], list[Picture]]:
    """The page, the sweep's own pictures, and the winner's. Of several mazes, only the first is drawn."""
    own, shown = [], None
    if sweep.winner:
        own = [Picture.of(slug(name), figure, formats) for name, figure in sweeps.pictures(sweep)]
        shown = contents_of(sweep.winner.environments[0], sweep.winner.standings, formats)
    page = render(
        "sweep.html",
        title=title or sweep.shape.title,
        sweep=sweep,
        extent=wording.extent(sweep.shape),
        leaders=wording.table(sweep),
        pictures=own,
        contents=shown,
        design=sweep.file.text.strip(),
    )
    return page.encode(errors="replace"), own, shown.pictures if shown else []
