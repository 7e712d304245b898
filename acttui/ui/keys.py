"""Every key. The bindings, the help screen and the command palette all come from this table."""

from dataclasses import dataclass

from textual.binding import Binding

from acttui.ui.views import VIEWS


@dataclass(frozen=True)
class Key:
    shown: str
    keys: str
    action: str
    help: str


KEYS = {
    "Steer": [
        Key("a", "a", "nudge('activation', 1)", "next activation"),
        Key("A", "A", "nudge('activation', -1)", "previous activation"),
        Key("]", "right_square_bracket", "nudge('alpha', 1)", "α up"),
        Key("[", "left_square_bracket", "nudge('alpha', -1)", "α down"),
        Key("i", "i", "nudge('init', 1)", "next init; redraws weights"),
        Key("I", "I", "nudge('init', -1)", "previous init"),
        Key("+ =", "plus,equals_sign", "nudge('lr', 1)", "learning rate up"),
        Key("-", "minus", "nudge('lr', -1)", "learning rate down"),
        Key("o", "o", "nudge('optimizer', 1)", "next optimizer"),
        Key("O", "O", "nudge('optimizer', -1)", "previous optimizer"),
        Key("r", "r", "revive('redo')", "revive units; keeps the fit"),
        Key("ctrl+r", "ctrl+r", "revive('redraw')", "revive; redraw both sides"),
        Key(":", "colon", "type_settings", "type settings: lr=3e-3"),
        Key("e", "e", "edit", "edit data and network"),
    ],
    "Time": [
        Key("space", "space", "pause", "pause, go on"),
        Key(".", "full_stop", "step", "one step"),
        Key(">", "greater_than_sign", "speed(1)", "faster"),
        Key("<", "less_than_sign", "speed(-1)", "slower"),
        Key("←", "left", "travel(-1)", "back in time"),
        Key("→", "right", "travel(1)", "forward in time"),
        Key(",", "comma", "travel(-1, 'step')", "one step back"),
        Key("home", "home", "travel(-1, 'end')", "to step 0"),
        Key("end", "end", "travel(1, 'end')", "to the latest step"),
        Key("u", "u", "undo", "to before the last change"),
        Key("f", "f", "what_if", "what if: fork from here"),
        Key("R", "R", "restart", "restart from same weights"),
    ],
    "Look": [
        *(
            Key(str(n), str(n), f"view('{name}')", f"{name} view")
            for n, name in enumerate(VIEWS, 1)
        ),
        Key("↓ j", "down,j", "move(1)", "next layer or row"),
        Key("↑ k", "up,k", "move(-1)", "previous layer or row"),
        Key("n", "n", "next_item(1)", "next unit or example"),
        Key("N", "N", "next_item(-1)", "previous unit or example"),
        Key("l", "l", "log_scale", "log or linear loss"),
        Key("d", "d", "diagnosis", "every finding in full"),
    ],
    "More": [
        Key("enter", "enter", "enter", "next page; adopt; jump"),
        Key("tab", "tab", "next_choice(1)", "a lesson's next answer"),
        Key("esc", "escape", "escape", "leave what-if; all layers"),
        Key("b", "b", "page_back", "a lesson's previous page"),
        Key("L", "L", "lessons", "lessons"),
        Key("w", "w", "save", "save, export"),
        Key("t", "t", "app.light_or_dark", "light or dark"),
        Key("g", "g", "app.glyphs", "braille or plain glyphs"),
        Key("ctrl+p", "ctrl+p", "app.command_palette", "commands and themes"),
        Key("? F1", "question_mark,f1", "help", "help"),
        Key("q ctrl+c", "q", "app.quit", "quit; the run is saved"),
    ],
}
ALL_KEYS = [key for group in KEYS.values() for key in group]

# With priority, a key is acted on before the next is read, so fast typing reaches a new dialog.
BINDINGS = [Binding(key.keys, key.action, key.help, priority=True) for key in ALL_KEYS]
