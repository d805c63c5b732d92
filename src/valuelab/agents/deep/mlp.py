"""A multilayer perceptron of any depth and widths, with ReLU between its layers.

All of its weights lie in one flat array, so one compiled form serves every shape. A layer's weights are a
matrix with a row for each input and then a row of biases; its inputs end in a constant 1. The first layer
has further rows, one for each category: a one-hot input is a look-up rather than a product.
"""

import itertools
from typing import NamedTuple, Self

import numpy as np

from valuelab.agents.deep.adam import Adam
from valuelab.agents.deep.matrices import aligned_zeros, matrix, multiply, padded, transpose
from valuelab.arrays import Floats, Ints
from valuelab.jit import compiled, inline, outline
from valuelab.state import Arrays


@compiled
class MLP(NamedTuple):
    widths: Ints  # [layer + 1], from the dense inputs to the outputs.
    padded_widths: Ints  # Padding has zero weights and gets no gradient, so it stays zero.
    weights_at: Ints  # [layer + 1]: where each layer's weights begin.
    signals_at: Ints  # [layer + 2]: where the batch of inputs to each layer begins.
    online: Floats
    target: Floats
    gradient: Floats
    signals: Floats
    slopes: Floats  # The loss's slope with respect to each signal.
    transposed: Floats
    categories: Ints  # [batch, look-up]
    adam: Adam

    @classmethod
    def of(
        cls,
        widths: list[int],
        categories: int,
        look_ups: int,
        batch: int,
        max_norm: float,
        rng: np.random.Generator,
    ) -> Self:
        """Weights start as PyTorch's do: uniform within ±1/√inputs."""
        padded_widths = np.array([widths[0], *map(padded, widths[1:])])
        sizes = (padded_widths[:-1] + 1) * padded_widths[1:]
        sizes[0] += categories * padded_widths[1]
        weights_at = np.cumsum([0, *sizes])
        signals_at = np.cumsum([0, *(batch * padded(width + 1) for width in padded_widths)])
        network = cls(
            np.array(widths),
            padded_widths,
            weights_at,
            signals_at,
            online=aligned_zeros(weights_at[-1]),
            target=aligned_zeros(weights_at[-1]),
            gradient=aligned_zeros(weights_at[-1]),
            signals=aligned_zeros(signals_at[-1]),
            slopes=aligned_zeros(signals_at[-1]),
            transposed=aligned_zeros(sizes[1:].max(initial=0)),
            categories=np.zeros((batch, look_ups), int),
            adam=Adam.of(weights_at[-1], max_norm),
        )
        for layer, width in enumerate(padded_widths):
            network._batch(network.signals, layer, batch)[:, width] = 1
        for name, weights in network.parameters().items():
            layer = int(name.split(".")[0])
            bound = (widths[layer] + categories * (layer == 0)) ** -0.5
            weights[...] = rng.uniform(-bound, bound, weights.shape)
        network.target[:] = network.online
        return network

    def parameters(self) -> Arrays:
        """Views of the online weights, each [outputs, inputs] as in PyTorch, without the padding."""
        views: Arrays = {}
        for layer, (inputs, outputs) in enumerate(itertools.pairwise(self.widths)):
            stretch = self.online[self.weights_at[layer] : self.weights_at[layer + 1]]
            rows, bias = (
                stretch.reshape(-1, self.padded_widths[layer + 1])[:, :outputs],
                self.padded_widths[layer],
            )
            views |= {f"{layer}.weight": rows[:inputs].T, f"{layer}.bias": rows[bias]}
            if len(rows) > bias + 1:
                views[f"{layer}.one_hot"] = rows[bias + 1 :].T
        return views

    def forward(self, inputs: Floats, use_target: bool) -> Floats:
        """The outputs for a batch of encoded observations, valid until the next call."""
        return _forward(self, self.target if use_target else self.online, inputs)

    def descend(self, output_slopes: Floats, learning_rate: float) -> None:
        """Take one Adam step, given the loss's slope at each output of the latest forward pass."""
        self.backward(output_slopes)
        self.adam.descend(self.online, self.gradient, learning_rate)

    def follow(self, share: float) -> None:
        """Move the target weights this share of the way to the online ones."""
        take, keep = np.float32(share), np.float32(1 - share)
        for at in range(len(self.target)):
            self.target[at] = keep * self.target[at] + take * self.online[at]

    def backward(self, output_slopes: Floats) -> None:
        batch, last = len(output_slopes), len(self.widths) - 1
        _copy(output_slopes, self._batch(self.slopes, last, batch), self.widths[last])
        for layer in range(last - 1, -1, -1):
            slopes = self._batch(self.slopes, layer + 1, batch)[:, : self.padded_widths[layer + 1]]
            multiply(
                self._batch(self.signals, layer, batch).T,
                slopes,
                self._weights(self.gradient, layer),
                -np.inf,
            )
            if layer > 0:
                transposed = matrix(self.transposed, 0, slopes.shape[1], self.padded_widths[layer])
                transpose(self._weights(self.online, layer), transposed)
                multiply(
                    slopes,
                    transposed[: self.widths[layer + 1]],
                    self._batch(self.slopes, layer, batch),
                    -np.inf,
                )
                _gate(self._flat(self.slopes, layer, batch), self._flat(self.signals, layer, batch))
        self.gradient[(self.widths[0] + 1) * self.padded_widths[1] : self.weights_at[1]] = 0
        for sample in range(batch):
            for look_up in range(self.categories.shape[1]):
                _add(self._first_hidden(self.slopes, sample), self._looked_up(self.gradient, sample, look_up))

    def _weights(self, flat: Floats, layer: int) -> Floats:
        return matrix(
            flat, self.weights_at[layer], self.padded_widths[layer] + 1, self.padded_widths[layer + 1]
        )

    def _stride(self, layer: int) -> int:
        return padded(self.padded_widths[layer] + 1)

    def _batch(self, flat: Floats, layer: int, batch: int) -> Floats:
        return matrix(flat, self.signals_at[layer], batch, self._stride(layer))

    def _flat(self, flat: Floats, layer: int, batch: int) -> Floats:
        return flat[self.signals_at[layer] : self.signals_at[layer] + batch * self._stride(layer)]

    def _first_hidden(self, flat: Floats, sample: int) -> Floats:
        start = self.signals_at[1] + sample * self._stride(1)
        return flat[start : start + self.padded_widths[1]]

    def _looked_up(self, flat: Floats, sample: int, look_up: int) -> Floats:
        start = (self.widths[0] + 1 + self.categories[sample, look_up]) * self.padded_widths[1]
        return flat[start : start + self.padded_widths[1]]


