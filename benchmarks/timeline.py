"""Seeking and memory in a long run, through the server that the dashboard uses."""

import numpy as np
import psutil

from acttui.protocol import commands
from acttui.store.runs import find_run
from benchmarks.common import network, row, seconds, table
from tests.support import runs
from tests.support.pages import Bench


def megabytes_at(bench, step):
    while bench.run.cursor.step < step:
        bench.turn()
    return psutil.Process().memory_info().rss / 1e6


def slowest_seek(bench, last, tries):
    places = np.random.default_rng(0).integers(last, size=tries).tolist()
    return max(seconds(bench.do, commands.Jump(0, step, 0)) for step in places)


table("Rewinding", "what", "measured")
small = Bench(runs.scenario(**network("small"), steps=1_000_000), paused=False)
early, late = megabytes_at(small, 100_000), megabytes_at(small, 1_000_000)
row(
    "small network: memory at 100,000 and 1,000,000 steps",
    f"{early:.0f} MB, {late:.0f} MB: {late / early:.2f}×",
)
row(
    "slowest of 100 seeks in those 1,000,000 steps",
    f"{slowest_seek(small, 1_000_000, 100):.2f} s",
)
small.subject.close()
row(
    "the same after `resume`",
    f"{slowest_seek(Bench(find_run(None).id), 1_000_000, 100):.2f} s",
)

wide = Bench(runs.scenario(**network("wide"), steps=6000), paused=False)
held = 0
for step in range(0, 6001, 50):
    megabytes_at(wide, step)
    held = max(held, sum(it.snapshot.buffer.nbytes for it in wide.run.timeline.checkpoints()))
row(
    "wide network: most held in checkpoints over 6,000 steps",
    f"{held / 1e6:.0f} MB",
)
row("slowest of 10 seeks in those 6,000 steps", f"{slowest_seek(wide, 6000, 10):.2f} s")
