"""A session as two files, and back. docs/saved-runs.md describes the format."""

import time
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

import acttui
from acttui.arrays import Array
from acttui.data.dataset import Progress, unwatched
from acttui.errors import InputError
from acttui.observe.history import BatchLosses, History, sample_type
from acttui.scenario.file import event_table, from_document, read_event, to_document
from acttui.scenario.scenario import Scenario
from acttui.scenario.setup import Setup
from acttui.timeline.session import Session
from acttui.timeline.timeline import Branch, Checkpoint, Position, Timeline
from acttui.train.replay import scenario_data
from acttui.train.trainer import Snapshot, layer_sizes

FORMAT = 1
JOURNAL, ARRAYS = "run.json", "arrays.safetensors"
Count = Annotated[int, msgspec.Meta(ge=0)]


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


class _Envelope(msgspec.Struct):
    format: int
    crc32: int = 0
    run: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


def _damaged(file: str, why: object) -> InputError:
    return InputError(f"{file} is damaged ({why}); it has been left as it is")


def journal_bytes(session: Session, position: Position) -> bytes:
    branches = [
        SavedBranch(
            it.parent,
            it.start,
            it.end,
            it.diverges,
            [*map(event_table, it.changes[it.start.made :])],
        )
        for it in session.timeline.branches
    ]
    journal = Journal(
        acttui.__version__,
        time.time(),
        session.scenario.name,
        to_document(replace(session.scenario, recorded=None)),
        session.data.sha256,
        session.runner.trainer.layout.sizes,
        session.runner.branch.number,
        position,
        branches,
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
            raise _damaged(JOURNAL, "wrong checksum")
        return msgspec.json.decode(envelope.run, type=Journal)
    except (msgspec.DecodeError, UnicodeError, FileNotFoundError) as error:
        raise _damaged(JOURNAL, error) from None


def _checksum(arrays: dict[str, Array]) -> int:
    total = 0
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(
            array.data, zlib.crc32(f"{name}{array.dtype.str}{array.shape}".encode(), total)
        )
    return total


def arrays_bytes(session: Session, checkpoint_bytes: int) -> bytes:
    """The start, the present, the curves, and as many other checkpoints as fit the budget."""
    timeline = session.timeline
    others = sorted(timeline.checkpoints(), key=lambda it: (it.branch, it.position))
    room = checkpoint_bytes // timeline.origin.snapshot.state.nbytes
    spread = others[:: -(-len(others) // room)] if room and others else []
    arrays: dict[str, Array] = {}
    for at, it in enumerate([timeline.origin, session.runner.checkpoint(), *spread]):
        place = [it.branch, *it.position, it.snapshot.cursor, *it.snapshot.births]
        arrays[f"checkpoint.{at}.place"] = np.array(place, np.int64)
        arrays[f"checkpoint.{at}.state"] = it.snapshot.state
    for branch in timeline.branches:
        samples, losses, key = (
            branch.history.samples,
            branch.history.losses,
            f"branch.{branch.number}",
        )
        arrays |= {f"{key}.{name}": samples[name].copy() for name in samples.dtype.names or ()}
        arrays[f"{key}.batch_losses"] = losses.table[
            :, : losses.recorded // losses.width + 1
        ].copy()
        arrays[f"{key}.batch_span"] = np.array([losses.width, losses.recorded], np.int64)
    return save(arrays | {"crc32": np.array([_checksum(arrays)], np.int64)})


def _read_arrays(folder: Path) -> dict[str, Array]:
    try:
        arrays = load((folder / ARRAYS).read_bytes())
        if arrays.pop("crc32").tolist() != [_checksum(arrays)]:
            raise _damaged(ARRAYS, "wrong checksum")
    except (SafetensorError, KeyError, ValueError, FileNotFoundError) as error:
        raise _damaged(ARRAYS, error) from None
    return arrays


def _history(arrays: dict[str, Array], key: str, hidden: tuple[int, ...]) -> History:
    samples = np.empty(len(arrays[f"{key}.step"]), sample_type(hidden))
    for name in samples.dtype.names or ():
        samples[name] = arrays[f"{key}.{name}"]
    losses, table = BatchLosses(), arrays[f"{key}.batch_losses"]
    losses.width, losses.recorded = arrays[f"{key}.batch_span"].tolist()
    losses.table[:, : table.shape[1]] = table
    return History(samples, losses)


def _branches(journal: Journal, arrays: dict[str, Array], scenario: Scenario) -> list[Branch]:
    branches: list[Branch] = []
    for number, saved in enumerate(journal.branches):
        start, end = Position(*saved.start), Position(*saved.end)
        shared = [] if saved.parent is None else branches[saved.parent].changes[: start.made]
        own = [read_event(table, at) for at, table in enumerate(saved.changes, 1)]
        if saved.parent is None or f"branch.{number}.step" in arrays:
            history = _history(arrays, f"branch.{number}", scenario.settings.hidden)
        else:  # forked since the arrays were last written
            history = branches[saved.parent].history.until(start.step)
        branches.append(
            Branch(number, saved.parent, start, end, shared + own, history, saved.diverges)
        )
    return branches


def _checkpoints(arrays: dict[str, Array]) -> list[Checkpoint]:
    checkpoints: list[Checkpoint] = []
    while (key := f"checkpoint.{len(checkpoints)}") + ".place" in arrays:
        branch, step, made, cursor, *births = arrays[f"{key}.place"].tolist()
        snapshot = Snapshot(step, cursor, tuple(births), arrays[f"{key}.state"])
        checkpoints.append(Checkpoint(branch, Position(step, made), snapshot))
    return checkpoints


@dataclass(frozen=True)
class Reopened:
    session: Session
    goal: Position
    """Where the run stood. After a crash the runner is short of it, and must catch up."""
    same_data: bool


def read_session(folder: Path, progress: Progress = unwatched) -> Reopened:
    read_journal(folder)  # a newer format is refused as that, before its arrays look damaged
    # In this order, the journal is never older than the arrays, even while another instance saves.
    arrays, journal = _read_arrays(folder), read_journal(folder)
    scenario = from_document(journal.scenario, journal.name, folder)
    data = scenario_data(scenario, progress=progress)
    if layer_sizes(scenario.settings, data) != journal.sizes:
        raise InputError(f"{scenario.settings.source} has changed, and no longer fits the network")
    try:
        branches = _branches(journal, arrays, scenario)
        origin, latest, *others = _checkpoints(arrays)
        timeline = Timeline(Setup.initial(scenario.settings), origin.snapshot, branches)
        timeline.keep(others)
        session, goal = Session(scenario, data, timeline), Position(*journal.position)
        session.runner.restore(latest, branches[latest.branch])
        session.runner.head_for(branches[journal.branch], goal)
    except (KeyError, IndexError, ValueError) as error:
        raise _damaged(ARRAYS, f"it does not match {JOURNAL}: {error}") from None
    return Reopened(session, goal, data.sha256 == journal.data_sha256)
