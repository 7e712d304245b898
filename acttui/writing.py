"""Writing a file whole or not at all, so that it also outlasts a power cut."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

lazy from safetensors import SafetensorError
lazy from safetensors.numpy import save_file

from acttui.errors import about

PARTIAL = ".partial-"


def _own_stream(path: Path) -> int | None:
    """The number of standard output or error, if that is where `path` leads."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(path: Path) -> bool:
    """Is it something that is added to, such as a pipe, or /dev/stdout sent to a log?"""
    return (
        path.is_char_device()
        or path.is_fifo()
        or path.absolute().is_relative_to("/dev/fd")
        or _own_stream(path) is not None
    )


def _append(scratch: Path, stream: Path) -> None:
    sys.stdout.flush()
    # Opened again by name, standard output would have a place in the file of its own.
    descriptor = _own_stream(stream)
    with (
        scratch.open("rb") as source,
        os.fdopen(descriptor, "wb", closefd=False) if descriptor else stream.open("ab") as sink,
    ):
        shutil.copyfileobj(source, sink)


def _sync(path: Path) -> None:
    if path.is_dir() and os.name == "nt":  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path, settle: Callable[[Path], Path] = lambda it: it) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block succeeds.

    `settle` has the last word on where it goes.
    """
    with about(path):
        if is_stream(path):
            with tempfile.TemporaryDirectory() as folder:
                yield Path(folder, "scratch")
                _append(Path(folder, "scratch"), path)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = target.with_name(f"{PARTIAL}{os.getpid()}-{target.name[-50:]}")
        try:
            scratch.touch()
            mode = stat.S_IMODE((target if target.exists() else scratch).stat().st_mode)
            scratch.chmod(0o600)
            yield scratch
            _sync(scratch)
            scratch.chmod(mode)
            scratch.replace(settle(target))
            with suppress(OSError):  # some network drives cannot sync a folder
                _sync(target.parent)
        finally:
            scratch.unlink(missing_ok=True)


def write_whole(path: Path, contents: bytes | str) -> None:
    """For acttui's own files. Users' files go through `guard.Output`."""
    with replacing(path) as scratch:
        scratch.write_bytes(contents.encode() if isinstance(contents, str) else contents)


def save_tensors(tensors: dict[str, Any], scratch: Path, metadata: dict[str, str]) -> None:
    try:
        save_file(tensors, scratch, metadata)
    except SafetensorError as error:  # how it reports a full disk
        raise OSError(str(error)) from None
