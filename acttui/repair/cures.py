"""What there is to try: single moves, and cures that are made of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from acttui.data.split import DEFAULT_VALIDATION_FRACTION, FEWEST_VALIDATION_ROWS
from acttui.net.optimizers import OPTIMIZERS
from acttui.protocol.commands import Steer
from acttui.protocol.findings import Finding
from acttui.protocol.kinds import show_value
from acttui.scenario.settings import CHANGEABLE
from acttui.train.case import Case
from acttui.train.causes import ADAM, wider
from acttui.train.trainer import Position

Move = dict[str, Any]
"""Settings that make sense only together, as an optimizer and its rate do."""

_REDRAWS = {name for name, control in CHANGEABLE.items() if control.redraws}
_ABOUT_THE_DATA = {"missing", "ignore", "keep"}


@dataclass(frozen=True)
class Start:
    """Where a cure sets out from."""

    place: Position | None
    """None is afresh."""
    cost: float
    """In moves, for what it undoes or forgets."""
    undoes: str = ""


@dataclass(frozen=True)
class Cure:
    start: Start
    moves: tuple[Move, ...] = ()

    @property
    def values(self) -> Move:
        return {name: value for move in self.moves for name, value in move.items()}

    @property
    def is_possible(self) -> bool:
        """No two moves set one thing, and only a fresh start can take every setting."""
        names = [
            name for move in self.moves for name in move if name != "weights" or len(move) == 1
        ]
        keeps_the_weights = all(name in CHANGEABLE and name not in _REDRAWS for name in names)
        fits_its_start = keeps_the_weights if self.start.place else "revive" not in names
        return fits_its_start and len(set(names)) == len(names)

    @property
    def label(self) -> str:
        words = " ".join(
            f"no {name}" if value is None else f"{name}={show_value(value)}"
            for name, value in self.values.items()
        )
        if self.start.place is None:
            return f"{words}, afresh" if words else "start afresh"
        if self.start.undoes:
            back = f"back to step {self.start.place.step:,}"
            return f"{back}, then {words}" if words else f"{back}, before {self.start.undoes}"
        return words or "no change"


def _advice(case: Case, findings: list[Finding]) -> Iterator[Move]:
    """Each cause's first remedy, with any redrawing of the weights as a move of its own."""
    for finding in findings:
        steps = (step for remedy in finding.remedies for step in remedy.steps)
        if steer := next((step for step in steps if isinstance(step, Steer)), None):
            yield {name: it for name, it in steer.values.items() if name not in _REDRAWS}
            yield {name: it for name, it in steer.values.items() if name in _REDRAWS}


def _usual_moves(case: Case) -> Iterator[Move]:
    layer, settings, readings = case.fastest, case.in_force.shared, case.reading.layers
    is_plain = OPTIMIZERS[layer.optimizer].gain is not None
    if not 0.5 < case.haste < 2:
        yield {"lr": case.usual_rate}
    if case.haste < 20:
        yield {"lr": float(f"{10 * max(layer.lr, case.usual_rate):.1g}")}
    if case.haste > 0.5:
        yield {"lr": float(f"{min(layer.lr, case.usual_rate) / 10:.1g}")}
    if is_plain:
        yield ADAM
    yield dict.fromkeys(case.penalties, 0.0)
    yield case.redraw
    if any(it.rectifier and it.inactive >= 0.2 * it.units for it in readings):
        yield {"revive": "redo"}
    if any(it.can_die for it in readings):
        yield {"activation": "leaky_relu", "alpha": 0.1}
    elif readings:
        yield {"activation": "relu"}
    if len(readings) > 3 and set(case.in_force.values("norm")) == {"none"}:
        yield {"norm": "batch" if settings.batch_size != 1 else "layer"}
    if len(readings) > 8:
        yield {"residual": True}
    if max(case.in_force.values("dropout"), default=0) > 0.3:
        yield {"dropout": 0.0}
    yield {"schedule": "constant", "warmup": 0}
    yield {"clip_norm": 0.0}
    yield {"output": "linear"}
    if 0 < settings.batch_size < 8:
        yield {"batch_size": 32}
    if sum(settings.hidden) < 256:
        yield {"hidden": wider(case)}
    if len(settings.hidden) > 4:
        yield {"hidden": settings.hidden[:2]}
    if case.data.audit.unscaled:
        yield {"standardize": True}
    if case.reading.validation.loss > 1.5 * case.reading.train.loss and not case.penalties:
        yield {"weight_decay": 0.01}
    if 0 < min(settings.hidden, default=0) <= 4:  # so few units may just have been unlucky
        yield {"seed": settings.seed + 1}


@dataclass(frozen=True)
class Moves:
    required: tuple[Move, ...]
    """Part of every cure: no trial could show that they are needed."""
    advised: tuple[Move, ...]
    others: tuple[Move, ...]
    to_blame: frozenset[str]
    """Settings that a finding names as its cause."""

    def cost_of(self, cure: Cure) -> float:
        """One that only covers for the cause comes after those that remove it."""
        covers_for = set() if cure.start.undoes else self.to_blame - cure.values.keys()
        return cure.start.cost + len(cure.moves) + 2 * len(covers_for)

    @staticmethod
    def for_(case: Case, findings: list[Finding]) -> Moves:
        seen: list[Move] = []

        def fresh(moves: Iterator[Move]) -> tuple[Move, ...]:
            count = len(seen)
            for move in moves:
                news = case.news(move)
                if "weights" in case.overridden and move.keys() & {"hidden", *_REDRAWS}:
                    news["weights"] = None
                if news and news not in seen:
                    seen.append(news)
            return tuple(seen[count:])

        advised = fresh(_advice(case, findings))
        required = tuple(move for move in advised if move.keys() & _ABOUT_THE_DATA)
        data = case.data
        can_spare_rows = len(data.train) * DEFAULT_VALIDATION_FRACTION >= FEWEST_VALIDATION_ROWS
        # Where there seems to be nothing to learn, a good fit may be mere memory.
        if can_spare_rows and not len(data.validation) and data.audit.could_be_noise:
            required += fresh(iter([{"keep": "best"}]))
        advised = tuple(move for move in advised if move not in required)
        kinds = {finding.kind for finding in findings}
        to_blame = {"lr"} if "rate_too_high" in kinds else set()
        if "penalty_too_strong" in kinds:
            to_blame.add(max(case.penalties, key=case.penalty_cost, default="weight_decay"))
        return Moves(required, advised, fresh(_usual_moves(case)), frozenset(to_blame))

    @property
    def optional(self) -> tuple[Move, ...]:
        return self.advised + self.others
