"""A small file may stand for a huge table, so each format checks before it unpacks."""

from acttui.data.dataset import MAX_BYTES, MAX_CELLS
from acttui.errors import InputError


def check_unpacked_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it unpacks to more than the limit of {MAX_BYTES // 10**6:,} MB")


def check_cell_count(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"it holds more than the limit of {MAX_CELLS:,} cells")
