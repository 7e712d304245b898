"""Parquet files."""

import io

import pyarrow as pa
from pyarrow import csv, parquet

from acttui.data.dataset import MAX_BYTES, MAX_CELLS
from acttui.data.formats.text import TableText
from acttui.errors import InputError

_ROWS_AT_ONCE = 8192


def from_parquet(contents: bytes) -> TableText:
    try:
        file = parquet.ParquetFile(pa.BufferReader(contents))
        schema, groups = file.schema_arrow, map(file.metadata.row_group, range(file.num_row_groups))
        if file.metadata.num_rows * len(schema) > MAX_CELLS:
            raise InputError(f"it holds more than the limit of {MAX_CELLS:,} cells")
        too_large = InputError(f"it unpacks to more than the limit of {MAX_BYTES // 10**6:,} MB")
        if sum(group.total_byte_size for group in groups) > MAX_BYTES:
            raise too_large
        fields = [it for it in schema if not it.name.startswith("__index_level_")]
        names = [it.name for it in fields]
        nested = [
            it.name for it in fields if pa.types.is_nested(it.type) or "binary" in str(it.type)
        ]
        text = io.BytesIO()
        for batch in file.iter_batches(
            _ROWS_AT_ONCE, columns=[it for it in names if it not in nested]
        ):
            batch.validate(full=True)
            columns = [
                pa.nulls(len(batch), "string") if it in nested else batch[it] for it in names
            ]
            options = csv.WriteOptions(include_header=not text.tell())
            csv.write_csv(pa.record_batch(columns, names), text, options)
            if text.tell() > MAX_BYTES:
                raise too_large
        coded = tuple(it.name for it in fields if pa.types.is_dictionary(it.type))
        return TableText(text.getvalue(), "utf-8", ",", True, coded, tuple(nested))
    except (pa.ArrowException, OSError, KeyError, UnicodeError) as error:
        raise InputError(f"not a readable Parquet file ({error})") from None
