"""python -m tests.support.made_up: the real dashboard, on a subject that is no network at all.

It has two sites side by side. `damp` is how many of the left one's units are silenced.
"""

import math
import sys
from multiprocessing import Pipe
from threading import Thread

import numpy as np

from acttui.observe.diagnosis import Evidence, diagnose
from acttui.observe.history import History
from acttui.observe.monitor import finding_bits, with_its_cause
from acttui.observe.tally import LayerTally
from acttui.protocol.commands import Nudge, TogglePause
from acttui.protocol.controls import Badge, Control, ControlKey
from acttui.protocol.frame import Frame, Mark
from acttui.protocol.kinds import whole
from acttui.protocol.probes import Curves
from acttui.protocol.reading import Fit, Reading
from acttui.protocol.run_info import RunInfo
from acttui.subjects.server import Server
from acttui.subjects.subject import Pulse, Subject
from acttui.ui.app import Acttui

KEYS = ControlKey("x", "damp more", 1), ControlKey("y", "damp less", -1)
DAMP = Control(
    "damp", whole(0, 8), "units silenced", keys=KEYS, ladder=(0, 4, 8), badge=Badge(1, "damp")
)


class MadeUp(Subject):
    def __init__(self):
        self.info = RunInfo("made-up", ("two gates",), controls=(DAMP,))
        self.commands = {TogglePause: self.toggle_pause, Nudge: self.nudge}
        self.probes = {Curves: lambda _: self.history.curves()}
        self.history, self.marks = History.empty((8, 8)), ()
        self.step, self.damp, self.state = 0, 0, "running"

    def toggle_pause(self, _):
        self.state = "paused" if self.state == "running" else "running"

    def nudge(self, command):
        self.read()  # so that the history knows how things stood before the change
        self.damp = int(DAMP.stepped(self.damp, command.direction))
        self.marks += (Mark(self.step, f"damp {self.damp}"),)

    def pulse(self):
        return Pulse(self.state, (self.step, self.damp))

    def work(self):
        self.step += self.state == "running"
        return 0.01

    def site(self, name, silenced):
        z = np.sin(np.arange(8 * 50).reshape(8, 50) + self.step)
        z[:silenced] -= 2
        tally = LayerTally(
            name, "relu", None, rectifier=True, can_die=True, is_linear=False, flat_below=None
        )
        tally.add(z, np.maximum(z, 0), z > 0)
        return tally.reading(grad_norm=0.5)

    def read(self):
        sites = self.site("left.gate", self.damp), self.site("right.gate", 0)
        reading = Reading(sites, train=Fit(loss=math.exp(-self.step / 500)))
        findings = diagnose(Evidence(reading, self.step))
        self.history.add(self.step, reading, finding_bits(findings))
        findings = [with_its_cause(it, self.step, self.history, self.marks) for it in findings]
        return Frame(
            *(self.step, self.step, self.state, reading, tuple(findings)),
            values={"damp": (self.damp,)},
            marks=self.marks,
            made=len(self.marks),
        )


if __name__ == "__main__":
    ours, theirs = Pipe()
    Thread(target=Server(MadeUp(), theirs).run).start()
    Acttui(ours).run_to_the_end()
    print("imported", *sorted({it.split(".")[1] for it in sys.modules if it.startswith("acttui.")}))
