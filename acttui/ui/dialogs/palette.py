"""Textual's command palette, which would crash on a click on what has just gone."""

from textual import events
from textual.command import CommandList, CommandPalette
from textual.errors import NoWidget


def _ignore_if_gone(options: CommandList, click: events.Click) -> None:
    """Typing may have taken the row away."""
    if click.style.meta.get("option", -1) >= options.option_count:
        click.prevent_default()


CommandList.on_click = _ignore_if_gone  # type: ignore[attr-defined]


class Commands(CommandPalette):
    def on_click(self, click: events.Click) -> None:
        try:
            self.get_widget_at(click.screen_x, click.screen_y)
        except NoWidget:  # the terminal has shrunk
            click.prevent_default()
