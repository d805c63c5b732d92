"""The real flows, in Chromium."""

import os
import re
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright
from studio_rig import PATIENCE, serving

import valuelab as vl
from valuelab.maze import layout
from valuelab.maze.cells import CELLS, CellKind
from valuelab.studio.training import scheduler

CHROMIUM = shutil.which("chromium")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

pytestmark = pytest.mark.skipif(not (CHROMIUM or os.environ.get("CI")), reason="chromium is not on PATH.")
expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("runs")) as studio:
        yield studio


@pytest.fixture(scope="module")
def context():
    assert CHROMIUM, "Install chromium."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, "--disable-gpu"])
        size = {"width": 1280, "height": 800}
        yield browser.new_context(
            viewport=size, has_touch=True, permissions=["clipboard-read", "clipboard-write"]
        )
        browser.close()


@pytest.fixture
def page(context, studio):
    """A new tab, which must meet no error and ask for nothing from elsewhere."""
    page, faults = context.new_page(), []
    page.set_default_timeout(1000 * PATIENCE)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    page.goto(studio.url)
    expect(optimum(page)).to_have_text("value 47.7")
    yield page
    page.close()
    assert faults == []


def optimum(page):
    return page.locator(".truth .verdict")


def progress(page, slot=0):
    return page.locator(f".board.slot-{slot} .detail")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def centre(page, row, col):
    box = page.locator(".board.slot-0 canvas").bounding_box()
    return box["x"] + (col + 0.5) * box["width"] / 10, box["y"] + (row + 0.5) * box["height"] / 10


def rows(page):
    return page.evaluate("JSON.parse(sessionStorage.design).rows")


def until_row(page, row, start):
    page.wait_for_function(
        "([row, start]) => JSON.parse(sessionStorage.design).rows[row].startsWith(start)", arg=[row, start]
    )


def pixels(page):
    return page.locator(".board.slot-0 canvas").evaluate("canvas => canvas.toDataURL()")


def type_in(page, selector, text):
    page.fill(selector, text)
    page.press(selector, "Enter")


def flat_out(page, button="Train"):
    page.locator("#speed").press("End")
    press(page, button)


def test_from_the_first_screen_to_an_optimal_policy_and_back_through_it(page):
    assert rows(page) == list(vl.load_maze("forest").rows)
    expect(page.locator("button.primary")).to_have_text("Train")
    flat_out(page)
    expect(page.locator("#train")).to_have_text("Train more")
    expect(page.locator(".slot-0 .verdict")).to_have_text("✓ optimal")

    page.mouse.move(*centre(page, 0, 0))
    expect(page.locator("#tooltip tr").last).to_have_text(re.compile(r"right47\.69647\.696"))
    pictures = {pixels(page)}
    for name in ("Actions", "Visits", "Error"):
        press(page, name)
        expect(page.get_by_role("button", name=name)).to_have_attribute("aria-pressed", "true")
        pictures.add(pixels(page))
    assert len(pictures) == 4
    press(page, "Badge 1, at (0, 4)")
    page.mouse.move(*centre(page, 9, 8))
    expect(page.locator("#tooltip")).to_contain_text("holding 1 ·")

    page.locator("#rewind").press("Home")
    expect(progress(page)).to_contain_text("0 steps · 0 episodes")
    page.locator("#rewind").press("End")
    expect(page.locator(".slot-0 .verdict")).to_have_text("✓ optimal")
    press(page, "Reset")
    expect(progress(page)).to_contain_text("Knows nothing yet")


@pytest.fixture
def pit(monkeypatch):
    monkeypatch.setattr(layout, "LETTERS", layout.LETTERS + b"P")
    CELLS.append(CellKind("P", "pit", "a pit", "loses", colour="#ff00ff"))
    yield
    CELLS.pop()


@pytest.mark.usefixtures("pit")
def test_a_new_kind_of_cell_gets_a_brush_a_colour_and_a_name(page):
    press(page, "Pit")
    page.mouse.click(*centre(page, 0, 1))
    expect(optimum(page)).not_to_have_text("value 47.7")
    assert rows(page)[0].startswith("SP")
    page.mouse.move(*centre(page, 0, 2))
    page.mouse.move(*centre(page, 0, 1))
    expect(page.locator("#tooltip")).to_have_text("(0, 1) pit")
    colour = "c => [...c.getContext('2d').getImageData(0.15 * c.width, 0.05 * c.height, 1, 1).data]"
    assert page.locator(".truth canvas").evaluate(colour) == [255, 0, 255, 255]


