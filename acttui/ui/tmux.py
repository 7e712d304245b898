"""Measures the link beyond tmux.

tmux answers the cursor query itself, at once, so its answers say nothing of a slow link. A query
can go through to the real terminal, but the answer comes to whichever pane is then active. So that
is done only at the start, while this one is, to time some padding between two queries.
"""

import os
import subprocess

from acttui.ui.pacing import ASK_CURSOR_POSITION

PADDING = 1600
_STATE = "#{pane_active}#{window_active}#{session_attached} #{allow-passthrough}"


def _tmux(*arguments: str) -> str:
    command = ["tmux", *arguments[:2], "-t", os.environ["TMUX_PANE"], *arguments[2:]]
    try:
        return subprocess.run(
            command, capture_output=True, text=True, timeout=1, check=False
        ).stdout
    except OSError, subprocess.TimeoutExpired:
        return ""


class Passthrough:
    def __init__(self) -> None:
        is_inside = {"TMUX", "TMUX_PANE"} <= os.environ.keys()
        state, _, allowed = (_tmux("display", "-p", _STATE) if is_inside else "").partition(" ")
        self.is_open = state == "111"
        self._was_shut = self.is_open and allowed.strip() in ("0", "off")
        if self._was_shut:
            _tmux("set", "-p", "allow-passthrough", "on")

    @property
    def queries(self) -> str:
        text = ASK_CURSOR_POSITION + "\x1b[0m" * (PADDING // 4) + ASK_CURSOR_POSITION
        return "\x1bPtmux;" + text.replace("\x1b", "\x1b\x1b") + "\x1b\\"

    def close(self) -> None:
        if self._was_shut:
            self._was_shut = False
            _tmux("set", "-pu", "allow-passthrough")
