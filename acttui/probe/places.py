"""Where in the program's files something is happening."""

import os
import sys
import sysconfig
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any

import torch

_PLUMBING = tuple(f"{Path(file).parent}{os.sep}" for file in (torch.__file__, __file__))
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_CHECKPOINTING = str(Path(torch.__file__).parent / "utils" / "checkpoint.py")
_STARTED_IN = Path.cwd()
_MOST_CALLERS = 10_000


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


_call = lambda function, args, options: function(*args, **options)  # noqa: E731  (all on one line)


_callers: dict[tuple[CodeType, int], Callable[..., Any]] = {}


def caller_like(frame: FrameType) -> Callable[..., Any]:
    """A function that calls another as if from that frame's line.

    Warnings are filtered, counted and shown by the line that they come from.
    """
    code, line = key = frame.f_code, frame.f_lineno or 1
    if key not in _callers:
        if len(_callers) > _MOST_CALLERS:
            _callers.clear()
        alike = _call.__code__.replace(
            co_filename=code.co_filename, co_name=code.co_name, co_firstlineno=line
        )
        _callers[key] = FunctionType(alike, frame.f_globals)
    return _callers[key]


def times_on_the_stack(code: object) -> int:
    return sum(frame.f_code is code for frame in _stack())
