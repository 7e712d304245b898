"""One cure being tried. It is never shown the test rows."""

import math
from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from acttui.observe.diagnosis import OVERDRIVEN
from acttui.protocol.findings import Finding
from acttui.protocol.reading import Fit
from acttui.repair.cures import Cure
from acttui.train.case import Case
from acttui.train.causes import explain
from acttui.train.judge import at_its_best, case_of
from acttui.train.limits import count_parameters
from acttui.train.measure import Measurement, work_per_row
from acttui.train.trainer import Trainer, after_events

_SLICE_SECONDS, _MOST_IN_A_SLICE = 0.008, 50
_WORK_TO_JUDGE, _FEWEST_ROWS = 300_000_000, 500
_MAY_PASS = {"not_learning", "underfitting", "rate_too_low"}
_ODDS_TO_PROVE = 1000  # the best step of the best of many trials has had many chances


def step_seconds(trainer: Trainer) -> float:
    """An estimate and not a timing, so that a search goes the same way on any machine."""
    rows = len(trainer.data.train)
    batch = min(trainer.in_force.shared.batch_size or rows, rows)
    weights, units = count_parameters(trainer.sizes), sum(trainer.sizes[1:])
    return 6e-6 * len(trainer.sizes) + 1e-9 * (weights * (1 + batch / 16) + 2 * units * batch)


class Trial:
    def __init__(self, cure: Cure, cost: float, trainer: Trainer, loss_to_beat: float) -> None:
        self.cost, self._loss_to_beat = cost, loss_to_beat
        self.cure, self.began, self.step_seconds = cure, trainer.step, step_seconds(trainer)
        data = trainer.data
        # A few rows with none held out, as a truth table's, are only there to be fitted.
        is_for_new_rows = len(data.test) > 0 or data.audit.yardstick is not None
        self._needs_proof = is_for_new_rows and data.audit.could_be_noise
        trainer.data = replace(data, test=data.test[:0])
        self._trainer: Trainer | None = trainer
        self.steps = 0
        self.curve: list[tuple[int, float]] = []
        """Steps since it began, and the batch loss over that of guessing."""
        self.loss, self.score, self.skill = math.inf, math.nan, math.nan
        self.judged_on = "validation" if len(data.validation) else "training"
        self.rows = len(data.validation) or len(data.train)
        self.findings: list[Finding] = []
        self.is_improving = True
        self.is_sound = self.works = False
        """Has it no finding and a fair fit? And is the fit as good as can be asked for?"""
        self.is_unproven = False
        """It has no finding, but its fit could be luck."""
        self.may_overfit = False
        self.last_step = self.shown_step = trainer.step
        """Where it was judged, and where it had the weights that it was judged by."""
        self.ending = ""

    @property
    def is_harmed(self) -> bool:
        return any(finding.kind not in _MAY_PASS for finding in self.findings)

    @property
    def is_over(self) -> bool:
        return self._trainer is None

    def end(self, why: str) -> None:
        self._trainer, self.ending = None, why

    def train_to(self, steps: int) -> Iterator[int]:
        """Gives the steps of each slice."""
        trainer = self._trainer
        assert trainer
        size = max(1, min(int(_SLICE_SECONDS / self.step_seconds), _MOST_IN_A_SLICE, steps // 6))
        while self.steps < steps and not trainer.stopped:
            _, total, _ = trainer.losses.table[:, :, 0].sum(1)
            goal = min(self.steps + size, steps)
            trainer.run_to(after_events(trainer.events, self.began + goal))
            made, self.steps = trainer.step - self.began - self.steps, trainer.step - self.began
            if made:
                mean = (trainer.losses.table[1, :, 0].sum() - total) / made
                self.curve.append((self.steps, mean / trainer.data.baseline_loss))
            yield made

    def judge(self, only_if_it_works: bool = False) -> None:
        trainer = self._trainer
        assert trainer
        network = trainer.network()
        rows = max(_FEWEST_ROWS, _WORK_TO_JUDGE // work_per_row(network))
        reading = Measurement(network, trainer.data, rows).finish().reading()
        # Its sample is all that it is judged by, so the latest step must count among the best.
        case = case_of(trainer, structs.replace(reading, exact=True), is_final=True)
        findings = explain(case)
        if trainer.keeps_best:
            harm = [it for it in findings if it.kind in OVERDRIVEN]  # a cure must not do it again
            case, findings = at_its_best(trainer, case, findings, most_rows=rows)
            findings = findings or harm
        validation = case.reading.validation
        could_be_luck = self._needs_proof and not _is_proven(validation)
        is_sound = not (findings or could_be_luck) and self._is_a_fair_fit(case)
        works = is_sound and _is_a_good_fit(case)
        if only_if_it_works and not (works or (is_sound and not self.works)):
            return
        fit = validation if validation.rows else case.reading.train
        loss = math.inf if case.divergence or math.isnan(fit.loss) else fit.loss / fit.guess_loss
        self.is_improving = not loss > 0.97 * self.loss
        self.loss, self.score, self.skill = loss, fit.score, fit.skill
        self.findings, self.is_sound, self.works = findings, is_sound, works
        self.is_unproven = could_be_luck and not (findings or case.is_lagging or fit.is_guessing)
        yardstick = case.data.audit.yardstick
        self.may_overfit = (
            trainer.epochs > 5
            and not trainer.keeps_best
            and bool(yardstick and yardstick.skill < 0.8)
        )
        self.last_step = trainer.step
        self.shown_step = case.best.step if case.is_kept and case.best else trainer.step
        if case.divergence:
            self.end("diverged")

    def _is_a_fair_fit(self, case: Case) -> bool:
        validation = case.reading.validation
        if case.is_kept and case.best:  # the run must not be left with all but untrained weights
            is_a_gain = case.best.loss < self._loss_to_beat
            if not (is_a_gain and validation.loss < validation.guess_loss):
                return False
        if self._needs_proof:  # the yardstick gives nothing to lag behind
            return validation.loss < 0.75 * validation.guess_loss
        return not case.is_lagging


def _is_proven(fit: Fit) -> bool:
    """Does it make these rows' targets that many times as likely as guessing does?"""
    if not fit.rows:
        return False
    if fit.confusion is None:  # with Gaussian errors, the odds are (guess_loss / loss)^(rows / 2)
        return fit.guess_loss > fit.loss * math.pow(_ODDS_TO_PROVE, 2 / fit.rows)
    return fit.rows * (fit.guess_loss - fit.loss) > math.log(_ODDS_TO_PROVE)


def _is_a_good_fit(case: Case) -> bool:
    """About as good as a simple method's, which is all that is known to be possible."""
    yardstick = case.data.audit.yardstick
    goal = min(yardstick.skill - 0.01, 0.97) if yardstick else 0.95
    return case.reading.train.skill >= goal - (0.05 if case.is_kept else 0)
