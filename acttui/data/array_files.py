"""Readers for data that is already arrays: .npz files and folders of IDX files."""

import math
import re
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import MAX_BYTES, Inputs, Progress, Source
from acttui.errors import InputError, about
from acttui.files import read_bytes
from acttui.text import listing


def read_npz(path: Path) -> Source:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise InputError(f"the arrays are over the limit of {MAX_BYTES // 10**6:,} MB")
        with np.load(path, allow_pickle=False) as arrays:
            names = {name.lower(): name for name in arrays.files}
            if not {"x", "y"} <= names.keys():
                found = listing(arrays.files) or "none"
                raise InputError(f"needs arrays named x and y, and has {found}")
            x, y = np.asarray(arrays[names["x"]]), np.asarray(arrays[names["y"]])
    except (
        zipfile.BadZipFile,
        zlib.error,
        ValueError,
        EOFError,
        MemoryError,
        RuntimeError,
        TokenError,
    ) as error:
        raise InputError(f"not a readable .npz of plain arrays ({error})") from None
    return _source(x, y)


def read_idx_folder(folder: Path, progress: Progress) -> Source:
    parts: dict[tuple[bool, str], Array] = {}
    files = [path for path in sorted(folder.iterdir()) if "idx" in path.name and path.is_file()]
    for done, path in enumerate(files):
        kind = re.search("images|labels", path.name)
        if kind is None:
            continue
        key = (re.search("t10k|test", path.name) is not None, kind[0])
        if key in parts:
            if path.with_suffix("") in files:  # the packed twin of a file already read
                continue
            raise InputError(f"holds more than one set of {kind[0]}; keep one set in a folder")
        progress(f"reading {path.name}", done / len(files))
        with about(path.name):
            parts[key] = _read_idx(path)
    splits = [test for test in (False, True) if (test, "images") in parts]
    if not splits or any((test, "labels") not in parts for test in splits):
        raise InputError(
            "needs IDX files such as train-images-idx3-ubyte and train-labels-idx1-ubyte"
        )
    images, labels = ([parts[test, kind] for test in splits] for kind in ("images", "labels"))
    if any(
        y.shape != x.shape[:1] or x.shape[1:] != images[0].shape[1:]
        for x, y in zip(images, labels, strict=True)
    ):
        shapes = listing([array.shape for array in images + labels])
        raise InputError(f"the images and labels do not match: shapes {shapes}")
    first_test_row = len(images[0]) if len(splits) == 2 else None
    return _source(np.concatenate(images), np.concatenate(labels), "classes", first_test_row)


_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


def _read_idx(path: Path) -> Array:
    contents = read_bytes(path, MAX_BYTES)
    if len(contents) < 4 or contents[:2] != b"\0\0" or contents[2] not in _IDX_TYPES:
        raise InputError("not an IDX file")
    dtype, start = np.dtype(_IDX_TYPES[contents[2]]), 4 + 4 * contents[3]
    shape = [int.from_bytes(contents[at : at + 4]) for at in range(4, start, 4)]
    if not 1 <= len(shape) <= 4 or len(contents) != start + math.prod(shape) * dtype.itemsize:
        raise InputError("the file's length does not match its header; it may be cut short")
    return np.frombuffer(contents, dtype, offset=start).reshape(shape)


def _source(x: Array, y: Array, task: str = "auto", first_test_row: int | None = None) -> Source:
    if x.dtype.kind not in "biuf" or x.ndim == 0 or x.size == 0:
        raise InputError(f"x must be rows of numbers, not {x.dtype} of shape {x.shape}")
    if y.shape not in ((len(x),), (len(x), 1)) or y.dtype.kind not in "biufUS":
        raise InputError(
            f"y must be one number or label for each of x's {len(x):,} rows, "
            f"not {y.dtype} of shape {y.shape}"
        )
    for name, values in (("x", x), ("y", y)):
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            row = np.argwhere(~np.isfinite(values))[0, 0]
            raise InputError(f"{name}[{row}] holds NaN or infinity; fill it or drop the row")
    if y.dtype.kind == "S":
        y = np.strings.decode(y, errors="replace")
    image = (x.shape[1], x.shape[2]) if x.ndim == 3 else None
    inputs = Inputs(x.reshape(len(x), -1), image=image)
    return Source(lambda _: inputs, y.ravel(), task=task, first_test_row=first_test_row)
