"""A learner's work on a lesson: first answers and repairs. It holds no figure and no path."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field
lazy import tomlkit

from acttui.errors import InputError
from acttui.files import read_text
from acttui.scenario.file import converted
from acttui.scenario.lessons import questions, repairs
from acttui.scenario.scenario import Page, Scenario
from acttui.text import quoted

FORMAT = 1
_MAX_BYTES, _LONGEST_LINE = 1_000_000, 2000
Number = Annotated[int, Meta(ge=1)]


class Answer(Struct, frozen=True, forbid_unknown_fields=True):
    part: Number
    number: Number
    """Among that part's questions."""
    choice: Number

    def page(self, parts: list[Scenario]) -> Page:
        part = parts[self.part - 1]
        return part.pages[questions(part)[self.number - 1]]

    def is_right(self, parts: list[Scenario]) -> bool:
        return self.choice == self.page(parts).answer


class Repair(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    part: Number
    number: Number
    steps: Annotated[int, Meta(ge=0)]
    settings: dict[str, Any] = field(default_factory=dict)
    """Where the run started otherwise than the lesson's."""
    event: list[dict[str, Any]] = field(default_factory=list)
    """Every change, the lesson's own too."""


class HandIn(Struct, forbid_unknown_fields=True, omit_defaults=True):
    hand_in: int
    """The format."""
    lesson: str
    """Its title."""
    name: str = ""
    """The learner's, if they have added it."""
    answer: list[Answer] = field(default_factory=list)
    repair: list[Repair] = field(default_factory=list)

    @staticmethod
    def empty(parts: list[Scenario]) -> HandIn:
        return HandIn(FORMAT, parts[0].title or parts[0].name)

    def to_toml(self) -> str:
        return tomlkit.dumps(msgspec.to_builtins(self))

    def checked(self, parts: list[Scenario]) -> HandIn:
        if self.lesson != HandIn.empty(parts).lesson:
            raise InputError(f"it is for another lesson, {quoted(self.lesson)}")
        for what, entries, pages in (
            ("question", self.answer, questions),
            ("repair", self.repair, repairs),
        ):
            places = [(it.part, it.number) for it in entries]
            if len(set(places)) < len(places):
                raise InputError(f"it has one {what} twice")
            for part, number in places:
                if part > len(parts) or number > len(pages(parts[part - 1])):
                    raise InputError(f"the lesson has no {what} {number} in part {part}")
        for it in self.answer:
            if it.choice > len(it.page(parts).choices):
                raise InputError(f"question {it.number} of part {it.part} has no such choice")
        return self


class Bookmark(Struct, frozen=True):
    """Where in a lesson a saved run is."""

    lesson: str
    """The name or the file of its first part."""
    part: int
    page: int
    furthest: int
    guesses: dict[int, int]
    work: HandIn
    hand_in: str


def read_hand_in(path: Path, parts: list[Scenario]) -> HandIn:
    if path.exists() and not path.is_file():
        raise InputError("it is no plain file")
    text = read_text(path, _MAX_BYTES).text
    # The parser's time grows with the square of a dotted key's length.
    if max(map(len, text.split("\n"))) > _LONGEST_LINE or text.count(".") > 20_000:
        raise InputError("it is no hand-in")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}") from None
    if "hand_in" not in document:
        raise InputError("it is no hand-in")
    if document["hand_in"] != FORMAT:
        raise InputError(f"it is in format {quoted(document['hand_in'])}; upgrade acttui")
    return converted(document, HandIn, "it has been edited").checked(parts)
