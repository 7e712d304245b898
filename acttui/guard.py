"""The one guard for every file that a command or a dialog writes for the user."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from acttui.errors import InputError, about
from acttui.writing import is_stream, replacing

Recognizer = Callable[[bytes], bool]
"""Says from a file's first bytes whether it is an earlier output of some kind."""
_FIRST_BYTES = 65_536


class ExistsError(InputError):
    """Refused only because the file is there. The user may say to replace it."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} exists; choose another name, or replace it with --force")
        self.path = path


@dataclass(frozen=True)
class Output:
    """A file that the guard has allowed."""

    path: Path
    force: bool
    is_earlier: Recognizer | None = None

    def is_free(self) -> bool:
        if self.force or not self.path.exists() or is_stream(self.path):
            return True
        with self.path.open("rb") as file:
            start = file.read(_FIRST_BYTES)
        return not start or bool(self.is_earlier and self.is_earlier(start))

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a scratch file. If another file has taken the name meanwhile, both are kept."""
        spare = None

        def settle(target: Path) -> Path:
            nonlocal spare
            if not self.is_free():
                names = (target.with_stem(f"{target.stem}-{number}") for number in count(2))
                spare = next(name for name in names if not name.exists())
            return spare or target

        with replacing(self.path, settle) as scratch:
            yield scratch
        if spare:
            raise InputError(f"{self.path} appeared meanwhile and was left alone; wrote {spare}")

    def write(self, contents: bytes | str) -> None:
        with self.writing() as scratch:
            scratch.write_bytes(contents.encode() if isinstance(contents, str) else contents)


class Guard:
    """Refuses, before any work, an output that cannot be written or would cost the user a file."""

    def __init__(self, inputs: Iterable[Path], force: bool = False) -> None:
        """An input that is a folder stands for all that is in it."""
        self._inputs, self._force = list(inputs), force
        self._outputs: list[Path] = []

    def allow(self, path: Path, is_earlier: Recognizer | None = None) -> Output:
        output = Output(path, self._force, is_earlier)
        with about(path):
            if not (path.is_char_device() or path.is_fifo()):
                self._check_unused(path)
            if is_stream(path):
                return output
            if path.is_dir():
                raise InputError("this is a folder; give a file name")
            _check_writable(path)
            is_free = output.is_free()
        if not is_free:
            raise ExistsError(path)
        self._outputs.append(path)
        return output

    def allow_folder(self, path: Path) -> Output:
        with about(path):
            self._check_unused(path)
            if path.is_file() or any(path.glob("*")):
                raise InputError("this is in use; give each run a new or empty folder")
            _check_writable(path / "file")
        self._outputs.append(path)
        return Output(path, force=False)

    def _check_unused(self, path: Path) -> None:
        place = Path(os.path.realpath(path))
        if any(_is_within(place, it) for it in self._inputs):
            raise InputError("this is an input, and is never replaced; choose another name")
        if any(_is_within(place, it) for it in self._outputs):
            raise InputError("this is already another output of the command; choose another name")


def _is_within(place: Path, other: Path) -> bool:
    # Links, and disks that ignore letter case, give one file many names.
    return place.is_relative_to(os.path.realpath(other)) or (
        place.exists() and other.exists() and place.samefile(other)
    )


def _check_writable(path: Path) -> None:
    place = Path(os.path.realpath(path))
    folder = next(parent for parent in place.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write in {folder}; choose another place")
    if place.exists() and not os.access(place, os.W_OK):
        raise InputError("the file is read-only; choose another name")
