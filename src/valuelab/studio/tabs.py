"""Which session belongs to which tab, and the exchange of messages with it."""

import asyncio
import contextlib
import json
import secrets
import time

from starlette.websockets import WebSocket, WebSocketDisconnect

from valuelab.studio import limits
from valuelab.studio.commands import dispatch
from valuelab.studio.editing.design import TabDesign
from valuelab.studio.messages import MALFORMED
from valuelab.studio.saved_runs import SavedRuns
from valuelab.studio.session import Session
from valuelab.studio.worker import reporting

DRAWN = "drawn"  # What a tab says when it is ready for more.
FULL = 4000  # The code with which a connection is closed when there is no room.
_RELOAD_SECONDS = 0.5  # A reloaded tab can be back before it is seen to have left.


class Tabs:
    def __init__(self, saved_runs: SavedRuns) -> None:
        self.saved_runs = saved_runs
        self.sessions: dict[str, Session] = {}

    async def serve(self, socket: WebSocket) -> None:
        """A tab opens with {"tab": its name, "design": what it last showed}; a new one has neither."""
        await socket.accept()
        with contextlib.suppress(WebSocketDisconnect):
            name = await self._admit(await socket.receive_text())
            if name is None:
                reason = f"The studio takes {limits.MAX_TABS} tabs at once. Close one, then reload."
                await socket.close(FULL, reason)
                return
            try:
                await _exchange(socket, self.sessions[name], name)
            finally:
                self.sessions[name].detach()
                asyncio.get_running_loop().call_later(limits.KEPT_SECONDS + 1, self._forget_the_expired)

    def close(self) -> None:
        while self.sessions:
            self.sessions.popitem()[1].close()

    async def _admit(self, greeting: str) -> str | None:
        """A duplicated tab comes with a name that is in use: it gets a session of its own."""
        name, design = "", TabDesign.default()
        with contextlib.suppress(*MALFORMED):
            hello = json.loads(greeting)
            name = str(hello["tab"])
            design = TabDesign.restored(hello["design"])
        deadline = time.monotonic() + _RELOAD_SECONDS
        while name in self.sessions and time.monotonic() < deadline:
            if not self.sessions[name].is_attached:
                return name
            await asyncio.sleep(0.02)

        left = [name for name, session in self.sessions.items() if not session.is_attached]
        if len(self.sessions) >= limits.MAX_TABS:
            if not left:
                return None
            self.sessions.pop(min(left, key=lambda name: self.sessions[name].left_at)).close()
        name = secrets.token_urlsafe()
        self.sessions[name] = Session(design, self.saved_runs)
        return name

    def _forget_the_expired(self) -> None:
        for name, session in list(self.sessions.items()):
            if not session.is_attached and time.monotonic() - session.left_at > limits.KEPT_SECONDS:
                self.sessions.pop(name).close()


async def _exchange(socket: WebSocket, session: Session, name: str) -> None:
    loop, posted, ready = asyncio.get_running_loop(), asyncio.Event(), asyncio.Semaphore(2)

    def take() -> str | None:
        with reporting(session.pending, at=None):
            return session.pending.take()
        return None

    async def send() -> None:
        """Two messages may be on their way. Beyond that, newer ones replace those that are waiting."""
        with contextlib.suppress(WebSocketDisconnect):
            while await ready.acquire():
                while not (text := take()):
                    await posted.wait()
                    posted.clear()
                await socket.send_text(text)

    session.pending.post(tab=name)
    session.attach(lambda: loop.call_soon_threadsafe(posted.set))
    sender, heard = asyncio.create_task(send()), time.monotonic()
    try:
        async for text in socket.iter_text():
            if text == DRAWN:
                ready.release()
                continue
            dispatch(session, text)
            # A second's worth may come at once; after that, a tab that talks too fast is heard more slowly.
            heard = max(heard + 1 / limits.MESSAGES_PER_SECOND, time.monotonic() - 1)
            await asyncio.sleep(heard - time.monotonic())
    finally:
        sender.cancel()
