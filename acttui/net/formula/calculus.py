"""A term's derivative, its value on arrays, and its text in PyTorch."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from acttui.arrays import Array
from acttui.net.formula.operations import OPERATIONS
from acttui.net.formula.terms import ALPHA, Term, Z, in_order, term


def derivative(root: Term, by: Term) -> Term:
    """The chain rule, from the leaves up: dy = Σ ∂y/∂part · dpart."""
    slopes: dict[Term, Term] = {}
    for y in in_order(root):
        inner = [slopes[part] for part in y.parts]
        total = term(y is by)
        if y.name == "where" and any(it.value != 0 for it in inner[1:]):
            total = Term("where", y.parts[0], *inner[1:])  # the other side may not be finite
        elif y.parts and (outer := OPERATIONS[y.name].slopes):
            for slope, part_slope in zip(outer(y, *y.parts), inner, strict=True):
                if _may_be_steep(y) and part_slope.value is None:  # as in sqrt(max(z, 0))
                    total += Term("×0", term(slope), part_slope)
                else:
                    total += part_slope * slope
        slopes[y] = total
    return slopes[root]


def _may_be_steep(y: Term) -> bool:
    is_a_smooth_power = y.name == "**" and (y.parts[1].value or 0) >= 1
    return OPERATIONS[y.name].may_be_steep and not is_a_smooth_power


class Program:
    """Some terms as one list of NumPy calls, in which what they share is worked out once."""

    def __init__(self, *roots: Term) -> None:
        order = list(dict.fromkeys(it for root in roots for it in in_order(root)))
        numbers = [it for it in order if it.value is not None]
        places = {it: place for place, it in enumerate([Z, ALPHA, *numbers])}
        self._calls: list[tuple[Callable[..., Any], list[int]]] = []
        seen: dict[tuple[object, ...], int] = {}
        for y in (it for it in order if it.parts):
            parts = [places[part] for part in y.parts]
            if (y.name, *parts) not in seen:
                seen[y.name, *parts] = 2 + len(numbers) + len(self._calls)
                self._calls.append((OPERATIONS[y.name].compute, parts))
            places[y] = seen[y.name, *parts]
        self._places, self._results = places, [places[root] for root in roots]
        self._numbers, self._constants = numbers, cache(self._as_arrays)

    def _as_arrays(self, dtype: np.dtype[Any]) -> list[Array]:
        with np.errstate(over="ignore"):
            return [np.array(number.value, dtype) for number in self._numbers]

    def _values(self, z: Array, alpha: Array) -> list[Array]:
        values = [z, alpha, *self._constants(z.dtype)]
        for compute, parts in self._calls:
            values.append(compute(*[values[part] for part in parts]))
        return values

    def __call__(self, z: Array, alpha: Array) -> list[Array]:
        """A value for each term. It may have fewer axes than z."""
        values = self._values(z, alpha)
        return [values[place] for place in self._results]

    def every_value(self, z: Array, alpha: Array) -> dict[Term, Array]:
        values = self._values(z, alpha)
        return {it: values[place] for it, place in self._places.items()}


def in_pytorch(root: Term) -> str:
    """Only the operations' own text and numbers go into it."""
    texts: dict[Term, str] = {Z: "z", ALPHA: "alpha"}
    for y in in_order(root):
        if y.value is not None:
            texts[y] = f"({y.value!r})" if y.value < 0 else repr(y.value)
        elif y.parts:
            operation = OPERATIONS[y.name]
            needs_tensors = not operation.torch.startswith("(")
            parts = (
                f"z.new_tensor({it.value!r})"
                if needs_tensors and it.value is not None
                else texts[it]
                for it in y.parts
            )
            texts[y] = operation.torch.format(*parts)
    return texts[root]
