"""DQN's update, run as plain Python on steps fed by hand."""

import itertools

import numpy as np
import pytest

import valuelab as vl
from valuelab.agents.deep.encoder import Encoder
from valuelab.agents.deep.replay import Replay
from valuelab.agents.deep.value_range import RewardScale, ValueCap
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.nn.adam import Adam
from valuelab.nn.network import Network

LINE = Spaces(3, np.zeros(1), np.array([9.0]), np.zeros(1, bool), (1,), max_steps=100)


def step(state, action, reward, following, terminated=False, truncated=False, allowed=None):
    before, after = Observation(0, np.array([state], float), None), np.array([following], float)
    return Step(before, action, reward, Observation(0, after, allowed), terminated, truncated)


def learner_of(**settings):
    usual = {"warmup_steps": 0, "batch_size": 1, "gamma": 0.5, "steps": 100}
    return vl.DQN.classic(**usual | settings).build(LINE, 1, np.random.default_rng(0))


def fixed(online, target, **settings):
    """A learner whose networks have these outputs for every input."""
    learner = learner_of(hidden=(), **settings)
    for network, outputs in ((learner.online, online), (learner.target, target)):
        network.parameters[:] = 0
        network.named_parameters()["0.bias"][:] = outputs
    return learner


def gradients(network):
    return network._replace(parameters=network.gradient).named_parameters()


@pytest.mark.parametrize(
    ("settings", "ending", "target"),
    [
        ({}, {}, 1 + 0.5 * 8),
        ({}, {"truncated": True}, 1 + 0.5 * 8),
        ({}, {"terminated": True}, 1),
        ({}, {"terminated": True, "truncated": True}, 1),
        ({}, {"allowed": np.array([False, True, True])}, 1 + 0.5 * 6),
        ({"double": True}, {}, 1 + 0.5 * 4),
        ({"double": True}, {"allowed": np.array([True, False, True])}, 1 + 0.5 * 6),
        ({"reward_scale": 3}, {}, 3 + 0.5 * 8),
        ({"cap_values": True, "reward_scale": 3}, {}, 3 + 0.5 * 3),
        ({"cap_values": True}, {"truncated": True}, 1 + 0.5 * 2),
    ],
)
def test_targets_by_hand(settings, ending, target):
    learner = fixed(online=[-1, 3, 2], target=[8, 4, 6], loss="squared", **settings)
    update = learner.learn(step(0, 0, 1.0, 1, **ending), None)
    assert gradients(learner.online)["0.bias"].tolist() == [-1 - target, 0, 0]
    assert update.loss == (1 + target) ** 2 / 2
    scale = settings.get("reward_scale", 1)
    assert (update.old, update.target, update.updates) == (
        -1 / scale,
        target / scale,
        len(learner.batch.slots),
    )


def test_hubers_loss_caps_the_gradient():
    learner = fixed(online=[-1, 3, 2], target=[8, 4, 6])
    assert learner.learn(step(0, 0, 1.0, 1), None).loss == 6 - 0.5
    assert gradients(learner.online)["0.bias"].tolist() == [-1, 0, 0]


def test_dueling_by_hand():
    learner = fixed(online=[1, 2, 6, 10], target=[0, 0, 3, 4], dueling=True, loss="squared")
    assert learner.values(step(0, 0, 0, 0).state).tolist() == [8, 9, 13]
    learner.learn(step(0, 1, 3.0, 1), None)  # The target is 3 + 0.5 × 6, so the error is 3.
    assert gradients(learner.online)["0.bias"].tolist() == [-1, 2, -1, 3]


def test_updates_and_target_updates_keep_their_times_and_the_learning_rate_falls(monkeypatch):
    rates, shares = [], []
    monkeypatch.setattr(Adam, "step", lambda _, network, rate: rates.append(rate))
    monkeypatch.setattr(Network, "move_towards", lambda _, other, share: shares.append(share))
    times = {"warmup_steps": 30, "train_every": 20, "target_every": 30, "target_share": 0.25}
    learner = learner_of(learning_rate=1, learning_rate_fall=0.8, **times)
    losses = [learner.learn(step(0, 0, 0.0, 0), None) for _ in range(100)]
    assert [at for at, loss in enumerate(losses, 1) if loss is not None] == [40, 60, 80, 100]
    assert rates == pytest.approx([0.6, 0.4, 0.2, 0.2])
    assert shares == [0.25] * 3


