"""The `:` line."""

import re
from collections.abc import Callable, Iterable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Input

from acttui.errors import InputError, unknown
from acttui.protocol.commands import GoTo, Steer
from acttui.protocol.controls import Control, Controls
from acttui.protocol.kinds import Kind, split_at_commas, whole
from acttui.ui.dialogs.dialog import Form

_LAYER = Control("layer", Kind("str", "a layer's name", 1), "the one that the rest are for", "run")
_STEP = Control("step", whole(0, 10**12), "the one to go to", "run")
_NUMBER = whole(1, 100_000)
_EXAMPLES = (
    "activation=elu lr=3e-3",
    "layer=2 alpha=0.2",
    "hidden=16,16",
    "z*sigmoid(2*z)",
    "step=200",
)


class _Completer(Suggester):
    def __init__(self, controls: Controls) -> None:
        super().__init__(case_sensitive=True)
        self._controls = controls

    async def get_suggestion(self, value: str) -> str | None:
        controls, (name, equals, start) = self._controls, value.rpartition(" ")[2].partition("=")
        if not equals:
            words, start = [f"{key}=" for key in controls.changeable() | controls], name
        else:
            words = list(controls[name].kind.choices) if name in controls else []
        match = next((word for word in words if start and word.startswith(start)), None)
        return match and value + match[len(start) :]


class SettingsLine(Form[Steer | GoTo | InputError]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "recall", priority=True)]
    heading, hint = "Type settings", "→ completes · ↑ the last line · enter applies · esc cancels"
    _last_line = ""

    def __init__(
        self,
        controls: Iterable[Control],
        layer: int | None,
        names: list[str],
        can_seek: bool,
        show_draft: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._names, self._show_draft = names, show_draft
        self._controls, self._layer = (
            Controls([*controls, _LAYER, *([_STEP] if can_seek else [])]),
            layer,
        )

    def contents(self) -> Iterable[Widget]:
        examples = (it for it in _EXAMPLES if not isinstance(self._read(it), InputError))
        completer = _Completer(self._controls)
        yield Input(placeholder="     ".join(examples), suggester=completer, compact=True)

    def _is_a_formula(self, text: str) -> bool:
        control = self._controls.get("activation")
        return bool(control and control.kind.is_a_formula(text))

    def _spelled_out(self, line: str) -> str:
        """A number on its own is a step, and a formula is an activation."""
        line = line.strip()
        if line.isdigit():
            return f"step={line}"
        is_bare = not re.search(r"(?<![<>=!])=(?!=)", line) and re.search(r"\bz\b|\(", line)
        return f"activation={line}" if is_bare and self._is_a_formula(line) else line

    def on_input_changed(self, event: Input.Changed) -> None:
        typed = re.search(
            r"activation\s*=(.*?)([\s,;]+[\w.-]+\s*=(?!=)|$)", self._spelled_out(event.value)
        )
        text = typed[1].strip() if typed else ""
        is_one = len(split_at_commas(text)) == 1
        self._show_draft(text if is_one and self._is_a_formula(text) else "")

    def action_recall(self) -> None:
        field = self.query_one(Input)
        field.value, field.cursor_position = self._last_line, len(self._last_line)

    def on_unmount(self) -> None:
        self._show_draft("")

    def answer(self) -> Steer | GoTo | InputError | None:
        line = self.query_one(Input).value
        SettingsLine._last_line = line or self._last_line
        return self._read(line) if line.strip() else None

    def _number_of(self, name: str) -> int:
        if name in self._names:
            return self._names.index(name) + 1
        if "hidden" not in self._controls:  # the built-in network's go by number
            raise unknown("layer", name, self._names)
        return int(_NUMBER.parsed("layer", name))

    def _read(self, line: str) -> Steer | GoTo | InputError:
        """What is wrong is shown on the dashboard, so that the next keys are not taken as text."""
        try:
            values = self._controls.parse_line(self._spelled_out(line))
            if "layer" in values:
                values["layer"] = self._number_of(values["layer"])
        except InputError as error:
            return error
        if "step" in values:
            return GoTo(values["step"]) if len(values) == 1 else InputError("give step= on its own")
        fixed = [name for name in values if name != "layer" and self._controls[name].scope == "run"]
        if "layer" in values and fixed:
            return InputError(f"{fixed[0]} is set for the whole run, so leave out layer=")
        layer = values.pop("layer", self._layer)
        if not values:
            return InputError("say what to change in that layer, such as layer=2 activation=elu")
        return Steer(values, layer)
