"""The `w` form: what to write, and where."""

import os
from pathlib import Path

from acttui.errors import InputError
from acttui.export.formats import FORMATS, plan_exports
from acttui.guard import ExistsError, Guard
from acttui.live.commands import Export
from acttui.live.frame import Opened
from acttui.text import listing
from acttui.ui.dialogs.dialog import PresetForm

SCREEN = "screen"
_SUFFIXES = {kind: form.suffixes for kind, form in FORMATS.items()} | {SCREEN: (".svg",)}


class SaveForm(PresetForm[Export]):
    heading, hint = "Save", "↑↓ what · type where · enter writes · esc cancels"

    def __init__(self, run: Opened, step: int) -> None:
        self._run = run
        labels = [*(form.summary for form in FORMATS.values()), "this screen as SVG"]
        super().__init__(list(zip(labels, self._names(step), strict=True)))
        self._warned: tuple[str, Path] | None = None

    def _names(self, step: int) -> list[str]:
        endings = [(form.suffixes or ("-events",))[0] for form in FORMATS.values()]
        return [f"{self._run.scenario.name}-{step}{it}" for it in (*endings, "-screen.svg")]

    def show_step(self, step: int) -> None:
        self.change_texts(self._names(step))

    def answer(self) -> Export:
        path = Path(os.path.expanduser(self.line.value.strip()))
        if not path.name:
            raise InputError("give a file name")
        kind, path = _kind_and_name([*_SUFFIXES][self.presets.highlighted or 0], path)
        overwrite = self._warned == (kind, path)
        guard = Guard(self._run.protected, overwrite)
        try:
            if kind == SCREEN:
                guard.allow(path)
            else:
                plan_exports(guard, {kind: path})
        except ExistsError as error:
            self._warned = kind, path
            raise InputError(f"{error.path} exists; enter again replaces it") from None
        return Export(kind, path, overwrite)


def _kind_and_name(chosen: str, path: Path) -> tuple[str, Path]:
    """The name's ending decides. Where it fits several kinds or is missing, the chosen row does."""
    suffix = path.suffix.lower()
    fitting = [kind for kind, suffixes in _SUFFIXES.items() if suffix in suffixes]
    if fitting:
        return chosen if chosen in fitting else fitting[0], path
    if not _SUFFIXES[chosen]:  # a folder
        return chosen, path
    if not suffix:
        return chosen, path.with_name(path.name + _SUFFIXES[chosen][0])
    known = list(dict.fromkeys(it for suffixes in _SUFFIXES.values() for it in suffixes))
    raise InputError(f"end the name in one of {listing(known, 10)}")
