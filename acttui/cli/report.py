"""Printing, to a reader that may have gone."""

import errno
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

from acttui.cli.interrupts import PIPE_CLOSED, interrupt
from acttui.errors import InputError
from acttui.text import printable, table_lines


def put(text: str) -> None:
    """Write to standard output. If its reader has gone, the command stops as if interrupted."""
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in (errno.EPIPE, errno.EIO):
            raise InputError(f"standard output: {error.strerror}") from None
        interrupt(PIPE_CLOSED)


def say(text: str = "") -> None:
    put(printable(text) + "\n")


def warn(text: str) -> None:
    with suppress(OSError):
        print(f"acttui: {printable(text)}", file=sys.stderr)


def say_all(lines: Iterable[str]) -> None:
    for line in lines:
        say(line)


def print_table(rows: Sequence[Sequence[str]], indent: int = 2, left: Iterable[int] = (0,)) -> None:
    say_all(table_lines(rows, indent, left))
