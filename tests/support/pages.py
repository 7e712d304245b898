"""Dashboard pages drawn in this process, from a real server over a pipe that is only a list."""

from collections import deque

import numpy as np

from acttui.draw.canvas import Canvas
from acttui.draw.encode import finished
from acttui.protocol import commands
from acttui.protocol.messages import Look, Notice, Opened, Question, Update
from acttui.protocol.wire import encode, packed, read_answers, read_report
from acttui.subjects.builtin.launch import Launch
from acttui.subjects.builtin.subject import BuiltIn
from acttui.subjects.server import Server
from acttui.subjects.subject import Subject
from acttui.ui.appearance import DARK, palette_for
from acttui.ui.context import Context, Selection
from acttui.ui.keys import keys_by_name
from acttui.ui.network.pointer import Pointer
from acttui.ui.page import draw_page

COLOURS = palette_for(DARK, "truecolor", no_color=False)


class Pipe:
    """The server's end is a `Connection`; the test's is `post` and `reports`."""

    def __init__(self):
        self._to_server, self._from_server = deque(), deque()

    def send_bytes(self, contents):
        self._from_server.append(contents)

    def poll(self, timeout):
        return bool(self._to_server)

    def recv_bytes(self):
        return self._to_server.popleft()

    def post(self, request):
        self._to_server.append(encode(request))

    def reports(self):
        while self._from_server:
            yield read_report(self._from_server.popleft())


def built_in(what, **options):
    launch = Launch(what, **{"speed": np.inf, "paused": True} | options)
    with np.errstate(all="ignore"):
        return BuiltIn(Launch.from_bytes(launch.to_bytes()))


class Bench:
    """Stands where the Textual app does."""

    def __init__(self, what, **options):
        """`what` is a subject, or what to launch the built-in one with."""
        subject = what if isinstance(what, Subject) else built_in(what, **options)
        self._pipe, self.subject = Pipe(), subject
        self.server, self.chosen = Server(self.subject, self._pipe), Selection()
        self.notices, self.questions = [], []
        self.settle()

    @property
    def run(self):
        return self.subject.live.run

    @property
    def playback(self):
        return self.subject.live.playback

    def turn(self):
        with np.errstate(all="ignore"):
            self.server.turn()
        for report in self._pipe.reports():
            if isinstance(report, Opened):
                self.opened, self.chosen.pointer = report, Pointer(report.info.sizes)
                if report.info.greeting:
                    self.notices.append(Notice(report.info.greeting))
            elif isinstance(report, Update):
                self.frame, self.seen = report.frame, read_answers(report.answers)
            elif isinstance(report, Notice):
                self.notices.append(report)
            elif isinstance(report, Question):
                self.questions.append(report)

    def post(self, command):
        self._pipe.post(command)
        self.turn()

    def settle(self):
        """Until the subject has come to rest and sent its frame."""
        self.turn()
        while self._has_a_goal():
            self.turn()
        self.turn()

    def _has_a_goal(self):
        is_built_in = isinstance(self.subject, BuiltIn)
        return is_built_in and self.playback.goal is not None and self.playback.moving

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
        while self.playback.moving:
            self.turn()
        return self.look()

    def look(self, probes=()):
        self.post(Look(self.opened.run, [*map(packed, probes)], at_once=True))
        self.turn()
        return self.frame

    def page(self, view="overview", size=(120, 36), palette=COLOURS, plain=False):
        self.chosen.view, keys = view, keys_by_name(self.opened)
        for _ in range(5):
            canvas = Canvas(*size, palette)
            context = Context(self.opened, keys, self.frame, self.seen, self.chosen, palette, plain)
            draw_page(canvas.area, context, None)
            if context.complete:
                self.context = context
                finished(canvas.cells, plain)
                return canvas
            self.look(context.asked)
        raise AssertionError(f"the {view} view never got all that it asked for")

    def text(self, *arguments, **options):
        return "\n".join(self.page(*arguments, **options).lines())
