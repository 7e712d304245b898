"""The application: it joins the dashboard to a server, and always leaves the terminal whole."""

import asyncio
import os
import signal
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen
from textual.theme import Theme

from acttui.protocol.commands import Command, Hold, StopProgram
from acttui.protocol.frame import GOING_ON
from acttui.protocol.messages import Closed, Opened, Quit, Report, Request
from acttui.protocol.wire import Connection, encode, read_report
from acttui.ui import split_sequences
from acttui.ui.appearance import DARK, LIGHT, Preferences, palette_for
from acttui.ui.dashboard import Dashboard
from acttui.ui.type_ahead import OrderedKeysApp
lazy from acttui.ui.dialogs.leaving import StopOrLeave

_LAST_ANSWER_WITHIN = 1.0
_FORCED_EXIT_AFTER = 2.5


class Reported(Message):
    def __init__(self, report: Report | None) -> None:
        """None once the server has gone."""
        super().__init__()
        self.report = report


class Acttui(OrderedKeysApp):
    TITLE = "acttui"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "quit", priority=True),
        Binding("ctrl+z", "suspend", priority=True),
    ]

    def __init__(self, connection: Connection, fps: float = 15, menu: bool = False) -> None:
        """With `menu`, the list of lessons opens first."""
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self._connection, self._menu = connection, menu
        self.dashboard = Dashboard(self._send, fps)
        pacer = self.dashboard.pacer
        split_sequences.install(self.driver_class, lambda: pacer.awaiting(time.monotonic()))
        self._preferences = Preferences.load()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._watchdog = threading.Timer(_FORCED_EXIT_AFTER, os._exit, [1])
        self._watchdog.daemon = True
        self._asked_to_quit = False
        self._leaving: StopOrLeave | None = None
        self._closed_with: Closed | None = None
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self._few_colours = self.no_color or self.console.color_system not in ("truecolor", "256")
        remembered = (
            self._preferences.theme
            if self._preferences.theme in self.available_themes
            else DARK.name
        )
        self.theme = "ansi-dark" if self._few_colours else remembered

    def get_default_screen(self) -> Screen[Any]:
        return self.dashboard

    def on_mount(self) -> None:
        self._restyle()
        self.theme_changed_signal.subscribe(self, self._theme_chosen)
        self.app_resume_signal.subscribe(self, lambda _: self.dashboard.widget.refresh())
        self._listener.start()
        if not self.is_headless:
            self.set_interval(1, self._check_terminal)

    def _send(self, request: Request | Command) -> None:
        with suppress(OSError):  # a server that has gone is noticed by the listener
            self._connection.send_bytes(encode(request))

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while not isinstance(report := read_report(self._connection.recv_bytes()), Closed):
                self.has_opened |= isinstance(report, Opened)
                self.post_message(Reported(report))
            self._closed_with = report
        self.post_message(Reported(None))

    async def on_reported(self, message: Reported) -> None:
        if message.report is None:
            self._leave()
            return
        self.dashboard.receive(message.report)
        if self._leaving and self.dashboard.frame and self.dashboard.frame.state not in GOING_ON:
            self._leaving.close(None)  # there is nothing left to stop
        if self._menu and self.dashboard.frame:
            self._menu = False
            await self.dashboard.action_lessons()
        self.release_keys()

    def on_cursor_position(self, event: events.CursorPosition) -> None:
        self.dashboard.pacer.answered(time.monotonic())
        self.dashboard.pump()

    def _restyle(self) -> None:
        self.dashboard.palette = palette_for(
            self.current_theme, self.console.color_system, self.no_color
        )
        self.dashboard.plain = self._preferences.plain
        self.dashboard.redraw()

    def _theme_chosen(self, theme: Theme) -> None:
        self._restyle()
        if not self._few_colours and theme.name != self._preferences.theme:
            self._preferences.theme = theme.name
            self._preferences.save()

    def action_light_or_dark(self) -> None:
        dark, light = ("ansi-dark", "ansi-light") if self._few_colours else (DARK.name, LIGHT.name)
        self.theme = light if self.current_theme.dark else dark

    def action_glyphs(self) -> None:
        self._preferences.plain_glyphs = not self._preferences.plain
        self._preferences.save()
        self._restyle()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        yield SystemCommand("Theme", "choose the colours", self.action_change_theme)
        if screen is not self.dashboard:
            return
        for name, key in self.dashboard.keys.items():
            if name == key.names[0] and key.does != "app.command_palette":
                shown = f"key {key.shown}".replace("[", "\\[")
                yield SystemCommand(key.help, shown, partial(self.dashboard.action_press, name))

    async def action_quit(self) -> None:
        run, frame = self.dashboard.run, self.dashboard.frame
        if not (run and frame and run.can(StopProgram) and frame.state in GOING_ON):
            self._quit()
            return
        if self._leaving:
            self._quit()
        else:
            self._leaving = StopOrLeave()
            await self.push_screen(self._leaving, self._stop_or_leave)

    def _stop_or_leave(self, stop: bool | None) -> None:
        self._leaving = None
        if stop:
            self._send(StopProgram())
        if stop is not None:
            self._quit()

    def _quit(self) -> None:
        self._asked_to_quit = True
        self._leave()

    def _leave(self) -> None:
        if not self.dashboard.closing:
            self.dashboard.closing = True
            self._send(Quit())
            self.run_worker(self._exit_when_answered())

    async def _exit_when_answered(self) -> None:
        await self._last_answers()
        self.exit()

    def action_suspend(self) -> None:
        """The built-in network waits meanwhile, and a watched program goes on."""
        self._hold(on=True)
        self.run_worker(self._suspend_when_answered())

    async def _suspend_when_answered(self) -> None:
        await self._last_answers()
        self.action_suspend_process()
        self._hold(on=False)

    def _hold(self, on: bool) -> None:
        self.dashboard.closing = on
        if self.dashboard.run and self.dashboard.run.can(Hold):
            self.dashboard.send(Hold(on))
        self.dashboard.redraw()

    async def _last_answers(self) -> None:
        """Left unread, they would land on the shell's prompt."""
        deadline = time.monotonic() + (0 if self.is_headless else _LAST_ANSWER_WITHIN)
        while (now := time.monotonic()) < deadline and self.dashboard.pacer.awaiting(now):
            await asyncio.sleep(0.005)

    def _check_terminal(self) -> None:
        if not os.isatty(0):  # it has gone, and no signal said so
            self._interrupted()

    def _interrupted(self, *_: object) -> None:
        """Leave in order if the terminal allows it. The subject is closed either way."""
        if self._watchdog.ident is None:
            self._watchdog.start()
            self.call_later(self._quit)
            if self._loop:
                self._loop.call_soon_threadsafe(lambda: None)  # wakes it

    def run_to_the_end(self) -> Closed | None:
        """Gives the subject's last word, or None if it went without one."""
        for name in ("SIGTERM", "SIGHUP", "SIGINT"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), self._interrupted)
        try:
            self.run()
        finally:
            self._watchdog.cancel()
            self.dashboard.tmux.close()
            self.hang_up()
        if self.return_code:
            sys.exit(self.return_code)
        return self._closed_with

    @property
    def left_while_loading(self) -> bool:
        return not self.has_opened and (self._asked_to_quit or self._listener.ident is None)

    def hang_up(self) -> None:
        """Wait for the subject to close, unless it never opened."""
        if not self.left_while_loading:
            self._send(Quit())
            self._listener.join()
