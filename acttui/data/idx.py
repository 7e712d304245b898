"""Reads sets of IDX files, as MNIST and its kin are published."""

import math
import re
from pathlib import Path

import numpy as np

from acttui.arrays import Array
from acttui.crew import side_by_side
from acttui.data.array_sets import array_source, joined
from acttui.data.dataset import MAX_BYTES, Inputs, Progress, Source
from acttui.errors import InputError, about
from acttui.files import read_bytes
from acttui.text import listing

_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_NOT_THE_SET = r"train(ing)?|t10k|test(ing)?|images|labels|idx.*"


def is_idx(path: Path) -> bool:
    """Is it a folder, or one of a set's files?"""
    return path.is_dir() or bool(re.search(r"(images|labels).*idx\d(.[a-z]+)?(\.gz)?$", path.name))


def idx_files(path: Path) -> list[Path]:
    folder = path if path.is_dir() else path.parent
    files = sorted(folder.glob("*idx*"))
    return [it for it in files if re.search("images|labels", it.name) and it.is_file()]


def _set_name(file: Path) -> str:
    return "-".join(re.findall(r"[^\W_]+", re.sub(_NOT_THE_SET, "", file.name)))


def read_idx_set(path: Path, progress: Progress) -> Source:
    """The one set in a folder, or the set that a file belongs to."""
    files = idx_files(path)
    if not path.is_dir():
        path.stat()  # so that a wrong name is reported as that
        files = [file for file in files if _set_name(file) == _set_name(path)]
    if len(sets := sorted({*map(_set_name, files)})) > 1:
        raise InputError(
            f"holds {len(sets)} sets ({listing([it or 'unnamed' for it in sets])}); choose one by "
            f"giving one of its files as the data, such as {files[-1]}"
        )
    wanted: dict[tuple[bool, str], Path] = {}
    for file in files:
        is_test = re.search("t10k|test", file.name) is not None
        kind = "images" if "images" in file.name else "labels"
        wanted.setdefault((is_test, kind), file)  # a later one is its packed or unpacked twin

    def read(file: Path) -> Array:
        with about(file.name):
            return _read_file(file)

    progress("reading images", 0)
    parts = dict(zip(wanted, side_by_side(read, wanted.values()), strict=True))
    splits = [is_test for is_test in (False, True) if (is_test, "images") in parts]
    if not splits or any((is_test, "labels") not in parts for is_test in splits):
        raise InputError(
            "needs IDX files such as train-images-idx3-ubyte and train-labels-idx1-ubyte"
        )
    images, labels = ([parts[it, kind] for it in splits] for kind in ("images", "labels"))
    if any(y.shape != x.shape[:1] for x, y in zip(images, labels, strict=True)):
        shapes = listing([array.shape for array in images + labels])
        raise InputError(f"the images and labels do not match: shapes {shapes}")
    return array_source(images, labels, "classes")


def read_idx_inputs(path: Path) -> Inputs:
    if path.is_dir():
        raise InputError("give one file of images, such as t10k-images-idx3-ubyte.gz")
    return joined([_read_file(path)])


def _read_file(path: Path) -> Array:
    contents = read_bytes(path, MAX_BYTES)
    if len(contents) < 4 or contents[:2] != b"\0\0" or contents[2] not in _TYPES:
        raise InputError("not an IDX file")
    dtype, start = np.dtype(_TYPES[contents[2]]), 4 + 4 * contents[3]
    shape = [int.from_bytes(contents[at : at + 4]) for at in range(4, start, 4)]
    if not 1 <= len(shape) <= 4 or len(contents) != start + math.prod(shape) * dtype.itemsize:
        raise InputError("the file's length does not match its header; it may be cut short")
    return np.frombuffer(contents, dtype, offset=start).reshape(shape)
