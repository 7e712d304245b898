"""A question that only `y` says yes to."""

from collections.abc import Iterable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Static

from acttui.live.commands import Confirmed
from acttui.live.frame import Question
from acttui.text import printable
from acttui.ui.dialogs.dialog import Dialog


class Confirm(Dialog[Confirmed]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "yes", priority=True),
        Binding("n,q,enter", "cancel", priority=True),
    ]
    heading, hint = "Leave this run?", "y leaves it · n keeps it, and w can write it elsewhere"

    def __init__(self, question: Question) -> None:
        super().__init__()
        self._question = question

    def contents(self) -> Iterable[Widget]:
        yield Static(printable(self._question.text), markup=False)

    def action_yes(self) -> None:
        self.close(Confirmed(self._question.command))
