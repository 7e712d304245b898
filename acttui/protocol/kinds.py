"""The values that a setting takes: checking them, reading them as typed, and showing them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from acttui.errors import InputError, unknown
from acttui.text import listing, quoted


@dataclass(frozen=True)
class Kind:
    item: Literal["int", "float", "str", "bool"]
    wants: str
    """In words, for messages and help."""
    low: int | float | None = None
    """The least value, or for text the least length."""
    high: int | float | None = None
    choices: tuple[str, ...] = ()
    shape: Literal["one", "list", "one or list"] = "one"
    most_items: int | None = None
    takes_formulas: bool = False
    """Besides its choices. It is for the subject to read those."""
    also_called: tuple[tuple[str, str], ...] = ()
    """Other names that people know a choice by, each with that choice."""

    def checked(self, name: str, value: object, typed: bool = False) -> Any:
        """The value in its own type. What was `typed` may give a number as text."""
        try:
            result = msgspec.convert(value, _python_type(self), strict=not typed)
        except msgspec.ValidationError, UnicodeError:
            shown = quoted(value) if isinstance(value, str) else quoted(value)[1:-1]
            raise InputError(f"{name} must be {self.wants}, not {shown}") from None
        for item in result if isinstance(result, tuple) else [result]:
            if self.choices and item not in self.choices and not self.is_a_formula(item):
                meant = dict(self.also_called).get(item.lower())
                raise unknown(name, item, self.choices, meant)
        return result

    def is_a_formula(self, text: str) -> bool:
        is_a_name = re.fullmatch(r"[A-Za-z_-]*\d*", text) and not re.search(r"\bz\b", text)
        return self.takes_formulas and not is_a_name

    def parsed(self, name: str, text: str) -> Any:
        """As it is typed: `3e-3`, `elu`, `32,32`, `[32, 32]`, or `32x4` for four of them."""
        text = text.strip()
        if self.shape == "one":
            word = _unquoted(text)
            return self.checked(name, word if self.item == "str" else _tidy_number(word), True)
        in_brackets = text.startswith("[") and text.endswith("]")
        parts = split_at_commas(text[1:-1] if in_brackets else _unquoted_whole(text))
        items = [_unquoted(part.strip()) for part in parts if part.strip()]
        if self.item == "int":
            items = [] if items == ["none"] else [it for item in items for it in _repeated(item)]
        elif self.item == "float":
            items = [*map(_tidy_number, items)]
        is_one = self.shape == "one or list" and len(items) == 1 and not in_brackets
        return self.checked(name, items[0] if is_one else items, True)


NUMBER = Kind("float", "a number from -1e30 to 1e30", -1e30, 1e30)


def whole(low: int, high: int) -> Kind:
    return Kind("int", f"a whole number from {low:,} to {high:,}", low, high)


def one_of(choices: Iterable[str]) -> Kind:
    names = tuple(choices)
    return Kind("str", "one of " + listing(names, 20), choices=names)


@cache
def _python_type(kind: Kind) -> Any:
    item: Any = {"int": int, "float": float, "str": str, "bool": bool}[kind.item]
    if item is str and kind.low:
        item = Annotated[str, Meta(min_length=int(kind.low), pattern="^[^\0]*$")]
    elif kind.low is not None:
        item = Annotated[item, Meta(ge=kind.low, le=kind.high)]
    many: Any = Annotated[tuple[item, ...], Meta(max_length=kind.most_items)]
    if kind.shape == "one or list":
        return item | many
    return many if kind.shape == "list" else item


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _unquoted_whole(text: str) -> str:
    """One pair of quotes round all of it comes off, and a pair round each item stays."""
    return text if text[:1] in text[1:-1] else _unquoted(text)


def split_at_commas(text: str) -> list[str]:
    """But not at those inside brackets."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "([") - (letter in ")]")
        if letter == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += letter
    return parts


def _tidy_number(text: str) -> str:
    """+1, .5, 1. and 1_000 as JSON writes them."""
    text = text.removeprefix("+").removesuffix(".").replace("_", "")
    return re.sub(r"^([+-]?)\.", r"\g<1>0.", text)


def _repeated(item: str) -> list[str]:
    found = re.fullmatch(r"(\d+)\s*[x×]\s*(\d{1,4})", item)
    return [found[1]] * int(found[2]) if found else [item]


def show_value(value: object) -> str:
    """A value as `Kind.parsed` reads it back."""
    if isinstance(value, tuple | list):
        if len(value) > 3 and len(set(value)) == 1 and isinstance(value[0], int):
            return f"{value[0]}x{len(value)}"
        return ",".join(map(show_value, value))
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
