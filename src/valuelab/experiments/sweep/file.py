"""A sweep file, read but not yet acted on. Reading it imports and opens nothing that it names."""

import contextlib
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from valuelab.agents.base import Agent
from valuelab.errors import ValuelabError, unknown
from valuelab.settings import Settings, setting

MAX_CHARACTERS = 1_000_000
MAX_RUNS = 200_000
MAX_TRIALS = 2000

_TEXTS = ("env", "preset", "title")
_SECTIONS = ("fixed", "grid", "search", "env_args")
_DEEPEST, _LONGEST_MESSAGE = 20, 1000
# The time and memory that tomllib takes over a key grow with the square of its parts.
_ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}""")


class Counts(Settings):
    seed: int = setting(0, "The first seed.", low=0, high=2**61)
    seeds: int = setting(10, "How many seeds each combination gets.", low=1, high=100_000)
    fresh_seeds: int = setting(20, "How many further seeds the winner is run on.", low=1, high=1000)
    trials: int = setting(40, "How many combinations a search tries.", low=1, high=MAX_TRIALS)
    trials_at_once: int = setting(
        4, "How many it suggests before it sees their scores.", low=1, high=MAX_TRIALS
    )


class SweepFile:
    def __init__(self, text: str, source: str) -> None:
        """`source` is what messages call the file."""
        self.text, self.source = text, source
        top = self._named(_parsed(text, source), None)
        self.sections: dict[str, dict[str, Any]] = {}
        for name in _SECTIONS:
            with self.at(None, name):
                if not isinstance(entries := top.pop(name, {}), dict):
                    raise ValuelabError(f"{name} is a section. Write [{name}], with its entries below.")
            self.sections[name] = entries if name == "env_args" else self._named(entries, name)
        self.agent_section, self.agents = self._agents(top)
        for key, value in top.items():
            with self.at(None, key):
                self._check_top(key, value)
        self.env: str = top.get("env", "forest")
        self.preset: str | None = top.get("preset")
        self.title: str | None = top.get("title")
        self.counts = Counts(**{key: value for key, value in top.items() if key not in _TEXTS})
        if not (self.sections["grid"] or self.sections["search"] or len(self.agents) > 1):
            raise ValuelabError(
                f"{source} varies nothing. Add [grid], and below it a line such as gamma = [0.9, 0.99]."
            )

    @contextlib.contextmanager
    def at(self, section: str | None, key: str) -> Iterator[None]:
        """Put this key's line before any error. Without a section it is a key at the top, or a heading."""
        try:
            yield
        except ValuelabError as error:
            start = self._find(rf"\[\s*{section}\s*\]", 0) if section else 0
            name = re.escape(key[:_LONGEST_MESSAGE]).replace("_", "[-_]")
            place = self._find(rf"""(\[*\s*|\w+\.)["']?{name}["']?\s*[=\].]""", start or 0)
            line = "" if place is None else ", line {}".format(self.text.count("\n", 0, place) + 1)
            raise ValuelabError(f"{self.source}{line}: {_shortened(error)}") from None

    def classes(self, class_of: Callable[[str], type[Agent]]) -> dict[str, type[Agent]]:
        """Each agent's class, under the name that the file gives it."""
        with self.at(self.agent_section, "agent"):
            return {name: class_of(name) for name in self.agents}

    def _find(self, pattern: str, start: int) -> int | None:
        found = re.compile(rf"^[ \t]*(?=\S){pattern}", re.MULTILINE).search(self.text, start)
        return found.start() if found else None

    def _named(self, entries: dict[str, Any], section: str | None) -> dict[str, Any]:
        """A key may be spelt like its flag, with hyphens."""
        named = {}
        for key, value in entries.items():
            with self.at(section, key):
                if (name := key.replace("-", "_")) in named:
                    raise ValuelabError(f"{name} is given twice. Keep one.")
            named[name] = value
        return named

    def _agents(self, top: dict[str, Any]) -> tuple[str | None, list[str]]:
        """The agent is named at the top, or else varied in the grid like any setting."""
        section = None if "agent" in top or "agent" not in self.sections["grid"] else "grid"
        given = (self.sections[section] if section else top).pop("agent", "q-learning")
        names = given if isinstance(given, list) else [given]
        with self.at(section, "agent"):
            if not names or not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
                raise ValuelabError(
                    f'agent is a name such as "dqn", or a list of different ones, not {given!r}.'
                )
        return section, names

    def _check_top(self, key: str, value: Any) -> None:
        if key in Counts.declared():
            Counts(**{key: value})
            if key.startswith("trials") and not self.sections["search"]:
                raise ValuelabError(f"{key} is for a [search]. An agent's setting goes under [fixed].")
        elif key not in _TEXTS:
            problem = unknown("key", key, ["agent", *_TEXTS, *Counts.declared(), *_SECTIONS])
            raise ValuelabError(f"{problem} Settings and rules go under [fixed], [grid] or [search].")
        elif not isinstance(value, str):
            raise ValuelabError(f'{key} must be one piece of text, as in {key} = "…", not {value!r}.')


def _parsed(text: str, source: str) -> dict[str, Any]:
    if len(text) > MAX_CHARACTERS:
        raise ValuelabError(f"{source} is over the limit of {MAX_CHARACTERS:,} characters for a sweep file.")
    try:
        if _ENDLESS_KEY.search(text):
            raise ValueError("a key has over 100 dotted parts")
        _check_size(content := tomllib.loads(text))
        return content
    except (ValueError, RecursionError) as error:
        raise ValuelabError(
            f"{source} is not valid TOML: {_shortened(error)}. Write numbers like 0.5, text in straight "
            'quotes like "dqn", and lists like [0.1, 0.5].'
        ) from None


def _check_size(value: object, depth: int = 0) -> None:
    """Refuse what is too large even to be quoted in a message."""
    if depth > _DEEPEST:
        raise ValueError(f"it is nested over {_DEEPEST} deep")
    if isinstance(value, int) and abs(value) > 2**63:
        raise ValueError("a whole number is beyond 64 bits")
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_size(part, depth + 1)


def _shortened(error: Exception) -> str:
    """A message may quote a very long value. Its start has the cause, and its end the way out."""
    text, half = str(error), _LONGEST_MESSAGE // 2
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]} … {text[-half:]}"
