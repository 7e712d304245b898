"""The command palette, under clicks that come too late."""

import asyncio

from textual import events

from acttui.ui.dashboard import Dashboard
from acttui.ui.type_ahead import OrderedKeysApp


def test_a_click_from_before_the_terminal_shrank_is_ignored():
    async def play():
        app = OrderedKeysApp(None)
        app.dashboard = Dashboard(lambda request: None, 60)
        async with app.run_test(size=(20, 10)) as pilot:
            app.action_command_palette()
            await pilot.pause()
            palette = app.screen
            palette.post_message(events.Click(palette, 39, 25, 0, 0, 1, False, False, False))
            await pilot.pause()
            assert app.screen is palette
            await pilot.click(offset=(0, 0))
            assert app.screen is not palette

    asyncio.run(play())
