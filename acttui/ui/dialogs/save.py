"""The `w` form: what to write, and where."""

import os
from pathlib import Path

from acttui.errors import InputError
from acttui.export.formats import FORMATS, files_of
from acttui.live.commands import Export
from acttui.ui.dialogs.dialog import PresetForm

SCREEN = "screen"


class SaveForm(PresetForm[Export]):
    heading, hint = "Save", "↑↓ what · type where · enter writes · esc cancels"

    def __init__(self, stem: str) -> None:
        presets = [(it.summary, stem + (it.suffixes or ("-events",))[0]) for it in FORMATS.values()]
        super().__init__([*presets, ("this screen as SVG", f"{stem}-screen.svg")])
        self._warned: tuple[str, Path] | None = None

    def answer(self) -> Export:
        kind = [*FORMATS, SCREEN][self.presets.highlighted or 0]
        path = Path(os.path.expanduser(self.line.value.strip()))
        if not path.name:
            raise InputError("give a file name")
        existing = [file for file in files_of(kind, path) if os.path.isfile(file)]
        if existing and self._warned != (kind, path):
            self._warned = kind, path
            raise InputError(f"{existing[0]} exists; enter again replaces it")
        return Export(kind, path, overwrite=bool(existing))
