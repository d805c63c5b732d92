"""For each format, a few lines of Python that read the file and state how an observation is encoded."""

import numpy as np

from valuelab.envs.actions import ActionSet
from valuelab.envs.spaces import Spaces
from valuelab.envs.texts import Texts
from valuelab.export.network import Digit, PlainNetwork, categories

_GREEDY = '''def act(observation, allowed=True):
    """The best action, as the environment takes it. `allowed` may have a flag for each of ACTIONS."""
    return deepcopy(ACTIONS[np.argmax(np.where(allowed, q_values(observation), -np.inf))])'''
_SAMPLING = '''def act(observation, rng=np.random):
    """An action drawn by those probabilities, as the environment takes it."""
    return deepcopy(ACTIONS[rng.choice(len(ACTIONS), p=probabilities(observation))])'''
_FLAT = '''def flat(part, place=()):
    """The observation's numbers. Text gives each word's number from 1 and then 0s, up to its length."""
    texts = {}
    if place in texts:
        words, length = texts[place]
        numbers = [words.index(word) + 1 for word in (part.split(" ") if length else [part])]
        return np.pad(numbers, (0, max(length, 1) - len(numbers)))[:length]
    if isinstance(part, (dict, tuple, list)):
        keys = sorted(part) if isinstance(part, dict) else range(len(part))
        return np.concatenate([flat(part[key], (*place, key)) for key in keys])
    return np.asarray(part, float).ravel()'''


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
    form = "It takes the environment's own observation."
    form = form if spaces.texts else "Give nested numbers flat, and a dict's by sorted key."
    numbers = "flat(observation)" if spaces.texts else "np.asarray(observation, float)"
    about = f'"""Each action\'s {answer}, in the order of ACTIONS. {form}"""'
    body = [about, f"x = {numbers}.reshape({spaces.width})", *body]
    parts = [
        "\n".join(["from copy import deepcopy", "", *imports, "", *setup, *_actions(spaces.action_set)]),
        *([_flat(spaces.texts)] if spaces.texts else []),
        "\n    ".join([f"def {name}(observation):", *body]),
        _GREEDY if has_values else _SAMPLING,
    ]
    return "\n\n\n".join(parts) + "\n"


def _actions(actions: ActionSet) -> list[str]:
    if actions.is_discrete:
        return [f"ACTIONS = range({actions.first:d}, {actions.first + actions.count:d})"]
    rounded = "" if np.dtype(actions.dtype).kind == "f" else ".round()"
    return [
        f"parts = {list(zip(actions.low, actions.high, actions.sizes, strict=True))}  # Low, high and count.",
        'values = np.stack(np.meshgrid(*(np.linspace(*part) for part in parts), indexing="ij"), -1)',
        f"ACTIONS = values{rounded}.astype({actions.dtype!r}).reshape({(-1, *actions.shape)})",
    ]


def _flat(texts: Texts) -> str:
    return _FLAT.format({part.place: (part.words, part.length) for part in texts.parts})


def _index(digits: list[Digit]) -> str:
    return ", ".join(map(_digit, digits))


def _digit(digit: Digit) -> str:
    number = f"x[{digit.place}]"
    if digit.low:
        number += f" {'-' if digit.low > 0 else '+'} {abs(digit.low)!r}"
    if digit.scale != 1:
        number = f"({number}) * {digit.scale!r}"
    return f"int(np.clip({number}, 0, {digit.size - 1}))"
