"""Results as printed text."""

import errno
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

from acttui.cli.interrupts import PIPE_CLOSED, interrupt
from acttui.data.describe import column_use, data_lines
from acttui.errors import InputError
from acttui.scenario.result import Result
from acttui.text import counted, number, percent, printable

_MOST_LISTED = 12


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


def print_table(rows: Sequence[Sequence[str]], indent: int = 2, left: Iterable[int] = (0,)) -> None:
    """Columns in `left` are aligned left, and the rest right."""
    widths, lefts = [max(map(len, column)) for column in zip(*rows, strict=True)], set(left)
    for row in rows:
        cells = [
            cell.ljust(width) if at in lefts else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        say(" " * indent + "  ".join(cells).rstrip())


def print_result(result: Result, ending: str = "finished") -> None:
    """Only a run that has `finished` a scenario has had its expectations checked."""
    verdict = "" if ending != "finished" else "PASS " if result.passed else "FAIL "
    status = "diverged" if result.status == "diverged" else ending
    say(
        f"{verdict}{result.scenario}: {status} at step {result.step:,} "
        f"({result.train_seconds:.2f} s of training)"
    )
    for line in data_lines(result.data):
        say(f"  {line}")
    noted = [it for it in result.data.columns if it.note or it.categories]
    for column in noted[:_MOST_LISTED]:
        say(f"  column {column.name}: {column_use(column)}")
    if len(noted) > _MOST_LISTED:
        say(f"  and {counted(len(noted) - _MOST_LISTED, 'more column')}; --json lists them all")

    for part in ("train", "test")[: 1 + bool(result.data.test_rows)]:
        loss, accuracy, r2 = (
            getattr(result, f"{part}_{name}") for name in ("loss", "accuracy", "r2")
        )
        score = f"accuracy {percent(accuracy, 1)}" if result.data.classes else f"R² {number(r2, 4)}"
        say(f"  {part:<5} loss {number(loss):<8} {score}")
    _print_layers(result)
    for finding in result.findings:
        say(f"  ! {finding.message}")
    for checked in result.expectations:
        say(f"  {'ok    ' if checked.passed else 'FAILED'} {checked.message}")
    for note in result.notes:
        say(f"  note: {note}")


def _print_layers(result: Result) -> None:
    rows = [
        [
            str(index),
            layer.activation + ("" if layer.alpha is None else f" α={number(layer.alpha)}"),
            *map(str, (layer.units, layer.dead, layer.inactive, layer.saturated)),
            *(number(value, 2) for value in (layer.mean, layer.std, layer.grad_norm)),
        ]
        for index, layer in enumerate(result.layers, 1)
    ]
    if len(rows) > _MOST_LISTED:
        rows = [*rows[:4], ["…", *[""] * 8], *rows[-4:]]
    heading = [
        "layer",
        "activation",
        "units",
        "dead",
        "inactive",
        "saturated",
        "mean",
        "std",
        "gradient",
    ]
    if rows:
        print_table([heading, *rows], left=(0, 1))
