"""For each format, a few lines of Python that read the file and state how an observation is encoded."""

from valuelab.envs.spaces import Spaces
from valuelab.export.network import Digit, PlainNetwork, categories


def for_numpy(name: str, digits: list[Digit], spaces: Spaces, has_values: bool) -> str:
    setup, body = [f"table = np.load({name!r})"], [f"return table[{_index(digits)}]"]
    return _script(["import numpy as np"], setup, body, spaces, has_values)


def for_torch(name: str, network: PlainNetwork, spaces: Spaces) -> str:
    imports, weights = ["import numpy as np", "import torch"], f"torch.load({name!r}, weights_only=True)"
    if name.endswith(".safetensors"):
        imports, weights = [*imports, "from safetensors.torch import load_file"], f"load_file({name!r})"
    linears = [
        f"    torch.nn.Linear({len(layer.weight.T)}, {len(layer.weight)})," for layer in network.layers
    ]
    modules = "\n    torch.nn.ReLU(),\n".join(linears)
    dense = "x" if len(network.dense) == spaces.width else f"x[{network.dense}]" if network.dense else ""
    body = [f"inputs = [{dense}]"]
    for group in network.groups:
        shape = tuple(digit.size for digit in group)
        body += [
            f"one_hot = np.zeros({shape})  # {categories(group):,} inputs, once flattened.",
            f"one_hot[{_index(group)}] = 1",
            "inputs.append(one_hot.ravel())",
        ]
    body.append("return model(torch.tensor(np.concatenate(inputs), dtype=torch.float32)).detach().numpy()")
    setup = [f"model = torch.nn.Sequential(\n{modules}\n)", f"model.load_state_dict({weights})"]
    return _script(imports, setup, body, spaces)


def for_onnx(name: str, spaces: Spaces) -> str:
    imports = ["import numpy as np", "from onnx.reference import ReferenceEvaluator"]
    body = ['return model.run(["q_values"], {"observation": x[None].astype(np.float32)})[0][0]']
    return _script(imports, [f"model = ReferenceEvaluator({name!r})  # Or any ONNX runtime."], body, spaces)


def _script(
    imports: list[str], setup: list[str], body: list[str], spaces: Spaces, has_values: bool = True
) -> str:
    name, answer = ("q_values", "value") if has_values else ("probabilities", "probability before any mask")
    about = (
        f'"""Each action\'s {answer}, from action {spaces.action_set.first:d} up. '
        'Give nested numbers flat, and a dict\'s by sorted key."""'
    )
    body = [about, f"x = np.asarray(observation, float).reshape({spaces.width})", *body]
    function = "\n    ".join([f"def {name}(observation):", *body])
    return "\n".join([*imports, "", *setup, "", "", function, ""])


def _index(digits: list[Digit]) -> str:
    return ", ".join(map(_digit, digits))


def _digit(digit: Digit) -> str:
    number = f"x[{digit.place}]"
    if digit.low:
        number += f" {'-' if digit.low > 0 else '+'} {abs(digit.low)!r}"
    if digit.scale != 1:
        number = f"({number}) * {digit.scale!r}"
    return f"int(np.clip({number}, 0, {digit.size - 1}))"
