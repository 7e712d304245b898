"""The screen's half of the loop: frames come in, are drawn, and the next is asked for."""

import asyncio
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
from acttui.errors import unknown
from acttui.protocol.commands import Command
from acttui.protocol.frame import Card, Frame
from acttui.protocol.messages import Confirm, Loading, Look, Notice, Opened, Report, Request, Update
from acttui.protocol.probes import Probe
from acttui.protocol.wire import packed, read_answers
from acttui.ui.canvas_widget import CanvasWidget
from acttui.ui.context import Context, Selection
from acttui.ui.keys import Key, keys_by_name
from acttui.ui.network.pointer import Pointer
from acttui.ui.pacing import ASK_CURSOR_POSITION, Pacer
from acttui.ui.page import SMALLEST, draw_loading, draw_page, draw_too_small
from acttui.ui.tmux import PADDING, Passthrough
from acttui.ui.views import offered_views

_NOTICE_SECONDS = 8


class Display(Screen[None]):
    def __init__(self, send: Callable[[Request | Command], None], fps: float) -> None:
        super().__init__()
        self._send, self.pacer = send, Pacer(fps)
        self.widget, self.canvas = CanvasWidget(), Canvas(0, 0, Palette())
        self.palette, self.plain = Palette(), False
        self.chosen, self.tmux = Selection(), Passthrough()
        self.run: Opened | None = None
        self.keys: dict[str, Key] = {}
        self.frame: Frame | None = None
        self._seen: dict[Probe[Any], Any] = {}
        self.page: Context | None = None
        """What the last page was drawn from, and what it offers to the keys."""
        self.closing = False
        self._loading: Loading | None = Loading("starting", 0)
        self._notice: Notice | None = None
        self._probes: frozenset[Probe[Any]] = frozenset()
        self._commands_sent = self._carried_out = self._page_turn = 0
        self._stale = self._key_waiting = self._frame_asked = False
        self._wake: asyncio.TimerHandle | None = None
        self._notice_timer: Timer | None = None

    def compose(self) -> ComposeResult:
        yield self.widget

    def on_mount(self) -> None:
        # Asked before anything is drawn, so the answer times the link with nothing queued on it.
        if self.tmux.is_open:
            self.pacer.gauge(time.monotonic(), PADDING)
            self.widget.write(self.tmux.queries)
        else:
            self._note_sent(1)

    def on_resize(self, event: events.Resize) -> None:
        self.redraw()

    def send(self, command: Command | Confirm) -> None:
        self._commands_sent += 1
        self._key_waiting, self._notice = True, None
        self._send(command)

    def receive(self, report: Report) -> None:
        match report:
            case Opened():
                self._begin_run(report)
                return
            case Notice():
                self.tell(report, redraw=False)
                return
            case Loading():
                self._loading = report
            case Update(frame, answers, carried_out):
                self.frame, self._seen, self._carried_out = (
                    frame,
                    read_answers(answers),
                    carried_out,
                )
                self._loading, self._frame_asked = None, False
                if frame.card and frame.card.turn != self._page_turn:
                    self._look_where_it_says(frame.card)
                if (self.chosen.layer or 0) > len(frame.reading.layers):
                    self.chosen.layer = None
        self._stale = True
        self.pump()

    def _begin_run(self, run: Opened) -> None:
        self.run, self.keys, self.frame = run, keys_by_name(run), None
        self._probes, self._key_waiting, self.chosen.row = frozenset(), True, None
        self.chosen.pointer, self.chosen.moved, self.page = Pointer(run.info.sizes), {}, None
        self.canvas = Canvas(0, 0, self.palette)  # what is still on screen takes no more clicks
        if self.chosen.view not in offered_views(run):
            self.chosen.view = "overview"
        if run.info.greeting:
            self._notice = None
        self.greet()

    def greet(self) -> None:
        if self.run and self.run.info.greeting and not self._notice:
            self.tell(Notice(self.run.info.greeting), redraw=False)

    def _look_where_it_says(self, card: Card) -> None:
        self._page_turn, self.chosen.layer, self.chosen.row = card.turn, card.layer, None
        self.chosen.zoom, self.chosen.pointer = card.zoom, Pointer(self.chosen.pointer.sizes)
        if card.follow:
            pointer, self.chosen.moved, self.chosen.item = self.chosen.pointer, {}, 0
            pointer.go_to_stage(pointer.last * (1 if card.follow == "forward" else 2))
        views = offered_views(self.run) if self.run else {}
        if card.view in views:
            self.chosen.view = card.view
        else:
            self.tell(Notice(str(unknown("view", card.view, views)), is_error=True), redraw=False)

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
        else:
            self.tell(self._notice, redraw=False)

    def redraw(self) -> None:
        """Something the user did has changed the picture."""
        self._stale = self._key_waiting = True
        self.pump()

    def pump(self) -> None:
        """Draw, or ask for the next frame, if the terminal can take it."""
        if self._wake:
            self._wake.cancel()
        if self.closing or not self.is_mounted:
            return
        if self._stale and (self._key_waiting or not self._frame_asked or self._loading):
            if delay := self.pacer.delay(time.monotonic(), for_key=True):
                self._pump_after(delay)
                return
            self._draw()
        if self.run and not self._frame_asked:
            if delay := self.pacer.delay(time.monotonic()):
                self._pump_after(delay)
            else:
                self._look(at_once=False)

    def _pump_after(self, delay: float) -> None:
        # Not `set_timer`, which never fires if the delay is over before it has started.
        self._wake = asyncio.get_running_loop().call_later(delay, self.call_next, self.pump)

    def _look(self, at_once: bool) -> None:
        if self.run:
            self._frame_asked = True
            self._send(Look(self.run.run, [*map(packed, self._probes)], at_once))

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
            context = Context(
                self.run, self.keys, self.frame, self._seen, self.chosen, self.palette, self.plain
            )
            had_no_row = self.chosen.row is None
            draw_page(canvas.area, context, self._notice)
            if had_no_row and self._carried_out < self._commands_sent:
                self.chosen.row = None  # a list opens where the run stands once those are done
            self._probes, self.page = frozenset(context.asked), context
            if not context.complete:  # a half-drawn page would only flash
                self._look(at_once=True)
                return
        else:
            return
        self.canvas = canvas
        self._key_waiting &= self.frame is None or self._carried_out < self._commands_sent
        self._note_sent(self.widget.show(finished(canvas.cells, self.plain)))

    def _note_sent(self, size: int) -> None:
        if self.pacer.sent(time.monotonic(), size):
            self.widget.write(ASK_CURSOR_POSITION)
