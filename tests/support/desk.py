"""The real dashboard in this process, with a worker that takes its turns when it is told to."""

import asyncio
from contextlib import asynccontextmanager

import numpy as np
from textual.app import App

from acttui.live import commands
from acttui.live.worker import Worker
from acttui.ui.dashboard import Dashboard
from acttui.ui.keys import ALL_KEYS
from acttui.ui.lesson import open_lesson
from tests.support.pages import Pipe

ACTIONS = {key.shown.split()[0]: key.action for key in ALL_KEYS}


class Desk(App):
    def __init__(self, lesson):
        super().__init__()
        self.lesson, self._pipe = open_lesson(lesson), Pipe()
        self.worker = Worker(self._pipe)
        self.dashboard = Dashboard(self._pipe.to_worker.append, 60, self.lesson)
        self.dashboard.pacer.delay = lambda *_, **__: 0
        self.on_frame = lambda: None

    def get_default_screen(self):
        return self.dashboard

    def turn(self, times=1):
        for _ in range(times):
            with np.errstate(all="ignore"):
                self.worker.turn()
            while self._pipe.from_worker:
                self.dashboard.receive(self._pipe.from_worker.pop(0))
                self.on_frame()

    def turn_until(self, words):
        for _ in range(100_000):
            if words in self.text:
                return self.text
            self.turn()
        raise AssertionError(f"never saw {words!r}:\n{self.text}")

    async def keys(self, *keys, turns=3):
        for key in keys:
            await self.dashboard.run_action(ACTIONS[key])
            self.turn(turns)

    def type_settings(self, **values):
        self.dashboard.send(commands.Steer(values))
        self.turn(4)

    @property
    def text(self):
        """The screen, with the lines of a paragraph joined."""
        lines = self.dashboard.canvas.lines()
        return " ".join(" ".join(line.strip("│ ") for line in lines).split())


@asynccontextmanager
async def desk(lesson):
    app = Desk(lesson)
    async with app.run_test(size=(120, 36)):
        app.worker.open(commands.Open(app.lesson.scenario, speed=np.inf, as_lesson=True))
        app.turn(4)
        yield app


def at_a_desk(lesson, play):
    async def sit():
        async with desk(lesson) as app:
            await play(app)

    asyncio.run(sit())
