"""Excel's workbooks. A formula is read as the value that was saved with it."""

import io
import re
import zipfile
from functools import partial
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from acttui.data.dataset import MAX_CELLS
from acttui.data.formats.limits import check_unpacked_size
from acttui.data.formats.text import TableText, as_typed, choose, delimited
from acttui.errors import InputError

_MUCH_LARGER = 5


def _check_size(contents: bytes) -> None:
    """The reader makes room for every cell up to the furthest one."""
    if not contents.startswith(b"PK"):  # the old format is too small to matter
        return
    with zipfile.ZipFile(io.BytesIO(contents)) as archive:
        check_unpacked_size(sum(entry.file_size for entry in archive.infolist()))
        for sheet in (archive.read(it) for it in archive.namelist() if "worksheets/" in it):
            columns = set(re.findall(rb'c r="([A-Z]{2,3})\d+"[^>/]*>', sheet))
            width = max(
                (sum(26**at * (it - 64) for at, it in enumerate(name[::-1])) for name in columns),
                default=26,
            )
            rows = max(map(int, re.findall(rb'row r="(\d{1,9})"', sheet)), default=0)
            if rows * width > MAX_CELLS:
                raise InputError(f"a sheet reaches over more than the limit of {MAX_CELLS:,} cells")


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell that is merged downwards holds for each of its rows. One merged across is a title."""
    rows, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges:
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : max(last - top + 1, 0)]:
                row[column - left] = rows[first - top][column - left]
    return rows


def from_workbook(contents: bytes, wanted: str | None, to_train_on: bool) -> TableText:
    _check_size(contents)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(contents))
        sheet_named = partial(book.get_sheet_by_name, load_merged_cells=True)
        kinds = [it for it in book.sheets_metadata if it.typ == SheetTypeEnum.WorkSheet]
        shown = [it.name for it in kinds if it.visible == SheetVisibleEnum.Visible]
        sheets = {name: sheet_named(name) for name in ([] if wanted else shown)}
        sizes = {name: it.height * it.width for name, it in sheets.items() if it.height > 1}
        likely = [name for name, size in sizes.items() if _MUCH_LARGER * size > max(sizes.values())]
        name = choose("sheet", [it.name for it in kinds], likely or shown, wanted, to_train_on)
        sheet = sheets.get(name) or sheet_named(name)
        rows = _rows(sheet)
    except CalamineError as error:
        raise InputError(f"not a readable workbook ({error})") from None
    above = b"\n" * (sheet.start[0] if sheet.start else 0)  # so that lines are the sheet's rows
    text = above + delimited([*map(as_typed, row)] for row in rows)
    return TableText(text, separator=",", chosen=name if len(kinds) > 1 else "")
