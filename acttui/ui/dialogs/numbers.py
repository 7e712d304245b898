"""A line for a few numbers: weights, an example's inputs, or logits."""

import re
from collections.abc import Iterable

from textual.widget import Widget
from textual.widgets import Input

from acttui.errors import InputError
from acttui.protocol.kinds import NUMBER
from acttui.text import counted, printable
from acttui.ui.dialogs.dialog import Form


class NumbersLine(Form[tuple[float, ...] | InputError]):
    hint = "spaces between them · enter applies · esc cancels"

    def __init__(self, heading: str, example: str, counts: range) -> None:
        super().__init__()
        self.heading, self._example, self._counts = printable(heading), printable(example), counts

    def contents(self) -> Iterable[Widget]:
        yield Input(placeholder=self._example, compact=True)

    def answer(self) -> tuple[float, ...] | InputError | None:
        """What is wrong is shown on the dashboard, so that the next keys are not taken as text."""
        text, counts = self.query_one(Input).value.replace("−", "-"), self._counts
        words = re.findall(r"[^\s,;()\[\]]+", text)
        if words and len(words) not in counts:
            wanted = f"{counts[0]} to " if len(counts) > 1 else ""
            return InputError(f"give {wanted}{counted(counts[-1], 'number')}, not {len(words)}")
        try:
            return tuple(NUMBER.parsed("each", word) for word in words) or None
        except InputError as error:
            return error
