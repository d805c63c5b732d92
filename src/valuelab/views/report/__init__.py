"""The report: one page that needs no other file, and its figures for use elsewhere."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from valuelab.atomic import RUNS_FOLDER, new_folder, slug, write_atomically
from valuelab.errors import ValuelabError
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import REPORT_FILE
from valuelab.experiments.gather import gather
from valuelab.experiments.log import RESULTS_FILE, results_csv
from valuelab.experiments.plan import numbered
from valuelab.training.run import Run
from valuelab.views.drawing.formats import Format
from valuelab.views.report.contents import EVERY_FORMAT, PNG_ONLY, Contents, contents_of, pictures
from valuelab.views.report.page import comparison_page

Source = Comparison | Run | str | os.PathLike[str]

_SAME_START = 30  # Bytes in which any two of our pages, or of our tables, begin alike.


def report(*sources: Source, out: str | os.PathLike[str] | None = None, title: str | None = None) -> Path:
    """Write the page, results.csv, and each figure as PNG, SVG and PDF. Returns the page's path.

    The sources are comparisons, runs, or folders with runs in or below them. `out` is a folder or an
    .html file; by default, the folder of the one source.
    """
    comparison = _comparison(*sources)
    folder = Path(out) if out is not None else comparison.path or new_folder(RUNS_FOLDER, "report")
    page, folder = page_and_folder(folder)
    parts = _parts(comparison, EVERY_FORMAT)
    files = {
        folder / RESULTS_FILE: results_csv(comparison.results),
        page: comparison_page(comparison, parts, title).encode(errors="replace"),
    }
    for path, content in files.items():
        refuse_to_overwrite(path, content)
    _save_figures(parts, folder / "figures")
    for path, content in files.items():
        write_atomically(path, content)
    return page


def report_html(*sources: Source, title: str | None = None) -> str:
    """The page as text, with nothing written."""
    comparison = _comparison(*sources)
    return comparison_page(comparison, _parts(comparison, PNG_ONLY), title)


def illustrate(comparison: Comparison, env_folders: Mapping[str, Path], folder: Path | None) -> None:
    """After training: draw each picture once, for a PNG beside its runs and for the page in `folder`."""
    parts = _parts(comparison, PNG_ONLY) if folder else []
    for place, env_runs in enumerate(comparison.environments):
        typical = env_runs.typical()
        for picture in parts[place].pictures if folder else pictures(env_runs, PNG_ONLY, []):
            beside = typical[picture.agent].path if picture.agent is not None else None
            picture.save(beside or env_folders[env_runs.name])
    if folder:
        write_atomically(folder / REPORT_FILE, comparison_page(comparison, parts).encode(errors="replace"))


def page_and_folder(out: Path) -> tuple[Path, Path]:
    """Where the page goes, and where the files that go with it."""
    return (out, out.with_suffix("")) if out.suffix.lower() == ".html" else (out / REPORT_FILE, out)


def refuse_to_overwrite(path: Path, content: bytes) -> None:
    if path.exists() and not path.read_bytes().startswith(content[:_SAME_START]):
        raise ValuelabError(f"{path} is not from an earlier report. Keep it, and choose another --out.")


def _comparison(*sources: Source) -> Comparison:
    if len(sources) == 1 and isinstance(sources[0], Comparison):
        return sources[0]
    return gather(*(part for one in sources for part in (one.runs if isinstance(one, Comparison) else [one])))


def _parts(comparison: Comparison, formats: Sequence[Format]) -> list[Contents]:
    return [contents_of(env_runs, comparison.standings, formats) for env_runs in comparison.environments]


def _save_figures(parts: list[Contents], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    stems = numbered([slug(one.env_runs.name) for one in parts], "-")
    for one, stem in zip(parts, stems, strict=True):
        labels = list(one.env_runs.groups)
        agents = dict(zip(labels, numbered(list(map(slug, labels)), "-"), strict=True))
        for picture in one.pictures:
            owner = stem if picture.agent is None else f"{stem}-{agents[picture.agent]}"
            picture.save(folder, f"{owner}-")
        if one.animation:
            write_atomically(folder / f"{stem}-episode.gif", one.animation.gif)
