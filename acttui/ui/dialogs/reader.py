"""Text to read and scroll: the help, and the findings in full."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from acttui.draw.canvas import without_marks
from acttui.live.frame import Frame
from acttui.text import number
from acttui.ui.dialogs.dialog import Dialog
from acttui.ui.keys import KEYS, Key

_WORDS = {
    "z": "a unit's input: its weighted sum plus its bias",
    "dead": "slope exactly 0 on every training row, so it cannot learn",
    "inactive": "z ≤ 0 on every training row; includes the dead",
    "saturated": "in a smooth flat tail on at least 75% of the rows",
    "dormant": "mean output at most a tenth of its layer's average",
    "≈  ≤": "from a sample of a large set; pause for the exact figure",
}
_KEY, _HEADING = "bold $accent", "bold $primary"


class Reader(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q,question_mark,f1,enter,d", "cancel", priority=True)
    ]
    hint = "↑↓ scrolls · esc closes"

    def __init__(self, heading: str, lines: list[Content]) -> None:
        super().__init__()
        self.heading, self._lines = heading, lines

    def contents(self) -> Iterable[Widget]:
        yield Static(Content("\n").join(self._lines))


def help_screen() -> Reader:
    def cell(key: Key | None, width: int) -> Content:
        return (
            Content.assemble((f"{key.shown:>{width}} ", _KEY), f"{key.help:<28}")
            if key
            else Content(" " * (width + 29))
        )

    groups, lines = list(KEYS.items()), []
    for (left_name, left), (right_name, right) in zip(groups[::2], groups[1::2], strict=True):
        lines.append(Content.styled(f"{'':7}{left_name:<37}{right_name}", _HEADING))
        lines += [(cell(a, 6) + cell(b, 8)).rstrip() for a, b in zip_longest(left, right)]
        lines.append(Content())
    lines += [
        Content.assemble((f"{word:>10} ", _HEADING), meaning) for word, meaning in _WORDS.items()
    ]
    return Reader("Help", lines)


def findings_screen(frame: Frame) -> Reader:
    lines = []
    for finding in frame.findings:
        kind = Content.styled(finding.kind.replace("_", " "), "bold $error")
        lines += [
            kind,
            Content(finding.message),
            Content(f"→ {without_marks(finding.remedy)}"),
            Content(),
        ]
    if collapse := frame.reading.collapse:
        lines.append(
            Content.styled("The single layer that gives the same outputs (scaled inputs)", _HEADING)
        )
        for weights, bias in zip(collapse.weights[:12], collapse.bias, strict=False):
            shown = "".join(f"{number(w, 2):>8}" for w in weights[:6]) + " …" * (len(weights) > 6)
            lines.append(Content(f"w {shown}   b {number(bias, 2)}"))
        lines.append(
            Content(f"Its logits are within {number(collapse.error, 2)} of the network's.")
        )
    nothing = "A possible fault is being checked." if frame.checking else "Nothing looks wrong."
    return Reader(f"Findings at step {frame.position.step:,}", lines or [Content(nothing)])
