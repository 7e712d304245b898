"""A pool of processes that train."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from acttui.crew import partner


def training_pool[T](cores: int, receive: Callable[[T], None], shared: T) -> ProcessPoolExecutor:
    """Each process starts by calling `receive(shared)`."""
    # Python's default starts them one by one, and then may not notice that the last has died.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    return ProcessPoolExecutor(cores, context, _join, (receive, shared))


def _join[T](receive: Callable[[T], None], shared: T) -> None:
    """Signals are for the parent, which this process does not outlive."""
    partner.is_wanted = False  # the other cores have runs of their own
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_the_parent, daemon=True).start()
    receive(shared)


def _exit_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
