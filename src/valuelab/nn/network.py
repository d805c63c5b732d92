"""A sequence of layers. They are data, not types, so one compiled form serves every network."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.callback import call_back, function_of
from valuelab.jit import compiled, inline
from valuelab.linking import compiled_once
from valuelab.nn import layers as nn
from valuelab.nn.layers import Layer
from valuelab.nn.matrices import aligned_zeros, matrix, padded
from valuelab.state import Arrays, Counts, Unsaved

_RECORD = np.dtype((np.record, [(name, np.int64) for name in Layer._fields]))


@compiled
class Network(NamedTuple):
    layers: Unsaved[Any]  # An array with a record for each `Layer`.
    parameters: Floats  # Those of all layers, end to end.
    gradient: Unsaved[Floats]  # The loss's, at each parameter that learns. Those come first.
    version: Counts  # Goes up when the parameters change, so that a GPU is sent only new ones.
    activations: Unsaved[Floats]  # Each layer's x, and the last one's y.
    deltas: Unsaved[Floats]  # The loss's gradient at each activation.
    scratch: Unsaved[Floats]
    host: Ints  # Computes a HOSTED layer. It is given the number of samples, negated for a backward pass.

    @classmethod
    def of(cls, layers: Sequence[Layer], batch_size: int) -> Self:
        """With all parameters zero."""
        placed, size, used = [], 0, 0
        for layer in layers:
            y_at = used + batch_size * _x_width(layer)
            placed.append(layer._replace(parameters_at=size, x_at=used, y_at=y_at))
            size, used = size + layer.length, y_at
        records, no_host = np.array(placed, _RECORD), np.zeros(0, np.uintp)
        records.flags.writeable = no_host.flags.writeable = False
        activations, deltas = (aligned_zeros(used + batch_size * _y_width(layers[-1])) for _ in range(2))
        for layer in placed:
            x_of(layer, activations, batch_size)[:, layer.bias_at] = 1
        scratch = aligned_zeros(max(layer.length * (layer.kind == nn.DENSE) for layer in layers))
        version = np.zeros(1, int)
        return cls(
            records, aligned_zeros(size), aligned_zeros(size), version, activations, deltas, scratch, no_host
        )

    def initialise(self, rng: np.random.Generator) -> None:
        """As PyTorch does: uniform within ±1/√inputs."""
        for layer in self.layers:
            named = _named(layer, self.parameters).values()
            inputs = sum(weights.shape[1] for weights in named if weights.ndim == 2)
            for weights in named:
                weights[...] = rng.uniform(-(inputs**-0.5), inputs**-0.5, weights.shape)

    def named_parameters(self) -> Arrays:
        """Views without the padding, each [outputs, inputs] as in PyTorch. The caller may write to them."""
        self.version[0] += 1
        hosted = function_of(self.host).named_parameters if len(self.host) else {}
        return hosted | {
            f"{place}.{name}": view
            for place, layer in enumerate(self.layers)
            for name, view in _named(layer, self.parameters).items()
        }

    def forward(self, inputs: Floats) -> Floats:
        """[sample, output], valid until the next call."""
        self._forward(inputs)
        last = self.layers[len(self.layers) - 1]
        return y_of(last, self.activations, len(inputs))[:, : last.outputs]

    @compiled_once
    def _forward(self, inputs: Floats) -> None:
        samples, first = len(inputs), self.layers[0]
        _copy(inputs, x_of(first, self.activations, samples), first.bias_at)
        for layer in self.layers:
            x, y = x_of(layer, self.activations, samples), y_of(layer, self.activations, samples)
            if layer.kind == nn.DENSE:
                nn.dense_forward(layer, self.parameters, x, y)
            elif layer.kind == nn.ONE_HOT:
                nn.one_hot_forward(layer, self.parameters, x, y)
            elif layer.kind == nn.DUELING:
                nn.dueling_forward(layer, x, y)
            else:
                call_back(self.host, samples)

    @compiled_once
    def backward(self, output_gradient: Floats) -> None:
        """Set `gradient`, given the loss's gradient at each output of the latest forward pass."""
        samples, last = len(output_gradient), self.layers[len(self.layers) - 1]
        _copy(output_gradient, y_of(last, self.deltas, samples), last.outputs)
        for place in range(len(self.layers) - 1, -1, -1):
            layer = self.layers[place]
            x, y = x_of(layer, self.activations, samples), y_of(layer, self.activations, samples)
            dx, dy = x_of(layer, self.deltas, samples), y_of(layer, self.deltas, samples)
            if layer.relu:
                nn.zero_inactive(dy, y)
            if layer.kind == nn.DENSE:
                nn.dense_gradient(layer, self.gradient, x, dy)
                nn.dense_backward(layer, self.parameters, dx, dy, self.scratch)
            elif layer.kind == nn.ONE_HOT:
                nn.one_hot_gradient(layer, self.gradient, x, dy)
            elif layer.kind == nn.DUELING:
                nn.dueling_backward(layer, dx, dy)
            else:
                call_back(self.host, -samples)

    @compiled_once
    def move_towards(self, other: "Network", share: float) -> None:
        """Move the parameters this share of the way to another network's; 1 copies them."""
        take, keep = np.float32(share), np.float32(1 - share)
        for at in range(len(self.gradient)):
            self.parameters[at] = keep * self.parameters[at] + take * other.parameters[at]
        self.version[0] += 1


@inline
def x_of(layer: Layer, flat: Floats, samples: int) -> Floats:
    return matrix(flat, layer.x_at, samples, _x_width(layer))


@inline
def y_of(layer: Layer, flat: Floats, samples: int) -> Floats:
    return matrix(flat, layer.y_at, samples, _y_width(layer))


@inline
def _x_width(layer: Layer) -> int:
    return padded(layer.bias_at + 1 + layer.groups)


@inline
def _y_width(layer: Layer) -> int:
    return padded(padded(layer.outputs) + 1)


@inline
def _copy(source: Floats, destination: Floats, skipped_col: int) -> None:
    for col in range(source.shape[1]):  # Columns are few, and short inner loops are slow.
        for row in range(len(source)):
            destination[row, col + (col >= skipped_col)] = source[row, col]


def _named(layer: Layer, parameters: Floats) -> Arrays:
    if layer.kind not in (nn.DENSE, nn.ONE_HOT):
        return {}
    own = parameters[layer.parameters_at :][: layer.length]
    rows = own.reshape(-1, padded(layer.outputs))[:, : layer.outputs]
    named = {"weight": rows[: layer.inputs].T, "bias": rows[layer.bias_at]}
    return named | ({"one_hot": rows[layer.bias_at + 1 :].T} if layer.groups else {})
