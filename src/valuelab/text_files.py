"""The text files that people type (mazes, policies and sweeps), and the CSV files that they open."""

import csv
import io
import json
import os
from collections.abc import Iterable
from pathlib import Path

from valuelab.errors import ValuelabError


def read_text(
    path: str | os.PathLike[str], megabytes: int = 20, advice: str = "Give a short text file."
) -> str:
    """The text of a UTF-8 or UTF-16 file. Any other byte, as in an old Windows title, reads as U+FFFD.

    `advice` ends the message that refuses a file which is too large, or is not text.
    """
    limit = megabytes * 10**6
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            content = file.read(limit + 1) if size <= limit else b""  # A pipe has no size until it is read.
    except OSError as error:
        raise ValuelabError(f"Cannot read {path}: {error.strerror}.") from None
    if max(size, len(content)) > limit:
        raise ValuelabError(f"{path} is over the limit of {megabytes} MB. {advice}")
    text = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), "replace").read()
    if "\0" in text:
        raise ValuelabError(f"{path} is not a text file. {advice}")
    return text


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """None is an empty cell. Without the byte-order mark, Excel garbles names."""
    csv.writer(text := io.StringIO()).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", "replace")


def _inert(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from taking a name for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
