"""Follows a forward pass operation by operation, and finds the activations in it.

An activation is hidden if its output goes on to another weight. A sigmoid or tanh that multiplies
some other signal is a gate, and one that only reaches the loss is a head.
"""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from . import formulas, places
from .formulas import Formula, Z
from .losses import LINEAR, Head, is_plain_mean, loss_call
from .names import Names, Place, Weight
from .operations import Kind, Operation
from .passes import Pass
from .schedule import Look
from .sites import MOST_SITES, Site, glimpse
from .tags import Tag, Tags, axis_after, is_plain, tensors_in

Arguments = tuple[Any, ...]
_CONSTANTS = (int, float, bool, str, type(None))
_MOVES_AXES = (
    "transpose",
    "swapaxes",
    "movedim",
    "permute",
    "t",
    "T",
    "mT",
    "getitem",
    "unsqueeze",
)
_CHANNELS_SECOND = ("batch_norm", "group_norm", "instance_norm")
_GLIMPSES_A_PASS, _CALLS_WITH_SAMPLES = 4096, 64
_SITES_AS_OUTPUTS = 2  # a model may return something, such as a distribution, that is no tensor


@dataclass(slots=True)
class Call:
    """An operation that is about to run, and what is known of its operands."""

    op: Operation
    operands: list[tuple[Tensor, Tag]]
    """Those that come from a layer."""
    formula: Formula | None = None
    root: Tensor | None = None
    site: Site | None = None
    picks: bool = False
    """Does it index by a tensor, as in choosing the value of each action taken?"""
    swap: Callable[[], Tensor] | None = None
    """What to run in its place."""


