"""Scenarios as TOML."""

import os
import tomllib
from dataclasses import fields, replace
from importlib import resources
from pathlib import Path
from typing import Any

import msgspec
lazy import tomlkit

from acttui.data.catalogue import BUILT_IN
from acttui.errors import InputError, about, unknown
from acttui.files import read_text
from acttui.protocol.commands import WeightValue
from acttui.protocol.kinds import Kind, one_of, whole
from acttui.scenario.changes import Event
from acttui.scenario.result import Expectation
from acttui.scenario.scenario import Page, Recorded, Scenario, resolve_paths
from acttui.scenario.settings import (
    CHANGEABLE,
    CONTROLS,
    FLAG,
    MAX_LAYERS,
    MAX_STEPS,
    SETTINGS,
    TEXT,
    Settings,
)
from acttui.scenario.shape import shaped_by_the_weights
from acttui.text import quoted

FORMAT = 1
_MAX_BYTES = 20_000_000
_SECTIONS = ("data", "model", "train")
_TOP_KEYS = (
    *("format", "title", "next", "lock", "hide_findings", "handout"),
    *("event", "expect", "page", "recorded", *_SECTIONS),
)
_LOCK = replace(one_of([*CONTROLS, "edit"]), wants="a list of settings' names", shape="list")
_WORDS = Kind("str", "text in quotes")


def shipped_scenarios() -> dict[str, Path]:
    folder = Path(str(resources.files("acttui.scenarios")))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_scenario(scenario: str | os.PathLike[str], **settings: Any) -> Scenario:
    """Read a scenario file, or the shipped one of that name. Keywords replace its settings."""
    path = Path(scenario)
    with about(scenario):
        is_name = not path.suffix and str(scenario) == path.name
        is_shipped = is_name and not path.is_file() and not path.is_fifo()
        if is_shipped:
            shipped, name = shipped_scenarios(), path.name.replace("_", "-")
            if name not in shipped:
                raise InputError(f"no such file, and an {unknown('scenario', name, shipped)}")
            path = shipped[name]
        try:
            text = read_text(path, _MAX_BYTES, "utf-8" if is_shipped else None).text
            document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            hint = (
                "; write paths with / or in 'single quotes'"
                if "\\" in str(error) or "hex" in str(error)
                else ""
            )
            raise InputError(f"not valid TOML: {error}{hint}") from None
        loaded = from_document(document, path.stem, path.parent)
    return replace(loaded, origin=str(scenario), file=str(path.absolute())).with_settings(settings)


def from_document(document: dict[str, Any], name: str, folder: Path) -> Scenario:
    version = whole(1, MAX_STEPS).checked("format", document.get("format", FORMAT))
    if version > FORMAT:
        raise InputError(f"format {version} needs a newer acttui; this one reads format {FORMAT}")
    values = _settings({k: v for k, v in document.items() if k not in _TOP_KEYS}, "")
    for section in _SECTIONS:
        with about(f"[{section}]"):
            values |= _settings(_table(document.get(section, {})), section)
    events = [read_event(table, number) for number, table in _tables(document, "event")]
    following = TEXT.checked("next", document["next"]) if "next" in document else None
    if following and following.endswith(".toml"):
        following = str((folder / following).absolute())
    recorded = None
    if "recorded" in document:
        recorded = _record(document["recorded"], Recorded, "[recorded]")
    if recorded and recorded.is_from_0_1:
        events = [event.as_made_by_0_1() for event in events]
    return Scenario(
        name,
        _WORDS.checked("title", document.get("title", "")),
        Settings(**shaped_by_the_weights(resolve_paths(values, folder), Settings())),
        tuple(sorted(events, key=lambda event: event.step)),
        tuple(_record(it, Expectation, f"expect {n}") for n, it in _tables(document, "expect")),
        tuple(_record(it, Page, f"page {n}") for n, it in _tables(document, "page")),
        following,
        _LOCK.checked("lock", document.get("lock", [])),
        FLAG.checked("hide_findings", document.get("hide_findings", False)),
        FLAG.checked("handout", document.get("handout", False)),
        recorded,
    )


def _table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"must be a table of keys, not {quoted(value)}")
    return value


