"""What the probe has put into torch, kept so that it can all be taken out again."""

import functools
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


class Patches:
    def __init__(self) -> None:
        self._made: list[tuple[object, str, Function, Function]] = []

    def wrap(self, owner: object, name: str, make: Callable[[Function], Function]) -> None:
        """`make` is given the original, and gives what stands in for it."""
        original = getattr(owner, name)
        stand_in = functools.wraps(original)(make(original))
        setattr(owner, name, stand_in)
        self._made.append((owner, name, original, stand_in))

    def undo(self) -> None:
        """One that another library has wrapped in turn has to stay, and must then do nothing."""
        while self._made:
            owner, name, original, stand_in = self._made.pop()
            if getattr(owner, name) is stand_in:
                setattr(owner, name, original)
