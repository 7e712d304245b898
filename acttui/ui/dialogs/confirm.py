"""A question that only `y` says yes to."""

from collections.abc import Iterable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Static

from acttui.protocol.messages import Confirm, Question
from acttui.text import printable
from acttui.ui.dialogs.dialog import Dialog


class YesOrNo(Dialog[Confirm]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "yes", priority=True),
        Binding("n,q,enter", "cancel", priority=True),
    ]

    def __init__(self, question: Question) -> None:
        super().__init__()
        self.heading, self._text, self.hint = question.heading, question.text, question.hint

    def contents(self) -> Iterable[Widget]:
        yield Static(printable(self._text), markup=False)

    def action_yes(self) -> None:
        self.close(Confirm())
