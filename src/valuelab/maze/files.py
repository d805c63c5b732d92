"""Mazes from names, files and text, and back to text."""

import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from valuelab.errors import ValuelabError, unknown
from valuelab.maze.cells import CELLS
from valuelab.maze.grid_text import Alphabet, check_length, is_row, is_title, read_grid
from valuelab.maze.layout import LETTERS, MAX_CELLS, Maze, Rules
from valuelab.text_files import read_text

BUILT_IN = {"forest": "forest.txt", "castle": "castle.toml"}
SUFFIXES = (".txt", ".csv", ".tsv", ".toml")

_TITLE_CHARACTERS = 10_000

_LEGEND = [f"{kind.letter.replace('.', '. or F')} for {kind.phrase}" for kind in CELLS]
_ALPHABET = Alphabet(
    letters={letter: letter for letter in LETTERS.decode()} | {"F": "."},
    blank=".",
    legend=f"{', '.join(_LEGEND[:-1])} and {_LEGEND[-1]}",
    extras="".join(kind.letter for kind in CELLS if kind.is_extra),
    hints={
        "E": "An enemy has no letter: write . here, and list the [row, col] cells that it walks in the rule "
        "patrols, as in --env-arg 'patrols=[[[2,1],[2,2]]]'. If this is the exit, write G."
    },
)


def load_maze(source: Maze | str | os.PathLike[str], /, **rules: Any) -> Maze:
    """A maze from a built-in name, a file, or the text of one. Keyword rules override its own."""
    if isinstance(source, Maze):
        return Maze(source.rows, source.rules.replace(**rules), source.name) if rules else source
    if not isinstance(source, str | os.PathLike):
        raise ValuelabError(f"A maze is a name, a path or grid text, not {type(source).__name__}.")
    if isinstance(source, str) and _is_text(source):
        return _parse(source.removeprefix("\ufeff"), "Maze text", Path("maze"), rules)
    path = Path(__file__).with_name(BUILT_IN[str(source)]) if source in BUILT_IN else Path(source)
    if not _exists(path):
        raise ValuelabError(_not_found(path))
    text = read_text(path, advice=f'Save it as plain text or "CSV UTF-8", with at most {MAX_CELLS:,} cells.')
    return _parse(text, str(path), path, rules)


def to_toml(maze: Maze) -> str:
    """The text of a file that holds this maze with every rule."""
    values = {"name": maze.name} | maze.rules.as_dict()
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items()]
    text = "\n".join([*lines, "", 'layout = """', str(maze), '"""', ""])
    return text.replace("\x7f", r"\u007f")  # The one character that TOML escapes and JSON does not.


def _exists(path: str | Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path.exists raises on a name that is too long)


def _is_text(source: str) -> bool:
    """Whether a string is the maze itself, rather than a name or a path."""
    if not source or "\n" in source or "\r" in source:
        return True
    names_file = _exists(source) or source.lower().endswith(SUFFIXES) or re.search(r"[/\\]", source)
    return not (source in BUILT_IN or names_file) and (
        is_row(source, _ALPHABET) or not is_title(source, _ALPHABET)
    )


def _not_found(path: Path) -> str:
    if not path.suffix and len(path.parts) == 1:
        return f"{unknown('maze', path.name, BUILT_IN)} No file has that name either."
    beside = path.parent.glob("*") if _exists(path.parent) else []
    nearby = [str(other) for other in beside if other.suffix in SUFFIXES]
    return unknown("maze file", str(path), nearby) if 0 < len(nearby) < 10 else f"There is no file {path}."


def is_toml(text: str, path: Path) -> bool:
    """Whether a file has rules and a layout, rather than a bare grid."""
    return path.suffix.lower() == ".toml" or bool(re.search(r"""layout *= *["']|= ?("{3}|'{3})""", text))


def parse_maze(text: str, path: Path) -> Maze:
    """From the text of a file that is called `path`, and is not opened."""
    return _parse(text.removeprefix("\ufeff"), "Maze text", path, {})


def _parse(text: str, source: str, path: Path, overrides: dict[str, Any]) -> Maze:
    values = _read_toml(text, source) if is_toml(text, path) else _read_bare(text, source)
    rows = read_grid(values.pop("layout"), _ALPHABET, source)
    name = values.pop("name", path.stem.encode(errors="replace").decode())  # A file's name need not be text.
    rules = Rules(**values | overrides)
    try:
        return Maze(rows, rules, name)
    except ValuelabError as error:
        raise ValuelabError(f"{source}: {error}") from None


def _read_bare(text: str, source: str) -> dict[str, Any]:
    """A rule above the grid must not pass for a title, which would silently drop it."""
    names = "|".join(Rules.declared()).replace("patrols", r"patrols(?=\W*\[)")  # "Patrols: 2" is a title.
    rule = rf"""\b({names})["\t ]*(=|[:,;\t]["\t ]*([-+.\d\[]|once|respawn))"""
    if found := re.search(rule, text[:_TITLE_CHARACTERS], re.IGNORECASE):
        line, column = _place(text, found.start())
        name = found[1].lower()
        raise ValuelabError(
            f"{source}, line {line}, column {column}: a bare grid holds no rules. Remove {name} and give "
            f'--env-arg {name}=…, or write a .toml file with layout = """…""".'
        )
    return {"layout": text}


def _read_toml(text: str, source: str) -> dict[str, Any]:
    """The file's keys, checked, with the layout padded so that its lines and columns are the file's."""
    check_length(text, source)
    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValuelabError(
            f'{source} is not valid TOML: {error}. Write layout = """…""", and rules like slip = 0.2.'
        ) from None
    for key, value in values.items():
        try:
            _check_entry(key, value)
        except ValuelabError as error:
            found = re.search(rf"""^([ \t\["']*){re.escape(key)}\b""", text, re.MULTILINE)
            place = ", line {}, column {}".format(*_place(text, found.end(1))) if found else ""
            raise ValuelabError(f"{source}{place}: {error}") from None
    if "layout" not in values:
        raise ValuelabError(f'{source} has no layout. Add the grid as layout = """…""", one row a line.')
    opening = re.search(r"""^[ \t"']*layout["' \t]*=[ \t]*(\"{3}|'{3}|["'])(\r?\n)?""", text, re.MULTILINE)
    line, column = _place(text, opening.end() if opening else 0)
    return values | {"layout": "\n" * (line - 1) + " " * (column - 1) + values["layout"]}


def _check_entry(key: str, value: Any) -> None:
    texts = ("layout", "name")
    if key in Rules.declared():
        Rules(**{key: value})
    elif isinstance(value, dict):
        raise ValuelabError(f"A maze file has no sections. Remove the heading [{key}].")
    elif key not in texts:
        raise ValuelabError(unknown("rule", key, [*Rules.declared(), *texts]))
    elif not isinstance(value, str):
        raise ValuelabError(f'{key} must be text, as in {key} = """…""".')


def _place(text: str, index: int) -> tuple[int, int]:
    return text.count("\n", 0, index) + 1, index - text.rfind("\n", 0, index)
