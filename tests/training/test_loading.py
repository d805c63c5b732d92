import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import valuelab as vl

SAVED = Path(__file__).parent.parent / "cases" / "format-1"


@pytest.mark.parametrize(
    "agent",
    [vl.QLearning.classic(episodes=300), vl.DQN(steps=2000, hidden=(9, 20))],
    ids=["table", "network"],
)
def test_a_saved_run_loads_whole(agent, tmp_path):
    run = vl.train("forest", agent, seed=4, env_args={"slip": 0.1})
    loaded = vl.load(run.save(tmp_path / "a run é", plots=False))
    assert loaded.summary() == run.summary()
    assert (loaded.agent, loaded.task.maze) == (run.agent, run.task.maze)
    np.testing.assert_array_equal(loaded.q_table, run.q_table)
    np.testing.assert_allclose(loaded.curves, run.curves, rtol=1e-14)
    assert loaded.policy_map().counts() == run.policy_map().counts()


@pytest.mark.parametrize("name", ["q-learning", "dqn"])
def test_format_1_still_opens(name):
    run = vl.load(SAVED / name)
    assert (run.agent.name, run.task.name, run.outcome.status) == (name, "corner", "finished")
    np.testing.assert_allclose(run.q_table, np.load(SAVED / f"{name}-values.npy"), atol=1e-4)
    assert vl.grade(run.task, run.q_table, gamma=run.agent.gamma).value == pytest.approx(run.grade.value)
    assert run.curves.steps[-1] == run.steps


def test_the_classic_table_is_also_a_plain_numpy_file(tmp_path):
    run = vl.train("forest", vl.QLearning.classic(episodes=100), out=tmp_path, plots=False)
    np.testing.assert_array_equal(np.load(run.path / "q_table.npy"), run.q_table)


def test_nothing_is_ever_overwritten(tmp_path):
    first = vl.train("forest", vl.QLearning.classic(episodes=10), out=tmp_path, plots=False)
    before = (first.path / "run.json").read_bytes()
    later = [vl.train("forest", vl.QLearning.classic(episodes=20), out=tmp_path, plots=False) for _ in "ab"]
    assert len({run.path for run in [first, *later]}) == 3
    with pytest.raises(vl.ValuelabError, match="not empty"):
        later[0].save(first.path)
    assert (first.path / "run.json").read_bytes() == before


@pytest.mark.parametrize("name", ["run.json", "learned.safetensors", "curves.csv", "maze.toml"])
@pytest.mark.parametrize("harm", ["cut short", "missing"])
def test_a_damaged_folder_gets_a_message(name, harm, tmp_path):
    folder = shutil.copytree(SAVED / "dqn", tmp_path / "run")
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if harm == "cut short":
        (folder / name).write_bytes(
            content[: content.rindex(b"\n", 0, -1) + 3] if "csv" in name else content[:-9]
        )
    with pytest.raises(vl.ValuelabError, match="run"):
        vl.load(folder).policy_map()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda saved: saved.update(format=99), "Upgrade valuelab"),
        (lambda saved: saved["agent"]["settings"].update(hidden=[5]), "shape"),
        (lambda saved: saved["agent"]["settings"].update(gamma=7), "gamma must be"),
        (lambda saved: saved["spaces"].update(actions=2), "shape|not the environment"),
        (lambda saved: saved["spaces"].update(actions=-1), "damaged"),
        (lambda saved: saved["spaces"].update(high=[-5] * len(saved["spaces"]["high"])), "damaged"),
    ],
)
def test_an_edited_description_never_reaches_compiled_code(edit, message, tmp_path):
    folder = shutil.copytree(SAVED / "dqn", tmp_path / "run")
    saved = json.loads((folder / "run.json").read_text())
    edit(saved)
    (folder / "run.json").write_text(json.dumps(saved))
    with pytest.raises(vl.ValuelabError, match=message):
        vl.load(folder).policy_map()


def test_a_maze_of_another_size_is_noticed(tmp_path):
    folder = shutil.copytree(SAVED / "q-learning", tmp_path / "run")
    (folder / "maze.toml").write_text('layout = """\nSB.......\n........G\n"""')
    with pytest.raises(vl.ValuelabError, match="not the environment"):
        vl.load(folder).policy_map()
