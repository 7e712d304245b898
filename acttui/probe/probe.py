"""The probe as a whole: it looks when the schedule says, and takes orders between two steps.

Any error of its own disarms it. If acttui goes, so does any pause, and the program trains on.
"""

import atexit
import math
import os
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.util import Finalize
from time import monotonic, perf_counter
from typing import Any

from torch import Tensor
from torch.optim import Optimizer

from .clock import Clock
from .compiled import Compiled
from .link import Link, LinkClosedError
from .names import Names
from .not_finite import trace_back
from .patches import Patches
from .reporter import Reporter, is_the_first_rank
from .schedule import Look, Schedule
from .steering import RateScale, revive
from .step_look import StepLook
from .tap import Tap, is_capturing

_LISTENING_SECONDS, _TELLING_SECONDS = 0.05, 0.25
_MOST_TRACES_BACK = 8
_FLUSH_SECONDS_A_BYTE = 2e-9


class Probe:
    def __init__(
        self, connect: Callable[[], Link], closely: bool = False, last_step: int | None = None
    ) -> None:
        self._last_step = last_step
        self._patches, self._names, self._rate = Patches(), Names(), RateScale()
        self.clock = Clock(self, self._patches)
        self._look = StepLook(self.clock, self._names)
        self._tap = Tap(self._look.tracer, self.fail)
        self._compiled = Compiled(self._tap, self._patches, self._note_compiling)
        self._schedule = Schedule(monotonic(), closely, last_step)
        self.reporter = Reporter(connect, self.clock, self._look)
        self._listened_at, self._pause_at = 0.0, math.inf
        self._traces_back, self._traced_step, self._leads = 0, 0, 1
        self._is_armed = self._is_stopping = self._frame_goes_on = self._forked = False

    def install(self, late: bool = False) -> None:
        """`late` is for a process that may have made its models and optimizers already."""
        self._is_armed = True
        self.clock.install()
        self._compiled.install(may_be_in_use=late and "torch._dynamo" in sys.modules)
        self._names.note_where_modules_are_made(self._patches)
        if late:
            self.clock.find_optimizers()
        after_fork = weakref.WeakMethod(self._after_fork)  # this cannot be unregistered
        os.register_at_fork(after_in_child=lambda: (method := after_fork()) and method())
        atexit.register(self.finish)
        self._begin_step(Look.FRAME)

    def _note_compiling(self) -> None:
        self.reporter.standing["is_compiled"] = True
        self.clock.hide_from_the_compiler()

    def _after_fork(self) -> None:
        self._forked = True
        if self.reporter.is_connected:  # a child of the process that trains, such as a data worker
            self._last_step = None
            self.reporter.hang_up(flush=False)
            self.disarm()

    def disarm(self) -> None:
        """The user's changes stay in force, if there are any, and so does a last step."""
        self._is_armed, self._pause_at, self._look.trace.look = False, math.inf, Look.NOTHING
        self._look.trace.passes.clear()
        if not self._tap.has_swaps:
            self._tap.close()
        self.clock.is_observed = True  # to take the mode off, if this was called from within it

    def fail(self) -> None:
        if not isinstance(sys.exc_info()[1], LinkClosedError):
            self._tap.has_swaps = False
            if self._is_armed and is_the_first_rank():
                self.reporter.tell_of_fault()
        self.disarm()

    def finish(self) -> None:
        """Send what is left, and hang up."""
        has_trained = self.reporter.is_connected or (self.clock.backwards and is_the_first_rank())
        if self._is_armed and has_trained:
            with suppress(Exception):
                self.reporter.news["backwards_unused"] = self.clock.backwards
                self._tap.close()
                self.reporter.tell(with_look=True)
        self.reporter.hang_up()
        self.disarm()

    def remove(self, why: str = "") -> None:
        """Finish, and leave torch as it was."""
        if why:
            self._look.trace.cannot_see(why)
        self._tap.has_swaps = False
        self.finish()
        self._rate.restore()
        self.clock.remove()
        self._compiled.remove()
        self._patches.undo()
        atexit.unregister(self.finish)

    # What the clock calls.

    def before_backward(self) -> None:
        self._tap.end_forward()
        self._tap.is_resting = True
        if self._is_armed:
            self._tap.guarded(self._look.before_backward)

    def after_backward(self) -> None:
        self._tap.is_resting = False
        if self._is_armed:
            self._tap.guarded(self._look.after_backward)

    def before_update(self, optimizer: Optimizer) -> None:
        self._tap.end_forward()
        if self._is_armed:
            self._tap.guarded(self._look.before_update, optimizer)
        self._tap.guarded(self._rate.apply, optimizer)

    def after_update(self, optimizer: Optimizer) -> None:
        self._tap.end_forward()
        self._rate.restore()
        if self._is_armed:
            self._tap.guarded(self._look.after_update, optimizer)

    def loss_not_finite(self, loss: Tensor) -> None:
        step = self.clock.step + 1
        is_the_first = step > self._traced_step + 1 or not self._traced_step
        self._traced_step = step
        if self._is_armed and is_the_first and self._traces_back < _MOST_TRACES_BACK:
            self._traces_back += 1
            self.reporter.news["not_finite"] = {"step": step} | trace_back(loss, self._names)
            self.loss_shot_up()

    def loss_shot_up(self) -> None:
        """However little time there is for frames, the next step gets one."""
        self._schedule.owe_a_frame()
        self.clock.wake_step = 0

    def attend(self) -> None:
        clock = self.clock
        if self._is_armed:
            try:
                self._end_step()
            except Exception:
                self.fail()
        if not self._is_armed:
            clock.losses.clear()
            clock.is_observed = self._tap.has_swaps or self._rate.factor != 1
            clock.wake_at, clock.wake_step = monotonic() + 1, math.inf
        if self._is_stopping:
            self._is_stopping = False
            raise KeyboardInterrupt
        if self._last_step is not None:
            clock.wake_step = min(clock.wake_step, self._last_step)
            if clock.step >= self._last_step:
                self.reporter.news["reached_last_step"] = True
                self.finish()
                raise SystemExit(0)

    # Between two steps.

    def _end_step(self) -> None:
        started, look, tap, reporter = perf_counter(), self._look, self._tap, self.reporter
        if not reporter.is_connected and not is_the_first_rank():
            self.disarm()
            return
        if self._forked:  # such a process ends without `atexit`
            self._forked = False
            Finalize(None, self.finish, exitpriority=0)
        if is_capturing():
            raise RuntimeError("a step that is captured as a CUDA graph cannot be watched")
        was = look.trace.look
        tap.end_forward()
        # Another optimizer's turn may straddle the end of a step, as a generator's does.
        is_shared = self.clock.is_shared and self._pause_at == math.inf
        self._frame_goes_on = was is Look.FRAME and is_shared and not self._frame_goes_on
        look.end(goes_on=self._frame_goes_on)
        if self._frame_goes_on:
            return
        self._schedule.note_batch(look.fewest_rows, look.targets)
        if self.clock.leads > self._leads:
            self._leads = self.clock.leads
            self._schedule.start_over(self.clock.step - 1)
        now, waited = monotonic(), 0.0
        ends_a_look = was is Look.FRAME or (was is Look.COUNT and self._schedule.is_ending_a_burst)
        if ends_a_look or now >= reporter.told_at + _TELLING_SECONDS:
            waited = reporter.tell(ends_a_look)
        reporter.link.flush(reporter.link.backlog * _FLUSH_SECONDS_A_BYTE)
        self._schedule.spend(was, tap.seconds + perf_counter() - started - waited)
        tap.seconds = 0.0
        if now >= self._listened_at + _LISTENING_SECONDS:
            self._listened_at = now
            self._listen(0)
        self._stay_while_paused()
        planned = self._schedule.plan(self.clock.step, monotonic())
        self._begin_step(Look.NOTHING if reporter.is_behind else planned)

    def _begin_step(self, look: Look) -> None:
        clock, tap = self.clock, self._tap
        self._look.begin(look)
        if look or tap.has_swaps:
            tap.open()
            has_no_modules = bool(clock.step) and not tap.has_seen_a_module
            tap.set_mode(has_no_modules and not self._compiled.is_in_use)
        else:
            tap.close()
        is_changed = tap.has_swaps or self._rate.factor != 1
        clock.observe(bool(look) or is_changed or self._look.awaits_an_update)
        clock.wake_at = monotonic() + _LISTENING_SECONDS
        clock.wake_step = 0 if clock.is_observed else self._schedule.wake_step(clock.step)

    def _stay_while_paused(self) -> None:
        reporter = self.reporter
        if self.clock.step < self._pause_at:
            return
        reporter.standing["is_paused"] = True
        reporter.tell()
        while self.clock.step >= self._pause_at:
            self._listen(0.05)
            reporter.link.flush(0)
        reporter.standing["is_paused"] = False
        reporter.tell()

    def _listen(self, patience: float) -> None:
        for order, _, _ in list(self.reporter.link.receive(patience)):
            self._carry_out(order)

    def _carry_out(self, order: dict[str, Any]) -> None:
        step, sites = self.clock.step, list(self._look.tracer.sites)
        match order["do"]:
            case "hurry":
                self._schedule.hurry()
                return
            case "pause":
                stands_at = step if self._pause_at == math.inf else self._pause_at
                self._pause_at = stands_at + order["after"]
            case "go":
                self._pause_at = math.inf
            case "stop":
                self._pause_at, self._is_stopping = math.inf, True
            case "rate":
                self._rate.factor = self.reporter.standing["rate_scale"] = order["factor"]
            case "swap":
                for number, swap in order["sites"]:
                    sites[number].swap = swap and (swap[0], swap[1])
                self._tap.has_swaps = any(site.swap for site in sites)
            case "revive":
                for number, units in order["sites"]:
                    revive(sites[number], units, list(self.clock.optimizers), step + number)
        if "change" in order:
            # With what was counted before it, which must not be mixed with what follows.
            self.reporter.news["changes"] = [(order["change"], step)]
            self.reporter.tell(with_look=True)
        self._schedule.owe_a_frame()
