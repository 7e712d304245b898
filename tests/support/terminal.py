"""The real program on a real pty, seen through a terminal emulator. POSIX only."""

import codecs
import fcntl
import os
import re
import select
import struct
import subprocess
import sys
import termios
import time
from collections import deque
from contextlib import suppress

import psutil
import pyte

ACTTUI = [sys.executable, "-m", "acttui"]
LEFT, RIGHT, UP, DOWN, HOME, END = "\x1b[D", "\x1b[C", "\x1b[A", "\x1b[B", "\x1b[H", "\x1b[F"
_KITTY_KEYBOARD = re.compile(r"\x1b\[[<>]\d*u")  # pyte would print its last letter
_TAKE_THE_TERMINAL = (
    "import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); "
    "os.execvp(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    """`bits_a_second` and `round_trip` put a link with an endless buffer before the screen."""

    def __init__(
        self,
        command,
        *,
        size=(120, 36),
        env=None,
        cwd=None,
        answers=True,
        bits_a_second=None,
        round_trip=0.0,
    ):
        self._master, self._slave = os.openpty()
        self.screen = pyte.Screen(*size)
        self.resize(*size)
        self.mode_before = self.mode()
        if answers:
            self.screen.write_process_input = self.send
        self._stream = pyte.Stream(self.screen)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._rate, self._delay, self._link_free = bits_a_second, round_trip / 2, 0.0
        self._down, self._up = deque(), deque()
        self.output = bytearray()
        self.arrived_at = self.started_at = time.monotonic()
        """When the latest bytes reached the screen."""
        environment = {
            k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "COLUMNS", "LINES", "TMUX")
        }
        self.process = subprocess.Popen(
            [sys.executable, "-S", "-c", _TAKE_THE_TERMINAL, *map(str, command)],
            stdin=self._slave,
            stdout=self._slave,
            stderr=self._slave,
            cwd=cwd,
            env=environment | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | (env or {}),
            start_new_session=True,
        )
        self._family = {psutil.Process(self.process.pid)}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.family():
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()
        self.hang_up()

    def mode(self):
        return termios.tcgetattr(self._master)

    def resize(self, width, height):
        self.screen.resize(height, width)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", height, width, 0, 0))

    def hang_up(self):
        if self._master is not None:
            self.family()
            os.close(self._master)
            os.close(self._slave)
            self._master = None

    def cut(self):
        """Kill the program alone, and leave what it has started to its own fate."""
        self.process.kill()
        self.process.wait()
        self._family.clear()

    def send(self, keys):
        self._up.append((time.monotonic() + self._delay, keys.encode()))
        self._deliver_keys()

    def click(self, x, y):
        self.send(f"\x1b[<0;{x + 1};{y + 1}M\x1b[<0;{x + 1};{y + 1}m")

    def _deliver_keys(self):
        while self._up and self._up[0][0] <= time.monotonic():
            os.write(self._master, self._up.popleft()[1])

    def pump(self, seconds=0.005):
        """Move bytes both ways. True if the screen was written to."""
        self._deliver_keys()
        if select.select([self._master], [], [], 0.001 if self._down or self._up else seconds)[0]:
            data, now = os.read(self._master, 1 << 16), time.monotonic()
            self.output += data
            size = 1024 if self._rate else len(data)
            for piece in (data[at : at + size] for at in range(0, len(data), size)):
                self._link_free = max(self._link_free, now) + (
                    8 * len(piece) / self._rate if self._rate else 0
                )
                self._down.append((self._link_free + self._delay, piece))
        arrived = b""
        while self._down and self._down[0][0] <= time.monotonic():
            self.arrived_at, piece = self._down.popleft()
            arrived += piece
        if arrived:
            self._show(self._decoder.decode(arrived))
        return bool(arrived)

    def _show(self, text):
        self._stream.feed(_KITTY_KEYBOARD.sub("", text))

    def idle(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.pump()

    def line(self, y):
        row = self.screen.buffer[y]
        return "".join(row[x].data for x in range(self.screen.columns))

    @property
    def text(self):
        return "\n".join(map(self.line, range(self.screen.lines)))

    def wait_until(self, condition, what="", timeout=60):
        end = time.monotonic() + timeout
        while not (found := condition()):
            while not self.pump() and time.monotonic() < end and self.process.poll() is None:
                pass
            if time.monotonic() > end or (
                self.process.poll() is not None and not self.pump(0.2) and not condition()
            ):
                last_words = self.after_exit[-20_000:] if self.process.poll() else ""
                crash = "".join(
                    re.findall(
                        r"(?s)Process acttui trainer.{,3000}", self.output.decode(errors="replace")
                    )
                )
                raise AssertionError(
                    f"never saw {what or condition}:\n{self.text}\n{crash}{last_words}"
                )
        return found

    def wait_for(self, pattern, timeout=60):
        return self.wait_until(lambda: re.search(pattern, self.text), pattern, timeout)

    def press(self, keys, then):
        self.send(keys)
        return self.wait_for(then)

    def step(self):
        found = re.search(r"step ([\d,]+)", self.line(0))
        return int(found[1].replace(",", "")) if found else -1

    def wait_steps(self, count):
        goal = self.step() + count
        self.wait_until(lambda: self.step() >= goal, f"step {goal}")

    def family(self):
        """The program and every process it has been seen to start, if they still run."""
        for process in list(self._family):
            with suppress(psutil.Error):
                self._family |= set(process.children(recursive=True))
        alive = []
        for process in self._family:
            with suppress(psutil.Error):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive

    def worker(self):
        return next(it for it in self.family() if "spawn_main" in " ".join(it.cmdline()))

    def wait_exit(self, timeout=30):
        """The exit status, once no process is left."""
        end = time.monotonic() + timeout
        while self.family():
            assert time.monotonic() < end, f"still running: {self.family()}\n{self.text}"
            if self._master is None:
                time.sleep(0.02)
            else:
                self.idle(0.02)
        while self._master is not None and (self.pump(0.02) or self._down):
            pass
        return self.process.wait()

    def quit(self, keys="q"):
        self.family()
        self.send(keys)
        return self.wait_exit()

    @property
    def after_exit(self):
        """What was printed once the dashboard had given the terminal back."""
        return self.output.decode(errors="replace").rpartition("\x1b[?1049l")[2]


def acttui(*arguments, **options):
    return Terminal([*ACTTUI, *arguments], **options)
