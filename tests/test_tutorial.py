import json
from pathlib import Path

import pytest

NOTEBOOK = Path(__file__).parent.parent / "examples" / "tutorial.ipynb"


def test_it_is_committed_without_outputs():
    assert not any(cell.get("outputs") for cell in json.loads(NOTEBOOK.read_bytes())["cells"])


def test_it_runs_and_a_maze_a_run_and_a_comparison_show_themselves(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600, startup_timeout=300)
    outputs = [(cell.id, output) for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = {name: output.data for name, output in outputs if output.output_type == "execute_result"}
    assert "image/png" in shown["maze"]
    assert "Run of q-learning" in shown["run"]["text/html"]
    assert "<img" in shown["run"]["text/html"]
    assert "seeds optimal" in shown["comparison"]["text/html"]
    assert list(tmp_path.rglob("report.html"))
