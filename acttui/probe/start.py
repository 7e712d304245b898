"""Arms a process that `acttui watch` or `acttui check` has started."""

import os
import sys
from functools import partial

from .link import CLOSELY_VARIABLE, LAST_STEP_VARIABLE, SOCKET_VARIABLE, Link


def from_environment(late: bool = False) -> None:
    if SOCKET_VARIABLE not in os.environ:
        return
    check_versions()
    from .probe import Probe

    global probe
    last_step = int(os.environ.get(LAST_STEP_VARIABLE, 0)) or None
    connect = partial(Link.to, os.environ[SOCKET_VARIABLE])
    probe = Probe(connect, CLOSELY_VARIABLE in os.environ, last_step)
    probe.install(late)


def check_versions() -> None:
    import torch

    if sys.version_info < (3, 10) or torch.__version__ < "2.4":
        raise RuntimeError(
            "watching needs Python 3.10 and torch 2.4 or later, and this is Python "
            f"{sys.version.split()[0]} with torch {torch.__version__}"
        )


probe: object = None
