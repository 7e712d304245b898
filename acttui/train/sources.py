"""Finds and loads the data that the settings name."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

from acttui.data import prepared_file
from acttui.data.catalogue import BUILT_IN, SHIPPED
from acttui.data.dataset import Dataset, Progress, Rows, Source, unwatched
from acttui.data.generated import GENERATED
from acttui.data.idx import idx_files, is_idx, read_idx_set
from acttui.data.npz import read_npz
from acttui.data.prepare import PrepareOptions, as_refitted, fit_and_prepare, prepare_as
from acttui.data.preprocessing import Preprocessing
from acttui.data.split import FEWEST_VALIDATION_ROWS
from acttui.data.table_options import TableOptions
from acttui.errors import InputError, about, unknown
from acttui.net.layers.squashed import OUTPUT_RANGES
from acttui.scenario.changes import Event
from acttui.scenario.settings import DATA_KEYS, Settings
from acttui.scenario.weights_file import read_weights
lazy from acttui.data.format_1 import readings
lazy from acttui.data.known_table import KnownTable
lazy from acttui.data.table import TableFitter

GIVEN_FOLDER = "acttui-given-"
"""How the temporary folder for data that Python has handed over begins."""


def is_given(file: Path) -> bool:
    return file.parent.name.startswith(GIVEN_FOLDER)


def data_key(settings: Settings) -> tuple[object, ...]:
    """Equal for settings that give the same data."""
    named = [getattr(settings, name) for name in DATA_KEYS if name != "validation_fraction"]
    return (
        *named,
        settings.validation_share,
        settings.leaves_the_choice,
        OUTPUT_RANGES[settings.output],
        settings.dtype,
        settings.weights,
        settings.refit,
    )


def until(
    steps: int, settings: Settings, events: Sequence[Event], data: Dataset, best: bool
) -> Settings:
    """Settings that train on the very same rows for that many steps, and keep those weights."""
    is_split = settings.source.endswith(prepared_file.SUFFIX) or not len(data.validation)
    share = None if is_split else settings.validation_share
    keep = "best" if best else None
    if settings.schedule != "constant" or any("schedule" in event.values for event in events):
        settings = replace(settings, schedule_steps=settings.schedule_end)
    return replace(
        settings, steps=steps, keep=keep, validation_fraction=share, init=settings.first_init
    )


def input_files(settings: Settings) -> list[Path]:
    """The user's files that these settings read."""
    files = [Path(settings.weights)] if settings.weights else []
    if settings.source in BUILT_IN:
        return files
    source = Path(settings.source)
    return files + (idx_files(source) if is_idx(source) else [source])


def _stamp(settings: Settings) -> object:
    states = [file.stat() for file in input_files(settings)]
    return data_key(settings), [(it.st_ino, it.st_size, it.st_ctime_ns) for it in states]


def still_gives(settings: Settings, data: Dataset) -> bool:
    """Would loading under these settings give this very data?"""
    with suppress(InputError, OSError):
        files = input_files(settings)  # a pipe is read only once, and a temporary file goes
        if not all(it.is_file() and not is_given(it) for it in files):
            return False
        if _stamp(settings) == data.stamp:
            return True
        loaded = load_data(settings)
        same_classes = loaded.preprocessing.classes == data.preprocessing.classes
        return same_classes and loaded.sha256 == data.sha256
    return False


def load_data(settings: Settings, progress: Progress = unwatched) -> Dataset:
    path = Path(settings.source)
    if settings.source not in BUILT_IN and not path.suffix and not path.exists():
        raise InputError(f"source: {unknown('data set', path.name, BUILT_IN)}")
    fitted = None
    if settings.weights and not settings.refit:
        fitted = read_weights(settings.weights).preprocessing
    with about(settings.source):
        stamp = _stamp(settings)
        if path.suffix == prepared_file.SUFFIX:
            data = _load_prepared(settings, fitted)
        elif fitted:
            data = _load_for_the_weights(settings, fitted, progress)
        else:
            data = fit_and_prepare(_read(settings, None, progress), _options(settings), progress)
            data = as_refitted(data) if settings.weights and settings.refit else data
        if not len(data.validation) and (settings.validation_fraction or settings.keep == "best"):
            raise InputError(
                f"choosing takes at least {FEWEST_VALIDATION_ROWS} validation rows; raise "
                "`validation_fraction`, or leave it and `keep` out"
            )
    return replace(data, stamp=stamp)


def load_more_data(settings: Settings, earlier: Dataset, progress: Progress) -> Dataset:
    """New rows for a network that was trained on the `earlier` ones."""
    if settings.refit:
        return as_refitted(load_data(settings, progress))
    with about(settings.source):
        return _load_for_the_weights(settings, earlier.preprocessing, progress, earlier)


