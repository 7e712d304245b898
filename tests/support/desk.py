"""The real dashboard in this process, with a server that takes its turns when it is told to."""

import asyncio
from contextlib import asynccontextmanager

import numpy as np
from textual.app import App

from acttui.protocol import commands
from acttui.protocol.messages import Update
from acttui.scenario.lessons import load_lesson
from acttui.subjects.server import Server
from acttui.ui.dashboard import Dashboard
from tests.support.pages import Pipe, built_in


def text_of(dashboard):
    """The screen, with the lines of a paragraph joined."""
    lines = dashboard.canvas.lines()
    return " ".join(" ".join(line.strip("│ ") for line in lines).split())


class Desk(App):
    def __init__(self, subject):
        super().__init__()
        self.subject, self._pipe = subject, Pipe()
        self.server = Server(subject, self._pipe)
        self.dashboard = Dashboard(self._pipe.post, 60)
        self.dashboard.pacer.delay = lambda *_, **__: 0
        self.on_frame = lambda frame: None

    def get_default_screen(self):
        return self.dashboard

    def turn(self, times=1):
        for _ in range(times):
            with np.errstate(all="ignore"):
                self.server.turn()
            for report in self._pipe.reports():
                self.dashboard.receive(report)
                if isinstance(report, Update):
                    self.on_frame(report.frame)

    def turn_until(self, words):
        for _ in range(100_000):
            if words in self.text:
                return self.text
            self.turn()
        raise AssertionError(f"never saw {words!r}:\n{self.text}")

    async def keys(self, *keys, turns=3):
        for key in keys:
            assert key in self.dashboard.keys
            await self.dashboard.action_press(key)
            self.turn(turns)

    async def go_to_page(self, page):
        """Onwards, reading each one."""
        while self.subject.lesson.whereabouts != "here":
            self.turn()
        if self.dashboard.frame.card.page < page:
            await self.keys("enter")
            await self.go_to_page(page)

    def type_settings(self, **values):
        self.dashboard.send(commands.Steer(values))
        self.turn(4)

    @property
    def text(self):
        return text_of(self.dashboard)


@asynccontextmanager
async def desk(subject):
    """A name stands for that lesson."""
    if isinstance(subject, str):
        subject = built_in(load_lesson(subject), as_lesson=True)
    app = Desk(subject)
    async with app.run_test(size=(120, 36)) as app.pilot:
        app.turn(4)
        yield app


def at_a_desk(subject, play):
    async def sit():
        async with desk(subject) as app:
            await play(app)

    asyncio.run(sit())
