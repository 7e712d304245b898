"""What a search came to, in words."""

from acttui.repair.search import Search
from acttui.repair.trial import Trial
from acttui.text import counted
from acttui.train.case import Case


def nothing_to_fix(case: Case) -> str:
    if case.held_out or not case.reading.test.is_guessing:
        return "Nothing looks wrong, so there is nothing to fix."
    rows = counted(case.reading.test.rows, "test row")
    return (
        f"No fault was found. It does no better than guessing on its {rows}: too few to judge by."
    )


def outcome_of(trial: Trial, search: Search) -> str:
    if trial.works or trial is search.winner:
        return "works"
    if not trial.is_over:
        return "racing"
    if trial.ending == "diverged":
        return "diverged"
    if trial.is_unproven:
        return "unproven"
    if trial.is_harmed or (trial.findings and trial.ending == "behind"):
        return trial.findings[0].kind.replace("_", " ")
    return {"behind": "too slow", "": "too slow"}.get(trial.ending, trial.ending)


def in_order(search: Search) -> list[Trial]:
    """What worked, from the smallest; then the rest, from the nearest."""
    winner = search.winner
    worked = sorted((it for it in search.trials if it.works), key=lambda it: it.cost)
    others = sorted(search.trials, key=lambda it: it.loss)
    return list(dict.fromkeys([*filter(None, [winner]), *worked, *others]))


def _without_a_cure(search: Search, tried: str) -> str:
    if search.was_stopped:
        return f"Stopped after {tried}, with no cure."
    if search.first_refusal and not search.trials:
        return f"No cure could be tried: {search.first_refusal}."
    if unproven := next((it for it in search.trials if it.is_unproven), None):
        rows = counted(unproven.rows, f"{unproven.judged_on} row")
        doubt = "luck" if unproven.judged_on == "validation" else "mere memory"
        return f"No cure is proven, in {tried}: a fit to {rows} could be {doubt}."
    leaks = (it for trial in search.trials for it in trial.findings if it.kind == "leak")
    if leak := next(leaks, None):  # a second one, which the first had hidden
        return f"Nothing helped, in {tried}. {leak.message}."
    return f"Nothing helped, in {tried}."


def verdict(search: Search) -> str:
    winner, tried = search.winner, counted(len(search.trials), "trial")
    if winner is None:
        return _without_a_cure(search, tried)
    cure, steps = winner.cure, counted(winner.last_step - winner.began, "step")
    if cure.start.place and not (cure.moves or cure.start.undoes):
        more = counted(winner.shown_step - winner.began, "step")
        return f"It only needs more training: {more} more."
    if winner.shown_step < winner.last_step:
        steps += f", and at its best at step {winner.shown_step:,}"
    so_far = " so far" if search.was_stopped else ""
    is_length_open = search.patient.must_start_afresh
    length = "" if is_length_open else f", for {steps}"
    return f"The smallest cure{so_far}, of {tried}: {cure.label}{length}."
