"""Where in the program's files something is happening."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from types import FrameType

import torch

_PLUMBING = tuple(f"{Path(file).parent}{os.sep}" for file in (torch.__file__, __file__))
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_CHECKPOINTING = str(Path(torch.__file__).parent / "utils" / "checkpoint.py")
_STARTED_IN = Path.cwd()


@lru_cache(4096)
def _file(filename: str) -> tuple[str, bool]:
    """Its short name, or nothing if it is torch's or ours; and whether the user wrote it."""
    if filename.startswith((*_PLUMBING, "<frozen", "<eval_with_key")):
        return "", False
    if "-packages" + os.sep in filename:
        return filename.rpartition("-packages" + os.sep)[2], False
    if filename.startswith(_STANDARD_LIBRARY):
        return "", False
    path = Path(filename)
    return str(path.relative_to(_STARTED_IN) if path.is_relative_to(_STARTED_IN) else path), True


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(2)
    while frame:
        yield frame
        frame = frame.f_back


def program_frames() -> Iterator[FrameType]:
    """From the innermost out, without torch's own."""
    return (frame for frame in _stack() if _file(frame.f_code.co_filename)[0])


def line(users_own: bool = False) -> str:
    """`model.py:41`. With `users_own`, a library's line is given only if there is no other."""
    in_a_library = ""
    for frame in _stack():
        name, is_users = _file(frame.f_code.co_filename)
        if name and (is_users or not users_own):
            return f"{name}:{frame.f_lineno}"
        if name and not in_a_library:
            in_a_library = f"{name}:{frame.f_lineno}"
    return in_a_library


def is_checkpointed() -> bool:
    return any(frame.f_code.co_filename == _CHECKPOINTING for frame in _stack())


def times_on_the_stack(code: object) -> int:
    return sum(frame.f_code is code for frame in _stack())
