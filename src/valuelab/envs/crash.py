"""What a user sees when their environment or agent fails: their own frames, and none of ours."""

import contextlib
import linecache
import re
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numba

from valuelab.errors import ValuelabError

_GYM = Path(gym.__file__).parent
_PLUMBING = (
    Path(__file__).parents[1],
    Path(numba.__file__).parent,
    Path(contextlib.__file__),
    _GYM / "core.py",
    _GYM / "wrappers",
    _GYM / "envs" / "registration.py",
)


class EnvCrashed(ValuelabError):
    """Your environment or agent raised an exception, or gave something unusable. `runs` keeps the runs."""

    runs: Sequence[Any] = ()


def crashed(error: BaseException, doing: str) -> EnvCrashed:
    is_old_gym = isinstance(error, AttributeError) and "bool8" in str(error)
    advice = "\nThe old Gym does not work with NumPy 2. Write: import gymnasium as gym" * is_old_gym
    crash = EnvCrashed(f"The environment failed {doing}.\n{users_traceback(error)}{advice}")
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


def uncompilable(name: str, error: Exception, advice: str) -> ValuelabError:
    """Numba reports every call on the way down. The innermost place in the user's code is what matters."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    places = re.findall(r'File "(.+)", line (\d+)', text) + re.findall(r" (?:at|from) (\S+) \((\d+)\)", text)
    theirs = [(file, line) for file, line in places if not is_plumbing(file)]
    where = ""
    for file, line in theirs[:1]:
        where = f"\n  {file}, line {line}: {linecache.getline(file, int(line)).strip()}"
    reason = re.split(r"Failed in nopython mode pipeline.*\n|raised a specific error:\n", text)[-1]
    reason = re.sub(r"\b(?!Function|Module)([A-Z]\w*)\(.*\)", r"\1", reason.strip().splitlines()[0])
    return ValuelabError(
        f"{name} cannot be compiled. Numba says: {reason}{where}\n{advice} Or remove @compiled."
    )


def users_traceback(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not is_plumbing(frame.filename)]
    return "".join(report.format()).rstrip()


def is_plumbing(file: str) -> bool:
    path = Path(file).resolve()
    return file.startswith("<frozen ") or any(path.is_relative_to(place.resolve()) for place in _PLUMBING)
