"""Large tables of cases: plain `pytest` takes some, and `-m slow` the rest."""

import pytest


def one_in(count, cases):
    return [
        pytest.param(case, marks=pytest.mark.slow if place % count else ())
        for place, case in enumerate(cases)
    ]
