"""Results as JUnit XML."""

from collections import Counter
from dataclasses import dataclass, field
from xml.etree import ElementTree as xml

from acttui.scenario.scenario import Scenario
from acttui.text import printable


@dataclass(frozen=True)
class Case:
    seconds: float
    failures: list[str] = field(default_factory=list)
    is_error: bool = False
    """It could not be judged, and `failures` says why."""


def is_junit_report(start: bytes) -> bool:
    return start.startswith(b"<?xml") and b'<testsuites><testsuite name="acttui"' in start


def _distinct_names(scenarios: list[Scenario]) -> list[str]:
    """CI systems show only one of the cases that share a name."""
    stems = Counter(scenario.name for scenario in scenarios)
    names: list[str] = []
    seen: Counter[str] = Counter()
    for scenario in scenarios:
        name = printable(scenario.name if stems[scenario.name] == 1 else scenario.origin)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def junit_report(scenarios: list[Scenario], cases: list[Case]) -> bytes:
    return junit_cases(_distinct_names(scenarios), cases)


def junit_cases(names: list[str], cases: list[Case]) -> bytes:
    """`cases` are for the first names. Any after them did not finish, and count as errors."""
    root = xml.Element("testsuites")
    suite = xml.SubElement(root, "testsuite", name="acttui", tests=str(len(names)))
    suite.set("failures", str(sum(bool(it.failures) and not it.is_error for it in cases)))
    suite.set("errors", str(len(names) - sum(not case.is_error for case in cases)))
    for place, name in enumerate(names):
        element = xml.SubElement(suite, "testcase", classname="acttui", name=name)
        if place >= len(cases):
            xml.SubElement(element, "error", message="interrupted before it finished")
            continue
        element.set("time", f"{cases[place].seconds:.3f}")
        if lines := [printable(failure) for failure in cases[place].failures]:
            kind = "error" if cases[place].is_error else "failure"
            xml.SubElement(element, kind, message=lines[0]).text = "\n".join(lines)
    report: bytes = xml.tostring(root, encoding="utf-8", xml_declaration=True)
    return report + b"\n"
