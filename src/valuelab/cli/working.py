"""What surrounds a command's work. It has a file of its own since not every command needs Numba."""

import contextlib
import sys
from collections.abc import Iterator

from valuelab import jit
from valuelab.errors import say


@contextlib.contextmanager
def working() -> Iterator[None]:
    """Keep standard output for the result, whatever a user's environment prints, and own up to compiling."""
    with contextlib.redirect_stdout(sys.stderr), jit.on_compile(_announce_compiling):
        yield


def _announce_compiling() -> None:
    uncached = "To skip this next time, set NUMBA_CACHE_DIR to a folder that you can write to."
    cached = "Later runs skip this, except for code of your own."
    say(f"Compiling for this machine. {cached if jit.cache_folder() else uncached}")
