import collections
import contextlib
import itertools
import json
import shutil
import types
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy
from damage import damaged_arrays, damaged_json
from hypothesis import given, settings
from hypothesis import strategies as st

import valuelab as vl
from valuelab.agents.catalogue import AGENTS
from valuelab.agents.planning import PlanningAgent
from valuelab.envs.resolve import open_task
from valuelab.training import checkpoint
from valuelab.training.checkpoint import LATEST, PREVIOUS, Checkpoints
from valuelab.training.policy import LearnedPolicy
from valuelab.training.trainer import Trainer

MAZE = open_task("S.B.\n.H..\nS..G", {"slip": 0.2, "max_steps": 30})
TINY = {"hidden": (4,), "batch_size": 2, "warmup_steps": 20, "replay_size": 90, "train_every": 20}
LEARNERS = [cls for cls in AGENTS.values() if not issubclass(cls, PlanningAgent | vl.DQN)]
EACH_AGENT = [
    *(cls(steps=500) for cls in LEARNERS),
    vl.DQN(steps=700, trials=2, prioritised=True, n_step=3, dueling=True, **TINY),
]
FIRST_RELEASE = Path(__file__).parent.parent / "cases" / "format-1" / "checkpoints"  # Never write these anew.


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    """The same loop as plain Python, which spares compiling it for every agent."""
    monkeypatch.setattr(
        LearnedPolicy, "bind", lambda _, kernel, *_arguments: getattr(kernel, "py_func", kernel)
    )


def outcome(trainer):
    run = trainer.finish()
    return run.learned, run.curves, run.outcome._replace(train_seconds=0), run.grade.as_dict()


def left_alone(agent, task=MAZE):
    trainer = Trainer(task, agent, 3)
    collections.deque(trainer.chunks(), 0)
    return outcome(trainer)


def advanced(agent, folder, pauses, task=MAZE, seed=3):
    """A new trainer that starts from the folder, and leaves a checkpoint there after so many pauses."""
    trainer = Trainer(task, agent, seed)
    checkpoints = Checkpoints(trainer, folder, None)
    checkpoints.restore()
    collections.deque(itertools.islice(trainer.chunks(seconds=np.inf), pauses), 0)
    checkpoints.save()
    return trainer


def in_pieces(agent, folder, task=MAZE):
    while not advanced(agent, folder, 9, task).evaluation.state.is_settled:
        assert (folder / LATEST).exists()
    return outcome(advanced(agent, folder, None, task))


@pytest.mark.parametrize(
    "agent",
    [*EACH_AGENT, vl.QLearning(episodes=60, exploration="softmax", trials=3)],
    ids=lambda agent: agent.name,
)
def test_a_run_in_pieces_equals_one_left_alone(agent, tmp_path):
    np.testing.assert_equal(in_pieces(agent, tmp_path), left_alone(agent))


@pytest.mark.parametrize("agent", EACH_AGENT, ids=lambda agent: agent.name)
def test_a_checkpoint_of_the_first_release_resumes(agent, tmp_path):
    shutil.copy(FIRST_RELEASE / f"{agent.name}.safetensors", tmp_path / LATEST)
    assert advanced(agent, tmp_path, 0).tally.steps[0] > 50
    resumed = advanced(agent, tmp_path, None).finish()
    for name, array in left_alone(agent)[0].items():
        np.testing.assert_allclose(resumed.learned[name], array, atol=1e-4)
    assert (np.diff(resumed.curves.steps) > 0).all()
    assert np.isnan(resumed.curves.greedy_return[0])
    assert np.isfinite(resumed.curves.greedy_return[-5:]).all()


@pytest.mark.parametrize(
    ("is_edited", "changes", "others"),
    [
        (True, {}, {}),
        (False, {"gamma": 0.5}, {}),
        (False, {}, {"seed": 4}),
        (False, {}, {"task": open_task("S.B.\n..H.\nS..G", {"slip": 0.2, "max_steps": 30})}),
    ],
    ids=["edited", "settings", "seed", "maze"],
)
def test_the_first_release_s_checksum_is_still_checked(is_edited, changes, others, tmp_path):
    content = (FIRST_RELEASE / "q-learning.safetensors").read_bytes()
    (tmp_path / LATEST).write_bytes(edited(content) if is_edited else content)
    assert advanced(vl.QLearning(steps=500, **changes), tmp_path, 0, **others).spent == 0


