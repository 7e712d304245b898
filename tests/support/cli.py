"""The command line, run in this process."""

import contextlib
import csv
import io
import json
from dataclasses import dataclass
from unittest import mock

from acttui.cli.main import main


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not strict JSON")

        return [json.loads(line, parse_constant=refuse) for line in self.out.splitlines()]

    @property
    def predictions(self):
        assert self.status == 0, self.err
        return [row["prediction"] for row in csv.DictReader(io.StringIO(self.out))]


def cli(*arguments):
    out, err, status = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch("sys.argv", ["acttui", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    return Ran(status, out.getvalue(), err.getvalue())
