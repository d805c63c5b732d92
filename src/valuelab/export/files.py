"""Writing a run's values for NumPy, PyTorch or ONNX."""

import io
import os
from pathlib import Path

import numpy as np
import safetensors.numpy

from valuelab.atomic import write_atomically
from valuelab.errors import ValuelabError, require, unknown
from valuelab.export import usage
from valuelab.export.network import network_of, table_of
from valuelab.training.run import Run
from valuelab.training.saving import LEARNED_FILE

SUFFIXES = {"numpy": (".npy",), "torch": (".pt", ".pth", ".safetensors"), "onnx": (".onnx",)}


def export(run: Run, format: str | None = None, out: str | os.PathLike[str] | None = None) -> Path:
    """Write the file, and beside it the Python that uses it. The format can be left to the file's suffix."""
    format, path = _target(run, format, None if out is None else Path(out))
    if run.outcome.status == "diverged":
        raise ValuelabError(f"This run has no values worth exporting. {run.outcome.problem}")
    content, script = {"numpy": _numpy, "torch": _torch, "onnx": _onnx}[format](run, path.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    write_atomically(usage_file(path), script)
    return path


def usage_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.py")


def _target(run: Run, format: str | None, out: Path | None) -> tuple[str, Path]:
    implied = next((name for name, suffixes in SUFFIXES.items() if out and out.suffix in suffixes), None)
    format = format or implied or ("torch" if run.agent.has_values and not run.agent.tabular else "numpy")
    if format not in SUFFIXES:
        raise ValuelabError(unknown("format", format, SUFFIXES))
    if format != "numpy" and not run.agent.has_values:
        raise ValuelabError(
            f"{run.agent.name} has no action values to export as {format}. "
            "Export its table of probabilities as numpy."
        )
    out = out or run.path or Path()
    path = out / f"policy{SUFFIXES[format][0]}" if out.is_dir() or not out.suffix else out
    if path.suffix not in SUFFIXES[format]:
        meant = f"a name for {implied}, not" if implied else "not a name for"
        raise ValuelabError(f"{path} is {meant} {format}. End it in {SUFFIXES[format][0]}.")
    if path.name == LEARNED_FILE and path.exists():
        raise ValuelabError(f"{path} is part of a run, which is never overwritten. Choose another name.")
    return format, path


def _numpy(run: Run, name: str) -> tuple[bytes, str]:
    table, digits = table_of(run)
    np.save(file := io.BytesIO(), table)
    return file.getvalue(), usage.for_numpy(name, digits, run.spaces, run.agent.has_values)


def _torch(run: Run, name: str) -> tuple[bytes, str]:
    network = network_of(run)
    script = usage.for_torch(name, network, run.spaces)
    state = {  # In a Sequential, the ReLUs take the odd places.
        f"{2 * place}.{part}": array
        for place, layer in enumerate(network.layers)
        for part, array in layer._asdict().items()
    }
    if name.endswith(".safetensors"):
        return safetensors.numpy.save(state), script
    require("torch", "Unless its name ends in .safetensors, a state dict")
    import torch

    torch.save({key: torch.from_numpy(array) for key, array in state.items()}, file := io.BytesIO())
    return file.getvalue(), script


def _onnx(run: Run, name: str) -> tuple[bytes, str]:
    require("onnx", "Exporting to ONNX")
    from valuelab.export.onnx_graph import onnx_bytes

    model = onnx_bytes(network_of(run, looks_up=True), run.spaces.width, run.spaces.action_set)
    return model, usage.for_onnx(name, run.spaces)
