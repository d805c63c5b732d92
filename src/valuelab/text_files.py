"""Reads the text files that people write: mazes, policies and sweeps."""

import io
import json
import os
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
