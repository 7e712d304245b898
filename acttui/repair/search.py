"""The race: single moves first, then the best of those with one more, within a budget.

Each round is run in heats. After each, the trials that are furthest behind drop out.
"""

from collections.abc import Generator, Iterable, Iterator
from itertools import pairwise

from acttui.errors import InputError
from acttui.protocol.findings import Finding
from acttui.repair.cures import Cure, Move, Moves, Start
from acttui.repair.patient import Patient
from acttui.repair.trial import Trial, step_seconds
from acttui.timeline.branching_run import BranchingRun
from acttui.train.case import Case

_HEATS = (60, 200, 600, 1500, 3000)
_SECONDS, _FEWEST_STEPS = 2.5, 10_000
_ROUND_SHARES = (0.4, 0.5, 0.7)  # of what is left of the budget
_BUILT_ON = 3


class Search:
    def __init__(
        self, run: BranchingRun, case: Case, findings: list[Finding], budget: int | None = None
    ) -> None:
        """`budget` is in steps of the run's own network; a larger network's count for more."""
        scores = run.cursor.branch.history.until(case.step).samples["train_score"]
        guess = case.reading.train.guess_score
        self.patient = Patient(run, has_learned=bool((scores > (1 + guess) / 2).any()))
        self._moves, self._has_diverged = Moves.for_(case, findings), bool(case.divergence)
        self._step_seconds = step_seconds(run.cursor)
        self.budget = budget or max(int(round(_SECONDS / self._step_seconds, -3)), _FEWEST_STEPS)
        self.spent = 0.0
        self.trials: list[Trial] = []
        self.first_refusal = ""
        self.is_over = self.was_stopped = False
        self._work = self._search()

    def do_a_slice(self) -> None:
        if next(self._work, "over") == "over":
            self.is_over = True

    def stop(self) -> None:
        if not self.is_over:
            self._work.close()
            self.is_over = self.was_stopped = True
            for trial in self.trials:
                if not trial.is_over:
                    trial.end("stopped")

    @property
    def winner(self) -> Trial | None:
        """The smallest cure that works; or else the smallest of those that come nearest."""
        good = [trial for trial in self.trials if trial.works]
        if not good and self.is_over:
            sound = [trial for trial in self.trials if trial.is_sound]
            good = [it for it in sound if it.skill >= max(it.skill for it in sound) - 0.03]
        return min(good, key=lambda trial: trial.cost, default=None)

    def _search(self) -> Generator[None]:
        yield from self.patient.go_back()
        cures = self._first_cures()
        for share in _ROUND_SHARES:
            earlier = len(self.trials)
            yield from self._race(cures, share)
            if self.winner:
                break
            cures = self._built_on(self.trials[earlier:])
        while (winner := self.winner) and len(winner.cure.moves) > 1:
            yield from self._race(self._parts_of(winner.cure), 0.5)
            if self.winner is winner:
                break
        if winner := self.winner:
            yield from self._see_through(winner)
        for trial in self.trials:
            if not trial.is_over:
                trial.end("")

    def _cure(self, start: Start, *moves: Move) -> Cure:
        return Cure(start, (*self._moves.required, *moves))

    def _first_cures(self) -> Iterator[Cure]:
        patient, moves = self.patient, self._moves
        can_go_on = not (self._has_diverged or patient.must_start_afresh)
        starts = [patient.here, patient.afresh] if can_go_on else [patient.afresh]
        for start in (*starts, *patient.backs):
            yield self._cure(start)
        for start in (*starts, *patient.backs[:1]):
            yield self._cure(start, *moves.advised)
        for move in moves.optional:
            yield from (self._cure(start, move) for start in starts)
        if (revive := {"revive": "redo"}) in moves.others and not patient.must_start_afresh:
            yield self._cure(patient.here, *moves.advised, revive)

    def _built_on(self, trials: list[Trial]) -> Iterator[Cure]:
        afresh, moves = self.patient.afresh, self._moves
        bases = [it.cure for it in sorted(trials, key=_behind) if it.cure.moves != moves.required]
        for base in (self._cure(afresh, *moves.advised), *bases[:_BUILT_ON]):
            for move in moves.optional:
                yield Cure(afresh, (*base.moves, move))
                yield Cure(base.start, (*base.moves, move))

    def _parts_of(self, cure: Cure) -> Iterator[Cure]:
        for move in cure.moves[len(self._moves.required) :]:
            yield Cure(cure.start, tuple(it for it in cure.moves if it is not move))

    def _enter(self, cure: Cure) -> Trial | None:
        is_new = all(
            (it.cure.start, it.cure.values) != (cure.start, cure.values) for it in self.trials
        )
        is_a_rerun = not (cure.start.place or cure.moves or self.patient.run.cursor.made)
        if not cure.is_possible or not is_new or is_a_rerun:
            return None
        try:
            trainer = self.patient.trainer_for(cure)
        except InputError as error:  # such as a network that would be too large
            self.first_refusal = self.first_refusal or str(error)
            return None
        cost, to_beat = self._moves.cost_of(cure), self.patient.loss_to_beat(cure.start)
        self.trials.append(Trial(cure, cost, trainer, to_beat))
        return self.trials[-1]

    def _race(self, cures: Iterable[Cure], share: float) -> Iterator[None]:
        limit = self.spent + share * (self.budget - self.spent)
        racing: list[Trial] = []
        for cure in cures:
            if len(racing) * _HEATS[0] < (limit - self.spent) / 2 and (trial := self._enter(cure)):
                racing.append(trial)
                yield
        for heat, (before, steps) in enumerate(pairwise((0, *_HEATS))):
            room = (limit - self.spent) / min(len(_HEATS) - heat, 3) / (steps - before)
            if heat:
                racing = self._drop_out(
                    racing, max(int(room), 1 if self._can_afford(steps - before) else 0)
                )
            yield from self._heat(racing, steps)
        self._drop_out(racing, 0)

    def _can_afford(self, steps: int) -> bool:
        return self.spent + steps <= self.budget

    def _drop_out(self, racing: list[Trial], room: int) -> list[Trial]:
        winner = self.winner
        going_on: list[Trial] = []
        for trial in sorted(racing, key=_behind):
            if trial.is_over or trial is winner:
                continue
            if trial.works or (winner and trial.cost >= winner.cost):
                trial.end("not needed")
            elif len(going_on) >= room or ((trial.is_harmed or winner) and not trial.is_improving):
                trial.end("behind")
            else:
                going_on.append(trial)
        return going_on

    def _heat(self, racing: list[Trial], steps: int) -> Iterator[None]:
        """They take turns, so that they can be seen to race."""
        turns = {trial: trial.train_to(steps) for trial in racing}
        while turns:
            for trial, slices in list(turns.items()):
                made = next(slices, None) if self.spent < self.budget else None
                if made is None:
                    del turns[trial]
                    trial.judge(only_if_it_works=trial.works)
                else:
                    self.spent += made * trial.step_seconds / self._step_seconds
                yield

    def _see_through(self, winner: Trial) -> Iterator[None]:
        """It has just cleared the bar, and may well go on to do much better."""
        steps = 3 * winner.steps + (0 if winner.may_overfit else 500)
        if not winner.is_over:
            yield from self._heat(
                [winner], min(steps, _HEATS[-1], winner.steps + self.budget // 10)
            )


def _behind(trial: Trial) -> tuple[bool, float]:
    return trial.is_harmed, trial.loss
