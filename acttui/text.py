"""Numbers and users' words, made fit to show."""

import math
import re
from collections.abc import Iterable, Sequence

lazy from rich.cells import cell_len

MISSING = "–"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line with nothing in it that a terminal would obey."""
    return _CONTROL.sub(lambda found: " " if found[0].isspace() else "?", text)


def quoted(value: object) -> str:
    text = printable(str(value))
    return f"'{text[:57]}...'" if len(text) > 60 else f"'{text}'"


def listing(items: Sequence[object], most: int = 6) -> str:
    shown = ", ".join(printable(str(item)) for item in items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{ending}"


def number(value: float | None, digits: int = 3) -> str:
    """A few significant digits, in as few characters as reads well: 0.0123, 4.1e-5."""
    if value is None or math.isnan(value):
        return MISSING
    if value == 0 or math.isinf(value):
        return f"{value + 0:g}".replace("-0", "0")
    if 1e-3 <= abs(value) < (1e5 if digits < 4 else 1e7):
        return f"{float(f'{value:.{digits}g}'):.8g}"
    mantissa, exponent = f"{value:.{max(digits - 2, 0)}e}".split("e")
    return f"{float(mantissa):g}e{int(exponent)}"


def estimate_mark(is_exact: bool) -> str:
    """What goes before a figure, if it is from a sample."""
    return "" if is_exact else "≈"


def percent(share: float | None, decimals: int = 0) -> str:
    """A share that reads 0% or 100% only when it is exactly that."""
    if share is None or math.isnan(share):
        return MISSING
    least, value = 10.0**-decimals, 100 * share
    if 0 < value <= least / 2:
        return f"<{least:g}%"
    if 100 - least / 2 <= value < 100:
        return f">{100 - least:g}%"
    return f"{value:.{decimals}f}%"


def r_squared(value: float) -> str:
    """It reads 1 only when it is exactly that."""
    return ">0.999" if 0.9995 <= value < 1 else number(round(value, 3))


def table_lines(
    rows: Sequence[Sequence[str]], indent: int = 2, left: Iterable[int] = (0,)
) -> list[str]:
    """Columns in `left` are aligned left, and the rest right."""
    widths, lefts = [max(map(cell_len, column)) for column in zip(*rows, strict=True)], set(left)
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [it + gaps[at] if at in lefts else gaps[at] + it for at, it in enumerate(row)]
        lines.append(" " * indent + "  ".join(cells).rstrip())
    return lines


def spreadsheet_safe(value: object) -> object:
    """A cell that a spreadsheet will not take for a formula. The label -1 is none."""
    if not isinstance(value, str):
        return value
    text = "\n".join(map(printable, value.split("\n")))
    is_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula and not re.fullmatch(r"[+-]+|[+-][0-9.,]+", text) else text