def load_as_format_1(
    settings: Settings, sha256: str | None, progress: Progress = unwatched
) -> Dataset | None:
    """The data as acttui 0.1.0 prepared it, if that still has this hash. None takes any."""
    options = _options(settings)
    if settings.source in GENERATED:  # these cannot change, though another machine may round them
        return fit_and_prepare(_read(settings, None, progress), options, progress)
    path, table = _file_and_options(settings)
    for read in readings(path, table, progress):
        with suppress(InputError, OSError):
            data = fit_and_prepare(read(), options, progress)
            if sha256 in (None, data.sha256):
                return data
    return None


def _load_for_the_weights(
    settings: Settings, fitted: Preprocessing, progress: Progress, earlier: Dataset | None = None
) -> Dataset:
    try:
        if settings.standardize not in (None, fitted.standardizes):
            raise InputError("`standardize` differs from how the weights were trained")
        if settings.features not in ((), fitted.features):
            raise InputError("`features` differs from how the weights were trained")
        if settings.task not in ("auto", fitted.task):
            raise InputError(f"the weights were trained for a {fitted.task} task")
        source = _read(settings, fitted, progress)
        return prepare_as(fitted, source, _options(settings), progress, earlier)
    except InputError as error:
        raise InputError(f"{error}; to fit the preprocessing afresh, set refit=true") from None


def _load_prepared(settings: Settings, fitted: Preprocessing | None) -> Dataset:
    for name in DATA_KEYS:
        if name != "source" and getattr(settings, name) != getattr(Settings(), name):
            raise InputError(f"its rows are already split and scaled, so `{name}` cannot apply")
    data = prepared_file.read_prepared(Path(settings.source))
    ours = data.preprocessing
    if fitted and (fitted.mean, fitted.scale) != (ours.mean, ours.scale):
        raise InputError("its rows are scaled otherwise than the weights'; refit=true allows that")
    train, validation, test = (
        Rows(it.x.astype(settings.dtype, copy=False), it.targets.astype(settings.dtype, copy=False))
        for it in data.parts.values()
    )
    return replace(data, train=train, validation=validation, test=test)


def _options(settings: Settings) -> PrepareOptions:
    return PrepareOptions(
        task=settings.task,
        test_fraction=settings.test_fraction,
        validation_fraction=settings.validation_share,
        may_keep_few_rows_whole=settings.leaves_the_choice,
        target_range=OUTPUT_RANGES[settings.output],
        standardize=settings.standardize is not False,
        features=settings.features,
        seed=settings.data_seed,
        dtype=settings.dtype,
    )


def _file_and_options(settings: Settings) -> tuple[Path, TableOptions]:
    options = TableOptions(**{it.name: getattr(settings, it.name) for it in fields(TableOptions)})
    if shipped := SHIPPED.get(settings.source):
        return shipped.path, replace(
            options, target=options.target or shipped.target, encoding="utf-8"
        )
    return Path(settings.source), options


def _read(settings: Settings, fitted: Preprocessing | None, progress: Progress) -> Source:
    if settings.source in GENERATED:
        source = _generate(settings)
    else:
        path, options = _file_and_options(settings)
        if not is_idx(path) and path.suffix.lower() != ".npz":
            return _read_table(path, options, fitted, progress)
        if not fitted:
            _check_none_is_about_a_table(settings)
        source = read_idx_set(path, progress) if is_idx(path) else read_npz(path, settings.target)
    if fitted and any(column.categories for column in fitted.columns):
        raise InputError("the weights were trained on a table with words, and this is no table")
    return source


def _read_table(
    path: Path, options: TableOptions, fitted: Preprocessing | None, progress: Progress
) -> Source:
    """Under the columns of `fitted`, if that is given."""
    if fitted:
        return KnownTable(path, fitted, options, progress, labelled=True).source()
    return TableFitter(path, options, progress).source()


def _check_none_is_about_a_table(settings: Settings) -> None:
    for name in ("table", "ignore", "categorical", "numeric", "missing"):
        if getattr(settings, name):
            raise InputError(f"`{name}` is for a table, and this data is arrays")


def _generate(settings: Settings) -> Source:
    made = GENERATED[settings.source]
    if settings.target:
        raise InputError("`target` names a column of a table; give the table as the data source")
    classes = settings.classes if made.any_classes else None
    if settings.classes and not made.any_classes and settings.classes != made.classes:
        raise InputError("`classes` is for gauss and spiral")
    if classes and classes > settings.samples:
        raise InputError(f"{classes} classes need at least as many `samples`")
    return made.source(settings.samples, settings.noise, classes, settings.data_seed)
