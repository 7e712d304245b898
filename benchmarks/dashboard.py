"""The dashboard at 120×36 in every view, at `--speed max`."""

import numpy as np

from benchmarks.common import as_flags, network, row, table
from benchmarks.on_a_pty import VIEWS, Glance, key_delays, watch
from benchmarks.ours import replay_rate
from tests.support.terminal import ACTTUI


def while_paused(terminal):
    """Bytes written, and the share of a core used, once the figures are confirmed."""

    def cpu():
        return sum(sum(process.cpu_times()[:2]) for process in terminal.family())

    terminal.press(" ", "paused")
    terminal.idle(3)
    written, used = len(terminal.output), cpu()
    terminal.idle(3)
    figures = len(terminal.output) - written, max(cpu() - used, 0) / 3
    terminal.press(" ", "▶")
    return figures


table(
    "The dashboard at full speed",
    *(
        "network",
        "view",
        "steps/s against headless",
        "frames/s",
        "output",
        "key to screen, p95",
        "paused: output, CPU",
    ),
)
for name, steps in (("small", 40_000), ("digits", 8000), ("wide", 4688)):
    settings = network(name)
    # Taken before and after, since a machine's speed drifts.
    headless, rows = [replay_rate(steps, **settings)], []
    with Glance([*ACTTUI, "run", "--speed", "max", *as_flags(settings)]) as terminal:
        terminal.wait_running()
        terminal.idle(3)
        for key, view in enumerate(VIEWS, 1):
            terminal.send(str(key))
            terminal.idle(0.5)
            rows.append([view, *watch(terminal, 4)])
        for key, figures in enumerate(rows, 1):
            terminal.send(str(key))
            figures += [np.percentile(key_delays(terminal, 40), 95), *while_paused(terminal)]
    headless.append(replay_rate(steps, **settings))
    for view, rate, size, frames, delay, written, cpu in rows:
        row(
            name,
            view,
            f"{rate / np.mean(headless):.0%}",
            f"{frames:.0f}",
            f"{size / 1000:.0f} kB/s",
            f"{delay * 1000:.0f} ms",
            f"{written} B, {cpu:.1%}",
        )