@pytest.mark.parametrize("name", ["Taxi-v4", "maximisation-bias"])
def test_so_does_one_on_a_model(name, tmp_path):
    task, agent = open_task(name), vl.Sarsa(steps=500)
    np.testing.assert_equal(in_pieces(agent, tmp_path, task), left_alone(agent, task))


def test_so_does_one_with_a_pytorch_network(tmp_path):
    torch = pytest.importorskip("torch")
    agent = vl.DQN(
        steps=200, trials=0, network=lambda shape, outputs: torch.nn.Linear(*shape, outputs), **TINY
    )
    np.testing.assert_equal(in_pieces(agent, tmp_path), left_alone(agent))


class Homespun(vl.Agent):
    """It keeps a little of everything, and replaces some of it as it goes."""

    tabular = True

    def setup(self, spaces, rows, rng):
        self.q, self.rng = collections.defaultdict(lambda: np.zeros(4)), rng
        self.bias, self.count, self.last = np.zeros(4), 0, None

    def values(self, observation):
        return self.q[int(observation.row)] + self.bias

    def learn(self, step, explorer):
        self.count, self.last = self.count + 1, np.float32(step.reward + (self.last or 0) / 2)
        self.bias = self.bias + self.rng.random(4) / self.count
        self.q[int(step.state.row)][step.action] += self.last


class Hoarder(Homespun):
    def setup(self, spaces, rows, rng):
        super().setup(spaces, rows, rng)
        self.recent = collections.deque(maxlen=3)


def test_so_does_an_agent_in_plain_python(tmp_path):
    np.testing.assert_equal(in_pieces(Homespun(steps=500), tmp_path), left_alone(Homespun(steps=500)))


def test_what_cannot_be_restored_exactly_is_not_saved(tmp_path, capsys):
    advanced(Hoarder(steps=500), tmp_path, 9)
    assert "recent could not be restored" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_constant_tables_stay_out(tmp_path):
    advanced(vl.DQN(steps=700, **TINY), tmp_path, 9)
    names = " ".join(safetensors.numpy.load_file(tmp_path / LATEST))
    assert "adam.mean" in names
    assert [word for word in ("dynamics", "weights_at", "one_hot", "digits") if word in names] == []


def edited(content):
    return content[:-3] + bytes([content[-3] ^ 64]) + content[-2:]


@pytest.mark.parametrize(
    "harm",
    [edited, lambda content: content[:-9], lambda _: b"", lambda content: content.replace(b"I64", b"F64")],
    ids=["edited", "cut short", "empty", "retyped"],
)
@pytest.mark.parametrize("files", [[LATEST], [LATEST, PREVIOUS]], ids=["one", "both"])
def test_a_damaged_checkpoint_is_passed_over(harm, files, tmp_path, capsys):
    agent = vl.QLearning(steps=300)
    earlier = advanced(agent, tmp_path, 20).spent
    advanced(agent, tmp_path, 20)
    for name in files:
        (tmp_path / name).write_bytes(harm((tmp_path / name).read_bytes()))
    assert advanced(agent, tmp_path, 0).spent == (earlier if len(files) == 1 else 0)
    assert ("the one before" if len(files) == 1 else "from its seed") in capsys.readouterr().err
    np.testing.assert_equal(outcome(advanced(agent, tmp_path, None)), left_alone(agent))


WITH_INDICES = {
    "n-step": (vl.NStepSarsa(steps=150), MAZE),
    "traces": (vl.SarsaLambda(steps=150, trials=1), MAZE),
    "sweeping": (vl.PrioritisedSweeping(steps=150, planning_steps=1), MAZE),
    "linear": (vl.LinearSarsa(steps=150), MAZE),
    "model": (vl.DynaQ(steps=150, planning_steps=1), open_task("FrozenLake-v1")),
    "dqn": (vl.DQN(steps=150, trials=0, prioritised=True, **TINY | {"train_every": 50}), MAZE),
    "own": (Homespun(steps=150), MAZE),
}


INDICES = {
    "n-step": {"rows", "actions", "length"},
    "traces": {"live", "length"},
    "sweeping": {"heap", "place", "row", "action", "next_row", "first_from", "next_from", "outcomes"},
    "model": {"row", "action", "next_row", "first_into", "next_into"},
    "dqn": {"action", "added", "inputs", "next_inputs"},
}


def contents(trainer):
    """The arrays and the record of its checkpoint."""
    return checkpoint._contents(trainer, Checkpoints(trainer, None, None)._flatten())


