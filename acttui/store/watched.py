"""The folder of a watched run."""

import os
import time
from dataclasses import dataclass
from typing import IO

import msgspec
from filelock import Timeout
from msgspec import Struct

from acttui.errors import InputError, about
from acttui.store.folders import runs_folder, state_folder
from acttui.store.run_folder import LATEST, RunFolder, run_called
from acttui.writing import replacing

FRAMES, OUTPUT = "frames.msgpack", "output.log"
FORMAT = 1
_SECONDS_TO_START = 60


class Entry(Struct, frozen=True):
    command: str
    step: int
    state: str
    socket: str
    """Empty once it has ended."""
    saved_at: float
    format: int = FORMAT


@dataclass(frozen=True)
class WatchedFolder(RunFolder):
    INDEX = "watched.json"
    IN_USE = "its program is still running, or it is open; `acttui attach` can stop it"

    @staticmethod
    def find(wanted: str | None) -> WatchedFolder:
        """By name or id. None is the one that was started last."""
        runs = WatchedFolder.all()
        if not runs:
            raise InputError("no program has been watched yet; try: acttui watch train.py")
        if wanted is None or wanted == LATEST:
            return max(runs, key=WatchedFolder._started_at)
        return run_called(wanted, runs, "watched run")

    def _started_at(self) -> int:
        with about(self.label):
            return (self.folder / "started").stat().st_mtime_ns

    def make(self) -> None:
        with about(self.folder):
            for folder in (state_folder(), runs_folder(), self.folder):
                folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            (self.folder / "started").touch(0o600)

    def open_log(self, name: str) -> IO[bytes]:
        return open(
            self.folder / name, "a+b", 0, opener=lambda path, flags: os.open(path, flags, 0o600)
        )

    def write(self, name: str, contents: bytes) -> None:
        with replacing(self.folder / name) as scratch:
            scratch.write_bytes(contents)
        with about(name):
            (self.folder / name).chmod(0o600)

    def write_entry(self, entry: Entry) -> None:
        self.write(self.INDEX, msgspec.json.encode(entry))

    def entry(self) -> Entry:
        try:
            contents = msgspec.json.decode((self.folder / self.INDEX).read_bytes())
            if isinstance(contents, dict) and contents.get("format", FORMAT) != FORMAT:
                raise InputError("it was saved by a newer acttui; upgrade to open it")
            return msgspec.convert(contents, Entry)
        except msgspec.DecodeError, UnicodeError:
            raise InputError(f"its {self.INDEX} is damaged") from None

    def saved_at(self) -> float:
        return self.entry().saved_at

    def is_supervised(self) -> bool:
        try:
            with self.lock():
                return False
        except Timeout:
            return True

    def wait_until_listed(self) -> None:
        deadline, errors = time.monotonic() + _SECONDS_TO_START, self.folder / "errors.log"
        while not (self.folder / self.INDEX).exists():
            if time.monotonic() > deadline:
                raise InputError(f"acttui's own process did not start; see {errors}")
            time.sleep(0.01)
