"""The `f` form: which setting to fork on, and the values to try."""

from acttui.errors import InputError
from acttui.live.commands import WhatIf
from acttui.live.frame import Frame
from acttui.scenario.settings import CHANGEABLE, parse_choices
from acttui.ui.dialogs.dialog import PresetForm


class WhatIfForm(PresetForm[WhatIf]):
    hint = "↑↓ or type your own · enter races them · esc cancels"

    def __init__(self, frame: Frame, layer: int | None) -> None:
        now = frame.setup.layers[(layer or 1) - 1]
        texts = [
            "activation=relu,leaky_relu,elu",
            "activation=relu,tanh,sigmoid,gelu",
            f"lr={now.lr / 10:g},{now.lr:g},{now.lr * 10:g}",
            "optimizer=sgd,momentum,rmsprop,adam",
            "init=he,xavier,normal",
            "revive=redo,redraw",
            "weight_decay=0,0.001,0.01",
            *(["alpha=0.01,0.1,0.5"] if now.alpha is not None else []),
        ]
        super().__init__([(text, text) for text in texts])
        self._layer = layer
        self.show_step(frame.position.step)

    def show_step(self, step: int) -> None:
        where = f", in layer {self._layer}" if self._layer else ""
        self.heading = f"What if, from step {step:,}{where}"
        for box in self.query("#dialog"):
            box.border_title = self.heading

    def answer(self) -> WhatIf:
        name, choices = parse_choices(self.line.value, CHANGEABLE)
        if len(choices) < 2:
            raise InputError("give two or more values, separated by commas")
        return WhatIf(name, choices, self._layer)