class Tracer:
    def __init__(self, names: Names, same_optimizer: Callable[[Weight, Weight], bool]) -> None:
        self.names, self._same_optimizer = names, same_optimizer
        self.tags = Tags()
        self.sites: dict[tuple[object, ...], Site] = {}
        self.passes: list[Pass] = []
        self.unseen: dict[str, None] = {}
        """Sentences, in the order in which they came up."""
        self.look = Look.NOTHING
        self.stack: list[Place] = []
        self.current: Pass | None = None
        self.in_shadow = False
        self._products = 0

    def begin_pass(self, model: str = "") -> Pass:
        self.passes.append(Pass({model}))
        return self.passes[-1]

    def cannot_see(self, sentence: str) -> None:
        if len(self.unseen) < 20:
            self.unseen[sentence] = None

    # Before an operation, since it may overwrite its input.

    def before(
        self, op: Operation, function: Any, args: Arguments, options: dict[str, Any]
    ) -> Call:
        tagged = [
            (it, self.tags.get(it)) for it in tensors_in((args, options) if options else args)
        ]
        call = Call(op, [(it, tag) for it, tag in tagged if tag and tag.order])
        call.picks = len(tagged) > 1
        if call.operands and op.kind in (Kind.ACTIVATION, Kind.ARITHMETIC):
            if not args and "input" in options:
                options = dict(options)
                args = (options.pop("input"),)
            self._follow_formula(call, function, args, options)
            self._find_site(call, function, args, options)
        return call

    def _follow_formula(
        self, call: Call, function: Any, args: Arguments, options: dict[str, Any]
    ) -> None:
        """If all that it takes are constants and formulas in one z, it is one too."""
        root, parts = None, list[Any]()
        for value in args:
            if (tag := self.tags.get(value)) and tag.order:
                its_root = tag.root() if tag.root else value
                if its_root is None or (root is not None and its_root is not root):
                    return
                root = its_root
                parts.append(tag.formula or Z)
            elif isinstance(value, _CONSTANTS):
                parts.append(value)
            elif is_plain(value) and not value.dim() and value.is_cpu and not value.requires_grad:
                parts.append(float(value))
            else:
                return
        inner = [part for part in parts if isinstance(part, Formula)]
        length = 1 + sum(part.length for part in inner)
        if length <= formulas.LONGEST and all(
            isinstance(it, _CONSTANTS) for it in options.values()
        ):
            bends = call.op.bends or len(inner) > 1 or any(part.bends for part in inner)
            call.formula = Formula(function, tuple(parts), tuple(options.items()), bends, length)
            call.root = root

    def _find_site(
        self, call: Call, function: Any, args: Arguments, options: dict[str, Any]
    ) -> None:
        op, formula, z = call.op, call.formula, call.root
        inner = tuple(site for _, tag in call.operands for site in tag.inner)
        named = formulas.recognize(formula) if formula and formula.bends else None
        if not named and formula and inner and op.name == "mul" and len(call.operands) == 2:
            named = "custom", None  # a signal that gates itself
        if not named and op.kind is Kind.ACTIVATION and args:
            z, inner, named = args[0], (), (op.name.removeprefix("special_"), None)
            if op.name == "prelu":
                formula = formulas.swap_formula("leaky_relu", 0.25)
            elif formula:
                formula = formula._replace(arguments=(Z, *formula.arguments[1:]), length=1)
            elif all(isinstance(it, _CONSTANTS) for it in (*args[1:], *options.values())):
                formula = Formula(function, (Z, *args[1:]), tuple(options.items()), True, 1)
            if formula and op.name != "prelu":
                named = formulas.recognize(formula) or named
        if named and formula and z is not None:
            call.site = site = self._visit(z, formula, named, inner)
            if site and op.name == "prelu" and len(args) > 1:
                site.learned_alpha = self.names.weight(args[1])
            if site and site.swap:
                in_place = op.in_place or options.get("inplace")
                call.swap = _swapped(site, z, args[0] if in_place else None)

    def _visit(
        self, z: Tensor, formula: Formula, named: tuple[str, float | None], inner: tuple[Site, ...]
    ) -> Site | None:
        tag = self.tags.get(z)
        if not tag or not tag.order or not z.numel() or not z.dim() or not z.is_floating_point():
            return None
        place = self.stack[-1] if self.stack else None
        module = place if place and place.is_leaf and place.is_registered else None
        axis = tag.axis if -tag.axis <= z.dim() else -1
        line = "" if module else places.line()
        key = (place and place.path, line, tag.producer, z.shape[axis], named[0], formula.length)
        site = self.sites.get(key) or self._new_site(key, tag, z.shape[axis], formula, named)
        if site is None:
            return None
        if module:
            site.module, site.made_at, site.model = module.path, module.made_at, module.model
        if not site.swap and site.formula != formula:
            site.formula, site.alpha = formula, named[1]
        for part in inner:
            part.is_part_of_another = True
        self._note_input(site, tag)
        if self.look and (site.is_hidden or not site.is_settled):
            this_pass = self.current or self.begin_pass(site.model)
            if len(this_pass.glimpses) < _GLIMPSES_A_PASS:
                site.calls += 1
                wanted = self.look is Look.FRAME and site.calls <= _CALLS_WITH_SAMPLES
                this_pass.glimpses.append(glimpse(site, z, axis, wanted))
                if this_pass.outputs < _SITES_AS_OUTPUTS:
                    this_pass.note_output(z)
        return site

    def _new_site(
        self, key: tuple[object, ...], tag: Tag, units: int, formula: Formula, named: Any
    ) -> Site | None:
        if len(self.sites) >= MOST_SITES:
            self.cannot_see(f"Only the first {MOST_SITES:,} activations are watched.")
            return None
        self.sites[key] = Site(
            number=len(self.sites),
            model=tag.producer.model,
            module="",
            producer=tag.producer,
            units=units,
            called_at=places.line(),
            made_at="",
            is_checkpointed=places.is_checkpointed(),
            is_compiled=self.in_shadow,
            formula=formula,
            activation=named[0],
            alpha=named[1],
        )
        return self.sites[key]

    def _note_input(self, site: Site, tag: Tag) -> None:
        site.follows = tag.follows if not site.is_settled else site.follows
        if not tag.is_layers_output:
            site.tangle = (
                f"a norm, a residual or the like comes between {site.producer.layer} and it"
            )

    # After it.

    def after(self, call: Call, args: Arguments, options: dict[str, Any], result: object) -> None:
        op, operands = call.op, call.operands
        if op.hides_activations:
            self.cannot_see(
                f"The activations inside {op.name} ({places.line()}) are fused, so only its "
                "weights' gradients are shown."
            )
        if op.kind is Kind.PRODUCT or (op.name == "getitem" and not operands):
            weight = self._weight_in(op, args, options)
            if weight:
                self._note_product(call, weight, args, options, result)
                return
        if not operands:
            self._note_derived_weight(args, result)
            return
        tensor, tag = max(operands, key=lambda it: it[1].order) if operands[1:] else operands[0]
        if op.cuts_gradient and tensor.requires_grad and not tag.producer.cut_at:
            tag.producer.cut_at = places.line()
        if self.look is Look.FRAME:
            self._note_loss(call, args, options, result)
        for output in tensors_in(result):
            if is_plain(output):
                self.tags.put(output, self._tag_of(output, call, tensor, tag))

    def _as_weight(self, tensor: Tensor) -> Weight | None:
        if tag := self.tags.get(tensor):
            return None if tag.order else tag.producer
        return self.names.weight(tensor) if isinstance(tensor, nn.Parameter) else None

    def _note_derived_weight(self, args: Arguments, result: object) -> None:
        """A weight stays one when it is transposed, cast, masked or normalized."""
        if not isinstance(result, Tensor) or result.dim() < 2:
            return
        for tensor in tensors_in(args):
            weight = self._as_weight(tensor) or self.names.known_weight(tensor)
            if weight and tensor.dim() > 1 and tensor.numel() >= result.numel():
                self.tags.put(result, Tag(weight))
                return

    def _weight_in(self, op: Operation, args: Arguments, options: dict[str, Any]) -> Weight | None:
        if op.name == "getitem" and not isinstance(args[1], Tensor):
            return None
        tensors = [it for it in tensors_in((args, options)) if is_plain(it)]
        matrices = [it for it in tensors if it.dim() > 1 or op.name in ("mv", "matmul")]
        weights = [it for it in map(self._as_weight, matrices) if it]
        if weights:
            is_of_weights_alone = len(weights) == len(tensors)  # as LoRA's B @ A is
            return None if is_of_weights_alone else weights[0]
        for tensor in matrices if op.name == "getitem" else reversed(matrices):
            if tensor.is_leaf and tensor.requires_grad and not self.tags.get(tensor):
                return self.names.weight(tensor)  # a program with no modules
        is_a_layer = op.name == "linear" or op.name.startswith("conv")
        return self.stack[-1].matrix if self.stack and is_a_layer else None

    def _note_product(
        self, call: Call, weight: Weight, args: Arguments, options: dict[str, Any], result: object
    ) -> None:
        name, outputs = call.op.name, list(tensors_in(result))
        if not outputs or not is_plain(outputs[0]):
            return
        axis, is_plain_layer = -1, name == "linear"
        if name.startswith("conv"):
            axis = -1 - int(name[-2])
            groups = args[6] if len(args) > 6 else options.get("groups", 1)
            is_plain_layer = groups == 1 and "transpose" not in name
        elif name in ("mm", "matmul") and self.names.known_weight(args[0]) and outputs[0].dim() > 1:
            axis = -2
        is_plain_layer &= len(args) > 1 and args[1] is weight.tensor()
        self.note_layer(weight, call.operands, outputs, axis, is_plain_layer)

    def note_layer(
        self,
        weight: Weight,
        operands: list[tuple[Tensor, Tag]],
        outputs: list[Tensor],
        axis: int = -1,
        is_plain_layer: bool = False,
        head: Head | None = LINEAR,
    ) -> None:
        if not weight.is_used:
            weight.is_used, weight.is_checkpointed = True, places.is_checkpointed()
            if not (torch.is_grad_enabled() or weight.is_checkpointed or self.in_shadow):
                weight.cut_at = places.line()
        if self.current:  # a layer in a plain list is a model of its own
            self.current.models.add(weight.model)
        for _, tag in operands:
            self._settle(tag, weight)
            weight.inputs.add(tag.carries)
            if tag.carries and is_plain_layer:
                tag.carries.consumers.add(weight)
            elif tag.carries:
                tag.carries.tangle = (
                    f"{weight.layer}, which it feeds, is no plain linear or convolution"
                )
        self._products += 1
        follows = _follows(operands)
        for output in outputs:
            tag = Tag(
                weight, self._products, axis, (), follows, head, is_layers_output=is_plain_layer
            )
            self.tags.put(output, tag)

    def _settle(self, tag: Tag, weight: Weight) -> None:
        for site in tag.unsettled:
            # A generator's last tanh feeds the critic's weights, but is its own model's head.
            is_a_head = site.squashes and site is tag.made_by and site.model != weight.model
            if not is_a_head or self._same_optimizer(site.producer, weight):
                site.feeds_a_weight = True

    def _tag_of(self, output: Tensor, call: Call, tensor: Tensor, main: Tag) -> Tag:
        op, operands, site = call.op, call.operands, call.site
        if op.name in _CHANNELS_SECOND:
            axis = 1 - output.dim()
        else:
            axis = axis_after(tensor, main.axis, output, op.name in _MOVES_AXES)
        unsettled = (it for _, tag in operands for it in tag.unsettled if not it.feeds_a_weight)
        tag = Tag(
            main.producer, main.order, axis, tuple(dict.fromkeys(unsettled)), _follows(operands)
        )
        if call.formula and call.root is not None and output is not tensor:
            tag.formula, tag.root = call.formula, weakref.ref(call.root)
            tag.inner = tuple(it for _, its_tag in operands for it in its_tag.inner)
        if site:
            self._tag_as_output_of(site, tag)
        elif op.kind is Kind.SOFTMAX:
            tag.head = Head(op.name, self._source())
        elif op.kind is Kind.RESHAPE:
            tag.head, tag.made_by = main.head, main.made_by
            if op.name == "getitem" and call.picks and main.head is LINEAR:
                tag.head = None
        elif op.name == "mul" and len(operands) == 2 and not call.formula:
            for _, factor in operands:
                if factor.made_by and factor.made_by.squashes:
                    factor.made_by.is_gate = True
        if not site and output.requires_grad:
            self._note_mixing(call, tag, tensor, output)
        return tag

    def _tag_as_output_of(self, site: Site, tag: Tag) -> None:
        tag.unsettled, tag.inner = (*tag.unsettled, site), (*tag.inner, site)
        tag.follows = tag.made_by = tag.carries = site
        tag.head = Head(
            site.swap[0] if site.swap else site.activation, site.made_at or site.called_at
        )

    def _source(self) -> str:
        place = self.stack[-1] if self.stack else None
        return (place and place.is_leaf and place.made_at) or places.line()

    def _note_mixing(self, call: Call, tag: Tag, tensor: Tensor, output: Tensor) -> None:
        """A unit can be replaced only if its activation and the next layers alone use it."""
        is_flattened = output.dim() == 2 and output.shape[0] == tensor.shape[0] and tag.axis == -1
        is_reshaped = call.op.kind is Kind.RESHAPE and output.shape != tensor.shape
        for _, operand in call.operands:
            if operand.is_layers_output and not call.formula:
                operand.producer.tangle = f"{operand.producer.layer} also feeds {call.op.name}"
            if not operand.carries:
                continue
            is_pooled_over_units = "pool" in call.op.name and operand.axis == -1
            is_scrambled = is_reshaped and not (is_flattened and operand.axis == 1 - tensor.dim())
            if call.op.keeps_units and not is_scrambled and not is_pooled_over_units:
                tag.carries = operand.carries
            else:
                operand.carries.tangle = f"its outputs go through {call.op.name}"

    def _note_loss(
        self, call: Call, args: Arguments, options: dict[str, Any], result: object
    ) -> None:
        name, (output, tag) = call.op.name, call.operands[0]
        is_by_hand = name == "sub" and tag.made_by and not tag.made_by.is_hidden
        if (call.op.kind is not Kind.LOSS and not is_by_hand) or len(call.operands) > 1:
            return
        targets = [it for it in tensors_in(args[:2]) if it is not output and is_plain(it)]
        if not (targets and targets[0].numel() and is_plain(result) and isinstance(result, Tensor)):
            return
        if is_by_hand and (targets[0].shape != output.shape or targets[0].requires_grad):
            return
        this_pass = self.current or self.begin_pass()
        if len(this_pass.losses) < 4:
            value = result if not is_by_hand and is_plain_mean(options) else None
            this_pass.losses.append(loss_call(name, places.line(), tag.head, targets[0], value))
            this_pass.note_output(result)

    # Modules.

    def enter(self, place: Place, args: Arguments) -> None:
        self.stack.append(place)
        if place.is_leaf and args and (tag := self.tags.get(args[0])) and tag.formula:
            self.tags.put(args[0], replace(tag, formula=None, root=None, inner=()))

    def leave(self, module: nn.Module, args: Arguments, result: object) -> Tensor | None:
        """Gives what to return in place of `result`, if the module's activation is swapped."""
        place, swapped = self.stack[-1], None
        tag = self.tags.get(result)
        if tag is None and not place.is_leaf:
            self.note_opaque_module(module, args, result)
        elif place.is_leaf and tag and tag.formula and tag.formula.bends and not tag.made_by:
            z = tag.root() if tag.root else None
            site = z is not None and self._visit(z, tag.formula, ("custom", None), tag.inner)
            if site and z is not None:
                self._tag_as_output_of(site, tag)
                if site.swap:
                    swapped = _swapped(site, z, None)()
                    self.tags.put(swapped, tag)
        self.stack.pop()
        return swapped

    def note_opaque_module(self, module: nn.Module, args: Arguments, result: object) -> None:
        """One whose inside was not seen still counts as a layer."""
        outputs = list(tensors_in(result))
        if not outputs or self.tags.get(outputs[0]):
            return
        matrices = [it for it in module.parameters() if it.dim() > 1]
        if matrices and (weight := self.names.known_weight(matrices[-1])):
            inputs = [(it, tag) for it in tensors_in(args) if (tag := self.tags.get(it))]
            self.note_layer(weight, inputs, outputs, head=None)


def _follows(operands: list[tuple[Tensor, Tag]]) -> Site | bool:
    found = {tag.follows for _, tag in operands}
    return len(found) > 1 or (bool(found) and found.pop())


def _swapped(site: Site, z: Tensor, overwritten: Tensor | None) -> Callable[[], Tensor]:
    assert site.swap
    function, alpha = formulas.SWAPS[site.swap[0]], site.swap[1]
    if overwritten is None:
        return lambda: function(z, alpha)
    return lambda: overwritten.copy_(function(z.clone(), alpha))
