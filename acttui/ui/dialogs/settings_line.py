"""The `:` line."""

from collections.abc import Iterable
from typing import Any

from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Input

from acttui.errors import InputError
from acttui.scenario.settings import ANY_KEY, CHANGEABLE, parse_line
from acttui.ui.dialogs.dialog import Form


class _Completer(Suggester):
    async def get_suggestion(self, value: str) -> str | None:
        name, equals, start = value.rpartition(" ")[2].partition("=")
        if not equals:
            words, start = [f"{key}=" for key in CHANGEABLE | ANY_KEY], name
        else:
            words = list(ANY_KEY[name].kind.choices) if name in ANY_KEY else []
        match = next((word for word in words if start and word.startswith(start)), None)
        return match and value + match[len(start) :]


class SettingsLine(Form[dict[str, Any] | InputError]):
    heading, hint = "Type settings", "→ completes · enter applies · esc cancels"

    def contents(self) -> Iterable[Widget]:
        example = "activation=elu lr=3e-3     layer=2 alpha=0.2     hidden=16,16"
        yield Input(placeholder=example, suggester=_Completer(case_sensitive=True), compact=True)

    def answer(self) -> dict[str, Any] | InputError | None:
        line = self.query_one(Input).value
        try:
            values = parse_line(line) if line.strip() else None
        except InputError as error:
            return error
        if values and values.keys() == {"layer"}:
            return InputError("say what to change in that layer, such as layer=2 activation=elu")
        return values
