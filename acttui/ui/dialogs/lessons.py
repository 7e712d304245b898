"""The menu of lessons."""

from collections.abc import Iterable, Sequence

from textual.widget import Widget
from textual.widgets import OptionList, Static

from acttui.protocol.commands import Learn
from acttui.ui.dialogs.dialog import Dialog


class LessonMenu(Dialog[Learn]):
    AUTO_FOCUS = "OptionList"
    heading, hint = "Lessons", "↑↓ choose · enter starts · esc closes"

    def __init__(
        self, lessons: Sequence[tuple[str, str]], done: dict[str, str], first: int, in_lesson: bool
    ) -> None:
        super().__init__()
        self._first, self._names = first, [name for name, _ in lessons]
        self._labels = [
            f"{place:>2}  {title:<46}{done.get(name, '')}"
            for place, (name, title) in enumerate(lessons, 1)
        ]
        if in_lesson:
            self._names.append("")
            self._labels.append("    Leave this lesson, and keep the run")

    def contents(self) -> Iterable[Widget]:
        menu = OptionList(*self._labels, markup=False, compact=True)
        menu.highlighted = self._first
        yield menu
        yield Static(
            "Each takes a few minutes, in the real dashboard. Every key still works.",
            classes="aside",
        )

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.close(Learn(self._names[event.option_index]))
