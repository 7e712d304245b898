"""Turns the user's commands into orders for the probe, or refuses them with the reason."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from acttui.errors import InputError
from acttui.net.activations import ACTIVATIONS
from acttui.protocol.commands import Nudge, Steer
from acttui.protocol.controls import Badge, Control, Controls, next_rung
from acttui.protocol.frame import Mark
from acttui.protocol.kinds import Kind, one_of
from acttui.scenario.settings import CONTROLS as BUILT_IN
from acttui.subjects.pytorch.examiner import Examiner
from acttui.subjects.pytorch.record import Record
from acttui.subjects.pytorch.site_log import SiteLog
from acttui.text import counted, listing, number

SWAPS = tuple(name for name in ACTIVATIONS if name not in ("prelu", "sine", "linear"))
_OWN = "own"
_MOST_MARKS, _LARGEST_SCALE = 1000, 1e9
_POSITIVE = Kind("float", "a number from 1e-12 to 1e6", 1e-12, 1e6)
CONTROLS = Controls(
    [
        replace(BUILT_IN["activation"], kind=one_of([*SWAPS, _OWN]), default=None, section=""),
        replace(BUILT_IN["alpha"], help="α of leaky_relu or elu", section=""),
        replace(
            BUILT_IN["lr"],
            kind=_POSITIVE,
            scope="network",
            badge=Badge(4, "lr", is_measured=True),
            form_place=None,
            section="",
        ),
        Control(
            "lr_scale",
            _POSITIVE,
            "multiplies the program's own rate",
            default=1.0,
            badge=Badge(5, "own lr ×", only_if_unusual=True, is_measured=True),
        ),
        replace(BUILT_IN["revive"], kind=one_of(["redo"]), keys=BUILT_IN["revive"].keys[:1]),
    ]
)
Swap = tuple[str, float] | None


def _layers(sites: list[SiteLog]) -> str:
    return f"layer{'s' if len(sites) > 1 else ''} {listing([site.name for site in sites], 3)}"


class Steering:
    def __init__(self, examiner: Examiner, record: Record, orders: deque[dict[str, Any]]) -> None:
        self._examiner, self._record, self._orders = examiner, record, orders
        self.rate_scale = 1.0
        self.swaps: dict[SiteLog, Swap] = {}
        """As asked for. The program takes them up between two steps."""
        self._waiting: dict[int, tuple[str, list[SiteLog], str]] = {}
        self._revivals: list[str] = []
        self._changes = 0

    def check_alive(self) -> None:
        if self._record.has_ended:
            raise InputError("the program has ended")
        if self._record.fault:
            raise InputError("the probe has been disarmed, and takes no more commands")
        if not self._record.step:
            raise InputError("the program has not made its first step yet")

    def activation_of(self, site: SiteLog) -> tuple[str, float | None]:
        name, alpha = self.swaps.get(site) or (site.news.activation, site.news.alpha)
        return name, alpha if name in ("leaky_relu", "elu") else None

    def _chosen(self, layer: int | None) -> list[SiteLog]:
        sites = self._examiner.sites_in_use
        if not sites:
            raise InputError("no hidden activation has been seen")
        if layer and layer > len(sites):
            raise InputError(f"there is no layer {layer}; the last is {len(sites)}")
        return sites[layer - 1 : layer] if layer else list(sites)

    def nudge(self, nudge: Nudge) -> str:
        self.check_alive()
        control = CONTROLS[nudge.setting]
        if control.name == "lr":
            ladder = [float(f"{digit}e{power}") for power in range(-6, 7) for digit in (1, 3)]
            scale = next_rung(ladder, self.rate_scale, nudge.direction, "the learning rate")
            return self.steer(Steer({"lr_scale": scale}))
        now = [self.activation_of(site) for site in self._chosen(nudge.layer)]
        if control.name == "activation":
            place = SWAPS.index(now[0][0]) + nudge.direction if now[0][0] in SWAPS else 0
            return self.steer(Steer({"activation": SWAPS[place % len(SWAPS)]}, nudge.layer))
        name, alpha = next((it for it in now if it[1] is not None), now[0])
        limits = ACTIVATIONS[name].alpha if alpha is not None else None
        if limits is None or alpha is None:
            raise InputError(f"{name} has no α to set; leaky_relu and elu have")
        ladder = [rung for rung in control.ladder if limits.low <= rung <= limits.high]
        value = next_rung(ladder, alpha, nudge.direction, f"α of {name}")
        return self.steer(Steer({"alpha": value}, nudge.layer))

    def steer(self, steer: Steer) -> str:
        """All of it is checked before any of it is ordered."""
        self.check_alive()
        values, processes = CONTROLS.checked(steer.values), self._examiner.training.processes
        if processes > 1:
            raise InputError(
                f"the program has {processes} ranks, and a change to one would set them apart"
            )
        plans: list[Callable[[], str]] = []
        if "activation" in values or "alpha" in values:
            plans.append(self._plan_swap(values, self._chosen(steer.layer)))
        if "lr" in values or "lr_scale" in values:
            plans.append(self._plan_rate(values))
        if "revive" in values:
            plans.append(self._plan_revival(self._chosen(steer.layer)))
        return " ".join([carry_out() for carry_out in plans])

    def _order(
        self, label: str, changed: list[SiteLog], order: dict[str, Any], note: str = ""
    ) -> None:
        self._changes += 1
        self._waiting[self._changes] = label, changed, note
        self._orders.append(order | {"change": self._changes})

    def _plan_rate(self, values: dict[str, Any]) -> Callable[[], str]:
        training = self._examiner.training
        if not training.optimizer:
            raise InputError("no optimizer makes the updates, so there is no rate to scale")
        if training.rate is None or ("lr" in values and not training.rate):
            raise InputError(f"the {training.optimizer} has no rate of its own to scale just now")
        scale = values["lr"] / training.rate if "lr" in values else values["lr_scale"]
        if scale > _LARGEST_SCALE:
            raise InputError(f"the program has taken its own rate down to {number(training.rate)}")

        def carry_out() -> str:
            self.rate_scale = scale
            self._order(f"lr ×{number(scale)}", [], {"do": "rate", "factor": scale})
            whose = "Every optimizer's rate" if training.optimizers > 1 else "The rate"
            return f"{whose} is {number(scale)} times the program's own, from the next step."

        return carry_out

    def _plan_swap(self, values: dict[str, Any], sites: list[SiteLog]) -> Callable[[], str]:
        if "activation" not in values:
            sites = [site for site in sites if self.activation_of(site)[1] is not None] or sites
        swaps = {site: self._swap_for(site, values) for site in sites}
        for site in sites:
            if why := self._why_not_swappable(site):
                raise InputError(f"layer {site.name} cannot be switched: {why}. Edit {site.source}")

        def carry_out() -> str:
            self.swaps |= swaps
            name, alpha = self.activation_of(sites[0])
            label = name if "activation" in values else f"α {number(alpha)}"
            numbered = [(site.news.number, swap) for site, swap in swaps.items()]
            is_all = len(sites) == len(self._examiner.sites_in_use)
            where = "" if is_all else f" in {_layers(sites[:1])}"
            self._order(label + where, sites, {"do": "swap", "sites": numbered})
            if not any(swaps.values()):
                return "Back to the program's own activation, from the next step."
            lines = listing(list(dict.fromkeys(site.source for site in sites)), 2)
            return (
                f"Switched {_layers(sites)}. Weights saved from now need that edit too, at {lines}."
            )

        return carry_out

    def _swap_for(self, site: SiteLog, values: dict[str, Any]) -> Swap:
        now, alpha = self.activation_of(site)
        name = values.get("activation", now)
        if name == _OWN:
            return None
        limits = ACTIVATIONS[name].alpha if name in SWAPS else None
        if "alpha" in values and limits is None:
            raise InputError(f"{name} has no α to set; leaky_relu and elu have")
        if name != now:
            is_own = name == site.news.activation
            alpha = site.news.alpha if is_own else limits.default if limits else None
        alpha = values.get("alpha", alpha)
        if limits and alpha is not None and not limits.low <= alpha <= limits.high:
            raise InputError(f"α of {name} must be from {limits.low} to {limits.high}")
        return (
            None if (name, alpha) == (site.news.activation, site.news.alpha) else (name, alpha or 0)
        )

    def _why_not_swappable(self, site: SiteLog) -> str:
        if site.news.is_compiled or self._examiner.training.is_compiled:
            return "compiled code would not see the change"
        if site.news.is_checkpointed:
            return "checkpointing would run the old one again for the gradient"
        return "its α is one of the model's weights" if site.news.learns_alpha else ""

    def _plan_revival(self, sites: list[SiteLog]) -> Callable[[], str]:
        dead = [site for site in sites if site.function.can_die and site.silent.any()]
        if not dead:
            raise InputError("no unit is dead, and only dead ones are revived")
        reasons = {site: self._why_not_revivable(site) for site in dead}
        refusals = [
            f"Layer {site.name} cannot be revived: {why}" for site, why in reasons.items() if why
        ]
        units = {site: np.flatnonzero(site.silent).tolist() for site in dead if not reasons[site]}
        if not units:
            raise InputError(refusals[0])

        def carry_out() -> str:
            count = counted(sum(map(len, units.values())), "unit")
            numbered = [(site.news.number, chosen) for site, chosen in units.items()]
            note = f"{count} in {_layers([*units])}"
            self._order(f"revive {count}", [*units], {"do": "revive", "sites": numbered}, note)
            return f"Reviving {note}." + "".join(f" {refusal}." for refusal in refusals[:1])

        return carry_out

    def _why_not_revivable(self, site: SiteLog) -> str:
        if site.news.is_compiled or site.news.is_checkpointed:
            return "its connections are hidden by compiling or checkpointing"
        if self._examiner.producer(site).is_frozen:
            return "its weights are frozen"
        if not site.news.tangle and not site.is_confirmed:
            self._orders.append({"do": "hurry"})
            return (
                "too few rows have been seen to tell dead units from rare ones; try again shortly"
            )
        return site.news.tangle

    def note_made(self, change: int, step: int) -> None:
        label, sites, revived = self._waiting.pop(change)
        record = self._record
        record.marks = [*record.marks[1 - _MOST_MARKS :], Mark(step, label)]
        for site in sites:
            site.forget()
        self._examiner.losses.note_change()
        if not sites:
            self._examiner.weights.restart()
        if revived:
            self._revivals = [*self._revivals[-9:], f"{revived} at step {step:,}"]
        record.edits = self._edits()

    def _edits(self) -> list[str]:
        lines = dict.fromkeys(
            self._examiner.training.optimizer_lines if self.rate_scale != 1 else ()
        )
        edits = [f"{line}: multiply the rate by {number(self.rate_scale)}" for line in lines]
        by_line: dict[tuple[str, str], list[SiteLog]] = {}
        for site, swap in self.swaps.items():
            if swap:
                new = (
                    ACTIVATIONS[swap[0]].torch.format(alpha=swap[1])
                    if swap[0] != "gelu"
                    else "nn.GELU()"
                )
                edit = f"replace {site.news.activation} with {new}"
                by_line.setdefault((site.source, edit), []).append(site)
        edits += [f"{at}: {edit}, for {_layers(sites)}" for (at, edit), sites in by_line.items()]
        return edits + [
            f"no edit needed: the weights keep the revival of {it}" for it in self._revivals
        ]
