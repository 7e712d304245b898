"""The `e` form: data, network and the settings that have no key of their own."""

from collections.abc import Iterable
from functools import partial
from itertools import groupby
from typing import Any, ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Input, Label, Static

from acttui.protocol.commands import Steer
from acttui.protocol.controls import Control, Controls
from acttui.protocol.frame import Frame
from acttui.protocol.kinds import show_value
from acttui.protocol.run_info import RunInfo
from acttui.ui.dialogs.dialog import Form


def _consequence(is_saved: bool, control: Control) -> str:
    if control.scope == "run":
        return "These start a new run" + ("; this one stays saved" if is_saved else "")
    if control.redraws:
        return "These redraw the weights; the step count goes on"
    return "These apply as the run goes on"


class EditForm(Form[Steer]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]
    heading, hint = "Edit", "tab or ↑↓ moves · → completes · enter applies · esc cancels"

    def __init__(self, info: RunInfo, frame: Frame) -> None:
        super().__init__()
        self._consequence = partial(_consequence, info.is_saved)
        places = {control: control.form_place for control in info.controls if control.form_place}
        self._controls = Controls(sorted(places, key=places.__getitem__))
        self._before = {
            name: show_value(next(iter(frame.values.get(name, ())), None))
            for name in self._controls
        }

    def contents(self) -> Iterable[Widget]:
        for heading, group in groupby(self._controls.values(), self._consequence):
            yield Label(heading, classes="heading")
            yield Grid(*(part for it in group for part in self._field(it)), classes="fields")
        yield Static(id="about", classes="aside", markup=False)
        yield self.problem_line()

    def _field(self, control: Control) -> tuple[Widget, Widget]:
        name, words = control.name, SuggestFromList(control.suggestions or control.kind.choices)
        return Label(name), Input(self._before[name], name=name, suggester=words, compact=True)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if control := self._controls.get(event.widget.name or ""):
            wants = ", ".join(control.suggestions) or control.kind.wants
            self.query_one("#about", Static).update(f"{control.help}: {wants}")

    def answer(self) -> Steer | None:
        values: dict[str, Any] = {}
        for field in self.query(Input):
            control, text = self._controls[field.name or ""], field.value.strip()
            if text != self._before[control.name]:
                is_cleared = not text and control.default is None and control.scope == "run"
                values[control.name] = (
                    None if is_cleared else control.kind.parsed(control.name, text)
                )
        return Steer(values) if values else None