def halfway(agent, task):
    trainer = Trainer(task, agent, 3, curve_points=2)
    trainer.step_cap = 10
    next(_ for _ in trainer.chunks(seconds=np.inf) if trainer.spent > 110)
    return trainer, contents(trainer)


def carry_on_from(forged, trainer, folder):
    """With a right checksum. The loop runs as Python here, where a wild index raises an IndexError."""
    Checkpoints(trainer, folder, None)._write(*forged)
    heir = Trainer(trainer.task, trainer.agent, 3, curve_points=2)
    Checkpoints(heir, folder, None).restore()
    is_used = heir.spent > 0
    with np.errstate(all="ignore"), contextlib.suppress(vl.ValuelabError):
        collections.deque(itertools.islice(heir.chunks(seconds=np.inf), 4 * is_used), 0)
    return is_used


@pytest.mark.parametrize("case", WITH_INDICES)
def test_no_forged_index_reaches_the_loop(case, tmp_path):
    trainer, (arrays, numbers) = halfway(*WITH_INDICES[case])
    assert carry_on_from((arrays, numbers), trainer, tmp_path)
    forged = [name for name, array in arrays.items() if array.dtype.kind == "i" or name.endswith("inputs")]
    refused = {
        name.rpartition(".")[2]
        for name in forged
        for wild in (10**6, -(10**6))
        if not carry_on_from((arrays | {name: 0 * arrays[name] + wild}, numbers), trainer, tmp_path)
    }
    assert refused >= {"now", "steps", "pending_action", *INDICES.get(case, ())}


@pytest.mark.parametrize(
    ("case", "name", "forge"),
    [
        ("sweeping", "learner.model.next_from", lambda links: np.arange(len(links), dtype=links.dtype)),
        ("sweeping", "learner.model.next_into", lambda links: links[:0]),
        ("sweeping", "learner.queue.length", lambda length: length + 1),
        ("dqn", "env.numbers", lambda numbers: numbers * np.nan),
        ("traces", "learner.traces.length", lambda length: length + 1),
    ],
)
def test_what_would_loop_or_overflow_is_refused(case, name, forge, tmp_path):
    trainer, (arrays, numbers) = halfway(*WITH_INDICES[case])
    assert not carry_on_from((arrays | {name: forge(arrays[name])}, numbers), trainer, tmp_path)


@pytest.mark.parametrize("case", WITH_INDICES)
def test_any_damage_is_passed_over_or_harmless(case, tmp_path):
    trainer, (arrays, numbers) = halfway(*WITH_INDICES[case])
    numbers = json.loads(json.dumps(numbers, default=np.ndarray.tolist))
    assert carry_on_from((arrays, numbers), trainer, tmp_path)
    were_used = []

    @settings(max_examples=15, derandomize=True, deadline=None)
    @given(st.data(), st.booleans())
    def resume(data, in_arrays):
        if in_arrays:
            forged = (data.draw(damaged_arrays(arrays)), numbers)
        else:
            forged = (arrays, data.draw(damaged_json(numbers)))
        were_used.append(carry_on_from(forged, trainer, tmp_path))

    resume()
    assert not all(were_used)


def test_a_model_that_is_mostly_empty_takes_little_room(tmp_path):
    advanced(vl.DynaQ(steps=500), tmp_path, 3, open_task("forest"))
    assert (tmp_path / LATEST).stat().st_size < 1e6


@pytest.mark.parametrize(
    ("agent", "others"),
    [
        (vl.QLearning(steps=300, gamma=0.5), {}),
        (vl.QLearning(steps=300), {"seed": 4}),
        (vl.QLearning(steps=300), {"task": open_task("S.B.\n..H.\nS..G", {"slip": 0.2, "max_steps": 30})}),
    ],
    ids=["settings", "seed", "maze"],
)
def test_the_checkpoint_of_another_run_is_not_used(agent, others, tmp_path):
    assert advanced(vl.QLearning(steps=300), tmp_path, 20).spent > 0
    assert advanced(agent, tmp_path, 0, **others).spent == 0


def test_a_python_environment_continues_from_the_start_of_an_episode(tmp_path):
    task, agent = open_task(gym.make("CartPole-v1"), seconds=0.1), vl.MonteCarlo(steps=3000)
    with task.hosting():
        before = advanced(agent, tmp_path, 30, task)
        after = advanced(agent, tmp_path, 0, task)
    assert before.policy.learner.trajectory.length[0] == before.tally.episode_steps[0] > 0
    assert after.policy.learner.trajectory.length[0] == after.tally.episode_steps[0] == 0
    assert after.spent == before.spent
    np.testing.assert_equal(after.policy.learned(), before.policy.learned())


