"""What the probe tells acttui. It connects when it first has to, so only a trainer ever does."""

import traceback
from array import array
from collections.abc import Callable
from contextlib import suppress
from time import monotonic, perf_counter
from typing import Any

import torch

from .clock import Clock
from .link import Link, LinkClosedError
from .parcel import Parcel
from .step_look import StepLook

_MOST_BACKLOG, _MOST_LOSSES_HELD = 8_000_000, 100_000
_SECONDS_TO_FLUSH_AT_THE_END = 10


def _is_distributed() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()


def is_the_first_rank() -> bool:
    return not _is_distributed() or torch.distributed.get_rank() == 0


def packed_losses(losses: list[Any]) -> tuple[bytes, float]:
    """Each is a number, or a tensor that is still on its device. Gives the wait for that too."""
    waited = 0.0
    if on_a_device := [loss for loss in losses if type(loss) is not float]:
        started = perf_counter()
        copied = iter(torch.stack([it.to(on_a_device[0].device) for it in on_a_device]).tolist())
        waited = perf_counter() - started
        losses = [loss if type(loss) is float else next(copied) for loss in losses]
    return array("d", losses).tobytes(), waited


class Reporter:
    def __init__(self, connect: Callable[[], Link], clock: Clock, look: StepLook) -> None:
        self._connect, self._clock, self._look = connect, clock, look
        self._link: Link | None = None
        self.news: dict[str, Any] = {}
        """Goes with the next report."""
        self.standing: dict[str, Any] = {}
        """Goes with every report."""
        self.told_at = 0.0

    @property
    def is_connected(self) -> bool:
        return self._link is not None

    @property
    def link(self) -> Link:
        self._link = self._link or self._connect()
        return self._link

    @property
    def is_behind(self) -> bool:
        return self.link.backlog > _MOST_BACKLOG

    def tell(self, with_look: bool = False) -> float:
        """Gives the seconds spent waiting for a device."""
        clock, parcel, self.told_at = self._clock, Parcel(), monotonic()
        if self.is_behind:
            del clock.losses[:-_MOST_LOSSES_HELD]
            return 0.0
        self._note_optimizers()
        training = self.standing | {
            "backward_at": clock.backward_at,
            "has_seen_a_loss": clock.has_seen_a_loss,
            "leads": clock.leads,
            "led_after": clock.led_after,
            "has_a_scaler": clock.has_a_scaler,
            "processes": torch.distributed.get_world_size() if _is_distributed() else 1,
        }
        report = {"step": clock.step, "training": training, **self.news}
        if with_look:
            report["look"] = self._look.report(parcel)
        losses, waited = packed_losses(clock.losses if clock.has_seen_a_loss else [])
        self.link.send(report, losses, parcel.to_bytes())
        clock.losses.clear()
        self.news = {}
        return waited + parcel.seconds_waited

    def _note_optimizers(self) -> None:
        clock, lead = self._clock, self._clock.lead
        everyone = list(clock.optimizers.values())
        if lead is None and (clock.leads or not everyone):  # what was said of it stands
            return
        known = clock.optimizers.get(lead) if lead else everyone[0]
        rates = [group.get("lr") for group in lead.param_groups] if lead else []
        self.standing |= {
            "optimizer": type(lead).__name__ if lead else "",
            "optimizer_at": known.made_at or known.steps_at if known else "",
            "optimizers": len(everyone),
            "optimizer_lines": [it.made_at or it.steps_at for it in everyone if it.steps_at],
            "rate": max((float(rate) for rate in rates if rate is not None), default=None),
        }

    def tell_of_fault(self) -> None:
        with suppress(LinkClosedError):
            self.link.send({"step": self._clock.step, "fault": traceback.format_exc()})

    def hang_up(self, flush: bool = True) -> None:
        if self._link:
            if flush:
                with suppress(LinkClosedError):
                    self._link.flush(_SECONDS_TO_FLUSH_AT_THE_END)
            self._link.close()
        self._link = None
