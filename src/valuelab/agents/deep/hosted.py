"""A network that Python computes, as the compiled update sees it.

Its weights, gradient and optimiser stay in plain arrays here, so they are kept and saved as the MLP's are.
This file must not import PyTorch: Numba imports it whenever it reads a cache that mentions the class.
"""

from typing import NamedTuple

from valuelab.agents.deep.adam import Adam
from valuelab.arrays import Floats, Ints
from valuelab.callback import call_back, function_of
from valuelab.jit import compiled, inline
from valuelab.state import Arrays


@compiled
class HostedNetwork(NamedTuple):
    weights: Floats  # [online or target, weight]; those that learn come first.
    changes: Ints  # [online or target]: counts up, so that a device is sent only new weights.
    gradient: Floats
    adam: Adam
    inputs: Floats  # [sample, input]
    outputs: Floats  # [sample, output]: values on the way out, and slopes on the way back.
    ask_online: Ints  # Each of these three calls back with the number of samples.
    ask_target: Ints
    ask_gradient: Ints

    def forward(self, inputs: Floats, use_target: bool) -> Floats:
        _copy_rows(inputs, self.inputs)
        call_back(self.ask_target if use_target else self.ask_online, len(inputs))
        return self.outputs[: len(inputs)]

    def descend(self, output_slopes: Floats, learning_rate: float) -> None:
        _copy_rows(output_slopes, self.outputs)
        call_back(self.ask_gradient, len(output_slopes))
        self.adam.descend(self.weights[0, : len(self.gradient)], self.gradient, learning_rate)
        self.changes[0] += 1

    def follow(self, share: float) -> None:
        for at in range(len(self.gradient)):
            self.weights[1, at] += share * (self.weights[0, at] - self.weights[1, at])
        self.changes[1] += 1

    def parameters(self) -> Arrays:
        self.changes[0] += 1  # The caller may write to these views.
        host = function_of(self.ask_gradient).__self__  # A compiled tuple cannot hold names, but it can.
        return dict(host.named_weights)


@inline
def _copy_rows(source: Floats, destination: Floats) -> None:
    for row in range(len(source)):
        for col in range(source.shape[1]):
            destination[row, col] = source[row, col]