def test_an_empty_replay_takes_no_room(tmp_path):
    trainer = advanced(vl.DQN(steps=100_000, **TINY | {"replay_size": 100_000}), tmp_path, 3)
    assert len(contents(trainer)[0]["learner.replay.inputs"]) == trainer.spent


@pytest.mark.parametrize(("seconds", "rate", "first"), [(None, 1e9, 3), (None, 1e3, 100), (7, 1e3, 7)])
def test_the_default_interval_stretches_for_a_large_state(seconds, rate, first, tmp_path, monkeypatch):
    now, trainer = 0, advanced(vl.QLearning(steps=300), tmp_path / "begun", 9)
    size = sum(array.nbytes for array in contents(trainer)[0].values())
    monkeypatch.setattr(checkpoint, "time", types.SimpleNamespace(monotonic=lambda: now))
    monkeypatch.setattr(checkpoint, "_BYTES_PER_SECOND", rate * size / 2500)
    checkpoints = Checkpoints(trainer, tmp_path, seconds)
    while not (tmp_path / LATEST).exists():
        now += 1
        checkpoints.save_if_due()
    assert now == pytest.approx(first, abs=1)


def test_fewer_points_on_the_curves_change_nothing_else():
    agent = vl.QLearning(steps=900, trials=3)
    trainer = Trainer(MAZE, agent, 3, curve_points=1)
    collections.deque(trainer.chunks(), 0)
    (learned, curves, *rest), (usual, _, *usual_rest) = outcome(trainer), left_alone(agent)
    np.testing.assert_equal((learned, rest, list(curves.steps)), (usual, usual_rest, [900]))


@pytest.mark.parametrize("task", [MAZE, MAZE.observed("position", True), open_task("Taxi-v4")])
def test_the_gap_along_the_way_is_that_of_the_policy(task):
    trainer, points = Trainer(task, vl.QLearning(steps=2000), 0), 0
    for _ in trainer.chunks():
        if len(trainer.points) > points:
            points = len(trainer.points)
            truth = trainer.task.truth
            assert trainer.gap == truth.grader(0.99).gap(trainer.policy.on_model(truth))
    assert points > 25


@pytest.mark.parametrize("agent", [cls for cls in LEARNERS if cls.tabular], ids=lambda cls: cls.name)
def test_the_saved_table_is_that_of_the_run(agent, tmp_path):
    run = vl.train(MAZE, agent(steps=100), out=tmp_path, plots=False)
    np.testing.assert_array_equal(np.load(run.path / "q_table.npy"), run.q_table)


class Growing(vl.Agent):
    """It names its own arrays, and has one of them only once it has learned."""

    def setup(self, spaces, rows, rng):
        self.q = np.zeros((rows, spaces.actions))

    def values(self, observation):
        return self.q[observation.row]

    def learn(self, step, explorer):
        self.q[step.state.row, step.action] += step.reward
        self.last = np.array([step.reward])

    def learned(self, learner):
        return {name: getattr(learner, name) for name in ("q", "last") if hasattr(learner, name)}


def test_an_array_that_only_training_makes_stops_neither_resuming_nor_loading(tmp_path, capsys):
    agent = Growing(steps=1000, trials=1)
    trainer = Trainer(MAZE, agent, 3)
    next(_ for _ in trainer.chunks() if trainer.evaluation.kept)
    Checkpoints(trainer, tmp_path, None).save()
    resumed = Trainer(MAZE, agent, 3)
    Checkpoints(resumed, tmp_path, None).restore()
    assert resumed.tally.steps[0] == trainer.tally.steps[0]
    assert not capsys.readouterr().err

    collections.deque(resumed.chunks(), 0)
    run = resumed.finish()
    run.save(tmp_path / "run", plots=False)
    np.testing.assert_array_equal(vl.load(tmp_path / "run", agent=Growing).q_table, run.q_table)


def test_a_run_among_doors_and_patrols_resumes_exactly(tmp_path):
    task = open_task("SKD.\n.M..\nB..G", {"patrols": [[(1, 2), (1, 3), (1, 3)]], "slip": 0.2})
    agent = vl.QLearning(steps=500)
    np.testing.assert_equal(in_pieces(agent, tmp_path, task), left_alone(agent, task))