@outline
def _forward(net: MLP, weights: Floats, inputs: Floats) -> Floats:
    batch, dense, last = len(inputs), net.widths[0], len(net.widths) - 1
    _copy(inputs, net._batch(net.signals, 0, batch), dense)
    for layer in range(last):
        below, above = net._batch(net.signals, layer, batch), net._batch(net.signals, layer + 1, batch)
        is_hidden, looks_up = layer + 1 < last, layer == 0 and net.categories.shape[1] > 0
        multiply(below, net._weights(weights, layer), above, 0.0 if is_hidden and not looks_up else -np.inf)
        if looks_up:  # ReLU has to wait for these.
            for sample in range(batch):
                for look_up in range(net.categories.shape[1]):
                    net.categories[sample, look_up] = int(inputs[sample, dense + look_up])
                    _add(net._looked_up(weights, sample, look_up), net._first_hidden(net.signals, sample))
            if is_hidden:
                _gate(net._flat(net.signals, 1, batch), net._flat(net.signals, 1, batch))
    return net._batch(net.signals, last, batch)[:, : net.widths[last]]


@inline
def _gate(numbers: Floats, signals: Floats) -> None:
    """ReLU and its slope: zero the numbers wherever the signal is not positive."""
    for at in range(len(numbers)):
        numbers[at] *= np.float32(signals[at] > 0)  # A conditional store is far slower on some processors.


@inline
def _add(source: Floats, total: Floats) -> None:
    for at in range(len(total)):
        total[at] += source[at]


@inline
def _copy(source: Floats, destination: Floats, cols: int) -> None:
    for col in range(cols):  # They are few, and short inner loops are slow.
        for row in range(len(destination)):
            destination[row, col] = source[row, col]
