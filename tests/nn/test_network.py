import itertools

import numpy as np
import pytest

from valuelab.jit import hot_kernel
from valuelab.nn.adam import Adam
from valuelab.nn.layers import dense, dueling, one_hot
from valuelab.nn.network import Network

# Widths, one-hot categories in each of two look-ups, and batch: whole blocks and every kind of remainder.
SHAPES = [
    ([2, 16, 16, 4], 0, 16),
    ([3, 5, 2], 0, 1),
    ([7, 4], 0, 9),
    ([0, 24, 9, 33, 3], 6, 13),
    ([2, 40, 19], 3, 6),
]
shapes = pytest.mark.parametrize(("widths", "categories", "batch"), SHAPES)


@hot_kernel
def train_step(net, adam, inputs, targets, errors, learning_rate):
    """One Adam step on half the summed squared error; `errors` is left holding the errors."""
    outputs = net.forward(inputs)
    for sample in range(len(inputs)):
        for output in range(targets.shape[1]):
            errors[sample, output] = outputs[sample, output] - targets[sample, output]
    net.backward(errors)
    adam.step(net, learning_rate)


def perceptron(widths, groups, categories, batch, rng):
    layers = [
        one_hot(widths[0], groups, categories, widths[1]),
        *itertools.starmap(dense, itertools.pairwise(widths[1:])),
    ]
    net = Network.of([*(layer._replace(relu=True) for layer in layers[:-1]), layers[-1]], batch)
    net.initialise(rng)
    return net


def make(widths, categories, batch, max_norm=0.0):
    """A network, its optimiser, a batch as it takes it, the same batch one-hot, and targets."""
    rng, look_ups = np.random.default_rng(0), 2 * bool(categories)
    net = perceptron(widths, look_ups, 2 * categories, batch, rng)
    numbers = rng.normal(size=(batch, widths[0])).astype(np.float32)
    picks = rng.integers(categories or 1, size=(batch, look_ups)) + categories * np.arange(look_ups)
    spelt_out = np.hstack([numbers, np.eye(2 * categories)[picks].sum(axis=1)])
    targets = rng.normal(size=(batch, widths[-1])).astype(np.float32)
    return net, Adam.of(net, max_norm), np.hstack([numbers, picks]).astype(np.float32), spelt_out, targets


def layers_of(net):
    """Each layer's weights and biases, as plain float64 copies."""
    named = net.named_parameters()
    layers = [[named[f"{n}.weight"], named[f"{n}.bias"]] for n in range(len(net.layers))]
    if "0.one_hot" in named:
        layers[0][0] = np.hstack([layers[0][0], named["0.one_hot"]])
    return [[part.astype(float) for part in layer] for layer in layers]


def outputs_of(layers, signals):
    for weights, biases in layers[:-1]:
        signals = np.maximum(signals @ weights.T + biases, 0)
    return signals @ layers[-1][0].T + layers[-1][1]


@shapes
@pytest.mark.parametrize(
    "step", [train_step, getattr(train_step, "py_func", train_step)], ids=["compiled", "python"]
)
def test_outputs_and_gradients_match_finite_differences(widths, categories, batch, step):
    net, adam, inputs, spelt_out, targets = make(widths, categories, batch)
    layers, errors = layers_of(net), np.zeros_like(targets)
    step(net, adam, inputs, targets, errors, 0.0)
    np.testing.assert_allclose(errors + targets, outputs_of(layers, spelt_out), atol=1e-5)

    gradients = layers_of(net._replace(parameters=net.gradient))
    for part, gradient in zip(sum(layers, []), sum(gradients, []), strict=True):  # noqa: RUF017
        for place in np.ndindex(part.shape):
            losses = []
            for nudge in (1e-6, -2e-6):
                part[place] += nudge
                losses.append(((outputs_of(layers, spelt_out) - targets) ** 2).sum() / 2)
            part[place] += 1e-6
            assert gradient[place] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-4)


