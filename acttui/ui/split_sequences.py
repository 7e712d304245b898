"""Waits for the rest of an escape sequence that a slow link has cut in two.

Textual waits 0.1 s, and then hands the characters over as keys. Of the cursor report
`ESC [ 12 ; 40 R`, those would switch views and restart the run. It has no public way to change
that, so its parser is replaced.
"""

import re
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial

from textual._xterm_parser import XTermParser
from textual.message import Message

_ESCAPE = "\x1b"
_UNFINISHED = re.compile(r"\x1b(\[[<?]?[0-9;:$]*)?\Z")
_REST_OF_A_REPORT = re.compile(r"\[[0-9]+;")
_PATIENCE = 10.0


class PatientParser(XTermParser):
    def __init__(self, report_awaited: Callable[[], bool], debug: bool = False) -> None:
        super().__init__(debug)
        self._report_awaited = report_awaited
        self._unfinished, self._fed_at = "", 0.0
        self._gave_up_on_escape = False

    def feed(self, data: str) -> Iterable[Message]:
        if self._unfinished == _ESCAPE and not data.startswith("["):  # it was the escape key
            yield from super().tick()
        if self._gave_up_on_escape and _REST_OF_A_REPORT.match(data):
            data = _ESCAPE + data
        self._gave_up_on_escape = False
        found = _UNFINISHED.search(self._unfinished + data)
        self._unfinished, self._fed_at = found[0] if found else "", time.monotonic()
        yield from super().feed(data)

    def tick(self) -> Iterable[Message]:
        may_go_on = self._report_awaited() if self._unfinished == _ESCAPE else self._unfinished
        if may_go_on and time.monotonic() - self._fed_at < _PATIENCE:
            return
        for message in super().tick():
            self._gave_up_on_escape, self._unfinished = self._unfinished == _ESCAPE, ""
            yield message


def install(driver: type, report_awaited: Callable[[], bool]) -> None:
    vars(sys.modules[driver.__module__])["XTermParser"] = partial(PatientParser, report_awaited)
