"""What a user is told: errors, which the command line prints without a traceback, and remarks."""

import difflib
import importlib.util
import sys
from collections.abc import Iterable


class ValuelabError(ValueError):
    """Something the user can put right. The message names the cause and the way out."""


def unknown(kind: str, name: object, known: Iterable[str], where: str = "") -> str:
    """Say that `name` is no known `kind`, and offer the nearest one or else all of them."""
    choices = list(known)
    nearest = difflib.get_close_matches(str(name), choices, n=1)
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."
    return f"Unknown {kind} {name!r} {where}".rstrip() + f". {advice}"


def say(*remarks: str) -> None:
    """Standard output is kept for the result."""
    for remark in remarks:
        print(remark, file=sys.stderr)


def require(extra: str, purpose: str) -> None:
    """Say how to install an extra that is missing. Each is named after the module that it brings."""
    if importlib.util.find_spec(extra) is None:
        raise ValuelabError(f'{purpose} needs the {extra} extra: pip install -e ".[{extra}]"')
