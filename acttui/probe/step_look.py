"""Looking at steps: what is done at each point of one, and the report that comes of it."""

from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from . import formulas, places
from .clock import Clock, Known
from .formulas import Formula
from .gradients import Gradients, parameters_of
from .losses import LossCall
from .names import Names, Weight
from .parcel import Parcel
from .schedule import Look
from .sites import Site
from .tags import is_plain
from .trace import Trace
from .tracer import Tracer

_CLEARINGS_WITH_NO_STEP, _EARLY_STEPS = 3, 3
_MOST_LOSS_CALLS, _TARGETS_WANTED = 256, 2048
_BY_HAND = 0  # in place of an optimizer's identity


def _gradient_marks(optimizer: Optimizer) -> list[object]:
    """They differ after a backward that has reached it."""
    gradients = (it.grad for it in parameters_of(optimizer) if it.is_leaf)
    return [None if it is None else it._version for it in gradients]


class StepLook:
    def __init__(self, clock: Clock, names: Names) -> None:
        self._clock, self._names = clock, names
        self.trace, self._gradients = Trace(names), Gradients(names)
        self.tracer = Tracer(self.trace, self._same_optimizer)
        self._holders: dict[tuple[int, int], str] = {}
        """By a weight's identity, the line that made the optimizer that holds it."""
        self._models: set[str] = set()
        self._loss_calls: list[tuple[int, LossCall]] = []
        self._first_step: int | None = None
        self._backwards = self._unseen_told = self._clearings = 0
        self._was_frame = False
        self._after_backward: list[Tensor] = []
        self._gradients_before: dict[int, list[object]] = {}
        self._were_cleared: list[Tensor] = []
        self._described: dict[int, dict[str, Any]] = {}
        self._curves_sent: dict[int, Formula] = {}
        self.fewest_rows = 0
        """That one step showed to a site that could have dead units."""
        self.targets = 0
        """That one step gave to loss functions whose value can be set beside guessing's."""

    @property
    def is_frame(self) -> bool:
        return self.trace.look is Look.FRAME

    def _same_optimizer(self, one: Weight, other: Weight) -> bool:
        tensors = [id(weight.tensor()) for weight in (one, other)]
        held = [{id(it) for it in parameters_of(optimizer)} for optimizer in self._clock.optimizers]
        holders = [next((it for it in held if tensor in it), None) for tensor in tensors]
        return holders[0] is holders[1] or None in holders

    def _known(self, optimizer: Optimizer) -> Known:
        known: Known = self._clock.optimizers.setdefault(optimizer, Known(""))
        known.steps_at = known.steps_at or places.line(users_own=True)
        return known

    def begin(self, look: Look) -> None:
        """Just after a step has ended."""
        self.trace.look = look
        if look is not Look.FRAME:
            self._gradients.forget_witnesses()
        elif (lead := self._clock.lead) is not None:
            self._gradients.choose_witness(id(lead), parameters_of(lead))

    def before_backward(self) -> None:
        clock, gradients = self._clock, self._gradients
        if not clock.step and not clock.backwards:
            self._gradients_before = {id(it): _gradient_marks(it) for it in clock.optimizers}
        elif not clock.step and not clock.is_updating:
            self._notice_if_never_updated()
        if clock.backward_is_the_step:  # the program has made its own update by now
            gradients.after_update()
        if self.is_frame or clock.backward_is_the_step:
            clock.backward_at = clock.backward_at or places.line(users_own=True)
            gradients.ask_witnesses()
            gradients.hear_witness(_BY_HAND, clock.backward_at)

    def _forget_idle_optimizers(self) -> None:
        """A notebook keeps those of earlier cells. Any that does make a step is noted again."""
        for optimizer, known in list(self._clock.optimizers.items()):
            has_run = any(map(self._names.known_weight, parameters_of(optimizer)))
            is_reached = self._gradients_before.get(id(optimizer)) != _gradient_marks(optimizer)
            if not (known.made_at or has_run or is_reached):
                del self._clock.optimizers[optimizer]
        self._gradients_before = {}

    def _notice_if_never_updated(self) -> None:
        """An optimizer may be made, and gradients cleared again and again, with no `step`."""
        self._clearings += not any(self._last_gradients_are_not_zero())
        self._clock.backward_is_the_step = self._clearings >= _CLEARINGS_WITH_NO_STEP

    def _last_gradients_are_not_zero(self) -> list[Tensor]:
        tensors = [it for optimizer in self._clock.optimizers for it in parameters_of(optimizer)]
        gradients = [it.grad for it in tensors if it.is_leaf and it.grad is not None][-2:]
        values = (it.coalesce().values() if it.is_sparse else it for it in gradients)
        return [it.any() for it in values if is_plain(it)]

    def after_backward(self) -> None:
        if self._gradients_before:
            self._forget_idle_optimizers()
        if self.is_frame and self._clock.step < _EARLY_STEPS:
            self._after_backward = self._last_gradients_are_not_zero()[-1:]

    def before_update(self, optimizer: Optimizer) -> None:
        if not self.is_frame:
            return
        known, gradients = self._known(optimizer), self._gradients
        pairs = gradients.weights_of(parameters_of(optimizer))
        self._holders |= {it.identity: known.made_at or known.steps_at for it, _ in pairs}
        if self._after_backward:
            now = self._last_gradients_are_not_zero()[-1:]
            self._were_cleared = (
                [self._after_backward.pop() & ~now[0]] if now else self._after_backward
            )
            self._after_backward = []
        gradients.before_update(pairs)
        self._backwards = self._clock.backwards
        gradients.read(pairs, optimizer)

    def after_update(self, optimizer: Optimizer) -> None:
        if not self.is_frame:
            return
        gradients, tensors = self._gradients, parameters_of(optimizer)
        if self._clock.backwards != self._backwards:  # a closure has made new gradients
            gradients.read(gradients.weights_of(tensors), optimizer)
        gradients.after_update()
        gradients.hear_witness(id(optimizer), self._known(optimizer).steps_at)
        gradients.choose_witness(id(optimizer), tensors)

    def end(self, goes_on: bool) -> None:
        """Keep what backward has reached. With `goes_on`, the rest may yet be."""
        trace, rows, losses = self.trace, dict[Site, int](), list[LossCall]()
        if not trace.look:
            trace.tags.clear()  # which a swap needs at every step
            return
        if self._first_step is None:
            self._first_step = self._clock.step
        for done in trace.passes:
            if not done.reached.is_set:
                continue
            self._models |= done.models
            trace.unseen |= done.unseen
            losses += done.losses
            for glimpse in done.glimpses:
                site = glimpse.site
                site.is_settled = not goes_on
                if site.is_hidden:
                    site.keep(glimpse)
                    site.last_step = self._clock.step
                    rows[site] = rows.get(site, 0) + glimpse.evidence
        trace.passes = [it for it in trace.passes if goes_on and not it.reached.is_set]
        if not goes_on:
            trace.tags.clear()
        if losses:
            self._keep_losses(losses)
        if rows:
            self.fewest_rows = min(
                (it for site, it in rows.items() if not site.squashes), default=0
            )
        if self.is_frame:
            self._was_frame = True
            self._read_the_other_weights()

    def _keep_losses(self, calls: list[LossCall]) -> None:
        """The latest, and the more of them the smaller their batches are."""
        for call in calls:
            self._loss_calls.append((self._clock.step, call))
            most = min(4 + _TARGETS_WANTED // call.targets.numel(), _MOST_LOSS_CALLS)
            del self._loss_calls[:-most]
        self.targets = sum(call.targets.numel() for call in calls if call.value is not None)

    def _read_the_other_weights(self) -> None:
        """Those that no optimizer has just been seen to update."""
        clock, gradients = self._clock, self._gradients
        pairs = [
            it for it in gradients.of_models(self._models | {""}) if not gradients.has_read(it[0])
        ]
        for optimizer, known in list(clock.optimizers.items()):
            held = {id(tensor) for tensor in parameters_of(optimizer)}
            self._holders |= {
                it.identity: known.made_at for it, tensor in pairs if id(tensor) in held
            }
        if not clock.backward_is_the_step:
            pairs = [pair for pair in pairs if pair[0].identity not in self._holders]
        gradients.read(pairs, None)
        if not gradients.awaits_an_update or not clock.backward_is_the_step:
            gradients.before_update(pairs)
        if clock.backward_is_the_step:
            gradients.choose_witness(_BY_HAND, [tensor for _, tensor in pairs])
        else:
            gradients.after_update()

    @property
    def awaits_an_update(self) -> bool:
        return self._clock.backward_is_the_step and self._gradients.awaits_an_update

    def report(self, parcel: Parcel) -> dict[str, Any]:
        """What has been gathered since the last one."""
        tracer, trace = self.tracer, self.trace
        seen = [site for site in tracer.sites if site.tops is not None]
        report = {
            "is_frame": self._was_frame,
            "first_step": self._first_step,
            "sites": [it for site in seen if (it := self._news_of(site, parcel))],
            "sightings": [self._sighting(site, parcel) for site in seen],
            "weights": self._gradients.news(self._holders),
            "loss_calls": [it.description(parcel) | {"step": at} for at, it in self._loss_calls],
            "unseen": list(trace.unseen)[self._unseen_told :],
            "were_cleared": [parcel.add(it) for it in self._were_cleared],
            "samples_actions": trace.samples_actions,
            "gates": sum(it.is_gate and not it.is_part_of_another for it in tracer.sites),
        } | self._gradients.report(parcel)
        for site in tracer.sites:
            site.clear()
        self._models, self._loss_calls, self._first_step, self._was_frame = set(), [], None, False
        self._unseen_told, self._were_cleared = len(trace.unseen), []
        return report

    def _news_of(self, site: Site, parcel: Parcel) -> dict[str, Any] | None:
        description = site.description()
        formula = formulas.swap_formula(*site.swap) if site.swap else site.formula
        is_new_curve = self._curves_sent.get(site.number) != formula
        if self._described.get(site.number) == description and not is_new_curve:
            return None
        self._described[site.number], self._curves_sent[site.number] = description, formula
        curve = parcel.add(formulas.grid()), parcel.add(formulas.curve(formula))
        return description | {"curve": curve, "swap": site.swap}

    def _sighting(self, site: Site, parcel: Parcel) -> dict[str, Any]:
        assert site.tops is not None
        alpha = site.learned_alpha.tensor() if site.learned_alpha else None
        samples = site.samples
        return {
            "site": site.number,
            "last_step": site.last_step,
            "rows": site.rows,
            "evidence": site.evidence,
            "tops": parcel.add(site.tops),
            "sample": parcel.add(torch.cat(samples) if samples[1:] else samples[0])
            if samples
            else None,
            "alphas": None if alpha is None else parcel.add(alpha.detach()),
        }
