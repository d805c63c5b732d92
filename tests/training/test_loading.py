import contextlib
import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy
from damage import damaged_arrays, damaged_bytes, damaged_json
from hypothesis import given, settings
from hypothesis import strategies as st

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
        (lambda saved: saved["spaces"].update(high=[1e6, 1e6, 1]), "tries must be"),
        (lambda saved: saved["spaces"].update(first_action=3), "not the environment"),
        (lambda saved: saved["agent"]["settings"].update(hidden=[8192] * 3), "0.bias must have shape"),
        (lambda saved: saved["agent"]["settings"].update(reward_scale=2), "'reward_scale'"),
        (lambda saved: saved["outcome"].update(steps="many"), "run.json: outcome.steps: Expected int"),
        (lambda saved: saved["grade"].update(gap=np.nan), "damaged .run.json"),
        (lambda saved: saved["grade"].pop("value"), "grade.value is missing"),
        (lambda saved: saved["environment"].update(observe="all"), "environment.observe"),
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


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda q, tries: {"q": q}, "tries must be"),
        (lambda q, tries: {"q": q, "tries": tries[:-1]}, "tries must be"),
        (lambda q, tries: {"q": q * np.nan, "tries": tries}, "q is not finite"),
        (lambda q, tries: {"q": q + 1e308, "tries": tries}, "q is not finite"),
        (lambda q, tries: {"q": q.view(int), "tries": tries}, "have ints of shape .* need floats"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(change, message, tmp_path):
    file = shutil.copytree(SAVED / "q-learning", tmp_path / "run") / "learned.safetensors"
    file.write_bytes(safetensors.numpy.save(change(**safetensors.numpy.load(file.read_bytes()))))
    with pytest.raises(vl.ValuelabError, match=message):
        vl.load(file.parent).policy_map()


def test_spare_rows_that_would_be_searched_for_ever_are_refused(tmp_path):
    def wrapped():
        return gym.Wrapper(gym.make("Blackjack-v1"))

    run = vl.train(wrapped, vl.QLearning(steps=100))
    run.learned["spare_keys"] = np.ones_like(run.policy.indexer.spare_keys)
    with pytest.raises(vl.ValuelabError, match="indexer is damaged"):
        vl.load(run.save(tmp_path, plots=False)).act((99, 1, 0))


def test_a_network_whose_inputs_would_not_be_numbers_is_refused(tmp_path):
    run = vl.train("CartPole-v1", vl.DQN(steps=20))
    run.learned["input_shift"][0] = np.nan
    run.outcome = run.outcome._replace(status="interrupted")  # Its values need not be finite.
    with pytest.raises(vl.ValuelabError, match="encoder is damaged"):
        vl.load(run.save(tmp_path, plots=False)).act(np.zeros(4))


def test_the_curves_are_read_by_their_header(tmp_path):
    file = shutil.copytree(SAVED / "dqn", tmp_path / "run") / "curves.csv"
    rows = [", ".join([*line.upper().split(",")[::-1], "note"]) for line in file.read_text().splitlines()]
    file.write_bytes("\r\n".join([*rows, ",,,,,", ""]).encode("utf-8-sig"))
    np.testing.assert_equal(vl.load(file.parent).curves, vl.load(SAVED / "dqn").curves)
    file.write_text("\n".join(rows[1:]))
    with pytest.raises(vl.ValuelabError, match="needs the header"):
        vl.load(file.parent)


@pytest.mark.parametrize("name", ["q-learning", "dqn"])
def test_any_damage_gets_a_message_or_leaves_a_run_that_works(name, tmp_path):
    folder = shutil.copytree(SAVED / name, tmp_path / "run")
    files = {file.name: file.read_bytes() for file in sorted(folder.iterdir()) if file.suffix != ".npy"}
    changes = {
        "run.json": damaged_json(json.loads(files["run.json"])).map(json.dumps).map(str.encode),
        "learned.safetensors": damaged_arrays(safetensors.numpy.load(files["learned.safetensors"])).map(
            safetensors.numpy.save
        ),
    }
    damages = [*changes.items(), *((file, damaged_bytes(content)) for file, content in files.items())]

    worked = []

    @settings(max_examples=120, derandomize=True, deadline=None)
    @given(st.one_of(st.tuples(st.just(file), contents) for file, contents in damages))
    def use(damage):
        for file, content in [*files.items(), damage]:
            (folder / file).write_bytes(content)
        worked.append(False)
        with contextlib.suppress(vl.ValuelabError):
            run = vl.load(folder)
            json.dumps([repr(run), run.summary(), vl.diagnose(run)], allow_nan=False)
            assert run.policy_map().action.max() < 4
            run.export(out=tmp_path / "policy.safetensors")
            worked[-1] = True

    use()
    assert set(worked) == {True, False}


def test_a_maze_of_another_size_is_noticed(tmp_path):
    folder = shutil.copytree(SAVED / "q-learning", tmp_path / "run")
    (folder / "maze.toml").write_text('layout = """\nSB.......\n........G\n"""')
    with pytest.raises(vl.ValuelabError, match="not the environment"):
        vl.load(folder).policy_map()


def test_a_folder_that_is_not_there_is_named_as_such(tmp_path):
    with pytest.raises(vl.ValuelabError, match="There is no folder"):
        vl.load(tmp_path / "misspelt")
