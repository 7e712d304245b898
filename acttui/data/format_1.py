"""Reads data as acttui 0.1.0 did, for the runs and recordings that it stored without their data.

Those hold a hash of the prepared rows, so the caller can tell which reading was theirs.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from acttui.arrays import Array
from acttui.data.array_sets import array_source
from acttui.data.columns import Numbers, Words
from acttui.data.dataset import Inputs, Progress, Source, spell_numbers
from acttui.data.idx import idx_files, read_idx_set
from acttui.data.npz import read_parts
from acttui.data.preprocessing import Column, Task
from acttui.data.table import TableFitter
from acttui.data.table_options import TableOptions
from acttui.data.text_columns import Cells


class _Fitter(TableFitter):
    def read(self, index: int) -> Numbers | Words:
        if index in self.as_words and self._is_all_numbers:
            values = self.reader.numbers(index, self.names[index]).values
            return Words.of(Cells.of(spell_numbers(values)))
        return super().read(index)

    @cached_property
    def _is_all_numbers(self) -> bool:
        is_plain = self.grid.outline.separator != ";"
        return is_plain and all(it.numbers() is not None for it in self.grid.columns)

    def evident_target(self) -> int:
        return len(self.names) - 1

    def may_be_an_unnamed_identifier(self, index: int, values: Array, task: Task) -> bool:
        return False

    def is_mostly_rare(self, counts: Array) -> bool:
        return False

    def check_gaps_in_target(self, cells: Words) -> None:
        """Rows whose target was NA were dropped, however many."""

    def spell_labels(self, cells: Numbers, labels: Array) -> list[str]:
        return spell_numbers(labels)

    def differs_only_in_spelling(self, index: int, cells: Numbers) -> bool:
        return False

    def is_time_axis(self, index: int, task: Task) -> bool:
        return False

    def fit_words(self, index: int, cells: Words, train: Array) -> Column:
        """A gap was the commonest word, unless most rows were gaps."""
        column = super().fit_words(index, cells, train)
        codes, words = cells.merged(self.gap_words(index))
        given = codes[train][codes[train] >= 0]
        if column.width < 2 or len(given) < len(train) / 2:
            return column
        return replace(column, fill=words[np.bincount(given).argmax()])


def _npz(path: Path) -> Source:
    """It knew no test rows, and no images with channels."""
    x, y = next(iter(read_parts(path, None, labelled=True).values()))
    source = array_source([x], [y])
    if x.ndim == 3:
        return source
    return replace(source, inputs=lambda *_: Inputs(x.reshape(len(x), -1)))


def readings(
    path: Path, options: TableOptions, progress: Progress
) -> Iterator[Callable[[], Source]]:
    """The ways in which it may have read the file, likeliest first."""
    if path.is_dir():
        for file in idx_files(path):
            if "labels" in file.name and "train" in file.name:
                yield partial(read_idx_set, file, progress)
        yield partial(read_idx_set, path, progress)
    elif path.suffix.lower() == ".npz":
        yield partial(_npz, path)
    else:
        for encoding in (None, "cp1252"):
            told = replace(options, encoding=encoding)
            yield partial(lambda it: _Fitter(path, it, progress).source(), told)
