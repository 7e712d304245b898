"""From a formula's text to its terms. Python's parser cuts it up, and nothing is ever run."""

import ast
import math
import warnings
from functools import reduce

import numpy as np

from acttui.errors import InputError, unknown
from acttui.net.formula.operations import FUNCTIONS, OPERATIONS
from acttui.net.formula.terms import ALPHA, Place, Term, Z, term
from acttui.text import counted, printable

MAX_LENGTH, _MAX_DEPTH = 300, 40
_AS_PRINTED = str.maketrans(
    {"−": "-", "–": "-", "·": "*", "×": "*", "÷": "/", "\xa0": " ", "\t": " "}
)
_NAMES = {
    "z": Z,
    "alpha": ALPHA,
    "α": ALPHA,
    "pi": term(math.pi),
    "π": term(math.pi),
    "e": term(math.e),
}
_ALSO_CALLED = {
    **{"ln": "log", "arctan": "atan", "arcsinh": "asinh", "sine": "sin", "swish": "silu"},
    **{"maximum": "max", "minimum": "min", "clamp": "clip", "prelu": "leaky_relu"},
}
_SIGNS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}


class Reader:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(
                f"the formula has {len(text):,} characters, and the limit is {MAX_LENGTH}"
            )
        self.text, self._plain = text, text.translate(_AS_PRINTED)
        self.places: dict[Term, Place] = {}
        self._depth = 0
        self.root = self._read(self._parsed())

    def error(self, place: Place, problem: str) -> InputError:
        start, end = min(place.start, len(self.text)), place.end
        before, culprit, after = self.text[:start], self.text[start:end], self.text[end:]
        before = before if len(before) <= 25 else f"…{before[-24:]}"
        culprit = culprit if len(culprit) <= 40 else f"{culprit[:39]}…"
        after = after if len(after) <= 15 else f"{after[:14]}…"
        shown = printable(f"{before}»{culprit}«{after}")
        return InputError(f"formula: {problem} (at character {start + 1}, {shown})")

    def _parsed(self) -> ast.expr:
        for at, letter in enumerate(self._plain):
            if letter == "^":
                raise self.error(Place(at, at + 1), "write a power with **")
            if letter in "#\\'\"" or not letter.isprintable():
                raise self.error(Place(at, at + 1), "this has no meaning here")
        indent = len(self._plain) - len(self._plain.lstrip())
        self._plain, self.text = self._plain[indent:], self.text[indent:]
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self._plain, mode="eval").body
        except SyntaxError as error:
            at = (error.offset or len(self.text) + 1) - 1
            problem = error.msg.partition(". ")[0].partition(" (")[0]
            if "literal" in problem or "comma" in error.msg:
                problem = "something is missing, such as a * between two factors"
            raise self.error(Place(at, at + 1), problem) from None
        except RecursionError, MemoryError:
            raise self.error(Place(0, len(self.text)), "it is nested too deeply") from None

    def _place(self, node: ast.expr) -> Place:
        encoded = self._plain.encode()
        return Place(*(len(encoded[:it].decode()) for it in (node.col_offset, node.end_col_offset)))

    def _read(self, node: ast.expr) -> Term:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise self.error(self._place(node), "it is nested too deeply")
        result = self._term(node)
        self._depth -= 1
        if result.value is not None and not math.isfinite(result.value):
            raise self.error(self._place(node), "this is not a finite number")
        self.places.setdefault(result, self._place(node))
        return result

    def _term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(int() | float() as value) if not isinstance(value, bool):
                return term(value if abs(value) < 1e308 else math.inf)
            case ast.Name(name) if name in _NAMES:
                return _NAMES[name]
            case ast.Name(name):
                hint = f"write {name}(z)" if name in FUNCTIONS else "a formula is in z and alpha"
                raise self.error(self._place(node), hint)
            case ast.UnaryOp(ast.UAdd(), inner):
                return self._read(inner)
            case ast.UnaryOp(ast.USub(), inner):
                return _applied("negative", self._read(inner))
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                return _applied(_SIGNS[type(sign)], self._read(left), self._read(right))
            case ast.Compare(left, [sign], [right]) if type(sign) in _SIGNS:
                return _applied(_SIGNS[type(sign)], self._read(left), self._read(right))
            case ast.Compare(left, [first, second], [middle, right]) if {
                type(first),
                type(second),
            } <= _SIGNS.keys():
                low, between, high = map(self._read, (left, middle, right))
                sides = (_SIGNS[type(first)], low, between), (_SIGNS[type(second)], between, high)
                return _applied("*", *(_applied(*side) for side in sides))
            case ast.BoolOp(word, values):
                truths = (_applied("!=", self._read(it), term(0)) for it in values)
                return _folded("min" if isinstance(word, ast.And) else "max", *truths)
            case ast.IfExp(test, then, otherwise):
                return _applied("where", *map(self._read, (test, then, otherwise)))
            case ast.Call(ast.Name(name) as function, arguments, []):
                return self._called(
                    _ALSO_CALLED.get(name, name), function, [*map(self._read, arguments)]
                )
            case ast.Call(ast.Attribute(_, name) as function):
                raise self.error(self._place(function), f"write just {name}")
        allowed = (
            "only numbers, z, alpha, + - * / **, functions and `A if z > 0 else B` are allowed"
        )
        raise self.error(self._place(node), allowed)

    def _called(self, name: str, node: ast.expr, parts: list[Term]) -> Term:
        if name == "clip" and len(parts) == 3:
            return _applied("min", _applied("max", parts[0], parts[1]), parts[2])
        if name == "pow" and len(parts) == 2:
            return _applied("**", *parts)
        if name in ("max", "min") and len(parts) > 2:
            return _folded(name, *parts)
        counts = {"clip": 3, "pow": 2} | {key: it.parts for key, it in FUNCTIONS.items()}
        if name not in counts:
            raise self.error(self._place(node), str(unknown("function", name, counts)))
        default = FUNCTIONS[name].last_default if name in FUNCTIONS else None
        if default is not None and len(parts) == counts[name] - 1:
            parts.append(term(default))
        if len(parts) != counts[name]:
            raise self.error(self._place(node), f"it takes {counted(counts[name], 'value')}")
        return _applied(name, *parts)


def _folded(name: str, *parts: Term) -> Term:
    return reduce(lambda a, b: _applied(name, a, b), parts)


def _applied(name: str, *parts: Term) -> Term:
    """What is made only of numbers is worked out at once."""
    if any(part.value is None for part in parts):
        return Term(name, *parts)
    with np.errstate(all="ignore"):
        return term(float(OPERATIONS[name].compute(*(np.array(part.value) for part in parts))))
