"""Reads a table under columns that were fitted on another: new rows for a trained network."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from acttui.data.cells import MISSING_NUMBER, WordList, marks_that_fit
from acttui.data.columns import ColumnReader, Numbers
from acttui.data.dataset import Inputs, Progress, Source, Target
from acttui.data.encode import check_cells, encode, gap_note
from acttui.data.formats.opening import open_table
from acttui.data.formats.text import TableText
from acttui.data.grid import (
    Grid,
    Outline,
    Record,
    ends_in_footer,
    has_a_label_of_its_own,
    head_rows,
    is_totals_label,
    read_grid,
)
from acttui.data.header import filled
from acttui.data.names import distinct_names, find_columns, header_cell, loose
from acttui.data.preprocessing import Column, Preprocessing
from acttui.data.separators import SEPARATORS, find_separator, with_separators
from acttui.data.table_options import TableOptions
from acttui.errors import InputError
from acttui.text import counted, listing, quoted

_NO_SEPARATOR = "\t"
Places = dict[int, int]
"""For fitted columns, by index, the file's column that holds them."""


class KnownTable:
    def __init__(
        self,
        path: Path,
        fitted: Preprocessing,
        options: TableOptions,
        progress: Progress,
        labelled: bool = False,
    ) -> None:
        """A table that is `labelled` is to be trained on, so it must have the target too."""
        self._fitted, self._options = fitted, options
        self._columns = fitted.columns or _numbered_columns(fitted.raw_width)
        self._inputs = [at for at, it in enumerate(self._columns) if it.width]
        self._target = next(at for at, it in enumerate(self._columns) if it.use == "target")
        self._gap_words = options.missing_words | {"", *fitted.missing_words}
        self._has_names = any(header_cell(it.name, at) for at, it in enumerate(self._columns))

        progress(f"reading {path.name}", 0)
        table = self._open(path, labelled)
        outline, self._places = self._find_outline(table)
        self._dialect = replace(fitted.dialect, table=table.chosen)
        if labelled and options.target:
            self._take_as_target(options.target, outline)
        if labelled:
            self._check_options()
        if labelled and self._target not in self._places:
            name = quoted(self._columns[self._target].name)
            raise InputError(f"there is no column {name} to learn; name it with `target`")
        is_footer = ends_in_footer if labelled else self._ends_in_note
        self.grid = read_grid(table, outline, is_footer, progress)
        numeric = {at for index, at in self._places.items() if self._is_numeric(index)}
        skipped = set(range(len(outline.names))) - numeric
        self._reader = ColumnReader(self.grid, options.decimal, self._gap_words, skipped)

    def inputs(self) -> Inputs:
        check_cells(len(self.grid.lines), self._fitted.raw_width)
        columns, parts = list(self._columns), []
        for index in self._inputs:
            column, place = columns[index], self._places[index]
            cells = self._reader.words(place) if column.categories else self._numbers(index)
            encoded = encode(column, cells, self._gap_words)
            if encoded.gaps and column.fill is None and isinstance(cells, Numbers):
                line = self.grid.lines[np.isnan(cells.values).argmax()]
                raise InputError(f"line {line}: {column.name} has a gap; fill it")
            parts.append(encoded.x)
            notes = [gap_note(column, encoded.gaps)]
            seen = self._fitted.spellings.get(column.name, {})
            if new := {text: rows for text, rows in encoded.unknown.items() if text not in seen}:
                words = listing([quoted(text) for text in new], 3)
                notes.append(f"{counted(sum(new.values()), 'row')} in no known category ({words})")
            columns[index] = replace(column, note="; ".join(filter(None, notes)))
        return Inputs(np.concatenate(parts).T, tuple(columns) if self._fitted.columns else ())

    def source(self) -> Source:
        name = self._columns[self._target].name
        if self._fitted.classes:
            cells, classes = self._reader.words(self._places[self._target]), self._fitted.classes
            gap_words = self._gap_words | MISSING_NUMBER
            codes, words = cells.merged(gap_words - {label.lower() for label in classes})
            labelled = codes >= 0
            target = Target(codes[labelled], tuple(words), name)
        else:
            values = self._numbers(self._target).values
            labelled = ~np.isnan(values)
            target = Target(values[labelled], name=name)
        inputs = self.inputs()
        unlabelled = {} if labelled.all() else {"no target": int((~labelled).sum())}
        return Source(
            lambda *_: replace(inputs, x=inputs.x[labelled]),
            target,
            dropped=self.grid.dropped | unlabelled,
            dialect=self._dialect,
            lines=self.grid.lines[labelled],
        )

    def _take_as_target(self, name: str, outline: Outline) -> None:
        """The target may go by another name in this file, but cannot be another column."""
        (place,), target = find_columns([name], outline.names), self._columns[self._target]
        if self._places.get(self._target) == place:
            return
        if place in self._places.values() or self._target in self._places:
            raise InputError(f"the weights predict {quoted(target.name)}, not {quoted(name)}")
        self._places[self._target] = place
        renamed = replace(target, name=distinct_names(outline.names)[place])
        self._columns = tuple(renamed if it is target else it for it in self._columns)

    def _check_options(self) -> None:
        """What a column becomes is settled, so a setting that says otherwise is refused."""
        header = [header_cell(it.name, index) for index, it in enumerate(self._columns)]
        contradicted = {
            "ignore": ("number", "categories"),
            "categorical": ("number",),
            "numeric": ("categories",),
        }
        for setting, uses in contradicted.items():
            for name in getattr(self._options, setting):
                try:
                    column = self._columns[find_columns([name], header)[0]]
                except InputError:  # a column that is new here, and so is left out anyway
                    continue
                if column.use in uses:
                    raise InputError(
                        f"`{setting}` cannot apply: the weights take {quoted(name)} as {column.use}"
                    )

    def _open(self, path: Path, labelled: bool) -> TableText:
        options, trained_with = self._options, self._fitted.dialect.encoding
        table = open_table(path, options.encoding, options.table, labelled)
        # What is not Unicode is taken to be in the old encoding that the training file was in.
        if not options.encoding and "utf" not in table.encoding + trained_with.lower():
            table = open_table(path, trained_with, options.table, labelled)
        may_be_one_column = len(self._inputs) == 1 and not labelled
        return table if may_be_one_column else with_separators(table)

    def _is_numeric(self, index: int) -> bool:
        is_number_target = index == self._target and not self._fitted.classes
        return is_number_target or self._columns[index].use == "number"

    def _numbers(self, index: int) -> Numbers:
        column = self._columns[index]
        written_alike = self.grid.outline.separator == self._fitted.dialect.separator
        usual_mark = column.decimal if written_alike and self._fitted.columns else None
        return self._reader.numbers(self._places[index], column.name, usual_mark)

    def _find_outline(self, table: TableText) -> tuple[Outline, Places]:
        # A file of one column has no separator, and a comma in it is a decimal mark or a word's.
        likeliest = find_separator(table) or _NO_SEPARATOR
        if (
            len(self._inputs) == 1
            and likeliest == "," != table.separator
            and self._is_one_column(table)
        ):
            likeliest = _NO_SEPARATOR
        if self._options.header is not False:
            for separator in table.separator or dict.fromkeys(likeliest + SEPARATORS):
                if found := self._under_its_header(table, separator, separator == likeliest):
                    return found
        return self._by_position(head_rows(table, likeliest), likeliest)

    def _is_one_column(self, table: TableText) -> bool:
        """Are the commas decimal marks, or parts of words?"""
        column = self._columns[self._inputs[0]]
        cells = [cells[0] for _, cells in head_rows(table, _NO_SEPARATOR)]
        if any(self._inputs[0] in self._named_in([cell]) for cell in cells):
            return True
        has_decimal_commas = "," in (self._options.decimal, column.decimal)
        return has_decimal_commas and all(
            "," in marks_that_fit(cell) for cell in cells[1:] or cells
        )

    def _under_its_header(
        self, table: TableText, separator: str, is_likeliest: bool
    ) -> tuple[Outline, Places] | None:
        try:
            head = head_rows(table, separator)
        except InputError:
            if is_likeliest:
                raise
            return None
        for start, (_, header) in enumerate(head, 1):
            if all(index in self._named_in(header) for index in self._inputs[:1]):
                outline = Outline.of(separator, head, header, start)
                places = self._named_in(outline.names)
                if all(index in places for index in self._inputs):
                    return outline, places
        return None

    def _named_in(self, header: list[str]) -> Places:
        """By the name as it is, or else in any letter case. Namesakes go in order."""
        ours = [it.name for it in self._columns]
        if not self._has_names:  # they can only be called "column 1" and so on
            return _pair(ours, header, loose)
        cells = [header_cell(name, index) for index, name in enumerate(ours)]
        unnamed = [index for index, cell in enumerate(cells) if not cell]
        places = (
            _pair(ours, header, loose) | _pair(cells, header, loose) | _pair(cells, header, str)
        )
        if places.keys() <= set(unnamed):  # an empty cell alone makes no header
            return {}
        return places

    def _by_position(self, head: list[Record], separator: str) -> tuple[Outline, Places]:
        everything = list(range(len(self._columns)))
        orders = [everything, [at for at in everything if at != self._target], self._inputs]
        last_cells = [cells for _, cells in head[-3:]]
        widths = [
            len(it) - spare
            for spare in (0, 1)
            for it in last_cells
            if not any(it[len(it) - spare :])
        ]
        order = next((it for width in widths for it in orders if len(it) == width), None)
        is_other_header = 2 * len(self._named_in(head[0][1])) > len(self._inputs)
        if order is None or (is_other_header and self._options.header is not False):
            raise self._lacking(head)
        start = 0
        while start < len(head) and not self._is_row(head[start][1], order):
            if self._has_names and 2 * filled(head[start][1]) > len(order):
                raise self._lacking(head)
            start += 1
        start = max(start, 1) if self._options.header else start
        if start == len(head):
            raise self._lacking(head)
        is_header = start > 0 and 2 * filled(head[start - 1][1]) > len(order)
        outline = Outline(separator, [""] * len(order), False, head[start][0], start - is_header)
        return outline, {index: place for place, index in enumerate(order)}

    def _is_row(self, cells: list[str], order: list[int]) -> bool:
        """Is it data, and not a title or a header?"""
        if len(cells) < len(order):
            return False
        if False in (self._options.header, self._fitted.dialect.header):
            return filled(cells) > 1 or self._is_value(order[0], cells[0]) or not cells[0]
        if len(cells) > 1 and cells == [str(place) for place in range(len(cells))]:
            return False  # the header that pandas gives an array
        given = [
            self._is_value(index, cell)
            for index, cell in zip(order, cells, strict=False)
            if self._columns[index].width and cell
        ]
        return any(given) or (not given and filled(cells[1:]) > 0)

    def _is_value(self, index: int, cell: str) -> bool:
        column = self._columns[index]
        if cell.lower() in self._gap_words:
            return True
        if column.categories:
            seen = self._fitted.spellings.get(column.name, {})
            return cell in seen or WordList(column.categories).find(cell) is not None
        return bool(marks_that_fit(cell))

    def _lacking(self, head: list[Record]) -> InputError:
        if not self._has_names:
            return InputError(
                f"line {head[-1][0]} has {counted(len(head[-1][1]), 'cell')}, which do not read as "
                f"the {counted(len(self._columns) - 1, 'column')} that the network was trained on"
            )
        header = max((cells for _, cells in head), key=lambda cells: len(self._named_in(cells)))
        found = self._named_in(header)
        lacking = [quoted(self._columns[at].name) for at in self._inputs if at not in found]
        has = listing([quoted(name) for name in distinct_names(header)])
        target = quoted(self._columns[self._target].name)
        return InputError(
            f"the network was trained on {listing(lacking)} to predict {target}, "
            f"and the file has {has}"
        )

    def _ends_in_note(self, grid: Grid) -> bool:
        """Every row gets a prediction, so only a last one that cannot be data is left out."""
        first, *rest = grid.row(-1)
        if len(grid.lines) < 2 or not rest or not has_a_label_of_its_own(grid):
            return False
        index = next((index for index, place in self._places.items() if place == 0), None)
        if index in self._inputs and self._is_value(index, first):
            return False
        return is_totals_label(first) or (not any(rest) and " " in first)


def _numbered_columns(inputs: int) -> tuple[Column, ...]:
    """For a network that was trained on arrays."""
    names = distinct_names([""] * inputs)
    return (*(Column(name, "number") for name in names), Column(f"column {inputs + 1}", "target"))


def _pair(ours: Sequence[str], theirs: Sequence[str], key: Callable[[str], str]) -> Places:
    """Names that both sides have equally often, paired in order."""
    groups: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((ours, theirs)):
        for place, name in enumerate(names):
            groups[key(name)][side].append(place)
    return {
        index: place
        for indexes, places in groups.values()
        if len(indexes) == len(places)
        for index, place in zip(indexes, places, strict=True)
    }
