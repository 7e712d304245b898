"""Fits many layers with long names into little room."""

import math
from collections.abc import Sequence
from itertools import groupby, takewhile

from rich.cells import cell_len

from acttui.draw.canvas import clipped, ending
from acttui.protocol.reading import LayerReading


def grouped(layers: Sequence[LayerReading], room: int) -> list[range]:
    """By the smallest modules that fit. If even the largest are too many, several to a row."""
    paths = [layer.name.split(".") for layer in layers]
    groups = [range(at, at + 1) for at in range(len(layers))]
    for depth in reversed(range(1, max(map(len, paths)))):
        coarser = _by_module(paths, depth)
        if len(coarser) < room / 2:  # so few rows would waste the room
            break
        groups = coarser
        if len(groups) <= room:
            break
    each = math.ceil(len(groups) / room)
    runs = (groups[at : at + each] for at in range(0, len(groups), each))
    return [range(run[0].start, run[-1].stop) for run in runs]


def _by_module(paths: list[list[str]], depth: int) -> list[range]:
    members = (list(it) for _, it in groupby(range(len(paths)), key=lambda at: paths[at][:depth]))
    return [range(indices[0], indices[-1] + 1) for indices in members]


def worst_of(layers: Sequence[LayerReading], group: range) -> int:
    def idle_share(at: int) -> float:
        layer = layers[at]
        return max(layer.inactive * layer.rectifier, layer.saturated) / layer.units

    return max(group, key=idle_share)


def _shared(paths: list[list[str]]) -> int:
    """How many leading parts all have in common, short of any one's last."""
    levels = zip(*(path[:-1] for path in paths), strict=False)
    return len(list(takewhile(lambda level: len(set(level)) == 1, levels)))


def short_names(names: Sequence[str]) -> tuple[str, list[str]]:
    """What all share, as a pattern such as `transformer.*.mlp.gelu`, and the rest of each."""
    paths = [name.split(".") for name in names]
    if len(paths) < 2:
        return "", list(names)
    start = _shared(paths)
    while start and paths[0][start].isdigit():  # `h.3` says more than `3`
        start -= 1
    end = _shared([path[start:][::-1] for path in paths])
    rests = [".".join(path[start : len(path) - end]) for path in paths]
    pattern = ".".join([*paths[0][:start], "*", *paths[0][len(paths[0]) - end :]])
    return pattern if start or end else "", rests


def fitted(name: str, width: int) -> str:
    """Words go, from the front, before the numbers that tell one block from the next."""
    parts = name.split(".")
    while cell_len(".".join(parts)) > width:
        words = [at for at, part in enumerate(parts[:-1]) if len(part) > 1 and not part.isdigit()]
        if not words:
            start = ".".join([*(part for part in parts[:-1] if part != "…"), ""])
            return ending(start + clipped(parts[-1], max(width - cell_len(start), 4)), width)
        parts[words[0]] = "…"
    return ".".join(parts)
