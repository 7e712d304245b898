"""From all that the probe has reported to a reading and the findings."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from acttui.observe.diagnosis import Evidence
from acttui.observe.program_checks import (
    PROGRAM_CHECKS,
    LargeInputs,
    Overflow,
    Program,
    Untrained,
    diagnose_program,
)
from acttui.protocol.findings import Finding
from acttui.protocol.probes import WeightRow
from acttui.protocol.reading import Fit, LayerReading, Reading
from acttui.subjects.pytorch.loss_log import AgainstGuessing, LossLog
from acttui.subjects.pytorch.remedies import remedies_for
from acttui.subjects.pytorch.reports import Look, NotFinite, Numbers, Training
from acttui.subjects.pytorch.site_log import SiteLog, layer_in_words, name_sites
from acttui.subjects.pytorch.weight_log import Weight, WeightLog, weight_name
from acttui.text import number

FEWEST_STEPS = 5
_LOOKS_UNTIL_IDLE, _STEPS_FOR_ALL_FINDINGS = 40, 50
_SPIKE_STEPS, _LARGE_SPREAD = 5, 20
_SKIPPED_STEPS = 20  # that a scaler may need to find its scale


def _most_telling_first(weight: Untrained) -> tuple[bool, bool]:
    """A replaced layer leaves its old tensors with the optimizer, and no gradient reaches those."""
    return weight.why != "cut", weight.why == "unused"


class Examiner:
    def __init__(self) -> None:
        self.step = self._began_at = self._looks = 0
        self.training = Training()
        self.losses, self.weights = LossLog(), WeightLog()
        self.sites: list[SiteLog] = []
        """Those that have been sampled, in the order in which they first were."""
        self._by_number: dict[int, SiteLog] = {}
        self._rate_rose_at, self._samples_actions = 0, False
        self._highest_rate, self._highest_scale = 0.0, 1.0
        self.not_finite: NotFinite | None = None
        self._large_inputs: LargeInputs | None = None

    def note_training(self, training: Training) -> None:
        if training.leads > max(self.training.leads, 1):
            self.losses.restart()
            self.weights.restart()
            self.weights.put_behind()
            self._began_at, self._highest_rate = self.step, 0.0
        self._highest_rate = max(self._highest_rate, training.rate or 0)
        self._highest_scale = max(self._highest_scale, training.rate_scale)
        if (training.rate or 0) > (self.training.rate or 0) and self.training.optimizer:
            self._rate_rose_at = self.step
        self.training = training

    def note_look(self, look: Look, numbers: Numbers) -> None:
        self._looks += 1
        self._samples_actions = look.samples_actions
        self.weights.add(look, numbers, self.step, bool(self.training.optimizer))
        if (spike := self.losses.spike) and self.weights.leap_began <= spike.step + _SPIKE_STEPS:
            self.losses.spike = replace(spike, leap=max(spike.leap, self.weights.leap))
        self.losses.add_calls(look.loss_calls, numbers, self.step)
        for news in look.sites:
            self._by_number.setdefault(news.number, SiteLog(news, numbers)).describe(news, numbers)
        for sighting in look.sightings:
            site = self._by_number[sighting.site]
            is_new = not site.has_a_sample
            site.add(sighting, numbers, look.first_step or self.step, self.step)
            site.last_look, site.last_step = self._looks, sighting.last_step
            if is_new and site.has_a_sample:
                self.sites.append(site)
                self._notice_large_inputs(site)
        named = [site for site in self.sites_in_use if site.name]
        self._notice_past_sites(look)
        if look.sites or look.weights or self.sites_in_use != named:
            weights = {number: it.news for number, it in self.weights.weights.items()}
            name_sites(self.sites_in_use, weights, self.models)

    def _notice_past_sites(self, look: Look) -> None:
        """A frame shows every site of the training that is going on."""
        if look.is_frame:
            for site in self.sites:
                is_replaced = site.news.generation < self.producer(site).news.generation
                site.is_past = is_replaced or site.last_step <= self.training.led_after

    def _notice_large_inputs(self, site: SiteLog) -> None:
        """The spread of z is that of the inputs times the length of a unit's weights."""
        weight = self.producer(site)
        if site.news.follows != -1 or len(weight.news.shape) < 2 or not weight.sample.any():
            return
        length = math.sqrt(np.square(weight.sample).mean() * math.prod(weight.news.shape[1:]))
        if (spread := site.spread / length) > _LARGE_SPREAD:
            made_at = f" ({weight.news.made_at})" if weight.news.made_at else ""
            taken_by = layer_in_words(weight.news) + made_at
            self._large_inputs = LargeInputs(len(self.sites), taken_by, spread)

    @property
    def models(self) -> set[str]:
        return {it.news.model for it in self.weights.weights.values() if it.last_frame} - {""}

    @property
    def sites_in_use(self) -> list[SiteLog]:
        return [site for site in self.sites if not site.is_past]

    def producer(self, site: SiteLog) -> Weight:
        return self.weights.weights[site.news.producer]

    @property
    def is_suspicious(self) -> bool:
        return any(site.is_suspect and self._is_judged(site) for site in self.sites)

    @property
    def is_clearly_alive(self) -> bool:
        """Findings need some steps and some rows, so their absence does not say this."""
        shares = (site.silent.mean() for site in self.sites_in_use if site.function.is_rectifier)
        return self.step >= _STEPS_FOR_ALL_FINDINGS and max(shares, default=0) < 0.6

    def _is_judged(self, site: SiteLog) -> bool:
        """What is frozen is as it was meant to be, and what has stopped running cannot matter."""
        is_running = site.last_look > self._looks - _LOOKS_UNTIL_IDLE
        return is_running and not (site.is_past or self.producer(site).is_frozen)

    def layers(self) -> tuple[LayerReading, ...]:
        producers = map(self.producer, self.sites)
        pairs = zip(self.sites, producers, strict=True)
        return tuple(site.reading(weight.grad_norm, weight.is_frozen) for site, weight in pairs)

    def weight_rows(self) -> list[WeightRow]:
        return list(self.weights.rows(len(self.models) > 1, bool(self.training.optimizer)))

    def findings(self, layers: tuple[LayerReading, ...]) -> list[Finding]:
        judged = [at for at, site in enumerate(self.sites) if self._is_judged(site)]
        known = self._against_guessing()
        case = self._evidence([(self.sites[at], layers[at]) for at in judged], known)
        program = self._program(known)
        findings = diagnose_program(case, program, too_early=case.step < FEWEST_STEPS)
        rate_is_to_blame = any(finding.kind == "rate_too_high" for finding in findings)
        for place, finding in enumerate(findings):
            if finding.kind not in PROGRAM_CHECKS and judged:
                index = judged[min(finding.layer or 1, len(judged)) - 1]
                site = self.sites[index]
                edits = remedies_for(
                    finding.kind, site, self.producer(site).news, program, rate_is_to_blame
                )
                own = finding.remedies if finding.symptom_of == "stale_gradients" else tuple(edits)
                findings[place] = replace(finding, layer=index + 1, remedies=own)
        return findings

    def _against_guessing(self) -> AgainstGuessing | None:
        return None if self._samples_actions else self.losses.against_guessing(self.step)

    @property
    def doubt(self) -> str:
        """To say where there is no finding, and yet no sign of learning."""
        if self.is_suspicious:
            return "Most of a layer has been silent lately, on too few rows to call it dead."
        if self.losses.is_sorted_by_class and not self._samples_actions:
            return "The rows come sorted by class, which can flatter the loss. Shuffle them."
        known = self._against_guessing()
        if known is None or self.step - self._began_at < 100 or known.is_beaten_anyway:
            return ""
        if not known.has_enough_targets:
            return "The loss may be no better than guessing's; too few rows were seen to tell."
        if known.loss < 0.95 * known.guessing:
            return ""
        loss, guessing = number(known.loss), number(known.guessing)
        if self.losses.is_clearly_falling:
            return (
                f"The loss, about {loss}, is falling but not yet well below guessing's {guessing}."
            )
        return f"The loss, about {loss}, is little or no better than guessing's, about {guessing}."

    def _evidence(
        self, judged: list[tuple[SiteLog, LayerReading]], known: AgainstGuessing | None
    ) -> Evidence:
        is_alone = self.training.optimizers_stepping < 2
        loss, baseline = (known.loss, known.guessing) if known else self.losses.against_the_start()
        is_lenient = not known and not self.weights.updates(False).peak >= 0.5
        layers = tuple(
            layer if site.is_confirmed else replace(layer, dead=0, inactive=0)
            for site, layer in judged
        )
        if is_lenient:
            # A reinforcement learner's loss may well rise, and its critic saturates as the returns
            # grow. A GAN's loss says nothing.
            loss, baseline = min(loss, baseline), baseline if is_alone else 0
            pairs = zip(judged, layers, strict=True)
            layers = tuple(
                it if site.began_idle else replace(it, saturated=0) for (site, _), it in pairs
            )
        numbers = [site.news.number for site, _ in judged]
        is_chain = [site.news.follows for site, _ in judged[1:]] == numbers[:-1]
        has_gradients = all(self.producer(site).has_had_a_gradient for site, _ in judged)
        reading = Reading(
            layers, Fit(loss), baseline_loss=baseline, is_chain=is_chain and has_gradients
        )
        is_stalled = known is not None and self.losses.is_stalled
        return Evidence(reading, self.step - self._began_at, is_stalled)

    def _program(self, known: AgainstGuessing | None) -> Program:
        training, knows_guessing = self.training, known is not None
        is_warming_up = self._rate_rose_at > 0.8 * self.weights.updated_at
        large = self._large_inputs
        return Program(
            optimizer_at=training.optimizer_at,
            backward_at=training.backward_at,
            rate=training.rate_in_force,
            rate_scale=training.rate_scale,
            highest_scale=self._highest_scale,
            may_be_learning=known is None or known.is_beaten_anyway or not known.has_enough_targets,
            is_clearly_falling=self.losses.is_clearly_falling,
            is_sorted_by_class=self.losses.is_sorted_by_class,
            large_inputs=large if large and not self.sites[large.layer - 1].is_past else None,
            highest_rate=self._highest_rate,
            is_never_stepped=bool(training.optimizers) and not training.leads,
            knows_guessing=knows_guessing,
            fall=self.losses.fall,
            has_blown_up=knows_guessing and self.losses.has_blown_up,
            not_finite=self._where_not_finite(),
            spike=self.losses.spike if knows_guessing else None,
            uncleared_at=self.weights.uncleared_at(training.optimizers_stepping),
            losses=self.losses.uses,
            untrained=tuple(sorted(self._untrained(), key=_most_telling_first)),
            updates=self.weights.updates(is_warming_up),
        )

    def _layer_after(self, weight: int | None) -> int | None:
        fed = (at for at, site in enumerate(self.sites, 1) if site.news.producer == weight)
        return next(fed, None)

    def _untrained(self) -> Iterator[Untrained]:
        weights, with_models = self.weights.in_use(), len(self.models) > 1
        reasons = [self.weights.why_untrained(it, bool(self.training.optimizer)) for it in weights]
        # All that comes before a cut loses its gradient, though the cut is noted on the last.
        cuts = [it.news.cut_at for it, why in zip(weights, reasons, strict=True) if why == "cut"]
        is_all_of_them = not any(it.has_had_a_slope for it in weights)
        for weight, why in zip(weights, reasons, strict=True):
            news, source = weight.news, weight.news.made_at
            if why and why != "unheld" and is_all_of_them:
                if self.weights.are_cleared_too_soon:
                    why, source = "cleared", self.training.backward_at
                elif not self.training.backward_at:
                    why = "no backward"
            if cuts and why in ("cut", "unused"):
                why, source = "cut", cuts[-1]
            if why:
                name = weight_name(news, with_models)
                yield Untrained(name, why, source, self._layer_after(news.number))

    def _where_not_finite(self) -> Overflow | None:
        step, traced = self.losses.not_finite_since, self.not_finite
        if step is None or (self.training.has_a_scaler and self.step - step < _SKIPPED_STEPS):
            return None
        weight = traced and traced.weight is not None and self.weights.weights.get(traced.weight)
        if traced is None or traced.step != step or traced.where == "unknown":
            return Overflow(step)
        name = layer_in_words(weight.news) if weight else "the model"
        layer = self._layer_after(traced.weight) if traced.where != "loss" else None
        site = self.sites[layer - 1] if layer else None
        uses = self.losses.uses
        loss_at = f" ({uses[0].source})" if uses else ""
        made_at = weight.news.made_at if weight else ""
        by = f", in {traced.operation}" if traced.operation else ""
        after = f"layer {site.name} ({site.source})" if site else f"what follows {name}"
        place = {
            "weights": f": the update before it had left such values in the weights of {name}",
            "inputs": f", first in the inputs of {name}" + (f" ({made_at})" if made_at else ""),
            "layer": f", first at {after}{by}",
            "loss": f", first in the output of {name} or in the loss{loss_at}{by}",
        }
        return Overflow(step, traced.where, layer, place[traced.where])

    def unseen(self) -> Iterator[str]:
        training = self.training
        if self.step and not training.has_seen_a_loss:
            yield "The loss is not shown, as backward has not been called on one."
        if training.leads > 1:
            yield f"The program has trained {training.leads} times. The findings are of the last."
        if training.optimizers_stepping > 1:
            yield (
                f"Of {training.optimizers_stepping} optimizers, the steps, loss and rate are those "
                f"of the {training.optimizer} at {training.optimizer_at}."
            )
        if training.processes > 1:
            yield f"Only rank 0 of {training.processes} is watched."
