"""Follows a forward pass function by function, passing each tensor's tag on to the next.

An activation is hidden if its output goes on to another weight. A sigmoid or tanh that multiplies
some other signal is a gate, and one that only reaches the loss is a head.
"""

import weakref
from dataclasses import replace
from typing import Any

from torch import Tensor, nn

from . import places, wiring
from .layer_finder import LayerFinder, SameOptimizer
from .losses import LINEAR, Head, is_a_column_less_a_row, is_plain_mean, loss_call
from .names import Place
from .operations import Kind, Operation
from .site_finder import CUSTOM, SiteFinder, swapped
from .sites import Site
from .tags import Operand, Tag, axis_after, follows_of, is_plain, tensors_in
from .trace import Call, Trace

Arguments = tuple[Any, ...]
_CHANNELS_SECOND = ("batch_norm", "group_norm", "instance_norm")
_OF_A_POLICY = ("multinomial", "gather", "logsumexp", "broadcast_tensors")
_LOSSES_A_PASS = 4


class Tracer:
    def __init__(self, trace: Trace, same_optimizer: SameOptimizer) -> None:
        self.trace, self._tags = trace, trace.tags
        self.layers, self._finder = LayerFinder(trace, same_optimizer), SiteFinder(trace)
        self.sites = self._finder.sites.values()
        """In the order of their numbers."""

    def before(
        self, op: Operation, function: Any, args: Arguments, options: dict[str, Any]
    ) -> Call:
        tensors = list(tensors_in((*args, *options.values())))
        call = Call(op, function, args, options, tensors, self._tags.among(tensors))
        if call.operands and op.kind in (Kind.ACTIVATION, Kind.ARITHMETIC):
            self._finder.look_at(call)
        return call

    def after(self, call: Call, result: object) -> None:
        op, operands = call.op, call.operands
        if op.hides_activations:
            self.trace.cannot_see(
                f"The activations inside {op.name} ({places.line()}) are fused, so only the "
                "weights' gradients are shown."
            )
        may_be_a_layer = op.kind is Kind.PRODUCT or (op.name == "getitem" and not operands)
        if may_be_a_layer and (weight := self.layers.weight_in(call)):
            self.layers.note_product(call, weight, result)
            return
        if not operands:
            self.layers.note_derived_weight(call, result)
            return
        self.trace.samples_actions |= op.name in _OF_A_POLICY
        # What is only broadcast, such as a gate or a time embedding, is a side branch.
        by_size = op.kind is Kind.ARITHMETIC
        tensor, tag = latest = max(
            operands, key=lambda it: (by_size and it[0].numel(), it[1].order)
        )
        if op.cuts_gradient and tensor.requires_grad and not tag.producer.cut_at:
            tag.producer.cut_at = places.line()
        if self.trace.look and isinstance(result, Tensor):
            self._note_loss(call, result)
        for output in tensors_in(result):
            if is_plain(output):
                self._tags.put(output, self._tag_of(output, call, latest))

    def _tag_of(self, output: Tensor, call: Call, latest: Operand) -> Tag:
        op, operands, (tensor, main) = call.op, call.operands, latest
        if op.name in _CHANNELS_SECOND:
            axis = 1 - output.dim()
        else:
            axis = axis_after(tensor, main.axis, output, op.moves_axes)
        unsettled = {
            it: None for _, tag in operands for it in tag.unsettled if not it.feeds_a_weight
        }
        tag = Tag(main.producer, main.order, axis, tuple(unsettled), follows_of(operands))
        if call.formula and call.root is not None and output is not tensor:
            tag.formula, tag.root = call.formula, weakref.ref(call.root)
            tag.inner = tuple(site for _, its_tag in operands for site in its_tag.inner)
        if call.site:
            _tag_as_output_of(call.site, tag)
            return tag
        if op.kind is Kind.SOFTMAX:
            tag.head = Head(op.name, self.trace.line_to_edit())
        elif op.kind is Kind.RESHAPE:
            picks_values = op.name == "getitem" and len(call.tensors) > 1 and main.head is LINEAR
            tag.head, tag.made_by = None if picks_values else main.head, main.made_by
        elif op.name == "mul" and len(operands) == 2 and not call.formula:
            for _, factor in operands:
                if factor.made_by and factor.made_by.squashes:
                    factor.made_by.is_gate = True
        if output.requires_grad:
            tag.carries = wiring.carried_through(call, output)
        return tag

    def _note_loss(self, call: Call, result: Tensor) -> None:
        name, (output, tag) = call.op.name, call.operands[0]
        is_by_hand = name == "sub"
        if (call.op.kind is not Kind.LOSS and not is_by_hand) or len(call.operands) > 1:
            return
        target = next((it for it in call.tensors[:2] if it is not output), None)
        if target is None or not (is_plain(target) and target.numel() and is_plain(result)):
            return
        if is_by_hand:
            has_a_head = tag.made_by and not tag.made_by.is_hidden and target.shape == output.shape
            if target.requires_grad or not (has_a_head or is_a_column_less_a_row(output, target)):
                return
        this_pass = self.trace.current or self.trace.begin_pass()
        if len(this_pass.losses) < _LOSSES_A_PASS:
            value = result if not is_by_hand and is_plain_mean(call.options) else None
            this_pass.losses.append(loss_call(name, places.line(), tag.head, output, target, value))
            this_pass.note_output(result)

    def enter(self, place: Place, args: Arguments) -> None:
        self.trace.modules.append(place)
        if place.is_leaf and args and (tag := self._tags.get(args[0])) and tag.formula:
            self._tags.put(args[0], replace(tag, formula=None, root=None, inner=()))

    def leave(self, module: nn.Module, args: Arguments, result: object) -> Tensor | None:
        """Gives what to return in place of `result`, if the module's activation is swapped."""
        tag, in_its_place = self._tags.get(result), None
        if not self.trace.modules[-1].is_leaf:
            self.layers.note_opaque_module(module, args, result)
        elif tag and not tag.made_by:
            in_its_place = self._note_custom_module(tag)
        self.trace.modules.pop()
        return in_its_place

    def _note_custom_module(self, tag: Tag) -> Tensor | None:
        """One that does nothing but bend its input is an activation, even with no known name."""
        z = tag.root() if tag.root else None
        if z is None or not (tag.formula and tag.formula.bends):
            return None
        if site := self._finder.visit(z, tag.formula, CUSTOM, tag.inner):
            _tag_as_output_of(site, tag)
            if site.swap:
                self._tags.put(in_its_place := swapped(site, z)(), tag)
                return in_its_place
        return None


def _tag_as_output_of(site: Site, tag: Tag) -> None:
    tag.unsettled, tag.inner = (*tag.unsettled, site), (*tag.inner, site)
    tag.follows = tag.made_by = tag.carries = site
    tag.head = Head(site.swap[0] if site.swap else site.activation, site.made_at or site.called_at)
