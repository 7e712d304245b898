"""Text as one code for each cell, though a letter may be two cells wide or carry marks."""

import unicodedata

from rich.cells import get_character_cell_size

WIDE_TAIL = 0
"""The glyph in the cell that the right half of a wide character covers."""
_FIRST_PRIVATE, _MOST_MARKS = 0x100000, 4

_codes: dict[str, int] = {}
"""A letter with its marks goes by a code from the last private plane."""
_spellings = {WIDE_TAIL: ""}


def _is_a_mark(letter: str) -> bool:
    """Terminals disagree on how wide a variation selector makes a letter, so those are left out."""
    return unicodedata.category(letter)[0] == "M" and not "\ufe00" <= letter <= "\ufe0f"


def _code_for(marked: str) -> str:
    if len(marked) == 1 or len(_codes) >= 0xFFF0:
        return marked[0]
    code = _codes.setdefault(marked, _FIRST_PRIVATE + len(_codes))
    _spellings[code] = marked
    return chr(code)


def one_to_a_cell(text: str) -> str:
    letters: list[str] = []
    for letter in unicodedata.normalize("NFC", text):
        if get_character_cell_size(letter):
            letters.append(letter)
        elif letters and _is_a_mark(letter) and len(letters[-1]) <= _MOST_MARKS:
            letters[-1] += letter
    tails = (chr(WIDE_TAIL) if is_wide(ord(it[0])) else "" for it in letters)
    return "".join(_code_for(it) + tail for it, tail in zip(letters, tails, strict=True))


def is_wide(code: int) -> bool:
    return get_character_cell_size((_spellings.get(code) or chr(code))[0]) == 2


def spelled_out(cells: str) -> str:
    return cells.translate(_spellings)
