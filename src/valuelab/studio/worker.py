"""Work that is kept off the server's event loop, and what becomes of its errors."""

import contextlib
import logging
import queue
import threading
from collections.abc import Callable, Iterator

from valuelab.errors import ValuelabError
from valuelab.studio.messages import PendingMessages

Job = Callable[[], object]


@contextlib.contextmanager
def reporting(pending: PendingMessages, at: object) -> Iterator[None]:
    """Show any error beside the control named `at`. The tab carries on."""
    try:
        yield
    except ValuelabError as error:
        pending.post(problem={"at": at, "message": str(error)})
    except OSError as error:
        pending.post(problem={"at": at, "message": f"{error}. Check its permissions and the free space."})
    except Exception:
        logging.getLogger("valuelab.studio").exception("The studio met an error.")
        pending.post(problem={"at": at, "message": "That did not work. The terminal has the details."})


class Worker:
    """A thread that does jobs in turn. One that `skips` drops a job when a newer one is waiting."""

    def __init__(self, pending: PendingMessages, skips: bool) -> None:
        self._pending, self._skips = pending, skips
        self._jobs = queue.SimpleQueue[tuple[Job, object] | None]()
        threading.Thread(target=self._work, daemon=True).start()

    def do(self, job: Job, at: object = None) -> None:
        self._jobs.put((job, at))

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        for job, at in iter(self._jobs.get, None):
            if self._jobs.empty() or not self._skips:
                with reporting(self._pending, at):
                    job()
