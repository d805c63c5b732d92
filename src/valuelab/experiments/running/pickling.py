"""A job pickled for another process, which may be on another machine, and its result on the way back."""

import dataclasses
import functools
import hashlib
import io
import pickle
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, cast

import cloudpickle

from valuelab.envs.task import Task
from valuelab.envs.user_file import UserFile
from valuelab.errors import ValuelabError
from valuelab.experiments.running.job import Job
from valuelab.experiments.running.pool import T, Work
from valuelab.experiments.running.progress import Progress
from valuelab.jit import is_users
from valuelab.training.run import Run


class CannotSend(ValuelabError):
    """The job cannot be pickled here, or unpickled there."""


class PickledJob(NamedTuple):
    task: bytes
    work_and_job: bytes  # The job lacks its task.
    needs_own_process: bool

    def run(self, row: int, progress: Progress) -> object:
        try:
            # A compiled task is kept, with its solved model. A Python one starts afresh for each run.
            task = pickle.loads(self.task) if self.needs_own_process else _unpickled_once(self.task)
            work, job = pickle.loads(self.work_and_job)
        except Exception as error:  # Such as a class that only the parent can import.
            raise CannotSend(f"{type(error).__name__}: {error}") from None
        return with_task(work(job._replace(task=task), row, progress), None)


class JobPickler:
    """Pickles each task once, however many jobs use it."""

    def __init__(self) -> None:
        self._task = functools.lru_cache(maxsize=8)(_pickled_task)

    def pickled(self, work: Work[T], job: Job) -> PickledJob:
        if is_users(type(job.agent)):
            raise CannotSend(f"{job.agent.name} is an agent with code of its own.")
        no_task: Any = None
        try:
            parts = self._task(job.task), cloudpickle.dumps((work, job._replace(task=no_task)))
        except Exception as error:  # Each kind of object refuses in its own way.
            raise CannotSend(f"{type(error).__name__}: {error}") from None
        return PickledJob(*parts, job.task.needs_own_process)


def with_task(result: T, task: Any) -> T:
    """A run comes back without its task, since the parent has it, but with what training changed in it."""
    if not isinstance(result, Run):
        return result
    return cast(T, dataclasses.replace(result, source=task, left=result.env_state))


_unpickled_once = functools.lru_cache(maxsize=4)(pickle.loads)


def _pickled_task(task: Task) -> bytes:
    _TaskPickler(file := io.BytesIO()).dump(task)
    return file.getvalue()


class _TaskPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, UserFile):
            with thing.in_own_folder():
                package = thing.module().__name__.partition(".")[0]
            return _received_file, (str(thing.path), package, *_sources(thing))
        return super().reducer_override(thing)


def _sources(file: UserFile) -> tuple[str, dict[str, bytes]]:
    """The file's place below the root of its project, and each module that it imported from there."""
    root = file.root
    paths = [Path(vars(module).get("__file__") or "") for module in file.modules.values()]
    paths += [parent / "__init__.py" for parent in file.path.parents]
    own = [path for path in paths if path.is_relative_to(root) and path.is_file()]
    sources = {path.relative_to(root).as_posix(): path.read_bytes() for path in own}
    return file.path.relative_to(root).as_posix(), sources


def _received_file(path: str, package: str, place: str, sources: dict[str, bytes]) -> UserFile:
    """The file where it was, beside its data, if this machine has the very same; otherwise a copy."""
    root = Path(path[: -len(place)])
    if all((root / name).is_file() and (root / name).read_bytes() == text for name, text in sources.items()):
        return UserFile(Path(path))
    root = Path(_scratch().name, hashlib.sha256(pickle.dumps(sources)).hexdigest()[:16]).resolve()
    for name, text in sources.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text)
    return _CopiedFile(root / place, package=package)


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="valuelab-")


@dataclasses.dataclass(eq=False)
class _CopiedFile(UserFile):
    """A file's package is named after its folder, and the pickled environment knows it by the old name."""

    package: str = ""

    def module(self) -> ModuleType:
        module = super().module()
        own = module.__name__.partition(".")[0]
        for name in [name for name in sys.modules if name.partition(".")[0] == own]:
            sys.modules[name.replace(own, self.package, 1)] = sys.modules[name]
        return module
