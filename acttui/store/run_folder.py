"""What the folders of trained and watched runs share: an id, a name, a lock and a size."""

import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from filelock import FileLock, Timeout

from acttui.errors import InputError, about, unknown
from acttui.store.folders import runs_folder
from acttui.text import printable, quoted
from acttui.writing import write_whole

LATEST = "latest"


@dataclass(frozen=True)
class RunFolder:
    folder: Path
    INDEX: ClassVar[str]
    """The file that makes a folder a run of this kind."""
    IN_USE: ClassVar[str]

    @classmethod
    def new(cls) -> Self:
        return cls(runs_folder() / secrets.token_hex(4))

    @classmethod
    def all(cls) -> list[Self]:
        """The latest first."""
        dated = []
        for index in runs_folder().glob(f"*/{cls.INDEX}"):
            with suppress(OSError):  # another instance may be removing it
                dated.append((index.stat().st_mtime_ns, index.parent))
        return [cls(folder) for _, folder in sorted(dated, reverse=True)]

    def lock(self) -> FileLock:
        return FileLock(self.folder / "lock", blocking=False)

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def name(self) -> str:
        try:
            return printable((self.folder / "name").read_text("utf-8", "replace"))
        except FileNotFoundError, NotADirectoryError:
            return ""

    @property
    def label(self) -> str:
        return f"run {self.name or self.id}"

    def is_called(self, wanted: str) -> bool:
        return bool(wanted) and wanted in (self.id, self.name)

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.iterdir())

    def rename(self, name: str) -> None:
        if not name.strip() or name != printable(name) or len(name) > 60:
            raise InputError("a name must be 1 to 60 printable characters")
        if name == LATEST:
            raise InputError(f"{quoted(name)} always means the latest run; choose another name")
        others = (RunFolder(folder) for folder in runs_folder().iterdir() if folder != self.folder)
        if any(other.is_called(name) for other in others):
            raise InputError(f"another run is already called {quoted(name)}")
        write_whole(self.folder / "name", name)

    def remove(self) -> None:
        with about(self.label):
            try:
                with self.lock():
                    (self.folder / self.INDEX).unlink(missing_ok=True)
            except Timeout:
                raise InputError(self.IN_USE) from None
            shutil.rmtree(self.folder)


def run_called[Run: RunFolder](wanted: str, runs: Sequence[Run], what: str) -> Run:
    for run in runs:
        if run.is_called(wanted):
            return run
    raise unknown(what, wanted, [run.name or run.id for run in runs])
