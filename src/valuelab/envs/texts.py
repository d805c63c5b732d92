"""Text in an observation, such as a mission: left out where it never changes, and otherwise numbered."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from valuelab.arrays import Ints
from valuelab.errors import ValuelabError

MAX_WORDS, MAX_LENGTH = 200, 64  # Different words in one part, and words in one text.

Place = tuple[str | int, ...]  # The keys and indices that lead to a part of an observation.

_ADVICE = "Turn it into numbers, or take it out, with a gymnasium.ObservationWrapper."
_NOTHING = np.zeros(0, int)


class UnknownText(ValuelabError):
    """No numbers stand for this text."""


@dataclasses.dataclass(frozen=True)
class Text:
    """One part that is text. It becomes `length` numbers: each word's place in `words` from 1, and then 0s.

    With a length of 0 it is left out, and `words` holds the one text that it may be.
    """

    place: Place
    words: tuple[str, ...]
    length: int

    @classmethod
    def of(cls, place: Place, seen: set[str]) -> Self:
        if len(seen) == 1:
            return cls(place, tuple(seen), 0)
        texts = [text.split(" ") for text in seen]
        words, length = sorted({word for text in texts for word in text}), max(map(len, texts))
        if len(words) > MAX_WORDS or length > MAX_LENGTH:
            raise ValuelabError(
                f"{name_of(place)} is text that changes, such as {min(seen)!r:.60}, and has over {MAX_WORDS} "
                f"different words or over {MAX_LENGTH} at a time. {_ADVICE}"
            )
        return cls(place, tuple(words), length)

    @property
    def note(self) -> str:
        if self.length:
            return (
                f"{name_of(self.place)} is text that changes, so agents see a number for each word "
                f"({len(self.words)} different words, up to {self.length} at a time)."
            )
        return f"{name_of(self.place)} is left out: it is text, and was always {self.words[0]!r:.80}."

    def numbers(self, text: Any) -> Ints:
        if isinstance(text, str):
            if not self.length and text == self.words[0]:
                return _NOTHING
            numbers = [self._numbers.get(word, 0) for word in text.split(" ")]
            if all(numbers) and len(numbers) <= self.length:
                return np.array(numbers + [0] * (self.length - len(numbers)))
        before = "longer than any, or with a new word" if self.length else f"not {self.words[0]!r:.60}"
        raise UnknownText(
            f"{name_of(self.place)} is now {text!r:.80}, {before} as seen before training, "
            f"so no numbers stand for it. {_ADVICE}"
        )

    def text(self, numbers: Ints) -> str:
        words = (self.words[int(number) - 1] for number in numbers if number)
        return " ".join(words) if self.length else self.words[0]

    @functools.cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words, 1)}


@dataclasses.dataclass(frozen=True)
class Texts:
    """All the text in an environment's observations. Most have none."""

    parts: tuple[Text, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.parts)

    def as_numbers(self, observation: Any, is_final: Any = False) -> Any:
        """No agent acts on a final observation, so there unknown text counts as no words."""
        for part in self.parts:
            try:
                observation = _changed(observation, part.place, part.numbers)
            except UnknownText:
                if not is_final:
                    raise
                observation = _changed(observation, part.place, functools.partial(_no_words, part.length))
        return observation

    def as_text(self, observation: Any) -> Any:
        """The other way."""
        for part in self.parts:
            observation = _changed(observation, part.place, part.text)
        return observation


NO_TEXT = Texts()


class TextLog(Texts):
    """Takes the place of `Texts` until they are known, and collects all the text that it is shown."""

    def __init__(self, sample: Any) -> None:
        self._seen = {place: set[str]() for place, part in not_numbers(sample) if isinstance(part, str)}

    def __bool__(self) -> bool:
        return bool(self._seen)

    def as_numbers(self, observation: Any, is_final: Any = False) -> Any:
        for place, seen in self._seen.items():
            observation = _changed(observation, place, functools.partial(_noted, seen))
        return observation

    def texts(self) -> Texts:
        return Texts(tuple(Text.of(place, seen) for place, seen in self._seen.items()))


def not_numbers(part: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Each innermost part of an observation that cannot be read as numbers."""
    keys = part if isinstance(part, Mapping) else range(len(part)) if isinstance(part, tuple | list) else ()
    if keys and all(type(key) in (str, int) for key in keys):
        for key in keys:
            yield from not_numbers(part[key], (*place, key))
        return
    try:
        np.asarray(part, float)
    except (TypeError, ValueError, OverflowError):
        yield place, part


def name_of(place: Place) -> str:
    return "observation" + "".join(f"[{key!r}]" for key in place) if place else "The observation"


def _changed(whole: Any, place: Place, change: Callable[[Any], Any]) -> Any:
    """A copy with one part changed, if it has that part."""
    if not place:
        return change(whole)
    key, rest = place[0], place[1:]
    if isinstance(whole, Mapping) and key in whole:
        return {**whole, key: _changed(whole[key], rest, change)}
    if isinstance(whole, tuple | list) and key in range(len(whole)):
        parts = [_changed(part, rest, change) if at == key else part for at, part in enumerate(whole)]
        return getattr(whole, "_make", type(whole))(parts)
    return whole


def _no_words(length: int, _text: Any) -> Ints:
    return np.zeros(length, int)


def _noted(seen: set[str], text: Any) -> int:
    if isinstance(text, str):
        seen.add(str(text))
    return 0
