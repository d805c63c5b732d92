"""`valuelab studio`."""

import contextlib
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from valuelab.atomic import RUNS_FOLDER
from valuelab.cli.working import working


def studio(
    *,
    port: Annotated[int, Parameter(help="The port on this machine; 0 takes any that is free.")] = 8642,
    no_browser: Annotated[bool, Parameter(help="Only print the address.")] = False,
    runs: Annotated[Path, Parameter(help="The folder in which it saves and opens runs.")] = RUNS_FOLDER,
) -> None:
    from valuelab.studio.server import Studio, warm_up

    server = Studio(port, runs)
    sys.setswitchinterval(0.0005)  # A thread that compiles must often let the others answer the page.
    with working():
        warm_up()
    print(f"The studio is at {server.url}\nRuns are kept in {runs}. Press Ctrl-C to stop.", flush=True)
    if not no_browser:  # A browser that runs in the terminal does not return until it is closed.
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt):
        server.serve()
