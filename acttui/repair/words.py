"""What a search came to, in words."""

from acttui.repair.search import Search
from acttui.repair.trial import Trial
from acttui.text import counted

NOTHING_TO_FIX = "Nothing looks wrong, so there is nothing to fix."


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


def verdict(search: Search) -> str:
    winner, tried = search.winner, counted(len(search.trials), "trial")
    if winner is None:
        return _without_a_cure(search, tried)
    data = search.patient.run.data
    if data.audit.yardstick or not len(data.test):
        return _with_a_cure(search, winner, tried)
    return (
        f"{_with_a_cure(search, winner, tried)} "
        f"With {counted(len(data.train), 'training row')}, that shows only that it can fit them."
    )


def _without_a_cure(search: Search, tried: str) -> str:
    if search.was_stopped:
        return f"Stopped after {tried}, with no cure."
    if search.first_refusal and not search.trials:
        return f"No cure could be tried: {search.first_refusal}."
    if unproven := next((it for it in search.trials if it.is_unproven), None):
        rows = counted(unproven.rows, f"{unproven.judged_on} row")
        doubt = "luck" if unproven.judged_on == "validation" else "mere memory"
        return f"No cure is proven, in {tried}: on {rows}, fits like these could be {doubt}."
    return f"Nothing helped, in {tried}."


def _with_a_cure(search: Search, winner: Trial, tried: str) -> str:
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
