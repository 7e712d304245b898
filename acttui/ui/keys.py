"""Every key. What they do, the help screen and the command palette all come from this table.

A setting's keys come with its control. A key is there only if the subject can do what it asks.
"""

from dataclasses import dataclass
from itertools import chain

from acttui.protocol import commands
from acttui.protocol.commands import Command
from acttui.protocol.controls import Control, ControlKey, badges
from acttui.protocol.messages import Opened
from acttui.protocol.probes import Curves, Gallery, Journey, Nodes
from acttui.ui.views import offered_views

_ARROWS = {"left": "←", "right": "→", "up": "↑", "down": "↓"}
_SHIFTED = {f"shift+{name}": f"⇧{shown}" for name, shown in (_ARROWS | {"tab": "tab"}).items()}
_SHOWN = _ARROWS | _SHIFTED | {"escape": "esc", "f1": "F1"}


@dataclass(frozen=True)
class Key:
    keys: str
    """Separated by spaces."""
    does: Command | str
    """A command for the subject, or one of the dashboard's own actions."""
    help: str
    needs: type | None = None

    @property
    def names(self) -> list[str]:
        return self.keys.split()

    @property
    def shown(self) -> str:
        return " ".join(_SHOWN.get(name, name) for name in self.names)

    def is_offered(self, run: Opened) -> bool:
        needs = type(self.does) if isinstance(self.does, Command) else self.needs
        return needs is None or run.can(needs)


_TIME = [
    Key("space", commands.TogglePause(), "pause, go on"),
    Key(".", commands.StepOnce(), "one step"),
    Key(">", commands.ChangeSpeed(1), "faster"),
    Key("<", commands.ChangeSpeed(-1), "slower"),
    Key("left", commands.Travel(-1), "back in time"),
    Key("right", commands.Travel(1), "forward in time"),
    Key(",", commands.Travel(-1, "step"), "one step back"),
    Key("home", commands.Travel(-1, "end"), "to step 0"),
    Key("end", commands.Travel(1, "end"), "to the latest step"),
    Key("left", commands.Browse(-1), "an earlier frame"),
    Key("right", commands.Browse(1), "a later frame"),
    Key("home", commands.Browse(-1, to_the_end=True), "the first frame"),
    Key("end", commands.Browse(1, to_the_end=True), "the latest frame"),
    Key("B", commands.GoTo(), "to the best step"),
    Key("u", commands.Undo(), "to before the last change"),
    Key("f", "what_if", "what if: fork from here", commands.WhatIf),
    Key("F", "fix", "find a fix by trying", commands.Fix),
    Key("R", commands.Restart(), "restart from same weights"),
]
_LOOK = [
    Key("down j", "move(1)", "next layer or row"),
    Key("up k", "move(-1)", "previous layer or row"),
    Key("n", "next_item(1)", "next unit or example"),
    Key("N", "next_item(-1)", "previous unit or example"),
    Key("l", "log_scale", "log or linear loss", Curves),
    Key("m", "measure", "loss or accuracy curve", commands.GoTo),
    Key("x", "pin", "keep drawn in the gallery", Gallery),
    Key("z", "zoom", "zoom a panel"),
    Key("d", "diagnosis", "every finding in full"),
]
_NETWORK = [
    Key("shift+tab", "next_column(-1)", "previous column", Nodes),
    Key("c", "next_weight(1)", "choose the next weight", Nodes),
    Key("C", "next_weight(-1)", "the previous weight", Nodes),
    Key("}", "nudge_weight(1)", "nudge that weight up", commands.NudgeWeight),
    Key("{", "nudge_weight(-1)", "nudge it down", commands.NudgeWeight),
    Key("v", "type_numbers", "type the chosen values", commands.SetWeights),
    Key("s", "follow(1)", "follow an example", Journey),
    Key("S", "follow(-1)", "back a layer", Journey),
    Key("shift+left", "move_example(0, -1)", "move the example left", Journey),
    Key("shift+right", "move_example(0, 1)", "move it right", Journey),
    Key("shift+up", "move_example(1, 1)", "move it up", Journey),
    Key("shift+down", "move_example(1, -1)", "move it down", Journey),
]
_MORE = [
    Key("enter", "enter", "next page; adopt; jump", commands.Jump),
    Key("tab", "tab", "next answer, or column", commands.ChooseAnswer),
    Key("escape", "escape", "all layers"),
    Key("escape", "escape", "leave a race; let go", commands.WhatIf),
    Key("b", "page_back", "a lesson's previous page", commands.TurnPage),
    Key("L", "lessons", "lessons", commands.Learn),
    Key("w", "save", "save, export"),
    Key("t", "app.light_or_dark", "light or dark"),
    Key("g", "app.glyphs", "braille or plain glyphs"),
    Key("ctrl+p", "app.command_palette", "commands and themes"),
    Key("ctrl+z", "app.suspend", "suspend, until fg"),
    Key("? f1", "help", "help"),
]


def _control_key(control: Control, key: ControlKey) -> Key:
    if key.direction:
        return Key(key.keys, commands.Nudge(control.name, key.direction), key.help)
    return Key(key.keys, commands.Steer({control.name: key.value}), key.help)


def key_groups(run: Opened) -> dict[str, list[Key]]:
    in_the_header = [control for _, control in badges(run.info.controls)]
    controls = dict.fromkeys([*in_the_header, *run.info.controls])
    steer = [_control_key(control, key) for control in controls for key in control.keys]
    example = ": lr=3e-3" if run.has_control("lr") else ""
    steer.append(Key(":", "type_settings", f"type settings{example}", commands.Steer))
    if any(control.form_place for control in controls):
        what = "data and network" if run.has_control("source") else "settings"
        steer.append(Key("e", "edit", f"edit {what}", commands.Steer))
    views = [
        Key(view.key, f"view('{name}')", f"{name} view")
        for name, view in offered_views(run).items()
    ]
    quitting = "quit; the run is saved" if run.info.is_saved else "quit"
    if run.can(commands.StopProgram):
        quitting = "quit; stop it or leave it"
    quit_key = Key("q ctrl+c", "app.quit", quitting)
    groups = {
        "Steer": steer,
        "Time": _TIME,
        "Look": views + _LOOK,
        "Network": _NETWORK,
        "More": [*_MORE, quit_key],
    }
    offered = {name: _offered(keys, run) for name, keys in groups.items()}
    return {name: keys for name, keys in offered.items() if keys}


def _offered(keys: list[Key], run: Opened) -> list[Key]:
    """Of two rows for one key, the later is taken."""
    return list({key.keys: key for key in keys if key.is_offered(run)}.values())


def keys_by_name(run: Opened) -> dict[str, Key]:
    by_name: dict[str, Key] = {}
    for key in chain(*key_groups(run).values()):
        for name in key.names:
            if by_name.setdefault(name, key) is not key:
                raise ValueError(f"`{name}` is both '{by_name[name].help}' and '{key.help}'")
    return by_name
