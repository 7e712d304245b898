"""Tells, before a function runs, whether it completes an activation. It may overwrite its z."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from . import formulas, places, wiring
from .formulas import Formula, Z
from .operations import Kind
from .schedule import Look
from .sites import MOST_SITES, Site, glimpse
from .tags import Tag, is_plain
from .trace import Call, Trace

Named = tuple[str, float | None]
"""An activation's name and α."""
CUSTOM: Named = "custom", None
_CONSTANTS = (int, float, bool, str, type(None))
_GLIMPSES_A_PASS, _CALLS_WITH_SAMPLES = 4096, 64
_SITES_AS_OUTPUTS = 2  # a model may return something, such as a distribution, that is no tensor


def _are_constants(*values: object) -> bool:
    return all(isinstance(value, _CONSTANTS) for value in values)


class SiteFinder:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.sites: dict[tuple[object, ...], Site] = {}

    def look_at(self, call: Call) -> None:
        if not call.args and "input" in call.options:
            call.options = dict(call.options)
            call.args = (call.options.pop("input"),)
        self._follow_formula(call)
        formula, z = call.formula, call.root
        inner = tuple(site for _, tag in call.operands for site in tag.inner)
        named = formulas.recognize(formula) if formula and formula.bends else None
        if not named and formula and inner and call.op.name == "mul" and len(call.operands) == 2:
            named = CUSTOM  # a signal that gates itself
        if not named and call.op.kind is Kind.ACTIVATION and call.args:
            z, inner, (formula, named) = call.args[0], (), _on_its_own(call)
        if not (named and formula) or z is None:
            return
        call.site = site = self.visit(z, formula, named, inner)
        if site and call.op.name == "prelu" and len(call.args) > 1:
            site.learned_alpha = self._trace.names.weight(call.args[1])
        if site and site.swap:
            in_place = call.op.in_place or call.options.get("inplace")
            call.swap = swapped(site, z, call.args[0] if in_place else None)

    def _follow_formula(self, call: Call) -> None:
        """If all that it takes are constants and formulas in one z, it is one too."""
        root, parts = None, list[Any]()
        if call.op.name == "where" and len(call.args) < 3:  # that form gives indices
            return
        for value in call.args:
            if (tag := self._trace.tags.get(value)) and tag.order:
                its_root = tag.root() if tag.root else value
                if its_root is None or (root is not None and its_root is not root):
                    return
                root = its_root
                parts.append(tag.formula or Z)
            elif _are_constants(value):
                parts.append(value)
            elif is_plain(value) and not value.dim() and value.is_cpu and not value.requires_grad:
                parts.append(float(value))
            else:
                return
        inner = [part for part in parts if isinstance(part, Formula)]
        length = 1 + sum(part.length for part in inner)
        if length <= formulas.LONGEST and _are_constants(*call.options.values()):
            bends = call.op.bends or len(inner) > 1 or any(part.bends for part in inner)
            options = tuple(call.options.items())
            call.formula = Formula(call.function, tuple(parts), options, bends, length)
            call.root = root

    def visit(
        self, z: Tensor, formula: Formula, named: Named, inner: tuple[Site, ...]
    ) -> Site | None:
        trace, tag = self._trace, self._trace.tags.get(z)
        if not tag or not tag.order or not z.numel() or not z.dim() or not z.is_floating_point():
            return None
        axis = tag.axis if -tag.axis <= z.dim() else -1
        # Not by the order of the calls, which a skipped layer would upset.
        where = trace.modules[-1].path if trace.modules else "", "" if trace.leaf else places.line()
        key = (*where, tag.producer, z.shape[axis], named[0], formula.length)
        if key not in self.sites:
            if len(self.sites) >= MOST_SITES:
                trace.cannot_see(f"Only the first {MOST_SITES:,} activations are watched.")
                return None
            self.sites[key] = self._new_site(tag, z.shape[axis], formula, named)
        site = self.sites[key]
        if not site.swap and site.formula != formula:
            site.formula, site.alpha = formula, named[1]
        for part in inner:
            part.is_part_of_another = True
        wiring.note_input(site, tag)
        if trace.look and (site.is_hidden or not site.is_settled):
            self._sample(site, z, axis)
        return site

    def _new_site(self, tag: Tag, units: int, formula: Formula, named: Named) -> Site:
        module, modules = self._trace.leaf, self._trace.modules
        maker = module or (modules[-1] if modules and modules[-1].is_torchs else None)
        return Site(
            number=len(self.sites),
            model=module.model if module else tag.producer.model,
            module=module.path if module else "",
            producer=tag.producer,
            units=units,
            called_at=places.line(),
            made_at=maker.made_at if maker else "",
            is_checkpointed=places.is_checkpointed(),
            is_compiled=self._trace.in_shadow,
            formula=formula,
            activation=named[0],
            alpha=named[1],
            follows=tag.follows,
        )

    def _sample(self, site: Site, z: Tensor, axis: int) -> None:
        trace = self._trace
        this_pass = trace.current or trace.begin_pass(site.model)
        if len(this_pass.glimpses) < _GLIMPSES_A_PASS:
            site.calls += 1
            wants_values = trace.look is Look.FRAME and site.calls <= _CALLS_WITH_SAMPLES
            this_pass.glimpses.append(glimpse(site, z, axis, wants_values))
            if this_pass.outputs < _SITES_AS_OUTPUTS:
                this_pass.note_output(z)


def _on_its_own(call: Call) -> tuple[Formula | None, Named]:
    """One of torch's activations as a formula in its own input, whatever that came from."""
    name, constants = call.op.name.removeprefix("special_"), call.args[1:]
    if name == "prelu":
        return formulas.swap_formula("leaky_relu", 0.25), (name, None)
    if not _are_constants(*constants, *call.options.values()):
        return None, CUSTOM
    options = tuple(call.options.items())
    formula = Formula(call.function, (Z, *constants), options, bends=True, length=1)
    return formula, formulas.recognize(formula) or (name, None)


def swapped(site: Site, z: Tensor, overwritten: Tensor | None = None) -> Callable[[], Tensor]:
    assert site.swap
    function, alpha = formulas.SWAPS[site.swap[0]], site.swap[1]
    if overwritten is None:
        return lambda: function(z, alpha)
    return lambda: overwritten.copy_(function(z.clone(), alpha))
