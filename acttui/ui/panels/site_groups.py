"""Fits many layers into few rows: each row stands for a module's layers, and shows the worst."""

import math
from collections.abc import Sequence
from itertools import groupby, takewhile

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


def shared_start(layers: Sequence[LayerReading]) -> str:
    """The modules that all are inside, such as `transformer.`, which a row need not repeat."""
    if len(layers) < 2:
        return ""
    levels = zip(*(layer.name.split(".")[:-1] for layer in layers), strict=False)
    shared = [level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels)]
    while shared and layers[0].name.split(".")[len(shared)].isdigit():  # `h.3` says more than `3`
        shared.pop()
    return "".join(f"{part}." for part in shared)
