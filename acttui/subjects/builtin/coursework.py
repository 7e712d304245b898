"""A learner's way through all the parts of a lesson, and the work that they have to show for it."""

from pathlib import Path

from msgspec import structs

from acttui.errors import InputError, about
from acttui.export.formats import protected_paths
from acttui.guard import Guard
from acttui.scenario.file import shipped_scenarios
from acttui.scenario.hand_in import Answer, Bookmark, HandIn, Repair, read_hand_in
from acttui.scenario.lessons import course, load_lesson, parts_of, questions, repairs
from acttui.scenario.scenario import Scenario
from acttui.store.lessons_done import lessons_done, note_done
from acttui.subjects.builtin.lesson import Lesson
from acttui.writing import write_whole

_BEGUN = "begun"


class Coursework:
    def __init__(self, first: Scenario, hand_in: str = "", earlier: HandIn | None = None) -> None:
        """A hand-in that exists is gone on with."""
        self.parts, self.hand_in, self.problem = parts_of(first), hand_in, ""
        is_shipped = str(shipped_scenarios().get(first.name)) == first.file
        self.name = first.name if is_shipped else first.file
        self.work = earlier.checked(self.parts) if earlier else HandIn.empty(self.parts)
        self._written: HandIn | None = None
        if hand_in:
            path = Guard(protected_paths(self.parts), force=True).allow(Path(hand_in)).path
            self._take_in(path)
        self._write()
        self.done = lessons_done()

    @staticmethod
    def resumed(place: Bookmark) -> tuple[Coursework, Lesson]:
        coursework = Coursework(load_lesson(place.lesson), place.hand_in, place.work)
        parts = coursework.parts
        if place.part >= len(parts) or place.furthest >= len(parts[place.part].pages):
            raise InputError("it no longer has that page")
        lesson = coursework.lesson(place.part)
        lesson.index, lesson.furthest = place.page, place.furthest
        lesson.guesses = place.guesses | lesson.guesses
        return coursework, lesson

    def lesson(self, part: int) -> Lesson:
        lesson = Lesson(self.parts[part], part, must_answer=bool(self.hand_in))
        asked = questions(lesson.scenario)
        own = (it for it in self.work.answer if it.part == part + 1)
        lesson.guesses = {asked[it.number - 1]: it.choice for it in own}
        return lesson

    def has_repaired(self, lesson: Lesson) -> bool:
        return any((it.part, it.number) == lesson.place_of_repair for it in self.work.repair)

    def note(self, lesson: Lesson, repair: Repair | None, is_still: bool) -> Bookmark:
        """A repair that is still training replaces none, so the file is seldom written."""
        asked = questions(lesson.scenario)
        answers = [
            Answer(lesson.part + 1, asked.index(at) + 1, it)
            for at, it in lesson.guesses.items()
            if at in asked
        ]
        self.work = _joined(self.work, structs.replace(self.work, answer=answers))
        has_seen_the_answer = lesson.furthest > lesson.index and not lesson.scenario.is_handout
        if repair and not has_seen_the_answer and (is_still or not self.has_repaired(lesson)):
            self.work = _joined(structs.replace(self.work, repair=[repair]), self.work)
        self._write()
        self._note_standing(lesson)
        place = lesson.part, lesson.index, lesson.furthest
        return Bookmark(self.name, *place, dict(lesson.guesses), self.work, self.hand_in)

    def _take_in(self, path: Path) -> None:
        """What the file has, from an earlier sitting or from one that is still open."""
        with about(path):
            if path.exists() and path.stat().st_size:
                joined = _joined(read_hand_in(path, self.parts), self.work)
                self.work = _joined(structs.replace(joined, repair=self.work.repair), joined)

    def _write(self) -> None:
        if self.hand_in and self.work != self._written:
            try:
                self._take_in(Path(self.hand_in))
                write_whole(Path(self.hand_in), self.work.to_toml())
                self._written, self.problem = self.work, ""
            except InputError as error:
                self.problem = f"Your hand-in is not being written: {error}"

    @property
    def is_homework(self) -> bool:
        return bool(self.hand_in) or self.parts[0].is_handout

    @property
    def out_of(self) -> int:
        return sum(len(questions(part)) + len(repairs(part)) for part in self.parts)

    def _note_standing(self, lesson: Lesson) -> None:
        if self.name not in course().values():
            return
        standing = self.done.get(self.name, _BEGUN)
        if lesson.part == len(self.parts) - 1 and lesson.is_last_page:
            right = sum(it.is_right(self.parts) for it in self.work.answer)
            standing = f"✓ {right + len(self.work.repair)} of {self.out_of}"
        if standing != self.done.get(self.name):
            self.done[self.name] = standing
            note_done(self.name, standing)

    def parting_note(self) -> str:
        if not self.hand_in:
            return "To keep your work, take it again with --hand-in FILE.toml."
        done = len(self.work.answer) + len(self.work.repair)
        return (
            self.problem or f"{Path(self.hand_in).name} has work on {done} of {self.out_of} tasks."
        )


def _joined(first: HandIn, second: HandIn) -> HandIn:
    """Where both have an entry, the first's stands."""
    answers = {(it.part, it.number): it for it in (*second.answer, *first.answer)}
    mended = {(it.part, it.number): it for it in (*second.repair, *first.repair)}
    return structs.replace(
        first,
        answer=[answers[place] for place in sorted(answers)],
        repair=[mended[place] for place in sorted(mended)],
    )
