"""Writing files so that nothing is half-written and nothing is overwritten by accident."""

import contextlib
import errno
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

import filelock

from valuelab.errors import ValuelabError

RUNS_FOLDER = Path("runs")  # Where all is saved by default, each piece of work in a folder of its own.
LOCK_FILE = ".lock"
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def write_atomically(path: Path, content: bytes | str) -> None:
    """Readers, and a process that is killed, see the old file or the new one and never a part."""
    draft = path.with_name(f".{os.urandom(16).hex()}.draft")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Clear away what a killed process was writing."""
    for draft in folder.rglob(f".{'[0-9a-f]' * 32}.draft"):
        draft.unlink()


def claim(folder: Path) -> bool:
    """Take a new or empty folder. Of several processes that try at once, one succeeds."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        return False
    try:
        (folder / LOCK_FILE).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def claim_within(parent: Path, name: str) -> Path:
    """Take the first free folder among name, name-2, name-3 and so on."""
    candidates = (parent / (f"{name}-{n}" if n > 1 else name) for n in itertools.count(1))
    return next(folder for folder in candidates if not folder.exists() and claim(folder))


def new_folder(out: Path, name: str) -> Path:
    """`out` itself if it is free, or else a folder of this name within it."""
    return out if out != RUNS_FOLDER and claim(out) else claim_within(out, slug(name))


@contextlib.contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep other processes from training in this folder. The system lets go if this one is killed.

    Some clusters' file systems have no locks. Work there goes on unguarded.
    """
    lock = filelock.FileLock(folder / LOCK_FILE, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise ValuelabError(
            f"Another valuelab is at work in {folder}. Let it finish, or stop it, and then resume."
        ) from None
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
    try:
        yield
    finally:
        lock.release()


def slug(text: str) -> str:
    """A user's name for something, made safe as a folder's name."""
    return re.sub(r"[^\w.=-]+", "-", text).strip("-.")[:80] or "run"