def test_a_look_ahead_wraps_round_and_stops_at_endings_and_at_the_newest_step():
    replay = Replay.of(6, 1, 3)
    endings = {3: {"terminated": True}, 4: {"truncated": True}}
    for at in range(8):
        replay.add(step(0, 0, 10.0**at, 0, **endings.get(at, {})))
    assert replay.look_ahead(2, 3, 0.5) == (3, 100 + 500, 0)
    assert replay.look_ahead(4, 3, 0.5) == (4, 10_000, 0.5)
    assert replay.look_ahead(5, 2, 0.5) == (0, 100_000 + 500_000, 0.25)
    assert replay.look_ahead(0, 3, 0.5) == (1, 1_000_000 + 5_000_000, 0.25)


@pytest.mark.parametrize("options", list(itertools.product(*[[False, True]] * 3, [1, 3])))
def test_every_combination_of_options_has_the_gradient_that_pytorch_finds(options):
    torch = pytest.importorskip("torch")
    double, dueling, prioritised, n_step = options
    settings = {"double": double, "dueling": dueling, "prioritised": prioritised, "n_step": n_step}
    learner = learner_of(hidden=(5,), batch_size=6, learning_rate=0.05, **settings)
    rng, network = np.random.default_rng(1), learner.online
    history = [
        step(
            at % 7,
            rng.integers(3),
            rng.normal(),
            (at + 1) % 7,
            at % 5 == 4,
            at % 8 == 7,
            rng.permutation(3) > 0,
        )
        for at in range(20)
    ]

    def snapshot():
        return {
            name: torch.tensor(array.copy(), requires_grad=True)
            for name, array in network.named_parameters().items()
        }

    def q(weights, observation):
        hidden = torch.relu(
            weights["0.weight"] @ torch.tensor(observation.numbers).float() + weights["0.bias"]
        )
        outputs = weights["1.weight"] @ hidden + weights["1.bias"]
        return outputs[3] + outputs[:3] - outputs[:3].mean() if dueling else outputs

    target = snapshot()
    for seen in history:
        online = snapshot()
        loss = learner.learn(seen, None).loss

    expected = 0
    for slot, weight in zip(learner.batch.slots, learner.batch.weights, strict=True):
        goal = 0
        for ahead, last in enumerate(history[slot : slot + n_step]):
            goal += 0.5**ahead * last.reward
            if last.terminated or last.truncated:
                break
        choice = q(online if double else target, last.next).masked_fill(
            ~torch.tensor(last.next.allowed), -1e9
        )
        goal += (not last.terminated) * 0.5 ** (ahead + 1) * q(target, last.next)[choice.argmax()].detach()
        value = q(online, history[slot].state)[history[slot].action]
        expected += weight * torch.nn.functional.huber_loss(value, goal) / 6
    expected.backward()

    assert loss == pytest.approx(expected.item(), rel=1e-4)
    assert (learner.batch.weights.min() < 1) == prioritised
    for name, gradient in gradients(network).items():
        np.testing.assert_allclose(gradient, online[name].grad, atol=1e-5)


@pytest.mark.parametrize(
    ("rewards", "size"), [([-0.05, 2, 50], 50), ([1, 1, 0], 100), ([0, 0, -1e6], 1e6), ([0, 0, 0], 5)]
)
def test_the_reward_scale_brings_values_to_about_five(rewards, size):
    scale = RewardScale.of(None, gamma=0.99)
    for at, reward in enumerate(rewards):
        scale.record(step(0, 0, reward, 0, terminated=at == 2))
    assert scale.factor[0] == pytest.approx(5 / size)


@pytest.mark.parametrize(("gamma", "endless"), [(0.5, 6 / 0.75), (1, np.inf)])
def test_the_ceiling_is_the_best_episodes_gains(gamma, endless):
    value_cap, heights = ValueCap.of(True, gamma), []
    ended, cut = {"terminated": True}, {"truncated": True}
    for reward, ending in [(-1, cut), (2, {}), (-9, {}), (5, ended), (6, {}), (0, cut)]:
        value_cap.record(step(0, 0, reward, 0, **ending))
        heights.append(value_cap.value[0])
    assert heights == [0, 2, 2, 7, 7, endless]


def test_standardising_changes_stored_and_later_inputs_alike():
    spaces = Spaces(
        2, np.array([-10.0, 0, -1]), np.array([30.0, 1, 1]), np.array([False, True, False]), (3,), 9
    )
    encoder, rng = Encoder.of(spaces, "auto"), np.random.default_rng(0)
    observations = np.column_stack([rng.normal(3, 2, 50), rng.integers(2, size=50), np.zeros(50)])

    def encoded():
        inputs = np.zeros((50, 3))
        for numbers, row in zip(observations, inputs, strict=True):
            encoder.encode(numbers, row)
        return inputs

    stored = encoded(), encoded()
    encoder.standardise(*stored)
    first = observations[:, 0]
    expected = np.column_stack([(first - first.mean()) / first.std(), observations[:, 1:]])
    for inputs in (*stored, encoded()):
        np.testing.assert_allclose(inputs, expected, atol=1e-9)
