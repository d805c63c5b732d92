"""The studio's web server, which talks to its own page on this machine and to nothing else."""

import errno
import mimetypes
import socket
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from valuelab.envs.maze_task import MazeTask
from valuelab.errors import ValuelabError
from valuelab.studio import limits
from valuelab.studio.boards import SolvedMaze
from valuelab.studio.editing.design import TabDesign
from valuelab.studio.saved_runs import SavedRuns
from valuelab.studio.tabs import Tabs

HOST = "127.0.0.1"
_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


class Studio:
    """Takes its port at once. Port 0 is any that is free."""

    def __init__(self, port: int, runs: Path) -> None:
        self._socket = _listen(limits.whole("port", port, 0, 65_535))
        self.port = self._socket.getsockname()[1]
        self.url, self.tabs = f"http://{HOST}:{self.port}/", Tabs(SavedRuns(runs))
        mimetypes.add_type("text/javascript", ".js")  # Windows may have it down as plain text.
        page = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
        app = Starlette(
            routes=[WebSocketRoute("/link", self.tabs.serve), Mount("/", page)],
            middleware=[Middleware(_OwnPageOnly)],
        )
        config = uvicorn.Config(
            app,
            ws="websockets-sansio",
            ws_max_size=limits.MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            lifespan="off",
            proxy_headers=False,
            log_level="warning",
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def serve(self) -> None:
        """Until Ctrl-C or `stop`."""
        try:
            self._server.run([self._socket])
        finally:
            self.tabs.close()
            self._socket.close()

    def stop(self) -> None:
        self._server.should_exit = True


def warm_up() -> None:
    """Load or compile the solver, so that no brush stroke ever waits behind a compiling agent."""
    design = TabDesign.default()
    SolvedMaze(design.maze, design.gamma)
    MazeTask(design.maze).findings(design.gamma, thorough=True)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = (
            "is in use, perhaps by another studio" if error.errno == errno.EADDRINUSE else "is not allowed"
        )
        raise ValuelabError(f"Port {port} {reason}. Choose another with --port, or 0 for any.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # Send small frames at once.
    return listener


class _OwnPageOnly:
    """Another site's page has a foreign Origin or, if it points its own name at this machine, Host."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        host = headers.get("host", "")
        name, _, port = host.partition(":")
        is_here = name in (HOST, "localhost") and (port.isdecimal() or host == name)
        if is_here and headers.get("origin", f"http://{host}") == f"http://{host}":
            await self.app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("The studio answers only its own page.", 403)(scope, receive, send)
