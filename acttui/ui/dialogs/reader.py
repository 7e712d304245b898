"""Text to read and scroll: the help, and the findings in full."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from acttui.draw.canvas import without_marks
from acttui.protocol.commands import Browse
from acttui.protocol.frame import Frame
from acttui.protocol.messages import Opened
from acttui.text import number, printable
from acttui.ui.dialogs.dialog import Dialog
from acttui.ui.keys import Key, key_groups
from acttui.ui.panels.messages import remedy_in_keys

_WORDS = {
    "z": "a unit's input: its weighted sum plus its bias",
    "dead": "slope exactly 0 on every training row, so it cannot learn",
    "inactive": "z ≤ 0 on every training row; includes the dead",
    "saturated": "in a smooth flat tail on at least 75% of the rows",
    "dormant": "mean output at most a tenth of its layer's average",
    "bal.": "per class: the mean of each class's own accuracy",
    "≈ ≤ ≲": "from a sample of a large set; pause for the exact figure",
}
_WORDS_FOR_A_PROGRAM = {word: it for word, it in _WORDS.items() if word != "bal."} | {
    "z": "the input of an activation; a unit is a feature, or a convolution's channel",
    "dead": "not seen to fire in the latest rows, and the slope there is 0",
    "inactive": "z ≤ 0 on all of the latest rows seen; includes the dead",
    "≈  ≤": "from a sample of the program's own training batches",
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


def help_screen(run: Opened) -> Reader:
    def cell(key: Key | None, width: int) -> Content:
        shown, told = (key.shown, key.help) if key else ("", "")
        return Content.assemble((f"{shown:>{width}} ", _KEY), f"{told:<28}")

    groups, lines = list(key_groups(run).items()), []
    pairs = zip_longest(groups[::2], groups[1::2], fillvalue=("", list[Key]()))
    for (left_name, left), (right_name, right) in pairs:
        lines.append(Content.styled(f"{'':7}{left_name:<37}{right_name}", _HEADING))
        lines += [(cell(a, 6) + cell(b, 8)).rstrip() for a, b in zip_longest(left, right)]
        lines.append(Content())
    words = _WORDS_FOR_A_PROGRAM if run.can(Browse) else _WORDS
    lines += [
        Content.assemble((f"{word:>10} ", _HEADING), meaning) for word, meaning in words.items()
    ]
    return Reader("Help", lines)


def findings_screen(run: Opened, frame: Frame) -> Reader:
    lines, remedies = [], set()
    for finding in frame.findings:
        kind = Content.styled(finding.kind.replace("_", " "), "bold $error")
        if finding.symptom_of:
            kind += Content.styled(f", a symptom of {finding.symptom_of.replace('_', ' ')}", "dim")
        lines += [kind, Content(printable(finding.message))]
        if (remedy := remedy_in_keys(finding, run)) and remedy not in remedies:
            remedies.add(remedy)
            lines.append(Content(f"→ {printable(without_marks(remedy))}"))
        lines.append(Content())
    if collapse := frame.reading.collapse:
        lines.append(
            Content.styled("The single layer that gives the same outputs (scaled inputs)", _HEADING)
        )
        for weights, bias in zip(collapse.weights[:12], collapse.bias, strict=False):
            shown = "".join(f"{number(w, 2):>8}" for w in weights[:6])
            more = " …" if len(weights) > 6 else ""
            lines.append(Content(f"w {shown}{more}   b {number(bias, 2)}"))
        lines.append(
            Content(f"Its logits are within {number(collapse.error, 2)} of the network's.")
        )
    nothing = "A possible fault is being checked." if frame.checking else "Nothing looks wrong."
    if frame.reading.train.is_guessing and not frame.checking:
        nothing = "No better than guessing so far."
    lines = lines or [Content("No finding." if frame.remark else nothing), Content()]
    if frame.unseen:
        lines += [Content.styled("Not shown", _HEADING), *map(Content, frame.unseen)]
    return Reader(f"Findings at step {frame.step:,}", lines)
