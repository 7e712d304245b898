"""What the dialogs share: a titled box that escape closes, and a line for what is wrong."""

from collections.abc import Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static

from acttui.errors import InputError
from acttui.text import printable


class Dialog[T](ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel", priority=True)]
    AUTO_FOCUS = "Input, OptionList, VerticalScroll"
    heading = hint = ""

    def compose(self) -> ComposeResult:
        box = VerticalScroll(*self.contents(), id="dialog")
        box.can_focus = not isinstance(self, Form)
        box.border_title, box.border_subtitle = Content(self.heading), self.hint
        yield box

    def contents(self) -> Iterable[Widget]:
        return ()

    def show_step(self, step: int) -> None:
        """The run may make a few more steps before it hears that it is held."""

    def close(self, answer: T | None) -> None:
        if self.is_active:  # a second click may already be on its way
            self.dismiss(answer)

    def action_cancel(self) -> None:
        self.close(None)


class Form[T](Dialog[T]):
    """A dialog that is filled in, and stays open while its answer is refused."""

    def answer(self) -> T | None:
        raise NotImplementedError

    def problem_line(self) -> Static:
        return Static(id="problem", markup=False)

    def on_input_submitted(self) -> None:
        try:
            self.close(self.answer())
        except InputError as error:
            self.query_one("#problem", Static).update(printable(str(error)))


class PresetForm[T](Form[T]):
    """One line of text, which ↑ and ↓ fill from a list."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "preset(1)", priority=True),
        Binding("up", "preset(-1)", priority=True),
    ]

    def __init__(self, presets: list[tuple[str, str]]) -> None:
        """Each preset is its label and its text."""
        super().__init__()
        self._texts = [text for _, text in presets]
        self.presets = OptionList(*(label for label, _ in presets), markup=False, compact=True)
        self.presets.can_focus = False
        self.line = Input(self._texts[0], compact=True)

    def contents(self) -> Iterable[Widget]:
        return self.presets, self.line, self.problem_line()

    def change_texts(self, texts: list[str]) -> None:
        """What the user has typed stays."""
        is_untouched = self.line.value == self._texts[self.presets.highlighted or 0]
        is_news, self._texts = texts != self._texts, texts
        if is_news and is_untouched:
            self._fill()

    def action_preset(self, direction: int) -> None:
        self.presets.highlighted = ((self.presets.highlighted or 0) + direction) % len(self._texts)
        self._fill()

    def on_option_list_option_selected(self) -> None:
        self._fill()

    def _fill(self) -> None:
        self.line.value = self._texts[self.presets.highlighted or 0]
        self.line.select_all()
