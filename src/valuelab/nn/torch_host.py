"""A user's PyTorch module as a network's first layer. Only a run that has one imports this file."""

import copy
import inspect
import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from valuelab.callback import handle_for
from valuelab.errors import ValuelabError, require
from valuelab.nn.layers import HOSTED, Layer
from valuelab.nn.network import Network, x_of, y_of
from valuelab.state import prefixed

require("torch", "A network of your own")

import torch  # noqa: E402

_SEEDING = threading.Lock()  # Layers draw their first weights from one generator, which all threads share.
_FACTORY = "network must be a torch.nn.Module, or a function of (shape, outputs) that makes one"


def new_module(network: Any, shape: tuple[int, ...], outputs: int, seed: int) -> Any:
    """A module for this run alone, checked to turn a batch of this shape into so many outputs."""
    with _SEEDING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        module = network if isinstance(network, torch.nn.Module) else _made_by(network, shape, outputs)
        # In evaluation mode, a value depends on the weights and the observation alone.
        module = copy.deepcopy(module).to("cpu", torch.float32).eval()
        sizes = ", ".join(map(str, shape))
        needs = f"The network must turn inputs of shape (batch, {sizes}) into (batch, {outputs})"
        try:
            found = getattr(module(torch.zeros(2, *shape)), "shape", None)
        except RuntimeError as error:
            raise ValuelabError(f"{needs}, but it failed: {error}") from error
    if found != (2, outputs):
        gave = "no tensor" if found is None else f"{tuple(found)} for a batch of 2"
        raise ValuelabError(
            f"{needs}, but it gave {gave}. That is an output an action, and one more if dueling."
        )
    if not any(parameter.requires_grad for parameter in module.parameters()):
        raise ValuelabError("The network has no parameters that require a gradient, so it cannot learn.")
    return module


def _made_by(factory: Any, shape: tuple[int, ...], outputs: int) -> Any:
    try:
        inspect.signature(factory).bind(shape, outputs)
    except TypeError as error:
        raise ValuelabError(f"{_FACTORY}: {error}.") from None
    module = factory(shape, outputs)
    if not isinstance(module, torch.nn.Module):
        raise ValuelabError(f"{_FACTORY}, but it made a {type(module).__name__}.")
    return module


def _usable(device: str) -> Any:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        reason = str(error).splitlines()[0]
        raise ValuelabError(f'PyTorch cannot use the device {device!r} ({reason}). Try "cpu".') from None
    return torch.device(device)


def _tensors(module: Any) -> dict[str, Any]:
    """The module's floating-point parameters and buffers, with those that learn first."""
    named = [*module.named_parameters(), *module.named_buffers()]
    return dict(sorted((e for e in named if e[1].is_floating_point()), key=lambda e: not e[1].requires_grad))


class TorchHost:
    """Computes a module's outputs and gradient on its device. The parameters stay in the `Network`."""

    def __init__(self, module: Any, device: str, shape: tuple[int, ...], learns: bool) -> None:
        self.device, self.shape, self.learns = _usable(device), shape, learns
        if self.device.type == "cuda":
            torch.backends.cudnn.deterministic = True  # Or a seed would not repeat.
        self.module = copy.deepcopy(module).to(self.device)
        self.tensors = _tensors(self.module)
        self.learning = [tensor for tensor in self.tensors.values() if tensor.requires_grad]
        # The module's tensors become views of one, so that a single copy updates them all.
        self.flat = torch.cat([tensor.detach().reshape(-1) for tensor in self.tensors.values()])
        for name, view in self._views_of(self.flat).items():
            self.tensors[name].data = view
        self.sent_version = -1

    def network(
        self, inputs: int, groups: int, outputs: int, later: Sequence[Layer], batch_size: int
    ) -> Network:
        """The module and then the `later` layers, which have no parameters. Inputs are as for `one_hot`."""
        layer = Layer(HOSTED, inputs, outputs, inputs, len(self.flat), groups=groups)
        network = Network.of([layer, *later], batch_size)
        network.parameters[:] = self.flat.numpy(force=True)
        self.parameters, self.version = network.parameters, network.version
        self.gradient = network.gradient[: sum(tensor.numel() for tensor in self.learning)]
        self.named_parameters = prefixed("module.", self._views_of(network.parameters))
        x = x_of(network.layers[0], network.activations, batch_size)
        self.numbers, self.categories = x[:, :inputs], x[:, inputs + 1 :][:, :groups]
        self.y, self.dy = (
            y_of(network.layers[0], flat, batch_size)[:, :outputs]
            for flat in (network.activations, network.deltas)
        )
        return network._replace(gradient=self.gradient, host=handle_for(self))

    def __call__(self, samples: int) -> None:
        self._forward(samples) if samples > 0 else self._backward(-samples)

    def _forward(self, samples: int) -> None:
        if self.sent_version != self.version[0]:
            self.flat.copy_(torch.from_numpy(self.parameters))
            self.sent_version = self.version[0]
        with torch.set_grad_enabled(self.learns and samples == len(self.y)):
            self.outputs = self.module(torch.from_numpy(self._inputs(samples)).to(self.device))
        self.y[:samples] = self.outputs.numpy(force=True)

    def _backward(self, samples: int) -> None:
        dy = torch.from_numpy(self.dy[:samples].copy()).to(self.device)
        with torch.autograd.set_multithreading_enabled(False):  # A GPU's own thread is slower, and warns.
            parts = torch.autograd.grad(self.outputs, self.learning, dy, materialize_grads=True)
        self.gradient[:] = torch.cat([part.reshape(-1) for part in parts]).numpy(force=True)

    def _inputs(self, samples: int) -> Any:
        """In the module's shape, with each category as a one-hot vector."""
        inputs, plain = np.zeros((samples, math.prod(self.shape)), np.float32), self.numbers.shape[1]
        inputs[:, :plain] = self.numbers[:samples]
        if self.categories.size:
            inputs[np.arange(samples)[:, None], plain + self.categories[:samples].astype(int)] = 1
        return inputs.reshape(samples, *self.shape)

    def _views_of(self, flat: Any) -> dict[str, Any]:
        views, start = {}, 0
        for name, tensor in self.tensors.items():
            views[name] = flat[start : (start := start + tensor.numel())].reshape(tensor.shape)
        return views
