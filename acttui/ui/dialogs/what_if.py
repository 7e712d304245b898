"""The `f` form: which setting to fork on, and the values to try."""

from acttui.errors import InputError
from acttui.protocol.commands import WhatIf
from acttui.protocol.controls import Controls
from acttui.protocol.frame import Frame
from acttui.protocol.run_info import RunInfo
from acttui.ui.dialogs.dialog import PresetForm


def _offer(line: str, frame: Frame, layer: int | None) -> str | None:
    """None if the layer has no such setting, as ReLU has no α."""
    values = frame.values.get(line.partition("=")[0])
    if values is None:
        return line
    now = values[min(layer or 1, len(values)) - 1] if values else None
    if not isinstance(now, float):
        return None if now is None else line
    return line.format(tenth=f"{now / 10:g}", now=f"{now:g}", tenfold=f"{now * 10:g}")


class WhatIfForm(PresetForm[WhatIf]):
    hint = "↑↓ or type your own · enter races them · esc cancels"

    def __init__(self, info: RunInfo, frame: Frame, layer: int | None) -> None:
        texts = [text for line in info.what_ifs if (text := _offer(line, frame, layer))]
        super().__init__([(text, text) for text in texts or [""]])
        self._controls, self._layer = Controls(info.controls).changeable(), layer
        self.show_step(frame.step)

    def show_step(self, step: int) -> None:
        where = f", in layer {self._layer}" if self._layer else ""
        self.heading = f"What if, from step {step:,}{where}"
        for box in self.query("#dialog"):
            box.border_title = self.heading

    def answer(self) -> WhatIf:
        name, choices = self._controls.parse_choices(self.line.value)
        if len(choices) < 2:
            raise InputError("give two or more values, separated by commas")
        return WhatIf(name, choices, self._layer)
