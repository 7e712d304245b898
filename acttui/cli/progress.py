"""A progress bar on stderr, which appears only for work that takes a while."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

lazy from rich import progress
lazy from rich.console import Console

from acttui.data.dataset import Progress
from acttui.text import printable

_APPEARS_AFTER, _REFRESH = 0.5, 0.1


@contextmanager
def progress_bar() -> Iterator[Progress]:
    due = time.monotonic() + _APPEARS_AFTER if sys.stderr.isatty() else float("inf")
    bar: Any = None

    def show(doing: str, share: float) -> None:
        nonlocal due, bar
        if time.monotonic() < due:
            return
        due = time.monotonic() + _REFRESH
        with suppress(OSError):  # the terminal may have gone, and the work must still be written
            if bar is None:
                bar = stack.enter_context(_new_bar())
                bar.add_task("", total=1)
            bar.update(bar.task_ids[0], description=printable(doing), completed=share, refresh=True)

    stack = ExitStack()
    try:
        yield show
    finally:
        with suppress(OSError):
            stack.close()


def _new_bar() -> Any:
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=sys.stdout.isatty(),
    )
