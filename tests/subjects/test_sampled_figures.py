"""The figures on screen while a large set is only sampled."""

from dataclasses import replace

import numpy as np
import pytest

from acttui.errors import InputError
from acttui.observe.checks import Lowest
from acttui.protocol import commands
from acttui.protocol.findings import Finding
from acttui.protocol.probes import Curves, Moments
from acttui.subjects.builtin.gauge import Gauge
from acttui.subjects.builtin.repairing import Repairing
from acttui.train.judge import case_of
from acttui.train.measure import Measurement
from tests.support import runs
from tests.support.pages import Bench


def test_all_three_losses_are_of_the_same_moment():
    """With this many rows, the validation rows have been checked only at step 0."""
    settings = {"source": "gauss", "samples": 100_000, "keep": "last", "validation_fraction": 0.2}
    bench = Bench(runs.scenario(**settings))
    bench.train(60)
    cursor, gauge = bench.run.cursor, Gauge()
    assert [*cursor.checks.figures] == [0]
    sample = Measurement(cursor.network(), cursor.data, 5).finish().reading()
    gauge.begin(cursor, case_of(cursor, sample), 0, flat_out=False)
    while gauge.do_a_slice():
        pass
    shown, exact = gauge.steadied(sample, cursor), runs.result(**settings, steps=60)
    assert (shown.train.loss, shown.validation.loss, shown.test.loss) == pytest.approx(
        (exact.train_loss, exact.validation_loss, exact.test_loss), rel=0.25
    )


def test_no_step_is_called_the_best_while_the_last_may_be_better():
    settings = {"source": "gauss", "samples": 25_000, "hidden": [200, 200], "lr": 0.001}
    bench = Bench(runs.scenario(**settings, optimizer="sgd", validation_fraction=0.02))
    cursor = bench.run.cursor

    def label_at(step):
        cursor.run_to(cursor.branch.after_events(step))
        bench.frame = bench.subject.live.read()
        best = bench.frame.best
        return bench.frame.reading.exact, best and (best.step, best.counts_the_end)

    assert label_at(10) == (False, None)
    assert label_at(40) == (False, (32, False))
    bench.do(commands.GoTo())
    while not bench.look().reading.exact:
        bench.turn()
    assert (bench.frame.step, "B ◆ best 40" in bench.text()) == (40, True)
    bench.do(commands.GoTo(5))
    assert "◆ best check 32" in bench.text()


def test_the_validation_curve_does_not_cut_straight_between_far_checks():
    settings = {"source": "gauss", "samples": 10_000, "keep": "last", "validation_fraction": 0.2}
    bench = Bench(runs.scenario(**settings))
    for _ in range(2):
        bench.train(20)
        bench.look({Curves()})
    assert [*bench.run.cursor.checks.figures] == [0]
    steps, losses, _ = bench.seen[Curves()].validation
    assert np.interp(20, steps, losses) == pytest.approx(
        runs.result(**settings, steps=20).validation_loss
    )


def test_the_history_list_gives_no_estimate_as_if_it_were_exact():
    bench = Bench(runs.scenario(source="gauss", samples=25_000, hidden=[200, 200]))
    cursor, live = bench.run.cursor, bench.subject.live
    cursor.run_to(cursor.branch.after_events(5))
    assert not live.answer(Moments())[-1].exact
    while not bench.look().reading.exact:
        bench.turn()
    latest = live.answer(Moments())[-1]
    assert (latest.exact, latest.loss) == (True, bench.frame.reading.train.loss)


def test_a_samples_gradient_is_not_shown_as_near_the_true_one():
    bench = Bench(runs.scenario(source="gauss", samples=25_000, hidden=[200, 200]), paused=False)
    assert bench.text().count("≲") == 2
    assert bench.text("flow").count("≲") == 2
    assert "≲ Gradient norm" in bench.text("flow", (80, 24))


def test_repair_does_not_send_a_run_back_to_a_worse_step():
    settings = {"source": "moons", "samples": 100, "validation_fraction": 0.2, "steps": 50}
    bench = Bench(runs.scenario(**settings))
    bench.run_to_the_end()
    scene = bench.subject.live.scene
    now = scene.reading.validation.loss

    def overfit_with(best):
        findings = [Finding("overfitting", None, "Overfitting")]
        return replace(scene, case=replace(scene.case, best=best), findings=findings)

    with pytest.raises(InputError, match="did better at step 8"):
        Repairing(overfit_with(Lowest(now / 2, 8)))
    assert not Repairing(overfit_with(Lowest(now * 2, 0))).search.is_over
