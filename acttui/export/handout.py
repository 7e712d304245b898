"""A lesson without its answers, to give to learners."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import tomlkit

from acttui.errors import InputError
from acttui.export.formats import protected_paths
from acttui.guard import Guard, Output
from acttui.scenario.file import lesson_document
from acttui.scenario.lessons import parts_of, repairs
from acttui.scenario.scenario import Page, Scenario
from acttui.text import listing
from acttui.train.replay import Replay, scenario_data
from acttui.train.sources import input_files


def _pages_to_give(pages: tuple[Page, ...]) -> tuple[Page, ...]:
    """Pages after a question or a repair may give it away, so only those that set a task stay."""
    given, is_explaining = [], False
    for page in pages:
        is_marked = bool(page.choices) or page.repair
        is_safe = page.do or not is_explaining
        if is_marked or (is_safe if page.handout is None else page.handout):
            given.append(replace(page, answer=None, handout=None))
        is_explaining |= is_marked
    return tuple(given)


def without_answers(part: Scenario) -> Scenario:
    """A repair's model answer goes too, and so do all expectations but its goal."""
    first_repair = min((part.pages[at].step for at in repairs(part)), default=None)
    events = [it for it in part.events if first_repair is None or it.step < first_repair]
    pages = [
        page
        for page in _pages_to_give(part.pages)
        if not page.do or any(event.step == page.step for event in events)
    ]
    if first_repair is not None and any(page.step > first_repair for page in pages):
        raise InputError(
            f"{part.origin}: without the model repair, the pages after step {first_repair:,} would "
            "show a network that is still broken; move them to a further part, with `next`"
        )
    return replace(
        part,
        title=part.title or part.name,
        events=tuple(replace(event, note="") for event in events if event.changes),
        expectations=tuple(part.goals) if repairs(part) else (),
        pages=tuple(pages),
        recorded=None,
        is_handout=True,
    )


def doubts_about(part: Scenario) -> Iterator[str]:
    """What its teacher should know before giving it out."""
    steps = [part.pages[at].step for at in repairs(part)]
    model_answer = {name for it in part.events if it.step in steps for name in it.values}
    if locked := sorted(model_answer.intersection(part.lock)):
        yield f"{part.origin}: the model repair changes {listing(locked)}, which is locked"
    if model_answer:
        for failure in Replay(part, scenario_data(part)).run()[0].failures:
            yield f"{part.origin}: with the model repair, {failure}"


def write_handout(lesson: Scenario, path: Path, force: bool) -> list[Path]:
    """Later parts go in NAME-2.toml and so on, and files that it reads are copied beside them."""
    if path.suffix != ".toml":
        raise InputError(f"{path}: a handout's name must end in .toml")
    parts, folder = parts_of(lesson), path.absolute().parent
    guard = Guard(protected_paths(parts), force)
    later = (path.with_stem(f"{path.stem}-{number}") for number in range(2, len(parts) + 1))
    handouts = [*map(without_answers, parts)]
    outputs = [guard.allow(it) for it in (path, *later)]
    copies: dict[Path, Output] = {}
    for file in dict.fromkeys(file for part in parts for file in input_files(part.settings)):
        if not file.resolve().is_relative_to(folder.resolve()):
            copies[file] = guard.allow(path.with_name(file.name))

    def beside(file: str | None) -> str | None:
        return str(folder / Path(file).name) if file and Path(file) in copies else file

    for original, copy in copies.items():
        with copy.writing() as scratch:
            shutil.copyfile(original, scratch)
    for part, output, following in zip(handouts, outputs, [*outputs[1:], None], strict=True):
        settings = part.settings
        is_a_copied_folder = any(file.parent == Path(settings.source) for file in copies)
        source = str(folder) if is_a_copied_folder else str(beside(settings.source))
        given = replace(
            part,
            settings=replace(settings, source=source, weights=beside(settings.weights)),
            next=following.path.name if following else None,
        )
        output.write(tomlkit.dumps(lesson_document(given, folder)))
    return [it.path for it in (*outputs, *copies.values())]
