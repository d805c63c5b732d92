"""A studio served on this machine for the length of a test module, and a tab without a browser."""

import contextlib
import json
import threading
import time

from websockets.sync.client import connect

from valuelab.studio.server import Studio

PATIENCE = 180  # Seconds: an agent may have to be compiled.


@contextlib.contextmanager
def serving(runs, port=0):
    studio = Studio(port, runs)
    thread = threading.Thread(target=studio.serve)
    thread.start()
    try:
        yield studio
    finally:
        studio.stop()
        thread.join()


def link(studio, **options):
    return connect(f"ws://127.0.0.1:{studio.port}/link", proxy=None, max_size=None, **options)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Tab:
    """`known` holds the latest word on each topic, as a page would."""

    def __init__(self, socket, **greeting):
        self.socket, self.known = socket, {}
        socket.send(json.dumps(greeting))
        self.until(lambda: self.known.get("optimum") and "frame" in self.known)

    def ask(self, command, **details):
        self.socket.send(json.dumps({"do": command, "at": command, **details}))

    def until(self, condition):
        while not condition():
            self.known |= json.loads(self.socket.recv(PATIENCE))
            self.socket.send("drawn")

    def answer(self, topic, command, **details):
        self.known.pop(topic, None)
        self.ask(command, **details)
        self.until(lambda: topic in self.known or "problem" in self.known)
        return self.known.pop(topic) if topic == "problem" else self.known[topic]

    def steps(self):
        return [live["steps"] for live in self.known["frame"]["runs"]]

    def finish(self):
        self.ask("speed", notch=len(self.known["status"]["speeds"]))
        self.ask("train")
        self.until(lambda: self.known["status"]["state"] == "over")
        self.until(lambda: all(live["done"] == 1 for live in self.known["frame"]["runs"]))
