"""Keeps keys in order when several arrive at once, as they do over SSH."""

import asyncio
from collections import deque
from contextlib import suppress

from textual import events
from textual.app import App
from textual.await_complete import AwaitComplete
from textual.errors import NoWidget
from textual.keys import _character_to_key
from textual.screen import ModalScreen

from acttui.ui.dashboard import Dashboard
lazy from acttui.ui.dialogs.palette import Commands

_OPENING_SECONDS = 0.2  # a subject that is ready by then gets the keys that came before `q`
_KEYPAD = {
    "add": "+",
    "subtract": "-",
    "decimal": ".",
    "multiply": "*",
    "divide": "/",
    "equal": "=",
}
"""Under the kitty protocol these come with no character."""


class OrderedKeysApp(App[None]):
    """Textual routes a key at once, but acts on tab, backspace or enter only when it has bubbled
    back up. By then later keys have gone to the wrong field, or to a dialog that is closing. So
    in a dialog each key waits for the one before it. Keys also wait while there is no frame, as
    what they mean depends on the subject.
    """

    dashboard: Dashboard

    def __init__(self, ansi_color: bool | None) -> None:
        super().__init__(ansi_color=ansi_color)
        self._typed: deque[events.Key] = deque()
        self._is_feeding = self._typed_unseen = self.has_opened = False

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and event.key in _KEYPAD:
            event = events.Key(_character_to_key(_KEYPAD[event.key]), _KEYPAD[event.key])
        if isinstance(event, events.MouseEvent) and self._hits_nothing(event):
            return  # Textual would take the focus from a dialog's field
        if not isinstance(event, events.Key) or event.is_forwarded:
            await super().on_event(event)
        elif self._typed or self._is_waiting or isinstance(self.screen, ModalScreen):
            self._typed.append(event)
            self._typed_unseen |= self._is_waiting
            if event.key in ("q", "ctrl+c") and not self.has_opened:
                self.set_timer(_OPENING_SECONDS, self._quit_if_loading)
            self.release_keys()
        else:
            await self._act_on(event)

    def _hits_nothing(self, event: events.MouseEvent) -> bool:
        """As when a dialog is not yet laid out, or the terminal has just shrunk."""
        if event.is_forwarded or self.mouse_captured or not isinstance(self.screen, ModalScreen):
            return False
        try:
            self.get_widget_at(event.x, event.y)
        except NoWidget:
            return True
        return False

    @property
    def _is_waiting(self) -> bool:
        dashboard = self.dashboard
        return dashboard.closing or (dashboard.frame is None and self.screen is dashboard)

    async def _quit_if_loading(self) -> None:
        if not self.has_opened:
            await self.action_quit()

    def release_keys(self) -> None:
        if self._typed and not (self._is_feeding or self._is_waiting):
            self._is_feeding = True
            self.run_worker(self._feed_keys())

    async def _act_on(self, event: events.Key) -> None:
        has_modifier = "+" in event.key  # the key itself is called `plus`
        name = event.key if has_modifier or event.key in self.dashboard.keys else event.character
        if self.screen is self.dashboard and name and name in self.dashboard.keys:
            await self.dashboard.action_press(name)
        else:
            await super().on_event(event)

    def pop_screen(self) -> AwaitComplete:
        # The command palette closes itself twice if escape comes just after enter.
        return super().pop_screen() if len(self.screen_stack) > 1 else AwaitComplete()

    def action_command_palette(self) -> None:
        if not isinstance(self.screen, Commands):
            self.push_screen(Commands(id="--command-palette"))

    async def _feed_keys(self) -> None:
        while self._typed and not self._is_waiting:
            was_in_a_dialog = self.screen is not self.dashboard
            await self._act_on(self._typed[0])
            if was_in_a_dialog or self.screen is not self.dashboard:
                await self._let_bubble()  # the key
                await self._let_bubble()  # the message that it causes
            self._typed.popleft()
        if self._typed_unseen:  # such keys are no sign that the greeting has been read
            self.dashboard.greet()
        self._is_feeding, self._typed_unseen = False, bool(self._typed)

    async def _let_bubble(self) -> None:
        for node in (self.focused or self.screen).ancestors_with_self:
            reached = asyncio.Event()
            if node.call_later(reached.set):
                with suppress(TimeoutError):  # the node may be removed meanwhile
                    await asyncio.wait_for(reached.wait(), 0.1)
