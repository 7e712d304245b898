"""What is known of each tensor in a forward pass, kept beside it and not on it."""

import weakref
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .formulas import Formula
from .losses import Head
from .names import Weight
from .sites import Site

_PLAIN = (Tensor, torch.nn.Parameter)


@dataclass(slots=True)
class Tag:
    producer: Weight
    """The latest weight on the way here."""
    order: int = 0
    """Of that weight's product in the pass. 0 is a weight itself, perhaps transposed or cast."""
    axis: int = -1
    """Of the units, from the end."""
    unsettled: tuple[Site, ...] = ()
    """Sites on the way here that have not yet been seen to feed a weight."""
    follows: Site | bool = False
    head: Head | None = None
    """The last operation, reshapes apart."""
    made_by: Site | None = None
    """That operation's site."""
    is_layers_output: bool = False
    """Is this just what a plain linear or convolution gave?"""
    carries: Site | None = None
    """The site whose outputs these still are, unit for unit."""
    formula: Formula | None = None
    root: "weakref.ref[Tensor] | None" = None
    """The formula's z."""
    inner: tuple[Site, ...] = ()
    """Sites within the formula."""


Operand = tuple[Tensor, Tag]


def follows_of(operands: list[Operand]) -> Site | bool:
    found = {tag.follows for _, tag in operands}
    return len(found) > 1 or (bool(found) and found.pop())


class Tags:
    def __init__(self) -> None:
        self._by_identity: dict[int, tuple[weakref.ref[Tensor], Tag]] = {}

    def get(self, tensor: object) -> Tag | None:
        found = self._by_identity.get(id(tensor))
        return found[1] if found and found[0]() is tensor else None

    def among(self, tensors: Iterable[Tensor]) -> list[Operand]:
        """Those that come from a layer."""
        return [(it, tag) for it in tensors if (tag := self.get(it)) and tag.order]

    def put(self, tensor: Tensor, tag: Tag) -> None:
        if type(tensor) is Tensor:
            self._by_identity[id(tensor)] = weakref.ref(tensor), tag

    def clear(self) -> None:
        self._by_identity.clear()

    def prune(self) -> None:
        if len(self._by_identity) > 20_000:
            self._by_identity = {
                k: it for k, it in self._by_identity.items() if it[0]() is not None
            }


def is_plain(value: Any) -> bool:
    """Has it numbers that can be read? Fake, sharded, sparse and vmapped tensors have not."""
    return (
        type(value) in _PLAIN
        and value.layout is torch.strided
        and not (value.is_meta or value.is_nested or value.is_quantized)
        and not torch._C._functorch.is_functorch_wrapped_tensor(value)
    )


def tensors_in(value: object, depth: int = 3) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif depth and isinstance(value, (tuple, list, Mapping)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from tensors_in(item, depth - 1)


def axis_after(before: Tensor, axis: int, after: Tensor, moves_axes: bool) -> int:
    """Where the units are after an operation."""
    shape = after.shape
    if -axis > before.dim() or (shape == before.shape and not moves_axes):
        return axis
    units = before.shape[axis]
    fitting = [at for at in range(-len(shape), 0) if shape[at] == units]
    if moves_axes:  # a view keeps each axis's stride
        fitting = [at for at in fitting if after.stride(at) == before.stride(axis)] or fitting
    if axis in fitting or (not fitting and len(shape) == before.dim()):
        return axis
    from_the_front = axis + before.dim() - len(shape)
    return from_the_front if from_the_front in fitting else fitting[-1] if fitting else -1
