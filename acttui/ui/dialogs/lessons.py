"""The menu of lessons."""

import re
from collections.abc import Iterable

from textual.widget import Widget
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from acttui.scenario.file import load_scenario
from acttui.scenario.lessons import course
from acttui.ui.dialogs.dialog import Dialog


class LessonMenu(Dialog[str]):
    """Answers with a lesson's name, or with nothing to leave the lesson in progress."""

    AUTO_FOCUS = "OptionList"
    heading, hint = "Lessons", "↑↓ choose · enter starts · esc closes"

    def __init__(self, after: str, in_lesson: bool) -> None:
        super().__init__()
        self._names = [*course().values(), *[""] * in_lesson]
        done = re.match(r"lesson-(\d+)", after)
        self._first = int(done[1]) % len(course()) if done else 0

    def contents(self) -> Iterable[Widget]:
        options = [
            Option(
                f"{place:>2}  {load_scenario(name).title}"
                if name
                else "    Leave this lesson, and keep the run"
            )
            for place, name in enumerate(self._names, 1)
        ]
        menu = OptionList(*options, markup=False, compact=True)
        menu.highlighted = self._first
        yield menu
        yield Static(
            "Each takes a few minutes, in the real dashboard. Every key still works.",
            classes="aside",
        )

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.close(self._names[event.option_index])
