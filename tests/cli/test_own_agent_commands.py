import json
from pathlib import Path

import numpy as np
import pytest

from valuelab.cli import main

AGENT = """
import numpy as np
import valuelab as vl

class Counter(vl.Agent):
    lasts: int = 1000

    def setup(self, spaces, rows, rng):
        self.q = np.zeros((rows, spaces.actions))

    def values(self, observation):
        return self.q[observation.row]

    def learn(self, step, explorer):
        self.q[step.state.row, step.action] -= 1
        if self.q.sum() < -self.lasts:
            raise RuntimeError("worn out")
"""
QUICK = "--steps 100 --jobs 1 --no-plots --out run"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(AGENT, "utf-8")


def test_it_is_exported_once_it_is_named_again():
    main(f"train mine.py:Counter {QUICK}".split())
    with pytest.raises(SystemExit, match="Name it again"):
        main(["export", "run"])
    with pytest.raises(SystemExit, match="trained by Counter, not sarsa"):
        main(["export", "run", "--agent", "sarsa"])
    main(["export", "run", "--agent", "mine.py:Counter", "--out", "q.npy"])
    assert np.load("q.npy").sum() == -100


@pytest.mark.parametrize("rivals", [[], ["q-learning"]])
def test_its_crash_stops_no_other_run_and_is_in_the_json(rivals, capsys):
    options = f"--lasts 9 --seeds 2 --json {QUICK}".split()
    with pytest.raises(SystemExit, match=r"(?s)2 of . runs.*worn out"):
        main(["compare", "--agents", "mine.py:Counter", *rivals, *options])
    statuses = [run["status"] for run in json.loads(capsys.readouterr().out)["runs"]]
    assert statuses == ["crashed"] * 2 + ["finished"] * 2 * len(rivals)
