"""Dashboard pages drawn in this process, from a real worker over a pipe that is only a list."""

from collections import deque

import numpy as np

from acttui.draw.canvas import Canvas
from acttui.draw.encode import finished
from acttui.live import commands
from acttui.live.frame import Frame, Notice, Opened, Question
from acttui.live.worker import Worker
from acttui.ui.appearance import DARK, palette_for
from acttui.ui.context import Context, Selection
from acttui.ui.page import draw_page

COLOURS = palette_for(DARK, "truecolor", no_color=False)


class Pipe:
    def __init__(self):
        self.to_worker, self.from_worker = deque(), []

    def send(self, message):
        self.from_worker.append(message)

    def poll(self, timeout):
        return bool(self.to_worker)

    def recv(self):
        return self.to_worker.popleft()


class Bench:
    """Stands where the Textual app does."""

    def __init__(self, what, **options):
        self._pipe = Pipe()
        self.worker, self.chosen = Worker(self._pipe), Selection()
        self.worker.open(commands.Open(what, **{"speed": np.inf, "paused": True} | options))
        self.notices, self.questions = [], []
        self.settle()

    @property
    def session(self):
        return self.worker.player.session

    def turn(self):
        with np.errstate(all="ignore"):
            self.worker.turn()
        for message in self._pipe.from_worker:
            if isinstance(message, Opened):
                self.run = message
            elif isinstance(message, Frame):
                self.frame = message
            elif isinstance(message, Notice):
                self.notices.append(message)
            elif isinstance(message, Question):
                self.questions.append(message)
        self._pipe.from_worker.clear()

    def post(self, command):
        self._pipe.to_worker.append(command)
        self.turn()

    def settle(self):
        """Until the worker has come to rest and sent its frame."""
        self.turn()
        while self.worker.player.goal is not None and self.worker.player.moving:
            self.turn()
        self.turn()

    def do(self, *all_commands):
        for command in all_commands:
            self.post(command)
            self.settle()
        return self.frame

    def train(self, steps):
        for _ in range(steps):
            self.post(commands.StepOnce())
        self.settle()

    def run_to_the_end(self):
        self.post(commands.TogglePause())
        while self.worker.player.moving:
            self.turn()
        return self.look()

    def look(self, probes=frozenset()):
        self.post(commands.Look(self.run.run, frozenset(probes), at_once=True))
        self.turn()
        return self.frame

    def page(self, view="overview", size=(120, 36), palette=COLOURS, plain=False):
        self.chosen.view = view
        for _ in range(4):
            canvas, context = (
                Canvas(*size, palette),
                Context(self.run, self.frame, self.chosen, plain),
            )
            draw_page(canvas.area, context, None, None)
            if context.complete:
                finished(canvas.cells, plain)
                return canvas
            self.look(context.asked)
        raise AssertionError(f"the {view} view never got all that it asked for")

    def text(self, *arguments, **options):
        return "\n".join(self.page(*arguments, **options).lines())
