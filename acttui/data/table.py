"""Decides from a table's training rows what each of its columns becomes."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from acttui.arrays import Array
from acttui.crew import side_by_side
from acttui.data.cells import MISSING, Mark, is_date, read_number
from acttui.data.columns import ColumnReader, Numbers, Words
from acttui.data.dataset import Inputs, Progress, Source, Target
from acttui.data.encode import Encoded, check_cells, encode, gap_note
from acttui.data.formats.opening import open_table
from acttui.data.grid import ends_in_footer, find_outline, holds_only_notes, read_grid
from acttui.data.names import distinct_names, find_columns, loose
from acttui.data.preprocessing import Column, Dialect, Task
from acttui.data.separators import with_separators
from acttui.data.table_options import TableOptions
from acttui.data.text_columns import Cells
from acttui.errors import InputError
from acttui.text import counted, listing, quoted

MAX_CATEGORIES = 50
_MOST_SPELLINGS = 2_000
_TICKED = 0.9  # a column with one value in at most this share of rows is a tick box
_FREQUENT = 0.1
_TARGET_NAMES = {"label", "labels", "target", "diagnosis", "outcome"}
_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|index|idx)|row.?(num|no|name).*|unnamed: \d+)|.*[a-z]I[dD]"
)
_COUNTER_NAME = re.compile(
    r"(?i)(.*[ _.])?(#|no|nr|n°|num|number|sno|row|obs|observation|serial|record|case|sample)\.?"
)


class TableFitter:
    def __init__(self, path: Path, options: TableOptions, progress: Progress) -> None:
        progress(f"reading {path.name}", 0)
        table = with_separators(open_table(path, options.encoding, options.table, to_train_on=True))
        outline = find_outline(table, options.header)
        self.grid = read_grid(table, outline, ends_in_footer, progress)
        self.names = distinct_names(outline.names)
        self._dialect = Dialect(outline.separator, table.encoding, options.header, table.chosen)
        self._missing, self._progress = options.missing_words, progress

        def find(names: tuple[str, ...]) -> set[int]:
            return set(find_columns(names, outline.names))

        self._ignored, self._numeric = find(options.ignore), find(options.numeric)
        asked_for = self._numeric | find(options.categorical)
        self._unusable = {
            at: "lists or other nested values" if name in table.nested else "unnamed, nearly empty"
            for at, name in enumerate(outline.names)
            if name in table.nested or (at not in asked_for and holds_only_notes(self.grid, at))
        }
        self._last = max(set(range(len(self.names))) - set(self._unusable), default=0)
        self.target = find((options.target,)).pop() if options.target else self.evident_target()
        self._target_note = ""
        if not options.target and self.target != self._last:
            self._target_note = "by its name; `target` picks another"
        coded = {at for at, name in enumerate(outline.names) if name in table.categorical}
        self.as_words = find(options.categorical) | (coded - self._numeric)
        if self.target in self._ignored:
            name = quoted(self.names[self.target])
            raise InputError(f"column {name} is both the target and ignored")
        if both := self._numeric & self.as_words:
            raise InputError(
                f"column {quoted(self.names[min(both)])} is both numeric and categorical"
            )
        skipped = self._ignored | self.as_words
        self.reader = ColumnReader(self.grid, options.decimal, self._missing, skipped)

    def evident_target(self) -> int:
        """The last column, unless just one other is named as a target is."""
        names, last = [loose(name) for name in self.names], self._last
        named = [
            at
            for at, name in enumerate(names)
            if name in _TARGET_NAMES or (at, name) == (0, "class")
        ]
        named = [at for at in named if at not in self._ignored]
        return named[0] if len(named) == 1 and names[last] not in ("y", "class") else last

    def source(self) -> Source:
        cells = self.read(self.target)
        labelled, target = self.fit_target(cells)
        dropped = self.grid.dropped | self._why_unlabelled(cells, labelled)
        mark = cells.decimal if isinstance(cells, Numbers) else "."
        return Source(
            partial(self._inputs, labelled, mark),
            target,
            dropped=dropped,
            missing_words=tuple(sorted(MISSING | self._missing)),
            dialect=self._dialect,
            lines=self.grid.lines[labelled],
        )

    def read(self, index: int) -> Numbers | Words:
        if index in self.as_words:
            return self.reader.words(index)
        if index in self._numeric:
            return self.reader.numbers(index, self.names[index])
        return self.reader.either(index, self.names[index])

    def gap_words(self, index: int) -> frozenset[str]:
        """Among categories that were asked for, NA may be North America."""
        return self._missing | ({""} if index in self.as_words else MISSING)

    def fit_target(self, cells: Numbers | Words) -> tuple[Array, Target]:
        """Which rows have a target, and those targets."""
        name = self.names[self.target]
        if isinstance(cells, Numbers):
            labelled = ~np.isnan(cells.values)
            return labelled, Target(
                cells.values[labelled], name=name, spell=lambda it: self.spell_labels(cells, it)
            )
        self.check_gaps_in_target(cells)
        codes, words = cells.merged(self.gap_words(self.target))
        values = [read_number(word, ".") for word in words]
        order = np.arange(len(words))
        if None not in values:  # so that 2 comes before 10
            order = np.argsort(np.array(values), kind="stable")
        labelled = codes >= 0
        task = "classes" if self.target in self.as_words else "auto"
        in_order = tuple(words[at] for at in order)
        return labelled, Target(np.argsort(order)[codes[labelled]], in_order, name, task)

    def check_gaps_in_target(self, cells: Words) -> None:
        if "NA" not in cells.texts or self.target in self.as_words or "na" in self._missing:
            return
        rows, name = int((cells.codes == cells.texts.index("NA")).sum()), self.names[self.target]
        if rows >= _FREQUENT * len(cells.codes):
            raise InputError(
                f"the target {quoted(name)} is 'NA' in {rows:,} of {len(cells.codes):,} rows; use "
                f"--set categorical={name} if that is a class, or --set missing=NA to drop them"
            )

    def spell_labels(self, cells: Numbers, labels: Array) -> list[str]:
        """Each class as the file most often spells it: 02134 stays 02134."""
        spelled: dict[float, str] = {}
        words = self.reader.words(self.target)
        values = np.empty(len(words.texts))
        values[words.codes] = cells.values
        for value, text in zip(values.tolist(), words.texts, strict=True):
            if spelled.setdefault(value, text) != text and not value.is_integer():
                name = self.names[self.target]
                raise InputError(
                    f"the target {quoted(name)} holds {quoted(spelled[value])} and {quoted(text)}; "
                    f"use --set categorical={name} if those are two classes, or spell them alike"
                )
        return [spelled[label] for label in labels.tolist()]

    def _why_unlabelled(self, cells: Numbers | Words, labelled: Array) -> dict[str, int]:
        why = "no target"
        if isinstance(cells, Words):
            texts = [cells.texts[code] for code in np.unique(cells.codes[~labelled])]
            if guessed := [it for it in texts if it and it.lower() not in self._missing]:
                why += f"; categorical={self.names[self.target]} makes {quoted(guessed[0])} a class"
        return {} if labelled.all() else {why: int((~labelled).sum())}

    def _inputs(self, labelled: Array, target_mark: Mark, train: Array, task: Task) -> Inputs:
        in_training = np.flatnonzero(labelled)[train]
        columns: list[Column] = []
        parts, spellings, width = [], {}, 0

        def fitted(index: int) -> tuple[Column, Encoded | None]:
            return self._fit_and_encode(index, in_training, task, target_mark)

        for column, encoded in side_by_side(fitted, range(len(self.names))):
            self._progress("reading columns", len(columns) / len(self.names))
            columns.append(column)
            if encoded:
                width += column.width
                check_cells(len(labelled), width)
                parts.append(encoded.x)
                if column.categories:
                    spellings[column.name] = dict([*encoded.spellings.items()][:_MOST_SPELLINGS])
        self.grid.columns[:] = [
            it if at == self.target else Cells.of(()) for at, it in enumerate(self.grid.columns)
        ]
        if not parts:
            reasons = [f"{quoted(it.name)} ({it.note})" for it in columns if it.use == "left out"]
            raise InputError(
                f"no column is left to learn from: {listing(reasons) or 'only the target'}"
            )
        x = np.concatenate(parts).T
        return Inputs(x if labelled.all() else x[labelled], tuple(columns), spellings)

    def _fit_and_encode(
        self, index: int, train: Array, task: Task, target_mark: Mark
    ) -> tuple[Column, Encoded | None]:
        name = self.names[index]
        if index == self.target:
            return Column(name, "target", self._target_note, decimal=target_mark), None
        if why := "ignored" if index in self._ignored else self._unusable.get(index):
            return Column(name, "left out", why), None
        cells = self.read(index)
        if isinstance(cells, Numbers) and self.differs_only_in_spelling(index, cells):
            cells = self.reader.words(index)
        if isinstance(cells, Words):
            column = self.fit_words(index, cells, train)
        else:
            column = self.fit_numbers(index, cells, train, task)
        if not column.width:
            return column, None
        encoded = encode(column, cells, self.gap_words(index))
        notes = [column.note, gap_note(column, encoded.gaps)]
        return replace(column, note="; ".join(filter(None, notes))), encoded

    def differs_only_in_spelling(self, index: int, cells: Numbers) -> bool:
        """As the versions 3.1 and 3.10 do."""
        known = ~np.isnan(cells.values)
        values = cells.values[known]
        if not len(values) or values[0].is_integer() or (values != values[0]).any():
            return False
        return bool(np.ptp(self.reader.words(index).codes[known]))

    def may_be_an_unnamed_identifier(self, index: int, values: Array, task: Task) -> bool:
        """As in many of UCI's files. In a regression, such large numbers may well be amounts."""
        is_first_of_classes = index == 0 and task != "regression" and len(values) >= 20
        return (
            is_first_of_classes and not self.grid.outline.has_header and _are_serials(values, 1000)
        )

    def is_identifier(self, index: int, values: Array) -> bool:
        outline = self.grid.outline
        unnamed_first = outline.has_header and index == 0 and not outline.names[0]
        is_named_so = unnamed_first or bool(_ID_NAME.fullmatch(outline.names[index]))
        return is_named_so and _are_serials(values, -np.inf)

    def counts_rows(self, index: int, values: Array) -> bool:
        starts_so = index == 0 and len(values) >= 20 and values[0] in (0, 1)
        return starts_so and bool((np.diff(values) == 1).all())

    def is_time_axis(self, index: int, task: Task) -> bool:
        """Of a column that counts the rows. Among classes sorted in blocks it would be a leak."""
        name = self.grid.outline.names[index]
        return task == "regression" and bool(name) and not _COUNTER_NAME.fullmatch(name)

    def fit_numbers(self, index: int, cells: Numbers, train: Array, task: Task) -> Column:
        name, note = self.names[index], ""
        if len(self.names) > 2 and index not in self._numeric:
            if self.is_identifier(index, cells.values):
                return Column(name, "left out", "an identifier")
            if self.may_be_an_unnamed_identifier(index, cells.values, task):
                return Column(name, "left out", "it looks like an identifier; numeric=1 keeps it")
            if self.counts_rows(index, cells.values):
                if not self.is_time_axis(index, task):
                    return Column(name, "left out", "it counts the rows; numeric=1 keeps it")
                note = "it counts the rows; ignore=1 leaves it out"
        known = cells.values[train]
        known = known[~np.isnan(known)]
        if not len(known):
            return Column(name, "left out", "empty")
        if known.min() < known.max():
            median = float(np.median(known, overwrite_input=True))
            return Column(name, "number", note, median, decimal=cells.decimal)
        if known[0] and len(known) <= _TICKED * len(train):
            return Column(name, "number", "one value or a gap", 0.0, decimal=cells.decimal)
        return Column(name, "left out", "constant")

    def is_mostly_rare(self, counts: Array) -> bool:
        """A few rows of each are only memorized."""
        commonest = np.sort(counts)[-MAX_CATEGORIES:]
        return bool(2 * commonest.sum() < counts.sum() and commonest.mean() < 5)

    def fit_words(self, index: int, cells: Words, train: Array) -> Column:
        name, gap_words = self.names[index], self.gap_words(index)
        codes, words = cells.merged(gap_words)
        counts = np.bincount(codes[train] + 1, minlength=len(words) + 1)[1:]
        seen = int(np.count_nonzero(counts))
        if seen == 1 and counts.sum() <= _TICKED * len(train):
            return Column(name, "categories", "one value or a gap", "", (words[counts.argmax()],))
        if seen < 2:
            return Column(name, "left out", "constant" if seen else "empty")
        if index not in self.as_words:
            if sum(map(is_date, words[:100])) > 0.8 * len(words[:100]):
                return Column(name, "left out", "dates or times")
            if seen > max(10, counts.sum() / 2):
                return Column(name, "left out", "free text or an identifier: most values differ")
            if self.is_mostly_rare(counts):
                return Column(name, "left out", f"names: each of its {seen:,} values is rare")
        commonest = np.argsort(-counts, kind="stable")[: min(seen, MAX_CATEGORIES)]
        notes = []
        if seen > MAX_CATEGORIES:
            notes.append(f"the {MAX_CATEGORIES} commonest of {seen:,} values")
        if merged := sum(text.lower() not in gap_words for text in cells.texts) - len(words):
            notes.append(f"{counted(merged, 'other spelling')} merged")
        categories = tuple(words[code] for code in sorted(commonest))
        return Column(name, "categories", "; ".join(notes), "", categories)


def _are_serials(values: Array, least: float) -> bool:
    if not (values == np.round(values)).all() or values.min() < least:
        return False
    return 1 + int(np.count_nonzero(np.diff(np.sort(values)))) > 0.9 * len(values)
