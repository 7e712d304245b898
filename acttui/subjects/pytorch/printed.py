"""The program's own output. It goes straight to a file, so it never waits for acttui."""

import os
import re

from acttui.store.watched import OUTPUT, WatchedFolder
from acttui.text import printable

_MOST_LINES, _LONGEST_LINE, _MOST_BYTES = 2000, 2000, 8_000_000
_READ_AT_ONCE = 1_000_000
_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))")


def _as_shown(line: bytes) -> str:
    """A progress bar goes back to the start of its line, and writes over it."""
    latest = line.rstrip(b"\r").rpartition(b"\r")[2][:_LONGEST_LINE]
    return printable(_ESCAPES.sub("", latest.decode(errors="replace")).expandtabs())


class Printed:
    def __init__(self, folder: WatchedFolder, lines: list[str]) -> None:
        self._folder, self._lines, self.file = folder, lines, folder.open_log(OUTPUT)
        self._read, self._unfinished = 0, b""

    def catch_up(self) -> bool:
        """True if there was more. Past its bound, the file moves to `NAME.1` and starts afresh."""
        size = os.fstat(self.file.fileno()).st_size
        if size <= self._read:
            return False
        start = max(self._read, size - _READ_AT_ONCE)
        self._add(os.pread(self.file.fileno(), size - start, start))
        self._read = size
        if size > _MOST_BYTES:
            older = os.pread(self.file.fileno(), _MOST_BYTES, size - _MOST_BYTES)
            late = os.pread(self.file.fileno(), _READ_AT_ONCE, size)
            self.file.truncate(0)
            self._add(late)
            self._read = 0
            self._folder.write(f"{OUTPUT}.1", older + late)
        return True

    def _add(self, arrived: bytes) -> None:
        if self._unfinished:
            self._lines.pop()
        *whole, last = (self._unfinished + arrived).split(b"\n")
        self._unfinished = last[-2 * _LONGEST_LINE :]
        self._lines += map(_as_shown, [*whole[-_MOST_LINES:], *filter(None, [self._unfinished])])
        del self._lines[:-_MOST_LINES]
