"""Reading files within a limit, and writing them whole or not at all."""

import gzip
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from acttui.errors import InputError, about


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's contents, unpacked if it is named .gz."""
    too_large = InputError(f"the file holds more than the limit of {limit // 10**6:,} MB")
    if path.stat().st_size > limit:
        raise too_large
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            contents = file.read(limit + 1)
    except (EOFError, zlib.error):
        raise InputError("the gzip file is damaged or cut short") from None
    if len(contents) > limit:
        raise too_large
    return contents


def read_text(path: Path, limit: int) -> str:
    from charset_normalizer import from_bytes

    encodings = ["ascii", "utf_8", "utf_16", "cp1252"]
    text = from_bytes(read_bytes(path, limit), cp_isolation=encodings, threshold=100).best()
    if text is None or "\0" in str(text):
        raise InputError("this is not a text file; save it as plain text in UTF-8")
    return str(text)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    if path.is_char_device() or path.is_fifo():  # /dev/stdout is written to, never replaced
        with about(path):
            yield path
        return
    target = path.resolve()
    scratch = target.with_name(f".partial-{os.getpid()}-{target.name}")
    with about(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            if scratch.is_dir():
                shutil.rmtree(scratch)
            scratch.unlink(missing_ok=True)


def write_whole(path: Path, contents: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(contents.encode() if isinstance(contents, str) else contents)


def check_writable(path: Path) -> None:
    """Refuse now what would otherwise fail only after the training."""
    with about(path):
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        if path.is_dir():
            raise InputError("this is a folder; give a file name")
        if not os.access(nearest, os.W_OK) or not (nearest is path or nearest.is_dir()):
            raise InputError(f"cannot write in {nearest}; choose another place")
