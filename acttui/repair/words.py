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
        return (
            f"Stopped after {tried}, with no cure."
            if search.was_stopped
            else f"Nothing helped, in {tried}."
        )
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
