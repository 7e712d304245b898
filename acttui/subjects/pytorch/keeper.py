"""Saves a watched run as it goes, and opens one that has ended."""

import time
import zlib
from pathlib import Path

import msgspec

from acttui.errors import InputError, about
from acttui.observe.history import History
from acttui.store.watched import FRAMES, Entry, WatchedFolder
from acttui.subjects.pytorch.record import Record, from_bytes, to_bytes
from acttui.subjects.pytorch.run import WatchedRun

_SAVING_SECONDS, _SAVING_SHARE = 10, 0.002


class Keeper:
    def __init__(self, folder: WatchedFolder) -> None:
        self.folder, self._lock = folder, folder.lock()
        self._lock.acquire(blocking=True)
        self._due_at, self._version = 0.0, -1

    def save(self, run: WatchedRun, socket: Path, always: bool = False) -> None:
        started = time.monotonic()
        if not always and (started < self._due_at or run.version == self._version):
            return
        with run.lock:
            record, self._version = run.record, run.version
            contents = to_bytes(record, run.history)
            address = "" if record.has_ended else str(socket)
            entry = Entry(record.command, record.step, record.state, address, time.time())
        try:
            self.folder.write(FRAMES, zlib.crc32(contents).to_bytes(4) + contents)
            self.folder.write_entry(entry)
        except InputError as error:
            with run.lock:
                run.cannot_see(f"The run could not be saved: {error}")
        took = time.monotonic() - started
        self._due_at = time.monotonic() + max(_SAVING_SECONDS, took / _SAVING_SHARE)


def reopen(folder: WatchedFolder) -> tuple[Record, History]:
    with about(folder.label):
        contents = (folder.folder / FRAMES).read_bytes()
        try:
            if zlib.crc32(contents[4:]).to_bytes(4) != contents[:4]:
                raise ValueError
            record, history = from_bytes(contents[4:])
        except ValueError, KeyError, TypeError, msgspec.DecodeError:
            raise InputError(f"its {FRAMES} is damaged") from None
    if not record.has_ended:
        record.state = "stopped"
        record.unseen.append("acttui's own process was killed, so what came after is not known.")
    return record, history
