"""Opens a table's file by its ending."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path, PurePosixPath

from acttui.data.dataset import MAX_BYTES
from acttui.data.formats.limits import check_unpacked_size
from acttui.data.formats.text import TableText, choose
from acttui.errors import InputError, about
from acttui.files import as_utf_8, read_bytes
lazy from acttui.data.formats.arff import from_arff
lazy from acttui.data.formats.parquet import from_parquet
lazy from acttui.data.formats.workbook import from_workbook

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".data", ".dat", ".txt")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
SUFFIXES = (*TEXT_SUFFIXES, ".arff", ".parquet", *_WORKBOOKS)
_ABOUT_THE_DATA = re.compile(r"(?i)readme|licen[cs]e|description|dictionary|names|submission|info")
_LIBSVM = re.compile(rb"[-+\d.]+( +(qid:)?\d+:[-+\d.eE]+){2}")
_BROKEN_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


def has_several_tables(path: Path) -> bool:
    """Or could have, by its kind."""
    return path.name.lower().endswith((*_WORKBOOKS, ".zip"))


def open_table(
    path: Path, encoding: str | None, wanted: str | None, to_train_on: bool
) -> TableText:
    contents, name = read_bytes(path, MAX_BYTES), path.name.lower().removesuffix(".gz")
    try:
        if not name.endswith(".zip"):
            return _table(contents, name, encoding, wanted, to_train_on)
        with zipfile.ZipFile(io.BytesIO(contents)) as archive:
            return _from_archive(archive, encoding, wanted, to_train_on)
    except _BROKEN_ARCHIVE as error:
        raise InputError(f"the archive cannot be read ({error})") from None


def _from_archive(
    archive: zipfile.ZipFile, encoding: str | None, wanted: str | None, to_train_on: bool
) -> TableText:
    files = [PurePosixPath(it.filename) for it in archive.infolist() if not it.is_dir()]
    files = [it for it in files if not it.name.startswith(".")]
    tables = [it for it in files if it.suffix.lower() in SUFFIXES]
    likely = [it for it in tables if not _ABOUT_THE_DATA.search(it.stem)] or tables
    likely = [it for it in likely if it.suffix.lower() != ".txt"] or likely
    likely = likely or [it for it in files if not it.suffix]  # as pandas names its one file
    names = [*map(str, files)]
    wanted, _, sheet = (wanted or "").partition(":")
    name = choose("file", names, [*map(str, likely)], wanted, to_train_on)
    entry = next(it for it in archive.infolist() if str(PurePosixPath(it.filename)) == name)
    with about(name):
        check_unpacked_size(entry.file_size)
        table = _table(archive.read(entry), name.lower(), encoding, sheet, to_train_on)
    return (
        replace(table, chosen=name + (table.chosen and f":{table.chosen}"))
        if len(tables) > 1
        else table
    )


def _table(
    contents: bytes, name: str, encoding: str | None, sheet: str | None, to_train_on: bool
) -> TableText:
    if name.endswith(_WORKBOOKS):
        return from_workbook(contents, sheet, to_train_on)
    if sheet:
        raise InputError("`table` chooses a sheet of a workbook, or a file in a zip")
    if name.endswith(".parquet"):
        return from_parquet(contents)
    text, encoding = as_utf_8(contents, encoding)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if name.endswith(".arff"):
        return replace(from_arff(text.decode()), encoding=encoding)
    if _LIBSVM.match(text):
        raise InputError(
            "this is LIBSVM's sparse format; read it with sklearn.datasets.load_svmlight_file, "
            "and save it with numpy.savez as x and y"
        )
    if text[:4].lower() == b"sep=":  # Excel's hint
        text = b"\n" + text.partition(b"\n")[2]
    return TableText(text, encoding)
