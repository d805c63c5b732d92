import base64
import collections
import io
import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

import valuelab as vl
from valuelab.cli import main
from valuelab.views.report import report_html

SMALL = "S.B\n.HG"
NAME = '<b>$x^$</b> & "木"'
CHROMIUM_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = collections.Counter(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    @property
    def images(self):
        return [Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))) for source in self.sources]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    agents = {NAME: vl.QLearning(), "wild": vl.DQN(learning_rate=1e30, warmup_steps=10)}
    return vl.compare(
        {NAME: SMALL}, agents, seeds=5, steps=2000, jobs=1, out=tmp_path_factory.mktemp("runs")
    ).path


def test_compare_ends_with_a_page_that_needs_no_other_file(folder):
    page = Page((folder / "report.html").read_text("utf-8"))
    assert all(source.startswith("data:image/") for source in page.sources)
    assert not re.search(r"url\(|@import|https?:", page.text)
    assert [image.n_frames for image in page.images if image.format == "GIF"] == [4]
    for expected in (
        "Findings",
        "5/5",
        "5 of 5 wild runs diverged",
        "goal_reward",
        "learning_rate",
        "valuelab train",
    ):
        assert expected in page.text


def test_the_page_holds_the_very_pictures_that_were_saved(folder):
    html, files = (folder / "report.html").read_text("utf-8"), list(folder.rglob("*.png"))
    assert {file.stem for file in files} >= {"scores", "curves", "policy", "values", "action_values"}
    assert all(base64.b64encode(file.read_bytes()).decode() in html for file in files)


def test_names_stay_text(folder):
    page = Page((folder / "report.html").read_text("utf-8"))
    assert f"{NAME} beats wild" in page.text
    assert page.tags["b"] == page.tags["script"] == 0


def test_the_report_command_writes_every_figure_in_three_formats(folder, tmp_path, capsys):
    main(["report", str(folder), "--out", str(tmp_path), "--title", "</title><b>Mine", "--json"])
    page = Page(Path(json.loads(capsys.readouterr().out)["report"]).read_text("utf-8"))
    assert (page.text.count("</title><b>Mine"), page.tags["b"]) == (2, 0)
    assert (tmp_path / "results.csv").read_bytes() == (folder / "results.csv").read_bytes()
    pictures = list((tmp_path / "figures").glob("*.png"))
    assert len(pictures) == 5
    for picture in pictures:
        assert ElementTree.parse(picture.with_suffix(".svg")).getroot().tag.endswith("svg")
        assert picture.with_suffix(".pdf").read_bytes().startswith(b"%PDF")


def test_a_folder_never_gets_its_code_run_nor_a_users_file_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vl.train(SMALL, steps=100, out="run", plots=False)
    Path("run/mine.py").write_text("open('imported', 'w').close()")
    saved = json.loads(Path("run/run.json").read_bytes())
    saved["environment"] = {"kind": "python", "name": "run/mine.py:Mine", "arguments": {"size": "3"}}
    Path("run/run.json").write_text(json.dumps(saved))
    for _ in range(2):
        page = Page(vl.gather("run").report().read_text("utf-8"))
    assert not list(tmp_path.rglob("imported"))
    assert "Some pictures are left out" in page.text
    assert "valuelab train q-learning run/mine.py:Mine --env-arg size=3" in page.text

    Path("results.csv").write_text("my,own\n")
    with pytest.raises(vl.ValuelabError, match="not from an earlier report"):
        vl.gather("run").report(".")
    assert Path("results.csv").read_text() == "my,own\n"


def test_one_unsaved_run_has_a_report():
    page = Page(report_html(vl.train(SMALL, steps=2000)))
    assert "q-learning on maze: optimal" in page.text
    assert "interval" not in page.text


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed.")
def test_in_a_browser_it_fetches_nothing_fits_a_phone_and_prints(folder):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS.split()
        )
        page, requests, address = (
            browser.new_page(viewport={"width": 380, "height": 800}),
            [],
            folder / "report.html",
        )
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [address.as_uri()]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") == 380
        assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf())) <= 6
        browser.close()


class Mine(vl.QLearning):
    name = "mine"


def test_a_saved_run_of_a_users_own_agent_has_a_report_without_its_maps(tmp_path):
    vl.train(SMALL, Mine(steps=100), out=tmp_path, plots=False)
    page = Page(report_html(tmp_path))
    assert "a run folder never imports code" in page.text
    assert "--agent" not in page.text
    assert len(page.images) == 2  # The maze and the curves.