def test_painting_with_mouse_touch_and_keyboard_updates_the_optimum_and_the_checks(page):
    page.mouse.move(*centre(page, 8, 8))
    page.mouse.down()
    page.mouse.move(*centre(page, 8, 9))
    page.mouse.up()
    page.touchscreen.tap(*centre(page, 9, 8))
    expect(page.locator("#findings")).to_contain_text("unreachable-goal")
    assert rows(page)[8:] == ["H....#..##", "........#G"]
    page.keyboard.press("Control+z")
    page.keyboard.press("Control+z")
    expect(page.locator("#undo")).to_be_disabled()
    expect(page.locator("#findings")).to_contain_text("No problems")

    page.locator(".truth canvas").focus()
    for key in ("6", "ArrowRight", "Space"):
        page.keyboard.press(key)
    expect(optimum(page)).not_to_have_text("value 47.7")
    assert rows(page)[0] == "SG..B...B."


def test_a_shift_line_starts_at_the_cursor_and_is_one_step_to_undo(page):
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowRight")
    page.keyboard.down("Shift")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    page.keyboard.up("Shift")
    until_row(page, 0, "S###B")
    page.keyboard.press("Control+z")
    expect(page.locator("#undo")).to_be_disabled()
    assert rows(page) == list(vl.load_maze("forest").rows)


def test_a_swipe_paints_nothing_and_a_resting_finger_draws(page):
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator("#brushes")).to_be_in_viewport(ratio=1)
    devtools = page.context.new_cdp_session(page)

    def touch(kind, *cell):
        points = [dict(zip("xy", centre(page, *cell), strict=True))] if cell else []
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    page.evaluate("() => { setTimeout = () => 1 }")  # However slow the machine, the finger has not rested.
    for event in (("touchStart", 3, 1), ("touchMove", 2, 1), ("touchMove", 0, 1), ("touchEnd",)):
        touch(*event)
    page.wait_for_function("() => scrollY > 0")
    page.goto(page.url + "?top")
    expect(optimum(page)).to_have_text("value 47.7")
    assert rows(page) == list(vl.load_maze("forest").rows)

    touch("touchStart", 0, 1)
    until_row(page, 0, "S#")
    touch("touchMove", 0, 3)
    until_row(page, 0, "S###B")
    touch("touchEnd")