def _tables(document: dict[str, Any], key: str) -> list[tuple[int, Any]]:
    tables = document.get(key, [])
    if not isinstance(tables, list):
        raise InputError(f"write each {key} under its own [[{key}]], with two brackets")
    return list(enumerate(tables, 1))


def _settings(table: dict[str, Any], section: str) -> dict[str, Any]:
    here = [name for name, setting in SETTINGS.items() if setting.section == section]
    for key in table:
        if key in SETTINGS and key not in here:
            home = SETTINGS[key].section
            raise InputError(
                f"{key} belongs {f'under [{home}]' if home else 'at the top of the file'}"
            )
        if key not in here:
            raise unknown("key", key, here if section else [*here, *_TOP_KEYS])
    return SETTINGS.checked(table)


def read_event(table: object, number: int) -> Event:
    with about(f"event {number}"):
        values = dict(_table(table))
        if strange := values.keys() - {"step", "layer", "note", "edit", *CONTROLS}:
            raise unknown("key", min(strange), ["step", "layer", "note", "edit", *CHANGEABLE])
        if "step" not in values:
            raise InputError("give the `step` at which it applies")
        step = whole(0, MAX_STEPS).checked("step", values.pop("step"))
        layer = (
            whole(1, MAX_LAYERS).checked("layer", values.pop("layer"))
            if "layer" in values
            else None
        )
        note = _WORDS.checked("note", values.pop("note", ""))
        edit = converted(values.pop("edit", []), tuple[WeightValue, ...], "edit")
        return Event.of(step, CHANGEABLE.checked(values) | {"edit": edit}, layer, note)


def _record[T](table: object, kind: type[T], place: str) -> T:
    with about(place):
        known = kind.__annotations__
        if strange := _table(table).keys() - known:
            raise unknown("key", min(strange), known)
    return converted(table, kind, place)


def converted[T](value: object, kind: type[T], place: str) -> T:
    with about(place):
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            raise InputError(str(error).replace("$.", "").replace(" | null", "")) from None


def event_table(event: Event) -> dict[str, Any]:
    table = {"step": event.step, "layer": event.layer, **event.values, "note": event.note or None}
    return {key: value for key, value in table.items() if value is not None}


def _given(record: Any) -> dict[str, Any]:
    values = {item.name: (getattr(record, item.name), item.default) for item in fields(record)}
    return {name: value for name, (value, default) in values.items() if value != default}


# Written even at their defaults, so that a reader sees them.
_ALWAYS = ("seed", "source", "hidden", "activation", "init", "optimizer", "lr", "batch_size")


def to_document(scenario: Scenario, folder: Path | None = None) -> dict[str, Any]:
    """The scenario as plain data, with its paths relative to `folder` if one is given."""
    document: dict[str, Any] = {"format": FORMAT}
    if scenario.title:
        document["title"] = scenario.title
    settings = replace(scenario.settings, init=scenario.settings.first_init)
    given = _given(settings)
    for name, control in SETTINGS.items():
        if name in given or name in _ALWAYS:
            value = getattr(settings, name)
            if folder and name in ("source", "weights") and value not in BUILT_IN:
                value = _relative(Path(value), folder.resolve())
            table = document.setdefault(control.section, {}) if control.section else document
            table[name] = value
    rest = {
        "event": [event_table(event) for event in scenario.events],
        "expect": [_given(expectation) for expectation in scenario.expectations],
        "recorded": scenario.recorded and _given(scenario.recorded),
    }
    return document | {key: value for key, value in rest.items() if value}


def lesson_document(lesson: Scenario, folder: Path) -> dict[str, Any]:
    """With its pages, and all else that only a lesson has."""
    own = {
        "next": lesson.next,
        "lock": lesson.lock,
        "hide_findings": lesson.hide_findings,
        "handout": lesson.is_handout,
        "page": [_given(page) for page in lesson.pages],
    }
    document = to_document(lesson, folder)
    if lesson.settings.init is None:  # it may depend on the data
        del document["model"]["init"]
    return document | {key: value for key, value in own.items() if value}


def _relative(path: Path, folder: Path) -> str:
    nearby = path.is_relative_to(folder.parent)
    return Path(os.path.relpath(path, folder) if nearby else path).as_posix()


def to_toml(scenario: Scenario, folder: Path) -> str:
    return tomlkit.dumps(to_document(scenario, folder))
