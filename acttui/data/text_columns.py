"""A column of cells as text. The one place that hands text to Arrow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from acttui.arrays import Array

_BLOCK_BYTES_A_COLUMN, _LEAST_BLOCK_BYTES = 16_000, 4_000_000
_TRIED_FIRST = 50


def _to_numpy(values: Any, dtype: type) -> Array:
    """By their buffers, as `to_numpy` would import pandas if it is installed."""
    chunks = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
    parts: Iterator[Array] = (
        np.frombuffer(it.buffers()[1], dtype)[it.offset :][: len(it)] for it in chunks if len(it)
    )
    return np.concatenate([np.empty(0, dtype), *parts])


def _from_numpy(rows: Array) -> Any:
    return pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows.astype(np.int64))])


@dataclass(frozen=True)
class Cells:
    """Whatever gives a cell's text trims it."""

    array: Any

    @staticmethod
    def of(texts: Sequence[str]) -> Cells:
        encoded = [text.encode() for text in texts]
        ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
        buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
        return Cells(pa.chunked_array([pa.Array.from_buffers(pa.string(), len(texts), buffers)]))

    @staticmethod
    def joined(parts: Sequence[Cells]) -> Cells:
        return Cells(pa.chunked_array([chunk for part in parts for chunk in part.array.chunks]))

    def __len__(self) -> int:
        return len(self.array)

    def without_its_last(self) -> Cells:
        return Cells(self.array[:-1])

    def text(self, row: int) -> str:
        return str(self.array[row].as_py()).strip()

    def first(self, count: int) -> list[str]:
        return [text.strip() for text in self.array[:count].to_pylist()]

    def rows_with(self, text: str, among: Array) -> Array:
        if not len(among):
            return among
        cells = self.array if len(among) == len(self) else self.array.take(_from_numpy(among))
        is_equal = compute.equal(compute.utf8_trim_whitespace(cells), Cells.of([text]).array[0])
        found: Array = among[_to_numpy(is_equal.cast(pa.uint8()), np.uint8) == 1]
        return found

    def numbers(self, gaps: Sequence[str] = ()) -> Array | None:
        """None unless every cell is a plain number, or one of the `gaps`, which become NaN."""
        if len(self) > _TRIED_FIRST and Cells(self.array[:_TRIED_FIRST]).numbers(gaps) is None:
            return None
        try:
            return _to_numpy(self.array.cast(pa.float64()), np.float64)
        except pa.ArrowInvalid:
            cells = compute.utf8_lower(compute.utf8_trim_whitespace(self.array))
        is_a_gap = compute.is_in(cells, value_set=Cells.of(gaps).array)
        try:
            filled = compute.if_else(is_a_gap, Cells.of(["nan"]).array[0], cells)
            return _to_numpy(filled.cast(pa.float64()), np.float64)
        except pa.ArrowInvalid:
            return None

    def words(self) -> tuple[Array, list[str]]:
        """Codes into the distinct cells, which are in the order that they first come in."""
        coded = compute.utf8_trim_whitespace(self.array).dictionary_encode().combine_chunks()
        return _to_numpy(coded.indices, np.int32), coded.dictionary.to_pylist()


def cut_into_columns(text: memoryview, separator: str, width: int) -> list[Cells]:
    """None at all, if some row has another width."""
    names = [str(index) for index in range(width)]
    block = max(_BLOCK_BYTES_A_COLUMN * width, _LEAST_BLOCK_BYTES)
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)),
            csv.ReadOptions(column_names=names, block_size=block),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return []
    return [Cells(column) for column in table.columns]
