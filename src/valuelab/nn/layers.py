"""The kinds of layer, each with its forward and backward pass.

x and y are a layer's inputs and outputs, [sample, unit], and dx and dy the loss's gradients at them. Widths
are padded to whole vectors; padding has zero weights and gets no gradient, so it stays zero. x has a
constant 1 after its padding, so that the biases are one more row of the weights.
"""

from typing import NamedTuple

import numpy as np

from valuelab.arrays import Floats
from valuelab.jit import inline
from valuelab.nn.matrices import matrix, multiply, padded, transpose, vector

DENSE, ONE_HOT, DUELING, HOSTED = range(4)


class Layer(NamedTuple):
    kind: int
    inputs: int
    outputs: int
    bias_at: int  # The column of x that is 1, and the row of the weights that holds the biases.
    length: int = 0  # Of its parameters.
    relu: bool = False
    groups: int = 0  # Of one-hot inputs.
    # Where its parameters, x and y begin in the network's arrays. The network fills these in.
    parameters_at: int = 0
    x_at: int = 0
    y_at: int = 0


def dense(inputs: int, outputs: int, relu: bool = False) -> Layer:
    """y = x W + b, and then ReLU if asked."""
    return Layer(DENSE, inputs, outputs, padded(inputs), (padded(inputs) + 1) * padded(outputs), relu)


@inline
def dense_forward(layer: Layer, parameters: Floats, x: Floats, y: Floats) -> None:
    multiply(x, _weights(layer, parameters), y, 0.0 if layer.relu else -np.inf)


@inline
def dense_backward(layer: Layer, parameters: Floats, dx: Floats, dy: Floats, scratch: Floats) -> None:
    """dx = dy Wᵀ."""
    transposed = matrix(scratch, 0, padded(layer.outputs), layer.bias_at)
    transpose(_weights(layer, parameters), transposed)
    multiply(dy, transposed[: layer.outputs], dx, -np.inf)


@inline
def dense_gradient(layer: Layer, gradient: Floats, x: Floats, dy: Floats) -> None:
    """dW = xᵀ dy."""
    multiply(x.T, dy[:, : padded(layer.outputs)], _weights(layer, gradient), -np.inf)


def one_hot(inputs: int, groups: int, categories: int, outputs: int, relu: bool = False) -> Layer:
    """A first dense layer, over plain numbers and then the index of each group's category.

    Multiplying by a one-hot vector is looking up a row, so each category has a row after the biases.
    """
    return Layer(ONE_HOT, inputs, outputs, inputs, (inputs + 1 + categories) * padded(outputs), relu, groups)


@inline
def one_hot_forward(layer: Layer, parameters: Floats, x: Floats, y: Floats) -> None:
    multiply(x, _weights(layer, parameters), y, 0.0 if layer.relu and not layer.groups else -np.inf)
    if layer.groups:
        for sample in range(len(x)):
            for group in range(layer.groups):
                _add(_category(layer, parameters, x, sample, group), _row(layer, y, sample))
        if layer.relu:
            zero_inactive(y, y)


@inline
def one_hot_gradient(layer: Layer, gradient: Floats, x: Floats, dy: Floats) -> None:
    dense_gradient(layer, gradient, x, dy)
    dense_size = (layer.bias_at + 1) * padded(layer.outputs)
    vector(gradient, layer.parameters_at + dense_size, layer.length - dense_size).fill(0)
    for sample in range(len(x)):
        for group in range(layer.groups):
            _add(_row(layer, dy, sample), _category(layer, gradient, x, sample, group))


def dueling(actions: int) -> Layer:
    """Wang et al., 2016: y = V + A − mean A, where x holds each action's advantage A and then the value V."""
    return Layer(DUELING, actions + 1, actions, padded(actions + 1))


@inline
def dueling_forward(layer: Layer, x: Floats, y: Floats) -> None:
    for sample in range(len(x)):
        offset = x[sample, layer.outputs] - _sum(x, sample, layer.outputs) / np.float32(layer.outputs)
        for action in range(layer.outputs):
            y[sample, action] = x[sample, action] + offset


@inline
def dueling_backward(layer: Layer, dx: Floats, dy: Floats) -> None:
    for sample in range(len(dx)):
        dx[sample, layer.outputs] = total = _sum(dy, sample, layer.outputs)
        for action in range(layer.outputs):
            dx[sample, action] = dy[sample, action] - total / np.float32(layer.outputs)


@inline
def zero_inactive(numbers: Floats, y: Floats) -> None:
    """ReLU's forward and backward pass: zero the numbers wherever y is not positive."""
    flat, outputs = vector(numbers, 0, y.size), vector(y, 0, y.size)
    for at in range(len(flat)):
        flat[at] *= np.float32(outputs[at] > 0)  # A conditional store is far slower on some processors.


@inline
def _weights(layer: Layer, parameters: Floats) -> Floats:
    return matrix(parameters, layer.parameters_at, layer.bias_at + 1, padded(layer.outputs))


@inline
def _category(layer: Layer, parameters: Floats, x: Floats, sample: int, group: int) -> Floats:
    row, width = layer.bias_at + 1 + int(x[sample, layer.bias_at + 1 + group]), padded(layer.outputs)
    return vector(parameters, layer.parameters_at + row * width, width)


@inline
def _row(layer: Layer, y: Floats, sample: int) -> Floats:
    return vector(y, sample * y.shape[1], padded(layer.outputs))


@inline
def _add(source: Floats, total: Floats) -> None:
    for at in range(len(total)):
        total[at] += source[at]


@inline
def _sum(numbers: Floats, row: int, cols: int) -> np.float32:
    total = np.float32(0)
    for col in range(cols):
        total += numbers[row, col]
    return total
