"""Running a user's PyTorch module for DQN. Only a run that has one imports this file."""

import copy
import functools
import inspect
import math
import threading
from typing import Any

import numpy as np

from valuelab.agents.deep.adam import Adam
from valuelab.agents.deep.encoder import Encoder
from valuelab.agents.deep.hosted import HostedNetwork
from valuelab.callback import handle_for
from valuelab.errors import ValuelabError
from valuelab.extras import require
from valuelab.state import Arrays

require("torch", "A network of your own")

import torch  # noqa: E402

_ONLINE, _TARGET = range(2)
_SEEDING = threading.Lock()  # Layers draw their first weights from one generator, which all threads share.
_FACTORY = "network must be a torch.nn.Module, or a function of (shape, outputs) that makes one"


def new_module(network: Any, shape: tuple[int, ...], outputs: int, seed: int) -> Any:
    """A module for this run alone, checked to turn a batch of this shape into so many outputs."""
    with _SEEDING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        module = network if isinstance(network, torch.nn.Module) else _made_by(network, shape, outputs)
        # In evaluation mode, a value depends on the weights and the observation alone.
        module = copy.deepcopy(module).to("cpu", torch.float32).eval()
        needs = (
            f"The network must turn inputs of shape {('batch', *shape)} into {('batch', outputs)}".replace(
                "'", ""
            )
        )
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
    """Computes outputs and gradients, on the device, for the weights that a `HostedNetwork` holds."""

    def __init__(self, module: Any, device: str, encoder: Encoder, shape: tuple[int, ...]) -> None:
        self.device, self.shape = _usable(device), shape
        if self.device.type == "cuda":
            torch.backends.cudnn.deterministic = True  # Or a seed would not repeat.
        self.dense, self.categories = len(encoder.dense), encoder.categories
        self.modules = [copy.deepcopy(module).to(self.device) for _ in (_ONLINE, _TARGET)]
        self.on_device = [self._flatten(module) for module in self.modules]
        self.learning = [
            tensor for tensor in _tensors(self.modules[_ONLINE]).values() if tensor.requires_grad
        ]
        self.sent = [-1, -1]

        self.weights = torch.stack(self.on_device).cpu().numpy()
        self.changes = np.zeros(2, int)
        self.named_weights: Arrays = {}
        start = 0
        for name, tensor in _tensors(module).items():
            stretch = self.weights[_ONLINE, start : (start := start + tensor.numel())]
            self.named_weights[f"module.{name}"] = stretch.reshape(tensor.shape)

    def network(self, batch: int, width: int, outputs: int, max_norm: float) -> HostedNetwork:
        self.inputs, self.outputs = (np.zeros((batch, size), np.float32) for size in (width, outputs))
        self.gradient = np.zeros(sum(tensor.numel() for tensor in self.learning), np.float32)
        online, target = (handle_for(functools.partial(self._forward, side)) for side in (_ONLINE, _TARGET))
        return HostedNetwork(
            self.weights, self.changes, self.gradient, Adam.of(len(self.gradient), max_norm),
            self.inputs, self.outputs, online, target, handle_for(self._backward),
        )  # fmt: skip

    @staticmethod
    def _flatten(module: Any) -> Any:
        """Make the module's tensors views of one, so that a single copy updates them all."""
        tensors = _tensors(module).values()
        flat = torch.cat([tensor.detach().reshape(-1) for tensor in tensors])
        for tensor, stretch in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.data = stretch.view(tensor.shape)
        return flat

    def _forward(self, side: int, samples: int) -> None:
        if self.sent[side] != self.changes[side]:
            self.on_device[side].copy_(torch.from_numpy(self.weights[side]))
            self.sent[side] = self.changes[side]
        with torch.set_grad_enabled(side == _ONLINE and samples == len(self.inputs)):
            self.latest = self.modules[side](torch.from_numpy(self._spelt_out(samples)).to(self.device))
        self.outputs[:samples] = self.latest.numpy(force=True)

    def _backward(self, samples: int) -> None:
        slopes = torch.from_numpy(self.outputs[:samples]).to(self.device)
        with torch.autograd.set_multithreading_enabled(False):  # A GPU's own thread is slower, and warns.
            parts = torch.autograd.grad(self.latest, self.learning, slopes, materialize_grads=True)
        self.gradient[:] = torch.cat([part.reshape(-1) for part in parts]).numpy(force=True)

    def _spelt_out(self, samples: int) -> Any:
        """The inputs in the module's shape, with each category as a one-hot row."""
        inputs = self.inputs[:samples]
        if self.categories:
            spelt = np.zeros((samples, math.prod(self.shape)), np.float32)
            spelt[:, : self.dense] = inputs[:, : self.dense]
            spelt[np.arange(samples)[:, None], self.dense + inputs[:, self.dense :].astype(int)] = 1
            return spelt
        return inputs.reshape(samples, *self.shape)
