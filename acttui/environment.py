"""Keeps acttui's own environment apart from that of a program that it starts."""

import os

OUR_THREAD_LIMIT = "ACTTUI_LIMITED_THREADS"
"""Set if OPENBLAS_NUM_THREADS is acttui's doing, and not the user's."""


def users_environment() -> dict[str, str]:
    ours = (OUR_THREAD_LIMIT, "OPENBLAS_NUM_THREADS") if OUR_THREAD_LIMIT in os.environ else ()
    return {name: value for name, value in os.environ.items() if name not in ours}
