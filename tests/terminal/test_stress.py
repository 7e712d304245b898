"""Random keys, clicks and resizes never crash or hang the app. `--long` runs the full lengths."""

import random
from pathlib import Path

import pytest

from tests.support.cli import cli
from tests.support.homework import teachers_lesson
from tests.support.sampling import one_in
from tests.support.terminal import DOWN, END, HOME, LEFT, RIGHT, UP, acttui

ESCAPE = "\x1b[27u"  # unlike a bare escape, it cannot join up with the next key
KEYS = [
    *"aA[]iI+-oOr   ..,<>>uRFBm12345678GxnNljkbtgzzcC{}sssS\r\r\t\x12",
    LEFT,
    LEFT,
    RIGHT,
    UP,
    DOWN,
    HOME,
    END,
    ESCAPE,
    *("\x1b[Z", "\x1b[1;2A", "\x1b[1;2C"),  # shift with tab, up and right
]
LINES = [
    *(
        "lr=1e9",
        "hidden=2,2",
        "hidden=none",
        "hidden=9x12",
        "source=digits",
        "source=sine",
        "source=xor4",
    ),
    *(
        "source=penguins",
        "source=bumps",
        "init_gain=1e20",
        "layer=9 lr=1",
        "batch_size=1",
        "steps=30",
        "[/",
        "alpha=-5",
        "norm=batch dropout=0.5",
        "residual=true norm=layer",
        "schedule=cosine schedule_steps=40",
        "output=relu",
        "z*sin(alpha/z)",
        "max(z,0)**2",
        "1 if z > 0 else 0",
        "activation=z*sigmoid(alpha*z) learn_alpha=true",
        "optimizer=adamw weight_decay=9 clip_norm=1e-9 warmup=20",
        "keep=best",
        "epochs=2",
        "step=7",
        "source=few.csv",
    ),
]
DIALOGS = [
    "v1\r",
    "v1 -2\r",
    "v1e30 0 -1e30\r",
    "f\r",
    f"f{DOWN}{DOWN}\r",
    "e\t3\r",
    "e",
    "?",
    f":{UP}\r",
    "d",
    "w\r",
    f"L{DOWN}\r",
    "L",
    "\x10",
]
STARTS = {
    "default": [],
    "paused table": ["run", "--data", "penguins", "--paused"],
    "diverging": ["run", "--data", "sine", "--optimizer", "sgd", "--lr", "9", "--speed", "max"],
    "lesson": ["learn", "5"],
    "homework": ["learn", "week.toml", "--hand-in", "ada.toml"],
}


def poke(terminal, rng):
    roll = rng.random()
    if roll < 0.02:
        terminal.resize(rng.choice([5, 59, 60, 80, 97, 160]), rng.choice([2, 15, 16, 24, 31, 50]))
    elif roll < 0.12:
        terminal.click(
            rng.randrange(terminal.screen.columns - 20 if terminal.screen.columns > 20 else 1),
            rng.randrange(terminal.screen.lines),
        )
    elif roll < 0.14:
        terminal.send(f"{ESCAPE}:{rng.choice(LINES)}\r")
    elif roll < 0.16:
        terminal.send(rng.choice(DIALOGS))
        terminal.idle(0.05)
        terminal.send(ESCAPE * (rng.random() < 0.8))
    else:
        terminal.send(rng.choice(KEYS))


@pytest.mark.parametrize("start", one_in(5, STARTS))
def test_random_input(start, long):
    rng = random.Random(start)
    cli("export", teachers_lesson(), "--handout", "week.toml")
    rows = (f"{x},{rng.random()},{x + rng.gauss(0, 9)}" for x in range(40))
    Path("few.csv").write_text("\n".join(["day,luck,y", *rows]))
    with acttui(*STARTS[start]) as terminal:
        terminal.wait_for("step")
        for count in range(20_000 if long else 400):
            poke(terminal, rng)
            terminal.idle(0.008)
            assert terminal.process.poll() is None, terminal.output[-6000:].decode(errors="replace")
            if count % 100 == 99:  # does it still answer, from the keyboard through the worker?
                terminal.resize(120, 36)
                terminal.send(ESCAPE * 3)
                terminal.idle(0.3)
                terminal.press(f"{ESCAPE}:layer=199 l1=1\r", "no layer 199|first adopt")
                assert b"Traceback" not in terminal.output
                assert b"Warning" not in terminal.output
                terminal.output.clear()
        assert terminal.quit("\x03") == 0


@pytest.mark.slow
def test_memory_stays_flat_at_full_speed(long):
    with acttui("run", "--speed", "max") as terminal:

        def memory_at(step):
            terminal.wait_until(lambda: terminal.step() > step, timeout=3600)
            return sum(process.memory_info().rss for process in terminal.family())

        early = memory_at(150_000)
        if long:
            terminal.idle(20 * 60)
        late = memory_at(300_000)
        print(f"{early / 1e6:.0f} MB, then {late / 1e6:.0f} MB at step {terminal.step():,}")
        assert late < 1.5 * early
