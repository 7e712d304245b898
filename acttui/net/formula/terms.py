"""A formula as a tree of terms, and the few rules that keep one small."""

from typing import NamedTuple


class Term:
    """Its arithmetic builds further terms, so that a derivative is written as in a textbook."""

    def __init__(self, name: str, *parts: Term, value: float | None = None) -> None:
        self.name, self.parts, self.value = name, parts, value

    def __add__(self, other: Term | float) -> Term:
        other = term(other)
        if self.value is not None and other.value is not None:
            return term(self.value + other.value)
        return other if self.value == 0 else self if other.value == 0 else Term("+", self, other)

    def __sub__(self, other: Term | float) -> Term:
        other = term(other)
        if self.value is not None and other.value is not None:
            return term(self.value - other.value)
        return self if other.value == 0 else -other if self.value == 0 else Term("-", self, other)

    def __mul__(self, other: Term | float) -> Term:
        other = term(other)
        if self.value is not None and other.value is not None:
            return term(self.value * other.value)
        if 0 in (self.value, other.value):
            return term(0)
        return other if self.value == 1 else self if other.value == 1 else Term("*", self, other)

    def __truediv__(self, other: Term | float) -> Term:
        other = term(other)
        return self if self.value == 0 or other.value == 1 else Term("/", self, other)

    def __pow__(self, other: Term | float) -> Term:
        other = term(other)
        return (
            term(1) if other.value == 0 else self if other.value == 1 else Term("**", self, other)
        )

    def __neg__(self) -> Term:
        return Term("negative", self) if self.value is None else term(-self.value)

    def __radd__(self, other: float) -> Term:
        return term(other) + self

    def __rsub__(self, other: float) -> Term:
        return term(other) - self

    def __rmul__(self, other: float) -> Term:
        return term(other) * self

    def __rtruediv__(self, other: float) -> Term:
        return term(other) / self


def term(value: Term | float) -> Term:
    return value if isinstance(value, Term) else Term("number", value=float(value))


Z, ALPHA = Term("z"), Term("alpha")


class Place(NamedTuple):
    """Where a term is in the formula's text."""

    start: int
    end: int


def in_order(root: Term) -> list[Term]:
    """Each term once, after its parts."""
    order: dict[Term, None] = {}
    waiting = [root]
    while waiting:
        needed = [part for part in waiting[-1].parts if part not in order]
        if needed:
            waiting += needed
        else:
            order[waiting.pop()] = None
    return list(order)
