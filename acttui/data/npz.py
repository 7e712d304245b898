"""Reads NumPy's .npz files."""

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np

from acttui.arrays import Array
from acttui.data.array_sets import array_source, joined
from acttui.data.dataset import MAX_BYTES, Inputs, Source
from acttui.errors import InputError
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


def read_arrays(path: Path, letters: str) -> list[list[Array]]:
    """For x, or for x and y: the array, and the test rows' if the file has those apart."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise InputError(f"the arrays are over the limit of {MAX_BYTES // 10**6:,} MB")
        with np.load(path, allow_pickle=False) as arrays:
            names = {name.lower(): name for name in arrays.files}
            endings = ["" if "x" in names else "_train"]
            if all(f"{letter}_test" in names for letter in letters):
                endings.append("_test")
            if not all(letter + endings[0] in names for letter in letters):
                wanted, found = " and ".join(letters), listing(arrays.files) or "none"
                raise InputError(f"needs arrays named {wanted}, and has {found}")
            return [[np.asarray(arrays[names[it + end]]) for end in endings] for it in letters]
    except _UNREADABLE as error:
        raise InputError(f"not a readable .npz of plain arrays ({error})") from None


def read_npz(path: Path) -> Source:
    xs, ys = read_arrays(path, "xy")
    return array_source(xs, ys)


def read_npz_inputs(path: Path) -> Inputs:
    return joined(read_arrays(path, "x")[0])
