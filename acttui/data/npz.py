"""Reads NumPy's .npz files."""

import re
import zipfile
import zlib
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from acttui.arrays import Array
from acttui.data.array_sets import array_source, joined
from acttui.data.dataset import Inputs, Source
from acttui.data.formats.limits import check_unpacked_size
from acttui.errors import InputError, unknown
from acttui.text import listing

_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    ValueError,
    EOFError,
    MemoryError,
    RuntimeError,
    TokenError,
)
_INPUTS = ("x", "xs", "inputs", "input", "features", "images", "data", "samples")
_TARGETS = ("y", "ys", "targets", "target", "labels", "label", "classes")
_PARTS = {"": "train", "training": "train", "val": "validation", "valid": "validation"}
_NAME = re.compile(
    r"(training|train|validation|valid|val|test)?_?(.*?)_?(train|validation|valid|val|test)?"
)


def _by_part(names: list[str], words: tuple[str, ...]) -> dict[str, str]:
    """Of arrays named like x, x_train, train_images or testX: the first for each part."""
    found: dict[str, str] = {}
    for word in words:
        for name in sorted(names, key=len):
            match = _NAME.fullmatch(name.lower())
            if match and match[2] == word:
                part = match[1] or match[3] or ""
                found.setdefault(_PARTS.get(part, part), name)
        if found:
            break
    return found


def _names(arrays: Any, target: str | None, labelled: bool) -> dict[str, list[str]]:
    """For each part that the file has: the name of its inputs, and of its targets if wanted."""
    files = arrays.files
    if target and target not in files:
        raise unknown("array", target, files)
    ys = {"train": target} if target else _by_part(files, _TARGETS)
    xs = _by_part([it for it in files if it != target], _INPUTS)
    others = [it for it in files if it not in ys.values()]
    if not xs and len(others) == 1:
        xs = {"train": others[0]}
    elif not xs and not ys and len(files) == 2:  # as `savez(x, y)` writes them
        xs, ys = ({"train": it} for it in sorted(files, key=lambda it: -arrays[it].size))
    parts = [
        it for it in ("train", "validation", "test") if it in xs and (it in ys or not labelled)
    ]
    if not parts or (labelled and parts[0] != "train"):
        wanted = "x and y, or --target to name the labels" if labelled else "x"
        raise InputError(f"needs arrays named {wanted}, and has {listing(files) or 'none'}")
    return {part: [xs[part], ys[part]] if labelled else [xs[part]] for part in parts}


def read_parts(path: Path, target: str | None, labelled: bool) -> dict[str, list[Array]]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(sum(entry.file_size for entry in archive.infolist()))
        with np.load(path, allow_pickle=False) as arrays:
            named = _names(arrays, target, labelled)
            return {part: [np.asarray(arrays[it]) for it in names] for part, names in named.items()}
    except _UNREADABLE as error:
        raise InputError(f"not a readable .npz of plain arrays ({error})") from None


def read_npz(path: Path, target: str | None) -> Source:
    parts = read_parts(path, target, labelled=True)
    source = array_source([x for x, _ in parts.values()], [y for _, y in parts.values()])
    ends = dict(zip(parts, accumulate(len(x) for x, _ in parts.values()), strict=True))
    held_out = range(ends["train"], ends.get("validation", 0))
    first_test_row = max(held_out.start, held_out.stop) if "test" in parts else None
    return replace(source, first_test_row=first_test_row, validation_rows=held_out)


def read_npz_inputs(path: Path) -> Inputs:
    return joined([x for (x,) in read_parts(path, None, labelled=False).values()])
