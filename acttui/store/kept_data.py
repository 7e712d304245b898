"""The data that saved runs were trained on. Runs on the same data share one copy."""

from contextlib import suppress
from pathlib import Path

from acttui.data.dataset import Dataset, Progress
from acttui.data.prepared_file import SUFFIX, read_prepared, write_prepared
from acttui.errors import InputError, about
from acttui.scenario.settings import Settings
from acttui.store.folders import data_folder, runs_folder
from acttui.train.sources import load_data
from acttui.writing import replacing

_CLAIM = ".data"
"""An empty file so named in a run's folder claims a copy, even if the run cannot be read."""


def _file(identity: str) -> Path:
    return data_folder() / f"{identity}{SUFFIX}"


def _write(data: Dataset) -> None:
    data_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
    with replacing(_file(data.identity)) as scratch:
        write_prepared(data, scratch)


def keep_data(data: Dataset, run_folder: Path) -> None:
    (run_folder / f"{data.identity}{_CLAIM}").touch()
    if not _file(data.identity).exists():
        _write(data)


def kept_data(identity: str, settings: Settings, progress: Progress) -> Dataset:
    progress("reading the run's data", 0)
    try:
        with about(f"its data, {_file(identity)}"):
            return read_prepared(_file(identity))
    except InputError:
        with suppress(InputError):  # the source may still give the very same data
            if (data := load_data(settings, progress)).identity == identity:
                _write(data)
                return data
        raise


def files_claimed_by(run_folder: Path) -> list[Path]:
    return [_file(claim.stem) for claim in run_folder.glob(f"*{_CLAIM}")]


def remove_unclaimed() -> None:
    # Listed first, as a run claims its data before it writes it.
    files = list(data_folder().glob(f"[0-9a-f]*{SUFFIX}"))
    claimed = {claim.stem for claim in runs_folder().glob(f"*/*{_CLAIM}")}
    for file in files:
        if file.stem not in claimed:
            file.unlink(missing_ok=True)
