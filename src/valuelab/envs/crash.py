"""What a user sees when their environment fails: their own frames, and none of ours."""

import contextlib
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym

from valuelab.errors import ValuelabError

_OURS = Path(__file__).parents[1]
_PLUMBING = (
    str(Path(gym.__file__).with_name("core.py")),
    str(Path(gym.__file__).with_name("wrappers")),
    str(Path(gym.__file__).with_name("envs") / "registration.py"),
    contextlib.__file__,
    "<frozen ",
)


class EnvCrashed(ValuelabError):
    """Your environment or agent raised an exception, or gave something unusable. `runs` keeps the runs."""

    runs: Sequence[Any] = ()


def crashed(error: BaseException, doing: str) -> EnvCrashed:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not _is_plumbing(frame.filename)]
    crash = EnvCrashed(f"The environment failed {doing}.\n{''.join(report.format()).rstrip()}")
    crash.__cause__ = error
    return crash


@contextlib.contextmanager
def users_code(doing: str) -> Iterator[None]:
    try:
        yield
    except ValuelabError:
        raise
    except (Exception, SystemExit) as error:
        raise crashed(error, doing) from error


def _is_plumbing(filename: str) -> bool:
    return Path(filename).is_relative_to(_OURS) or filename.startswith(_PLUMBING)
