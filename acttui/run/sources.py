"""Finds and loads the data that the settings name."""

from pathlib import Path

from acttui import data
from acttui.data.array_files import read_idx_folder, read_npz
from acttui.data.dataset import Dataset, Progress, Source, unwatched
from acttui.data.generated import GENERATED
from acttui.data.prepare import prepare
from acttui.errors import InputError, about, unknown
from acttui.run.settings import SETTINGS, Settings

SHIPPED = {
    "digits": ("digits.npz", None, "1,797 handwritten 8×8 digits (Alpaydin and Kaynak, UCI)"),
    "penguins": ("penguins.csv", "species", "a table of 344 penguins (Gorman, Horst and Hill)"),
}
BUILT_IN = {name: made.summary for name, made in GENERATED.items()} | {
    name: summary for name, (_, _, summary) in SHIPPED.items()
}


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
        file, usual_target, _ = SHIPPED[settings.source]
        path, target = Path(data.__file__).with_name("shipped") / file, target or usual_target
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
