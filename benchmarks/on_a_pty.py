"""Timing the dashboard from outside, on a pty."""

import random
import re
import time

import numpy as np

from tests.support.terminal import Terminal

VIEWS = ("overview", "layer", "units", "flow", "history", "output", "data", "network")


class Glance(Terminal):
    """Emulating the whole screen would take a core from the program. This keeps the top lines."""

    _row = 1
    _held = ""

    def _show(self, text):
        kept = []
        # Text is held back after an unfinished escape sequence, so that none is cut in two.
        text, self._held = re.fullmatch(r"(?s)(.*?)(\x1b[^a-zA-Z]*)?", self._held + text).groups("")
        for index, piece in enumerate(re.split(r"(\x1b\[(?:\d+;\d+H|H|6n)|\n)", text)):
            if index % 2 and piece != "\x1b[6n":
                self._row = (
                    self._row + 1
                    if piece == "\n"
                    else int(re.sub(r"\D*(\d*).*", r"\1", piece) or 1)
                )
            if self._row <= 2 or piece == "\x1b[6n":
                kept.append(piece)
            elif not index % 2:
                kept += re.findall(r"\x1b\[[\d;]*m", piece)[-1:]
        super()._show("".join(kept))

    def wait_running(self):
        self.wait_until(lambda: self.step() > 0)


def key_delays(terminal, presses):
    """Seconds from `a` or `A` to the frame that was measured under the new activation."""
    rng, delays = random.Random(0), []
    for press in range(presses):
        terminal.idle(rng.uniform(0.05, 0.15))
        key, shown = ("A", "activation relu") if press % 2 else ("a", "activation leaky_relu")
        pressed_at = time.monotonic()
        terminal.send(key)
        terminal.wait_until(lambda shown=shown: shown in terminal.line(1), shown)
        delays.append(terminal.arrived_at - pressed_at)
    return np.array(delays)


def watch(terminal, seconds):
    """Steps, bytes and frames a second."""

    def now():
        step = terminal.step()
        terminal.wait_until(lambda: terminal.step() != step)
        return np.array(
            [
                terminal.step(),
                len(terminal.output),
                terminal.output.count(b"\x1b[6n"),
                terminal.arrived_at,
            ]
        )

    before = now()
    terminal.idle(seconds)
    *counts, took = now() - before
    return np.array(counts) / took
