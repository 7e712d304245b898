"""On quitting: is the program to stop, or to go on?"""

from collections.abc import Iterable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from acttui.ui.dialogs.dialog import Dialog

_CHOICES = {
    "l": "leave it running, with your changes; acttui attach comes back",
    "s": "stop it: as ctrl+c would, and more firmly each further time",
}


class StopOrLeave(Dialog[bool]):
    """True is to stop it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "choose(True)", priority=True),
        Binding("l,q,enter", "choose(False)", priority=True),
    ]
    heading, hint = "The program is still running", "s stops it · l leaves it · esc stays here"

    def contents(self) -> Iterable[Widget]:
        for key, meaning in _CHOICES.items():
            yield Static(Content.assemble((f"{key}  ", "bold $accent"), meaning))

    def action_choose(self, stop: bool) -> None:
        self.close(stop)
