"""The `e` form: data, network and the settings that have no key of their own."""

from collections.abc import Iterable
from typing import Any, ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Input, Label, Static

from acttui.data.catalogue import BUILT_IN
from acttui.live.commands import Steer
from acttui.scenario.settings import CHANGEABLE, SETTINGS, Settings, parse_value, show_value
from acttui.ui.dialogs.dialog import Form

_GROUPS = {
    "These start a new run; this one stays saved": (
        *("source", "hidden", "target", "features", "samples", "noise"),
        *("classes", "test_fraction", "seed", "data_seed"),
    ),
    "These redraw the weights; the step count goes on": ("init_gain", "init_bias"),
    "These apply as the run goes on": ("batch_size", "lr", "weight_decay", "l1"),
}


class EditForm(Form[Steer]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]
    heading, hint = "Edit", "tab or ↑↓ moves · → completes · enter applies · esc cancels"

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._before = {name: show_value(getattr(settings, name)) for name in SETTINGS}

    def contents(self) -> Iterable[Widget]:
        for heading, names in _GROUPS.items():
            yield Label(heading, classes="heading")
            yield Grid(*(part for name in names for part in self._field(name)), classes="fields")
        yield Static(id="about", classes="aside", markup=False)
        yield self.problem_line()

    def _field(self, name: str) -> tuple[Widget, Widget]:
        words = BUILT_IN if name == "source" else SETTINGS[name].kind.choices
        field = Input(self._before[name], name=name, suggester=SuggestFromList(words), compact=True)
        return Label(name), field

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if name := event.widget.name:
            wants = ", ".join(BUILT_IN) if name == "source" else SETTINGS[name].kind.wants
            self.query_one("#about", Static).update(f"{SETTINGS[name].help}: {wants}")

    def answer(self) -> Steer | None:
        values: dict[str, Any] = {}
        for field in self.query(Input):
            name, text = field.name or "", field.value.strip()
            if text != self._before[name]:
                back_to_default = (
                    not text and getattr(Settings(), name) is None and name not in CHANGEABLE
                )
                values[name] = None if back_to_default else parse_value(name, text)
        return Steer(values) if values else None
