"""Parquet files."""

import io

import pyarrow as pa
from pyarrow import compute, csv, parquet

from acttui.data.formats.limits import check_cell_count, check_unpacked_size
from acttui.data.formats.text import TableText
from acttui.errors import InputError

_ROWS_AT_ONCE = 8192


def _is_plain(kind: pa.DataType) -> bool:
    is_opaque = isinstance(kind, pa.BaseExtensionType) or "binary" in str(kind)
    return not (is_opaque or pa.types.is_nested(kind))


def _as_in_a_csv(column: pa.Array) -> pa.Array:
    if pa.types.is_boolean(column.type):
        return compute.if_else(column, "True", "False")
    if pa.types.is_duration(column.type):  # in seconds, whichever unit it was stored in
        in_a_second = 1000.0 ** ("s", "ms", "us", "ns").index(column.type.unit)
        return compute.divide(column.cast("int64").cast("float64", safe=False), in_a_second)
    return column.cast("large_string") if pa.types.is_string_view(column.type) else column


def from_parquet(contents: bytes) -> TableText:
    try:
        file = parquet.ParquetFile(pa.BufferReader(contents))
        schema, groups = file.schema_arrow, map(file.metadata.row_group, range(file.num_row_groups))
        check_cell_count(file.metadata.num_rows * len(schema))
        check_unpacked_size(sum(group.total_byte_size for group in groups))
        from_pandas = schema.pandas_metadata or {}
        fields = [it for it in schema if not it.name.startswith("__index_level_")]
        # pandas stores its index last, where it would be taken for the target.
        fields.sort(key=lambda it: it.name not in from_pandas.get("index_columns", ()))
        names = [it.name for it in fields]
        nested = [it.name for it in fields if not _is_plain(it.type)]
        text = io.BytesIO()
        for batch in file.iter_batches(
            _ROWS_AT_ONCE, columns=[it for it in names if it not in nested]
        ):
            batch.validate(full=True)
            columns = [
                pa.nulls(len(batch), "string") if it in nested else _as_in_a_csv(batch[it])
                for it in names
            ]
            options = csv.WriteOptions(include_header=not text.tell())
            csv.write_csv(pa.record_batch(columns, names), text, options)
            check_unpacked_size(text.tell())
        described = from_pandas.get("columns", ())
        coded = (
            *(it.name for it in fields if pa.types.is_dictionary(it.type)),
            *(it["field_name"] for it in described if it["pandas_type"] == "categorical"),
        )
        return TableText(text.getvalue(), "utf-8", ",", True, coded, tuple(nested))
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise InputError(f"not a readable Parquet file ({error})") from None
