"""What is waiting to be sent to a tab: only the latest on each topic, so a slow tab skips frames."""

import json
import threading
from collections.abc import Callable
from typing import Any

Message = dict[str, Any]  # A JSON object.

# What reading a page's message raises when it has not the expected shape.
MALFORMED = ValueError, TypeError, LookupError, AttributeError, RecursionError


class PendingMessages:
    """Any thread may post. A message may be a function, which is called only if it is sent."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: Message = {}
        self.on_post: Callable[[], object] | None = None  # None while no tab is listening.

    def post(self, **messages: object) -> None:
        with self._lock:
            self._waiting |= messages
        if notify := self.on_post:
            notify()

    def holds(self, topic: str) -> bool:
        return topic in self._waiting

    def take(self) -> str | None:
        """All that is waiting, as one JSON object."""
        with self._lock:
            waiting, self._waiting = self._waiting, {}
        made = {topic: message() if callable(message) else message for topic, message in waiting.items()}
        return json.dumps(made, allow_nan=False) if made else None
