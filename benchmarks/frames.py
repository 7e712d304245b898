"""What one frame of a PyTorch program costs its process, beside wandb and TensorBoard."""

import os
import socket
import statistics
import time
from contextlib import contextmanager, suppress
from unittest import mock

from torch import nn
from torch.utils.tensorboard import SummaryWriter

from acttui.probe.link import Link
from acttui.probe.probe import Probe
from acttui.probe.schedule import Look, Schedule
from benchmarks.common import in_turn, row, seconds, table
from benchmarks.programs import PROGRAMS, training

os.environ |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "WANDB_SILENT": "true"}
EVERY = 4
STEPS = {"MLP": 1200, "CNN": 240, "GPT": 160}


@contextmanager
def acttui_probe(model, look=Look.FRAME):
    """Gives what to call after each step, and what to call between them, off the clock."""
    ours, theirs = socket.socketpair()
    theirs.setblocking(False)

    def plan(_, step, now):
        return look if step % EVERY == EVERY - 1 else Look.NOTHING

    def read():
        with suppress(BlockingIOError):
            while theirs.recv(1 << 20):
                pass

    def wake_step(_, step):
        return step + 1 if look else float("inf")

    probe = Probe(lambda: Link(ours))
    with mock.patch.multiple(Schedule, plan=plan, wake_step=wake_step):
        probe.install()
        yield lambda _: None, read
        probe.remove()


@contextmanager
def wandb_watch(model):
    import wandb

    with wandb.init() as run:
        run.watch(model, log="all", log_freq=EVERY)
        yield lambda number: number % EVERY == EVERY - 1 and run.log({}), lambda: None
        run.unwatch(model)


@contextmanager
def tensorboard(model, weights_too=True):
    writer, due = SummaryWriter("events"), [False]

    def note(name, values, number=0):
        if due[0]:
            writer.add_histogram(name, values, number)

    def after(number):
        for name, tensor in model.named_parameters() if weights_too else ():
            note(name, tensor, number)
            note(f"{name}.grad", tensor.grad, number)
        due[0] = number % EVERY == EVERY - 2

    for name, module in model.named_modules():
        if isinstance(module, nn.ReLU | nn.GELU):
            module.register_forward_hook(lambda _, __, output, name=name: note(name, output))
    yield after, lambda: None
    writer.close()


def step_times(name, tool, steps):
    model, step = training(name)
    times = []
    with tool(model) as (after, between):
        for number in range(steps):
            started = time.perf_counter()
            step(number)
            after(number)
            times.append(time.perf_counter() - started)
            between()
    return times[2 * EVERY :]


def frame_cost(name, tool):
    """All that the steps of a cycle take beyond its quickest, by their medians."""
    times = step_times(name, tool, STEPS[name])
    medians = [statistics.median(times[place::EVERY]) for place in range(EVERY)]
    return sum(medians) - EVERY * statistics.mean(sorted(medians)[:2])


def cost_of_other_steps():
    """On the MLP, in turns of 300 steps, once Python has adapted to the probe's wrappers."""
    _, step = training("MLP")

    def a_step():
        return statistics.median([seconds(step, number) for number in range(300)][150:])

    def a_watched_step():
        with acttui_probe(None, Look.NOTHING):
            return a_step()

    return statistics.median(a_watched_step() - a_step() for _ in range(150))


TOOLS = {
    "acttui": acttui_probe,
    '`wandb.watch(log="all")`, offline': wandb_watch,
    "TensorBoard histograms of activations": lambda model: tensorboard(model, weights_too=False),
    "the same, with weights and gradients": tensorboard,
}

if __name__ == "__main__":
    table("Milliseconds that a frame adds to the training process", "", *PROGRAMS)
    costs = {
        name: in_turn(
            {it: lambda n=name, t=tool: frame_cost(n, t) for it, tool in TOOLS.items()}, 3
        )
        for name in PROGRAMS
    }
    for tool in TOOLS:
        cells = [
            f"{1000 * cost[tool]:.2f} ({cost[tool] / cost['acttui']:.1f}×)"
            for cost in costs.values()
        ]
        row(tool, *(cell.removesuffix(" (1.0×)") if tool == "acttui" else cell for cell in cells))
    print(f"\nA step that is not looked at: {1e6 * cost_of_other_steps():.1f} µs.")
