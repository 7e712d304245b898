"""A saved run's journal: its settings, branches and changes. It alone decides the run."""

import time
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

import acttui
from acttui.errors import InputError
from acttui.scenario.file import event_table, from_document, to_document
from acttui.scenario.hand_in import Bookmark
from acttui.scenario.scenario import Scenario
from acttui.timeline.branching_run import BranchingRun
from acttui.train.trainer import Position

FORMAT = 2
JOURNAL = "run.json"
Count = Annotated[int, msgspec.Meta(ge=0)]


class DamagedError(InputError):
    def __init__(self, file: str, why: object) -> None:
        super().__init__(f"{file} is damaged ({why}); it has been left as it is")


@dataclass(frozen=True)
class SavedBranch:
    parent: Count | None
    start: tuple[Count, Count]
    end: tuple[Count, Count]
    diverges: bool
    changes: list[dict[str, Any]]
    """Those after the ones it shares with its parent."""


@dataclass(frozen=True)
class Journal:
    acttui: str
    saved_at: float
    name: str
    scenario: dict[str, Any]
    data_sha256: str
    sizes: tuple[int, ...]
    branch: Count
    position: tuple[Count, Count]
    branches: list[SavedBranch]
    data: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]*$")] = ""
    """The identity of the kept data. Format 1 kept none."""
    has_start: bool = False
    """Were its starting weights given, and not drawn?"""
    scenario_file: str = ""
    lesson: Bookmark | None = None

    @property
    def is_format_1(self) -> bool:
        return not self.data

    def as_scenario(self, folder: Path) -> Scenario:
        return replace(from_document(self.scenario, self.name, folder), file=self.scenario_file)


class _Envelope(msgspec.Struct):
    format: int
    crc32: int = 0
    run: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


def journal_bytes(live: BranchingRun, position: Position, lesson: Bookmark | None) -> bytes:
    branches = [
        SavedBranch(
            it.parent,
            it.start,
            it.end,
            it.diverges,
            [*map(event_table, it.events[it.start.made :])],
        )
        for it in live.timeline.branches
    ]
    journal = Journal(
        acttui=acttui.__version__,
        saved_at=time.time(),
        name=live.scenario.name,
        scenario=to_document(replace(live.scenario.as_asked(), recorded=None)),
        data_sha256=live.data.sha256,
        sizes=live.cursor.sizes,
        branch=live.cursor.branch.number,
        position=position,
        branches=branches,
        data=live.data.identity,
        has_start=live.start is not None,
        scenario_file=live.scenario.file,
        lesson=lesson,
    )
    run = msgspec.json.encode(journal)
    return msgspec.json.encode(_Envelope(FORMAT, zlib.crc32(run), msgspec.Raw(run)))


def read_journal(folder: Path) -> Journal:
    try:
        envelope = msgspec.json.decode((folder / JOURNAL).read_bytes(), type=_Envelope)
        if envelope.format > FORMAT:
            raise InputError(
                f"saved by a newer acttui, in format {envelope.format}; upgrade to open it"
            )
        if zlib.crc32(envelope.run) != envelope.crc32:
            raise DamagedError(JOURNAL, "wrong checksum")
        return msgspec.json.decode(envelope.run, type=Journal)
    except (msgspec.DecodeError, UnicodeError, FileNotFoundError) as error:
        raise DamagedError(JOURNAL, error) from None
