"""The screen's half of the loop: frames come in, are drawn, and the next is asked for."""

import time
from collections.abc import Callable
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.screen import Screen
from textual.timer import Timer

from acttui.draw.canvas import Canvas
from acttui.draw.encode import finished
from acttui.draw.palette import Palette
from acttui.live import commands
from acttui.live.frame import Frame, Loading, Notice, Opened
from acttui.live.probes import Probe, Standing
from acttui.ui.context import Context, Selection
from acttui.ui.lesson import Lesson
from acttui.ui.pacing import ASK_CURSOR_POSITION, Pacer
from acttui.ui.page import SMALLEST, draw_loading, draw_page, draw_too_small
from acttui.ui.surface import Surface

_NOTICE_SECONDS = 8


class Display(Screen[None]):
    def __init__(self, send: Callable[[object], None], fps: float, lesson: Lesson | None) -> None:
        super().__init__()
        self._send, self.pacer, self.lesson = send, Pacer(fps), lesson
        self.surface, self.canvas = Surface(), Canvas(0, 0, Palette())
        self.palette, self.plain = Palette(), False
        self.chosen = Selection()
        self.run: Opened | None = None
        self.frame: Frame | None = None
        self.on_enter_key: str | None = None
        self.closing = False
        self._loading: Loading | None = Loading("starting", 0)
        self._notice: Notice | None = None
        self._probes: frozenset[Probe[Any]] = frozenset()
        self._commands_sent = 0
        self._stale = self._key_waiting = self._frame_asked = False
        self._wake: Timer | None = None
        self._notice_timer: Timer | None = None

    def compose(self) -> ComposeResult:
        yield self.surface

    def on_mount(self) -> None:
        # Asked before anything is drawn, so the answer times the link with nothing queued on it.
        self._note_sent(1)

    def on_resize(self, event: events.Resize) -> None:
        self.redraw()

    def send(self, command: object) -> None:
        self._commands_sent += 1
        self._key_waiting, self._notice = True, None
        self._send(command)

    @property
    def caught_up(self) -> bool:
        """Does the latest frame reflect every command sent?"""
        return self.frame is not None and self.frame.answered >= self._commands_sent

    def receive(self, message: object) -> None:
        match message:
            case Loading():
                self._loading = message
            case Opened():
                self._opened(message)
                return
            case Notice():
                self.tell(message, redraw=False)
                return
            case Frame():
                self.frame, self._loading, self._frame_asked = message, None, False
                lesson, result = self.lesson, message.seen.get(Standing())
                if lesson and self.run and lesson.follow(self.run, message, result, self.caught_up):
                    self.turn_page(lesson.index + 1)
        self._stale = True
        self.pump()

    def _opened(self, run: Opened) -> None:
        self.run, self.frame, self._probes, self._key_waiting = run, None, frozenset(), True
        self.chosen.row = None
        if (self.chosen.layer or 0) > len(run.sizes) - 2:
            self.chosen.layer = None
        if self.lesson and run.scenario == self.lesson.scenario:
            self.turn_page(self.lesson.index)

    def turn_page(self, index: int) -> None:
        """Go to a page of the lesson, from wherever the learner has got to."""
        if self.lesson and self.run and index < len(self.lesson.scenario.pages):
            jump, page = self.lesson.turn_to(index), self.lesson.page
            if self.run.scenario != self.lesson.scenario:
                self.send(commands.Open(self.lesson.scenario, as_lesson=True))
                return
            self.chosen.view, self.chosen.layer, self.chosen.row = page.view, page.layer, None
            self.send(jump)

    def tell(self, notice: Notice | None, *, redraw: bool = True) -> None:
        self._notice = notice
        if self._notice_timer:
            self._notice_timer.stop()
        # One that timed out while the run stood still would be the only thing moving.
        self._notice_timer = (
            self.set_timer(_NOTICE_SECONDS, self._expire_notice) if notice else None
        )
        if redraw:
            self.redraw()

    def _expire_notice(self) -> None:
        if self.frame and self.frame.state == "running":
            self._notice = None

    def redraw(self) -> None:
        """Something the user did has changed the picture."""
        self._stale = self._key_waiting = True
        self.pump()

    def pump(self) -> None:
        """Draw, or ask for the next frame, if the terminal can take it."""
        if self._wake:
            self._wake.stop()
        if self.closing or not self.is_mounted:
            return
        if self._stale and (self._key_waiting or not self._frame_asked or self._loading):
            if delay := self.pacer.delay(time.monotonic(), for_key=True):
                self._wake = self.set_timer(delay, self.pump)
                return
            self._draw()
        if self.run and not self._frame_asked:
            if delay := self.pacer.delay(time.monotonic()):
                self._wake = self.set_timer(delay, self.pump)
            else:
                self._look(at_once=False)

    def _look(self, at_once: bool) -> None:
        if self.run:
            self._frame_asked = True
            self._send(commands.Look(self.run.run, self._probes, at_once))

    def _draw(self) -> None:
        width, height = self.app.size
        canvas = Canvas(width, height, self.palette)
        self._stale = False
        if width < SMALLEST[0] or height < SMALLEST[1]:
            draw_too_small(canvas.area)
            self._probes = frozenset()
        elif self._loading:
            draw_loading(canvas.area, self._loading)
        elif self.run and self.frame:
            context = Context(self.run, self.frame, self.chosen, self.plain)
            draw_page(canvas.area, context, self._notice, self.lesson)
            self._probes, self.on_enter_key = frozenset(context.asked), context.on_enter
            if not context.complete:  # a half-drawn page would only flash
                self._look(at_once=True)
                return
        else:
            return
        self.canvas, self._key_waiting = canvas, self._key_waiting and not self.caught_up
        self._note_sent(self.surface.show(finished(canvas.cells, self.plain)))

    def _note_sent(self, size: int) -> None:
        if self.pacer.sent(time.monotonic(), size):
            self.surface.write(ASK_CURSOR_POSITION)
