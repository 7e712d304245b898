"""The figures on screen while a large set is only sampled."""

import pytest

from acttui.subjects.builtin.gauge import Gauge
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
