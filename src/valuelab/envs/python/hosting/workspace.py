"""Where an environment runs: its own folder, global generators, display and stdout."""

import contextlib
import dataclasses
import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from valuelab.envs.python.hosting.displays import headless
from valuelab.envs.python.hosting.seeding import borrowed_globals
from valuelab.envs.user_file import UserFile

STEPS_BETWEEN_POLLS = 16  # Of `should_stop`, so that a stop need not wait for a long, slow episode.


@dataclasses.dataclass
class Workspace:
    """The surroundings in which one environment runs. All its copies share them."""

    file: UserFile | None = None
    moved: tuple[Path, Path] | None = None  # From where to where, if building it changes folder.
    should_stop: Callable[[], bool] = bool
    cleanup: contextlib.ExitStack | None = None  # While it is hosted.

    @contextlib.contextmanager
    def in_own_folder(self) -> Iterator[None]:
        """Within this the environment has its own working directory, wherever it takes that."""
        with (
            self.file.in_own_folder() if self.file else contextlib.nullcontext(),
            contextlib.chdir(self.moved[1] if self.moved else os.curdir),
        ):
            yield

    @contextlib.contextmanager
    def hosting(self, should_stop: Callable[[], bool] = bool) -> Iterator[None]:
        """Its folder, generators of its own and no window. Whatever is opened within is closed after."""
        outer, self.should_stop = (self.cleanup, self.should_stop), should_stop
        with self.in_own_folder(), borrowed_globals(), headless(), contextlib.ExitStack() as self.cleanup:
            try:
                yield
            finally:
                self.cleanup, self.should_stop = outer

    @contextlib.contextmanager
    def exploring(self) -> Iterator[None]:
        """Hosting for steps that the user never asked for, so what they print is dropped."""
        with self.hosting(), silenced():
            yield

    def __reduce__(self) -> tuple[Any, ...]:
        return Workspace, (self.file, self.moved)


class _Nowhere(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


def silenced() -> contextlib.AbstractContextManager[Any]:
    """Drop what is printed meanwhile."""
    nowhere: Any = _Nowhere()
    return contextlib.redirect_stdout(nowhere)
