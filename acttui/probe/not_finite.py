"""Where a loss that is not finite went wrong, read from the values that its graph has saved."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from .names import Names, Weight
from .tags import is_plain

_MOST_NODES = 50_000


def _nodes(loss: Tensor) -> list[Any]:
    """In the order in which they ran. Weights' own nodes are left out."""
    found, waiting = set[Any](), [loss.grad_fn]
    while waiting and len(found) < _MOST_NODES:
        node = waiting.pop()
        if node is not None and node not in found and not hasattr(node, "variable"):
            found.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    return sorted(found, key=lambda node: node._sequence_nr())


def _is_finite(tensor: Tensor) -> bool:
    return not (is_plain(tensor) and tensor.is_floating_point()) or bool(tensor.isfinite().all())


def _saved(node: Any) -> Iterator[tuple[str, Tensor]]:
    for name in dir(node):
        if name.startswith("_saved_") and "mask" not in name and "attn_bias" not in name:
            value = getattr(node, name)
            if isinstance(value, Tensor):
                yield name.removeprefix("_saved_"), value


def _matrices(node: Any, names: Names) -> list[Weight]:
    """Those that it takes, as they are or transposed and cast."""
    found = []
    for earlier, _ in node.next_functions:
        while earlier is not None and earlier.name().startswith(("TBackward", "ToCopy")):
            earlier = earlier.next_functions[0][0]
        tensor = getattr(earlier, "variable", None)
        if tensor is not None and tensor.dim() > 1 and (weight := names.known_weight(tensor)):
            found.append(weight)
    return found


def trace_back(loss: Tensor, names: Names) -> dict[str, Any]:
    """`where` is `weights`, `inputs`, `layer`, `loss` or `unknown`; and the weight it is about."""
    weights = [(it, tensor) for it in names.weights.values() if (tensor := it.tensor()) is not None]
    with torch.no_grad():
        broken = [it for it, tensor in weights if not _is_finite(tensor)]
        if broken:  # a bad gradient spreads backwards, so the last of them is nearest its cause
            return {"where": "weights", "weight": broken[-1].number}
        # To read what checkpointing has saved would run the model again.
        if any(weight.is_checkpointed for weight, _ in weights):
            return {"where": "unknown"}
        nodes, latest = _nodes(loss), None
        if any("Compiled" in node.name() for node in nodes):
            return {"where": "unknown"}
        layers = [it for it in nodes if not it.name().startswith(("TBackward", "ToCopy"))]
        for place, node in enumerate(layers):
            taken = _matrices(node, names)
            if bad := [name for name, value in _saved(node) if not _is_finite(value)]:
                if latest is None:
                    return {"where": "inputs", "weight": taken[0].number if taken else None}
                is_past_the_last = not any(_matrices(it, names) for it in layers[place:])
                return {
                    "where": "loss" if is_past_the_last else "layer",
                    "weight": latest.number,
                    "operation": _operation(node, bad),
                }
            latest = taken[0] if taken else latest
    return {"where": "loss", "weight": latest and latest.number}


def _operation(node: Any, bad: list[str]) -> str:
    """Its name, if it is known to have made the value from finite ones."""
    has_good_input = any(name == "self" for name, _ in _saved(node)) and "self" not in bad
    return str(node.name().partition("Backward")[0].lower()) if has_good_input else ""
