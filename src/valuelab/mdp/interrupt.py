"""Letting Ctrl-C through while a library is busy in C."""

import concurrent.futures
import threading
from collections.abc import Callable
from typing import ParamSpec

Arguments = ParamSpec("Arguments")


def interruptibly(work: Callable[Arguments, None], *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
    """Wait for `work`, which must release the GIL. After Ctrl-C it runs on, until it or Python ends."""
    done = concurrent.futures.Future[None]()

    def attempt() -> None:
        try:
            work(*args, **kwargs)
            done.set_result(None)
        except BaseException as error:
            done.set_exception(error)

    thread = threading.Thread(target=attempt, daemon=True)  # Python would wait for an executor's at exit.
    thread.start()
    while thread.is_alive():
        thread.join(0.1)  # On Windows, Ctrl-C cannot end a wait that has no limit.
    done.result()
