"""Reading files within a limit."""

import gzip
import zlib
from pathlib import Path
from typing import NamedTuple

lazy from ftfy import guess_bytes

from acttui.errors import InputError
from acttui.text import quoted


class Decoded(NamedTuple):
    text: str
    encoding: str


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's contents, unpacked if it is named .gz."""
    too_large = InputError(f"the file holds more than the limit of {limit // 10**6:,} MB")
    if path.stat().st_size > limit:
        raise too_large
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            contents = file.read(limit + 1)
    except EOFError, zlib.error:
        raise InputError("the gzip file is damaged or cut short") from None
    if len(contents) > limit:
        raise too_large
    return contents


def read_text(path: Path, limit: int, encoding: str | None = None) -> Decoded:
    return decoded(read_bytes(path, limit), encoding)


def decoded(contents: bytes, encoding: str | None) -> Decoded:
    """With no `encoding`, it is UTF-8 or UTF-16 if it can be, and else Windows-1252."""
    try:
        if encoding:
            text = contents.decode(encoding)
        else:
            text, guess = guess_bytes(contents)
            encoding = guess.removeprefix("sloppy-").removesuffix("-variants")
    except LookupError:
        raise InputError(
            f"unknown encoding {quoted(encoding)}; try utf-8, cp1252, cp1251, shift-jis or gbk"
        ) from None
    except UnicodeError as error:
        line = contents.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"line {line} is not {encoding or 'UTF-16'} text; correct it, or set another `encoding`"
        ) from None
    if "\0" in text:
        raise InputError("this is not a text file; save it as plain text in UTF-8")
    return Decoded(text.removeprefix("\ufeff"), encoding)


def as_utf_8(contents: bytes, encoding: str | None) -> tuple[bytes, str]:
    """And the encoding that it was in."""
    if not encoding and contents.isascii() and b"\0" not in contents:  # it is so already
        return contents, "utf-8"
    text, encoding = decoded(contents, encoding)
    return text.encode(errors="replace"), encoding
