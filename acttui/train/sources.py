"""Finds and loads the data that the settings name."""

from pathlib import Path

from acttui.data.array_files import read_idx_folder, read_npz
from acttui.data.catalogue import BUILT_IN, SHIPPED
from acttui.data.dataset import Dataset, Progress, Source, unwatched
from acttui.data.generated import GENERATED
from acttui.data.prepare import prepare
from acttui.errors import InputError, about, unknown
from acttui.scenario.settings import SETTINGS, Settings


def data_key(settings: Settings) -> tuple[object, ...]:
    """Equal for settings that give the same data."""
    named = [getattr(settings, name) for name, it in SETTINGS.items() if it.section == "data"]
    return (*named, settings.dtype)


def load_data(settings: Settings, progress: Progress = unwatched) -> Dataset:
    path = Path(settings.source)
    if settings.source not in BUILT_IN and not path.suffix and not path.exists():
        raise InputError(f"source: {unknown('data set', path.name, BUILT_IN)}")
    with about(settings.source):
        return prepare(
            _read(settings, progress),
            task=settings.task,
            test_fraction=settings.test_fraction,
            standardize=settings.standardize,
            features=settings.features,
            seed=settings.data_seed,
            dtype=settings.dtype,
            progress=progress,
        )


def _read(settings: Settings, progress: Progress) -> Source:
    if made := GENERATED.get(settings.source):
        _refuse_columns(settings)
        classes = settings.classes if made.any_classes else None
        if settings.classes and not made.any_classes and settings.classes != made.classes:
            raise InputError("`classes` is for gauss and spiral")
        if classes and classes > settings.samples:
            raise InputError(f"{classes} classes need at least as many `samples`")
        return made.source(settings.samples, settings.noise, classes, settings.data_seed)

    path, target = Path(settings.source), settings.target
    if settings.source in SHIPPED:
        shipped = SHIPPED[settings.source]
        path, target = shipped.path, target or shipped.target
    if path.is_dir():
        return read_idx_folder(path, progress)
    if path.suffix.lower() == ".npz":
        return read_npz(path)
    from acttui.data.table import TableOptions, read_table

    options = TableOptions(
        target,
        settings.ignore,
        settings.categorical,
        settings.missing,
        settings.decimal,
        settings.header,
    )
    return read_table(path, options, progress)


def _refuse_columns(settings: Settings) -> None:
    if settings.target:
        raise InputError("`target` names a column of a table; give the table as the data source")