@shapes
@pytest.mark.parametrize("max_norm", [0.0, 0.5])
def test_fifty_adam_steps_match_pytorch(widths, categories, batch, max_norm):
    torch = pytest.importorskip("torch")
    net, adam, inputs, spelt_out, targets = make(widths, categories, batch, max_norm)
    theirs = [[torch.tensor(part, requires_grad=True) for part in layer] for layer in layers_of(net)]
    flat = [part for layer in theirs for part in layer]
    optimiser = torch.optim.Adam(flat, lr=0.003)
    for _ in range(50):
        train_step(net, adam, inputs, targets, np.zeros_like(targets), 0.003)
        signals = torch.tensor(spelt_out)
        for layer in theirs[:-1]:
            signals = torch.nn.functional.linear(signals, *layer).relu()
        optimiser.zero_grad()
        ((torch.nn.functional.linear(signals, *theirs[-1]) - torch.tensor(targets)) ** 2 / 2).sum().backward()
        gradients = [part for layer in layers_of(net._replace(parameters=net.gradient)) for part in layer]
        for ours, reference in zip(gradients, flat, strict=True):
            np.testing.assert_allclose(ours, reference.grad, atol=2e-4)
        torch.nn.utils.clip_grad_norm_(flat, max_norm or np.inf)
        optimiser.step()
    for ours, reference in zip([part for layer in layers_of(net) for part in layer], flat, strict=True):
        np.testing.assert_allclose(ours, reference.detach(), atol=2e-5)


def test_weights_start_as_pytorchs_do():
    named = perceptron([100, 400, 50], 0, 0, 1, np.random.default_rng(0)).named_parameters()
    for name, bound in [("0.weight", 0.1), ("0.bias", 0.1), ("1.weight", 0.05)]:
        assert abs(named[name]).max() <= bound
        assert named[name].std() == pytest.approx(bound / 3**0.5, rel=0.06)


def test_layers_compose_in_any_order_and_pass_the_gradient_down():
    torch, rng = pytest.importorskip("torch"), np.random.default_rng(0)
    net = Network.of([dense(3, 10, relu=True), dense(10, 6), dueling(5), dense(5, 2)], 7)
    net.initialise(rng)
    inputs, targets = (rng.normal(size=(7, width)).astype(np.float32) for width in (3, 2))
    named = {name: torch.tensor(array, requires_grad=True) for name, array in net.named_parameters().items()}
    train_step(net, Adam.of(net, 0.0), inputs, targets, np.zeros_like(targets), 0.0)

    def linear(x, place):
        return x @ named[f"{place}.weight"].T + named[f"{place}.bias"]

    advantages, value = linear(linear(torch.tensor(inputs), 0).relu(), 1).split([5, 1], dim=1)
    outputs = linear(value + advantages - advantages.mean(dim=1, keepdim=True), 3)
    ((outputs - torch.tensor(targets)) ** 2 / 2).sum().backward()
    for name, gradient in net._replace(parameters=net.gradient).named_parameters().items():
        np.testing.assert_allclose(gradient, named[name].grad, atol=1e-5)


def test_a_second_network_stays_until_it_is_moved():
    (net, adam, inputs, _, targets), (other, *_) = make([2, 16, 4], 0, 8), make([2, 16, 4], 0, 8)
    before = other.forward(inputs).copy()
    train_step(net, adam, inputs, targets, np.zeros_like(targets), 0.1)
    np.testing.assert_array_equal(other.forward(inputs), before)
    halfway = (other.parameters + net.parameters) / 2
    other.move_towards(net, 0.5)
    np.testing.assert_allclose(other.parameters, halfway, atol=1e-7)
    other.move_towards(net, 1.0)
    np.testing.assert_array_equal(other.parameters, net.parameters)


def test_a_dead_units_moments_reach_zero_without_turning_denormal():
    net, adam, inputs, _, targets = make([2, 8, 2], 0, 1)
    adam.mean[:] = adam.square[:] = 1.0005e-30
    train_step(net, adam, inputs, targets, np.zeros_like(targets), 0.0)
    is_dead = net.gradient == 0
    assert is_dead.any()
    assert not adam.mean[is_dead].any()
    assert not adam.square[is_dead].any()
