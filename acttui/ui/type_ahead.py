"""Keeps keys in order when several arrive at once, as they do over SSH."""

import asyncio
from collections import deque
from contextlib import suppress

from textual import events
from textual.app import App
from textual.await_complete import AwaitComplete
from textual.screen import ModalScreen


class OrderedKeysApp(App[None]):
    """Textual routes a key at once, but acts on tab, backspace or enter only when it has bubbled
    back up. By then later keys have gone to the wrong field, or to a dialog that is closing. So
    in a dialog each key waits for the one before it.
    """

    def __init__(self, ansi_color: bool | None) -> None:
        super().__init__(ansi_color=ansi_color)
        self._typed: deque[events.Key] = deque()

    async def on_event(self, event: events.Event) -> None:
        fresh_key = event if isinstance(event, events.Key) and not event.is_forwarded else None
        if fresh_key and (self._typed or isinstance(self.screen, ModalScreen)):
            self._typed.append(fresh_key)
            if len(self._typed) == 1:
                self.run_worker(self._feed_keys())
        else:
            await super().on_event(event)

    def pop_screen(self) -> AwaitComplete:
        # The command palette closes itself twice if escape comes just after enter.
        return super().pop_screen() if len(self.screen_stack) > 1 else AwaitComplete()

    async def _feed_keys(self) -> None:
        while self._typed:
            await super().on_event(self._typed[0])
            for _ in ("the key", "the message that it causes"):
                await self._let_bubble()
            self._typed.popleft()

    async def _let_bubble(self) -> None:
        for node in (self.focused or self.screen).ancestors_with_self:
            reached = asyncio.Event()
            if node.call_later(reached.set):
                with suppress(TimeoutError):  # the node may be removed meanwhile
                    await asyncio.wait_for(reached.wait(), 0.1)
