"""The probe as a whole: when it looks, what it tells acttui, and what it is told.

Any error of its own disarms it. If acttui goes, so does any pause, and the program trains on.
"""

import atexit
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from time import monotonic, perf_counter
from typing import Any

import torch
from torch import Tensor, nn
from torch.compiler import is_compiling
from torch.optim import Optimizer

from . import places
from .clock import Clock
from .compiled import Compiled
from .link import Link, LinkClosedError
from .names import Names
from .not_finite import trace_back
from .parcel import Parcel
from .patches import Function, Patches
from .schedule import Look, Schedule
from .steering import RateScale, revive
from .step_look import StepLook, packed_losses
from .tap import Tap

_LISTENING_SECONDS, _TELLING_SECONDS = 0.05, 0.25
_MOST_BACKLOG = 8_000_000
_MOST_TRACES_BACK = 8
_FLUSH_SECONDS_A_BYTE = 2e-9


class Probe:
    def __init__(
        self, connect: Callable[[], Link], closely: bool = False, last_step: int | None = None
    ) -> None:
        """It connects at the first step, so a process that does not train never does."""
        self._connect, self._last_step = connect, last_step
        self._link: Link | None = None
        self._patches, self._names, self._rate = Patches(), Names(), RateScale()
        self.clock = Clock(self, self._patches)
        self._look = StepLook(self.clock, self._names)
        self._tap = Tap(self._look.tracer, self.fail)
        self._compiled = Compiled(self._tap, self._patches, self.clock.hide_from_the_compiler)
        self._schedule = Schedule(monotonic(), closely, last_step)
        self._news: dict[str, Any] = {}
        self._optimizer: dict[str, Any] = {}
        self._told_at = self._listened_at = 0.0
        self._pause_at: float | None = None
        self._traces_back = self._traced_step = 0
        self._is_armed = self._is_stopping = self._frame_goes_on = False

    def install(self, late: bool = False) -> None:
        """`late` is for a process that may have made its models and optimizers already."""
        self._is_armed = True
        self.clock.install()
        self._compiled.install(may_be_in_use=late and "torch._dynamo" in sys.modules)
        self._patches.wrap(nn.Module, "__init__", self._wrap_making)
        if late:
            self.clock.find_optimizers()
        os.register_at_fork(after_in_child=self._after_fork)
        atexit.register(self.finish)
        self._begin_step(Look.FRAME)

    def connect(self) -> Link:
        self._link = self._link or self._connect()
        return self._link

    def _wrap_making(self, original: Function) -> Function:
        def __init__(module: nn.Module, *args: Any, **options: Any) -> None:
            original(module, *args, **options)
            if not is_compiling() and self._is_armed:
                self._names.made_at[module] = places.line(users_own=True)

        return __init__

    def _after_fork(self) -> None:
        if self._link:  # a child of the process that trains, such as a data worker
            self._last_step = None
            self._hang_up()
            self.disarm()

    def _hang_up(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def disarm(self) -> None:
        """The user's changes stay in force, if there are any, and so does a last step."""
        self._is_armed, self._pause_at, self._look.tracer.look = False, None, Look.NOTHING
        self._look.tracer.passes.clear()
        if not self._tap.has_swaps:
            self._tap.close()
        self.clock.is_observed = True  # to take the mode off, if this was called from within it

    def remove(self) -> None:
        self._tap.has_swaps = False
        self.disarm()
        self._rate.restore()
        self.clock.is_running = self.clock.is_observed = False
        self.clock.unhook()
        self._compiled.remove()
        self._patches.undo()
        atexit.unregister(self.finish)

    def hand_over(self) -> None:
        if self._link:
            self._look.tracer.cannot_see(
                "acttui.check() took over, and what followed is not shown."
            )
        self.finish()
        self.remove()

    def fail(self) -> None:
        error = sys.exc_info()[1]
        if not isinstance(error, LinkClosedError):
            self._tap.has_swaps = False
            with suppress(LinkClosedError):
                if self._is_armed and not _rank():
                    self.connect().send({"step": self.clock.step, "fault": traceback.format_exc()})
        self.disarm()

    def finish(self) -> None:
        """Send what is left, and hang up."""
        with suppress(Exception):
            if self._is_armed and (self._link or (self.clock.backwards and not _rank())):
                self.connect()
                self._news["backwards_unused"] = self.clock.backwards
                self._tap.close()
                self._tell(with_look=True)
            if self._link:
                self._link.flush(10)
        self._hang_up()
        self.disarm()

    # What the clock calls.

    def before_backward(self) -> None:
        self._tap.end_forward()
        self._tap.is_resting = True
        if self._is_armed:
            self._tap.guarded(self._look.before_backward)

    def after_backward(self) -> None:
        self._tap.is_resting = False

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
            self._news["not_finite"] = {"step": step} | trace_back(loss, self._names)
            self._schedule.owe_a_frame()
            self.clock.wake_step = 0

    def attend(self) -> None:
        clock = self.clock
        if self._is_armed and not self._link and _rank():
            self.disarm()
        if self._is_armed:
            try:
                self._end_step()
            except Exception:
                self.fail()
        if not self._is_armed:
            clock.losses.clear()
            clock.is_observed = self._tap.has_swaps or self._rate.factor != 1
            clock.wake_at, clock.wake_step = monotonic() + 1, float("inf")
        if self._is_stopping:
            self._is_stopping = False
            raise KeyboardInterrupt
        if self._last_step is not None:
            clock.wake_step = min(clock.wake_step, self._last_step)
            if clock.step >= self._last_step:
                self._news["reached_last_step"] = True
                self.finish()
                raise SystemExit(0)

    # Between two steps.

    def _end_step(self) -> None:
        started, look, tap = perf_counter(), self._look, self._tap
        was = look.tracer.look
        self.connect()
        assert self._link
        tap.end_forward()
        # Another optimizer's turn may straddle the end of a step, as a generator's does.
        is_shared = self.clock.is_shared and self._pause_at is None
        self._frame_goes_on = was is Look.FRAME and is_shared and not self._frame_goes_on
        if was:
            look.end(goes_on=self._frame_goes_on)
            self._schedule.note_rows(look.fewest_rows)
        elif tap.has_swaps:
            look.tracer.tags.clear()
        if self._frame_goes_on:
            return
        now, waited = monotonic(), 0.0
        ends_a_look = was is Look.FRAME or (was is Look.COUNT and self._schedule.is_ending_a_burst)
        if ends_a_look or now >= self._told_at + _TELLING_SECONDS:
            waited = self._tell(ends_a_look)
        self._link.flush(self._link.backlog * _FLUSH_SECONDS_A_BYTE)
        self._schedule.spend(was, tap.seconds + perf_counter() - started - waited)
        tap.seconds = 0.0
        if now >= self._listened_at + _LISTENING_SECONDS:
            self._listened_at = now
            self._listen(0)
        if self._pause_at is not None and self.clock.step >= self._pause_at:
            self._stay_paused()
        is_behind = self._link.backlog > _MOST_BACKLOG
        if is_behind:
            self.clock.losses[:] = self.clock.losses[-100_000:]
        self._begin_step(
            Look.NOTHING if is_behind else self._schedule.plan(self.clock.step, monotonic())
        )

    def _begin_step(self, look: Look) -> None:
        clock, tap = self.clock, self._tap
        self._look.begin(look)
        if look or tap.has_swaps:
            tap.open()
            tap.set_mode(
                bool(clock.step) and not tap.has_seen_a_module and not self._compiled.is_in_use
            )
        else:
            tap.close()
        clock.is_observed = tap.is_open or self._rate.factor != 1 or self._look.awaits_an_update
        clock.is_observed |= bool(look)
        clock.wake_at = monotonic() + _LISTENING_SECONDS
        clock.wake_step = 0 if clock.is_observed else self._schedule.wake_step(clock.step)

    def _tell(self, with_look: bool) -> float:
        """Gives the seconds spent waiting for a device."""
        assert self._link
        if self._link.backlog > _MOST_BACKLOG:
            return 0.0
        clock, parcel, self._told_at = self.clock, Parcel(), monotonic()
        report = {"step": clock.step, "training": self._training(), **self._news}
        started = perf_counter()
        losses = packed_losses(clock.losses)
        waited = (
            perf_counter() - started if clock.losses and type(clock.losses[0]) is not float else 0
        )
        if with_look:
            report["look"] = self._look.report(parcel)
        self._link.send(report, losses if clock.has_seen_a_loss else b"", parcel.to_bytes())
        clock.losses.clear()
        self._news = {}
        return waited + parcel.seconds_waited

    def _training(self) -> dict[str, Any]:
        clock, lead = self.clock, self.clock.lead
        everyone = list(clock.optimizers.values())
        if lead or (
            everyone and not clock.leads
        ):  # otherwise it has gone, and what was known stands
            known = clock.optimizers.get(lead) if lead else everyone[0]
            rates = [group.get("lr") for group in lead.param_groups] if lead else []
            self._optimizer = {
                "optimizer": type(lead).__name__ if lead else "",
                "optimizer_at": known.made_at or known.steps_at if known else "",
                "optimizers": len(everyone),
                "optimizers_stepping": sum(bool(it.steps_at) for it in everyone),
                "rate": max((float(it) for it in rates if it is not None), default=None),
            }
        return self._optimizer | {
            "backward_at": clock.backward_at,
            "leads": clock.leads,
            "rate_scale": self._rate.factor,
            "has_a_scaler": clock.has_a_scaler,
            "is_compiled": self._compiled.is_in_use,
            "processes": torch.distributed.get_world_size() if _is_distributed() else 1,
            "is_paused": self._pause_at is not None and clock.step >= self._pause_at,
        }

    def _stay_paused(self) -> None:
        assert self._link
        while self._pause_at is not None and self.clock.step >= self._pause_at:
            self._tell(with_look=False)
            while not self._listen(0.05):
                self._link.flush(0)
        self._tell(with_look=False)

    def _listen(self, patience: float) -> bool:
        assert self._link
        orders = [order for order, _, _ in self._link.receive(patience)]
        for order in orders:
            self._carry_out(order)
        return bool(orders)

    def _carry_out(self, order: dict[str, Any]) -> None:
        step, sites = self.clock.step, list(self._look.tracer.sites.values())
        match order["do"]:
            case "hurry":
                self._schedule.hurry()
                return
            case "pause":  # one more step, so that the frame on screen is of where it stands
                self._pause_at = max(self._pause_at or 0, step) + 1
            case "go":
                self._pause_at = None
            case "stop":
                self._pause_at, self._is_stopping = None, True
            case "rate":
                self._rate.factor = order["factor"]
            case "swap":
                for number, swap in order["sites"]:
                    sites[number].swap = swap and (swap[0], swap[1])
                self._tap.has_swaps = any(site.swap for site in sites)
            case "revive":
                for number, units in order["sites"]:
                    revive(sites[number], units, list(self.clock.optimizers), step + number)
        if "change" in order:
            self._tell(
                with_look=True
            )  # what was counted before it must not be mixed with what follows
            self._news["changes"] = [(order["change"], step)]
            self._tell(with_look=False)
        self._schedule.owe_a_frame()


def _is_distributed() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()


def _rank() -> int:
    return torch.distributed.get_rank() if _is_distributed() else 0
