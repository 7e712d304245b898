"""Where people wait: Fashion-MNIST, many events and a huge network, as whole processes."""

import sys
import time
from pathlib import Path

from benchmarks.common import race, row, seconds_and_megabytes, table
from tests.data.test_sets import FASHION
from tests.support.terminal import ACTTUI, acttui

PEER = """
import gzip, sys, numpy, torch
from torch import nn
def read(name, skip):
    contents = gzip.open(f"{sys.argv[1]}/{name}-ubyte.gz").read()
    return torch.from_numpy(numpy.frombuffer(contents, "u1", offset=skip).copy())
x, test_x = (read(f"{it}-images-idx3", 16).view(-1, 784).float() for it in ("train", "t10k"))
y, test_y = (read(f"{it}-labels-idx1", 8).long() for it in ("train", "t10k"))
mean, std = x.mean(), x.std()
x, test_x = (it.sub_(mean).div_(std) for it in (x, test_x))
hidden = nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()
model = nn.Sequential(*hidden, nn.Linear(256, 10))
update = torch.optim.Adam(model.parameters(), 0.001, fused=True)
for epoch in range(8):
    for rows in torch.randperm(len(x)).split(128):
        update.zero_grad()
        nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
        update.step()
with torch.no_grad():
    print((model(test_x).argmax(1) == test_y).float().mean())
"""

table("On two cores", "job", "acttui", "PyTorch", "ratio")
options = "--hidden", "256,256", "--epochs", 8, "--lr", 0.001, "--set", "batch_size=128"
race(
    "Fashion-MNIST, eight epochs of 256,256",
    [*ACTTUI, "run", "--data", FASHION, *options],
    [sys.executable, "-c", PEER, FASHION],
)

table("`replay`, with an event at every step", "events", "takes")
for count in (1000, 20_000):
    events = "".join(f"[[event]]\nstep = {at}\nlr = 0.00{1 + at % 3}\n" for at in range(count))
    Path("events.toml").write_text(f"steps = {count}\n{events}")
    row(f"{count:,}", f"{seconds_and_megabytes([*ACTTUI, 'replay', 'events.toml'])[0]:.2f} s")

table("The dashboard on 50 layers of 1,024", "to start", "to quit, after 3 s", "memory")
with acttui("run", "--hidden", "1024x50") as terminal:
    terminal.wait_for("Layers")
    started = time.monotonic() - terminal.started_at
    terminal.idle(3)
    statuses = [Path(f"/proc/{it.pid}/status").read_text() for it in terminal.family()]
    peak = sum(int(it.split("VmHWM:")[1].split()[0]) for it in statuses) / 1e6
    asked = time.monotonic()
    terminal.quit()
    row(f"{started:.1f} s", f"{time.monotonic() - asked:.1f} s", f"{peak:.1f} GB")
