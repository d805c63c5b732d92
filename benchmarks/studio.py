"""The studio's four speed targets on a 30×30 maze, measured in Chromium: python benchmarks/studio.py"""

import contextlib
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from playwright.sync_api import Page, sync_playwright

import valuelab as vl
from valuelab.maze.files import to_toml
from valuelab.maze.generate import generate

SIDE, STROKES, PAUSES, SECONDS = 30, 15, 6, 3
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

# Watchers run in order, so these see each topic just after the page has drawn it.
SPY = """async () => {
    const [{ state, watch }, { ask }] = [await import("/state.js"), await import("/connection.js")];
    Object.assign(window, { state, ask, drawn: { optimum: [], frame: [] } });
    for (const topic in drawn) watch([topic], () => drawn[topic].push(performance.now()));
    addEventListener("pointerdown", (event) => (window.pressed = event.timeStamp), true);
}"""


@contextlib.contextmanager
def open_studio() -> Iterator[Page]:
    with tempfile.TemporaryDirectory() as runs, sync_playwright() as playwright:
        command = [sys.executable, "-m", "valuelab", "studio", "--port=0", "--no-browser", f"--runs={runs}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = server.stdout.readline().split()[-1]
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
                page = browser.new_page(viewport={"width": 1440, "height": 810})
                page.set_default_timeout(180_000)
                page.goto(url)
                page.wait_for_selector("body[data-state]")
                page.evaluate(SPY)
                yield page
            finally:
                server.terminate()


def ask(page: Page, command: str, **details: object) -> None:
    page.evaluate("([command, details]) => ask(command, '', details)", [command, details])


def stroke_milliseconds(page: Page, maze: vl.Maze) -> list[float]:
    """From the press of the pointer to the new optimum on the canvas."""
    ask(page, "open_maze", text=to_toml(maze), name="benchmark")
    page.wait_for_timeout(1500)
    box, times = page.locator(".truth canvas").bounding_box(), []
    for cell in maze.cells(ord("."))[17::40][:STROKES]:
        row, col = divmod(int(cell), SIDE)
        page.evaluate("drawn.optimum = []")
        page.mouse.click(
            box["x"] + (col + 0.5) * box["width"] / SIDE, box["y"] + (row + 0.5) * box["height"] / SIDE
        )
        while not page.evaluate("drawn.optimum.length"):
            page.wait_for_timeout(100)
        times.append(page.evaluate("drawn.optimum[0] - pressed"))
        page.wait_for_timeout(300)
    return times


def api_speed(maze: vl.Maze, agent: str, steps: int) -> float:
    run = vl.train(maze, agent, steps=steps)
    return run.steps / run.train_seconds


def flat_out(page: Page, agent: str, steps: int) -> tuple[float, float]:
    """Steps and frames a second over a whole run, from the press of Train to its last frame."""
    ask(page, "agent", slot=0, name=agent)
    ask(page, "setting", slot=0, name="steps", value=steps)
    ask(page, "step")
    page.wait_for_selector("body[data-state=paused]")
    page.evaluate("drawn.frame = []")
    page.click("#train")
    time.sleep(SECONDS)  # Waiting for a selector would take time from the page.
    page.wait_for_selector("body[data-state=over]")
    frames, milliseconds = page.evaluate("[drawn.frame.length, drawn.frame.at(-1) - pressed]")
    return 1000 * steps / milliseconds, 1000 * frames / milliseconds


def pause_milliseconds(page: Page) -> list[float]:
    """From the press of Pause to the last frame that moves."""
    ask(page, "setting", slot=0, name="steps", value=10**11)
    times = []
    for _ in range(PAUSES):
        ask(page, "train")
        page.wait_for_timeout(600)
        page.click("#train")
        page.wait_for_timeout(600)
        times.append(page.evaluate("drawn.frame.at(-1) - pressed"))
    return times


def show(what: str, figure: str, target: str, is_met: bool) -> None:
    print(f"{what:<38}{figure:<42}{target:<12}{'met' if is_met else 'MISSED'}", flush=True)


def show_delay(what: str, times: list[float]) -> None:
    median = statistics.median(times)
    show(what, f"median {median:.0f} ms, worst {max(times):.0f} ms", "≤ 100 ms", median <= 100)


def main() -> None:
    maze = generate(SIDE, "rooms", badges=3, hells=20)
    with open_studio() as page:
        show_delay("optimum after a stroke", stroke_milliseconds(page, maze))
        show_delay(
            "optimum after a stroke, slip 0.2", stroke_milliseconds(page, vl.load_maze(maze, slip=0.2))
        )
        most_badges = generate(SIDE, "rooms", badges=8, hells=20)
        show_delay("optimum after a stroke, 8 badges", stroke_milliseconds(page, most_badges))
        ask(page, "open_maze", text=to_toml(maze), name="benchmark")
        ask(page, "speed", notch=page.evaluate("state.status.speeds.length"))
        for agent, trial in (("q-learning", 10_000_000), ("dqn", 100_000)):
            steps = int(SECONDS * api_speed(maze, agent, trial))
            api, (studio, frames) = api_speed(maze, agent, steps), flat_out(page, agent, steps)
            show(f"{agent}: frames", f"{frames:.0f} a second", "≥ 30", frames >= 30)
            share = f"{studio / api:.0%} of the API's {api:,.0f} steps/s"
            show(f"{agent}: flat out", share, "≥ 80%", studio >= 0.8 * api)
            show_delay(f"{agent}: pause", pause_milliseconds(page))


if __name__ == "__main__":
    main()
