"""Work on several cores at once. What is worked out never depends on how many there are."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np

_MOST_CORES = 4
Task = Callable[[], object]


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def side_by_side[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`, for work that is mostly inside NumPy or Arrow."""
    items = list(items)
    if len(items) < 2:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(min(usable_cores(), _MOST_CORES))
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


class _Partner:
    """A second thread, for tasks of a fraction of a millisecond, which a pool takes too long over.

    Whoever gets to a task first does it, and nobody spins. So a busy machine loses little.
    """

    def __init__(self) -> None:
        self.is_wanted = usable_cores() > 1
        self._offers: SimpleQueue[list[Task]] = SimpleQueue()
        self._outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._in_use = threading.Lock()

    def _serve(self) -> None:
        np.seterr(all="ignore")
        while True:
            if task := _taken(self._offers.get()):
                try:
                    task()
                    self._outcomes.put(None)
                except BaseException as error:
                    self._outcomes.put(error)
                del task  # and with it the network's memory

    def both(self, one: Task, other: Task) -> None:
        if not (self.is_wanted and self._in_use.acquire(blocking=False)):
            one()
            other()
            return
        if not (self._thread and self._thread.is_alive()):  # a fork leaves none
            self._thread = threading.Thread(target=self._serve, daemon=True)
            self._thread.start()
        offer = [other]
        self._offers.put(offer)
        try:
            one()
        finally:
            left = _taken(offer)
            error = None if left else self._outcomes.get()
            self._in_use.release()
        if error:
            raise error
        if left:
            left()


def _taken(offer: list[Task]) -> Task | None:
    try:
        return offer.pop()
    except IndexError:
        return None


partner = _Partner()
