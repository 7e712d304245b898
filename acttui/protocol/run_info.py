"""What a subject says of itself once, when it is opened. What it leaves out is not shown."""

from msgspec import Struct

from acttui.protocol.controls import Control


class ColumnInfo(Struct, frozen=True):
    name: str
    use: str
    """number, categories, target or left out."""
    text: str


class DataInfo(Struct, frozen=True):
    lines: tuple[str, ...] = ()
    columns: tuple[ColumnInfo, ...] = ()
    classes: tuple[str, ...] = ()
    """Empty for regression."""
    image: tuple[int, int] | None = None
    input_names: tuple[str, ...] = ()
    """Of the first so many."""
    raw_inputs: int = 0
    """Those that are not worked out from others."""
    drawable_inputs: int = 0
    """1 or 2 if the raw inputs can be laid out on the screen, otherwise 0."""

    def input_name(self, index: int) -> str:
        return self.input_names[index] if index < len(self.input_names) else f"x{index + 1}"


class ExportKind(Struct, frozen=True):
    name: str
    summary: str
    suffixes: tuple[str, ...]
    """The first is the usual one. None at all means a folder."""
    beside: str = ""
    """The suffix of a second file that goes with it."""
    problem: str = ""
    """Why it cannot be written here, if it cannot."""


class RunInfo(Struct, frozen=True):
    name: str
    heading: tuple[str, ...] = ()
    """For the top line, most important first, in place of the name."""
    controls: tuple[Control, ...] = ()
    sizes: tuple[int, ...] = ()
    """The inputs, and each layer's units, if the layers form a chain."""
    planned_steps: int | None = None
    greeting: str = ""
    is_saved: bool = False
    data: DataInfo = DataInfo()
    what_ifs: tuple[str, ...] = ()
    """Lines to offer. {now}, {tenth} and {tenfold} stand for the setting's value."""
    exports: tuple[ExportKind, ...] = ()
    protected: tuple[bytes, ...] = ()
    """Paths that no export may replace."""
    lessons: tuple[tuple[str, str], ...] = ()
    """Names and titles."""
