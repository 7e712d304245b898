"""The default run behind slow and distant links, which buffer without limit."""

import numpy as np

from benchmarks.common import row, table
from benchmarks.on_a_pty import VIEWS, Glance, key_delays, watch
from tests.support.terminal import ACTTUI

LINKS = {
    "local": {},
    "1 Mbit/s": {"bits_a_second": 1e6},
    "256 kbit/s": {"bits_a_second": 256e3},
    "fast, 200 ms round trip": {"round_trip": 0.2},
}

table(
    "Behind a link, at the default pace; the worst of the eight views",
    *(
        "link",
        "frames/s",
        "output",
        "key to screen, p95",
        "overview: first, and a minute on",
    ),
)
for name, link in LINKS.items():
    with Glance(ACTTUI, **link) as terminal:
        terminal.wait_running()
        rates, delays = [], []
        for key in [*range(1, len(VIEWS) + 1), 1]:
            terminal.send(str(key))
            terminal.idle(1)
            rates.append(watch(terminal, 3))
            delays.append(np.percentile(key_delays(terminal, 20), 95) * 1000)
    _, sizes, frames = np.array(rates).T
    row(
        name,
        f"{frames.min():.0f}",
        f"{sizes.max() / 1000:.0f} kB/s",
        f"{max(delays):.0f} ms",
        f"{delays[0]:.0f} ms, {delays[-1]:.0f} ms",
    )