@pytest.mark.parametrize(("width", "height"), [(1366, 640), (1024, 768), (390, 800)])
def test_a_stepped_race_fits_the_window_and_zooms(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    press(page, "Race a second agent")
    press(page, "Step")
    expect(page.locator(".explanation .line")).to_have_count(4)
    overflowing = (
        "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).map(one => one.tagName + one.id)"
    )
    assert page.locator("html, #viewbar, #playback, .explanation, .card-top").evaluate_all(overflowing) == []
    assert page.locator("#rewind").bounding_box()["width"] > 150

    fitted = page.locator(".truth canvas").bounding_box()["width"]
    for _ in range(3):
        press(page, "Zoom in")
    page.wait_for_function("w => document.querySelector('.truth canvas').offsetWidth > 2.5 * w", arg=fitted)
    page.locator(".board.slot-0 canvas").focus()
    for key in ["ArrowDown"] * 9 + ["Space"]:
        page.keyboard.press(key)
    until_row(page, 9, "#")
    page.wait_for_function("() => document.querySelector('.truth .frame').scrollTop > 0")


def test_a_rule_typed_just_before_save_file_is_in_the_file(page):
    page.click("#maze-panel summary")
    page.fill("#rule-max_steps", "10,000")
    with page.expect_download() as saved:
        page.dispatch_event("#save-maze", "click")  # As a tap may, it leaves the focus in the box.
    assert vl.load_maze(saved.value.path()).rules.max_steps == 10_000


def test_bad_input_shows_beside_its_control(page):
    type_in(page, "#rule-slip", "lots")
    expect(page.locator(".field:has(#rule-slip) + .problem")).to_contain_text("from 0 to 1, not 'lots'")
    type_in(page, "#rule-slip", "0.2")
    expect(optimum(page)).to_have_text("value 44.69")
    expect(page.locator("aside .problem")).to_have_count(0)
    type_in(page, "#gamma", "0.9")
    expect(optimum(page)).to_have_text("value 7.147")


def test_values_that_run_away_are_told_of_beside_the_learning_rate(page):
    page.select_option("#agent-0", "dqn")
    type_in(page, "#setting-0-learning_rate", "1e30")
    flat_out(page)
    expect(page.locator(".field:has(#setting-0-learning_rate) + .warning")).to_contain_text(
        "Lower learning_rate"
    )


def test_maze_files_sizes_and_the_generator(page):
    page.click("#maze-panel summary")
    page.set_input_files("#maze-file", {"name": "bad.txt", "mimeType": "text/plain", "buffer": b"S.\n.?G"})
    expect(page.locator("#files + .problem")).to_contain_text("line 2")
    page.set_input_files("#maze-file", {"name": "<b>hi.csv", "mimeType": "text/csv", "buffer": b"S,B\n#,G"})
    expect(page.locator(".truth .detail")).to_contain_text("<b>hi · ")
    type_in(page, "#cols", "9")
    type_in(page, "#rows", "7")
    page.select_option("#style", "rooms")
    press(page, "Generate")
    expect(page.locator(".truth .detail")).to_contain_text("rooms-")
    with page.expect_download() as saved:
        press(page, "Save file")
    maze = vl.load_maze(saved.value.path())
    assert (maze.shape, list(maze.rows)) == ((7, 9), rows(page))


def test_a_single_step_of_the_classic_preset_survives_a_reload(page):
    press(page, "classic")
    expect(optimum(page)).to_have_text("value 10.89")
    press(page, "Visits")
    press(page, "Step")
    for _ in range(2):
        numbers = ["−0.05", "−0.05", "0.9", "0", "−0.0005", "0", "0.01", "−0.05", "0"]
        expect(page.locator(".term b")).to_have_text(numbers)
        expect(progress(page)).to_contain_text("1 step ·")
        expect(page.get_by_role("button", name="Visits")).to_have_attribute("aria-pressed", "true")
        page.reload()


def test_a_race_carries_on_through_an_edit_and_a_reload(page):
    press(page, "Race a second agent")
    page.select_option("#agent-1", "q-learning")
    type_in(page, "#setting-1-learning_rate", "0.1")
    page.locator("#speed").fill("4")
    press(page, "Train")
    expect(progress(page, 1)).to_contain_text(re.compile(r"^\d\d+ steps"))
    press(page, "Goal")
    page.mouse.click(*centre(page, 0, 2))
    expect(optimum(page)).not_to_have_text("value 47.7")
    page.reload()
    expect(page.locator("#train")).to_have_text("Pause")
    page.locator("#speed").press("End")
    expect(page.locator("#train")).to_have_text("Train more")
    expect(page.locator(".board:not(.truth) .verdict")).to_have_text(["✓ optimal"] * 2)
    press(page, "Code")
    expect(page.locator("dialog")).to_contain_text("no code gives it again")


def test_keeping_a_run(page, studio):
    press(page, "classic")
    flat_out(page)
    expect(page.locator("#train")).to_have_text("Train more")
    press(page, "Code")
    press(page, "Copy Command")
    expect(page.get_by_label("Copy Command")).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("valuelab train q-learning forest --preset classic --seed 0")
    page.keyboard.press("Escape")
    with page.expect_download() as report:
        press(page, "Report")
    assert "q-learning on forest" in report.value.path().read_text("utf-8")

    press(page, "Save run")
    expect(page.locator("#toast")).to_contain_text("Saved in")
    assert vl.load(studio.tabs.saved_runs.folder / "forest-q-learning").episodes == 50_000
    press(page, "Clear")
    press(page, "Reset")
    press(page, "Open run")
    page.click("button.run")
    expect(progress(page)).to_contain_text("50,000 episodes")
    expect(optimum(page)).to_have_text("value 10.89")


def test_the_page_says_so_and_can_be_painted_while_an_agent_compiles(page, monkeypatch):
    import numba

    painted, live_run = threading.Event(), scheduler.LiveRun

    def slow_live_run(*arguments):
        numba.njit(lambda: 0)()
        assert painted.wait(PATIENCE)
        return live_run(*arguments)

    monkeypatch.setattr(scheduler, "LiveRun", slow_live_run)
    press(page, "Train")
    expect(page.locator(".slot-0 .notice")).to_contain_text("Compiling")
    page.mouse.click(*centre(page, 0, 6))
    expect(optimum(page)).not_to_have_text("value 47.7")
    painted.set()
    expect(progress(page)).to_contain_text("steps")
    press(page, "Code")
    expect(page.locator("dialog")).to_contain_text("gives exactly the run")
    expect(page.locator("pre").first).to_contain_text("S...B.#.B.")


def test_the_maze_outlives_the_server(page, tmp_path):
    with serving(tmp_path) as first:
        page.goto(first.url)
        expect(optimum(page)).to_have_text("value 47.7")
        page.mouse.click(*centre(page, 9, 0))
        expect(page.locator("#undo")).to_be_enabled()
    expect(page.locator("#offline")).to_contain_text("has stopped")
    expect(page.locator("#offline")).to_contain_text(f"--port {first.port}")
    with page.expect_download() as saved:
        page.click("#offline-save")
    assert vl.load_maze(saved.value.path()).rows[9] == "#........G"
    with serving(tmp_path, first.port) as second:
        expect(page.locator("#offline")).to_be_hidden()
        (session,) = second.tabs.sessions.values()
        assert session.design.maze.rows[9] == "#........G"
