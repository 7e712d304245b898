"""Tells which calls apply a weight. Each is a layer, and what comes of it is tagged as its own."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from . import places, wiring
from .losses import LINEAR, Head
from .names import Weight
from .tags import Operand, Tag, follows_of, is_plain, tensors_in
from .trace import Call, Trace

SameOptimizer = Callable[[Weight, Weight], bool]


class LayerFinder:
    def __init__(self, trace: Trace, same_optimizer: SameOptimizer) -> None:
        self._trace, self._same_optimizer = trace, same_optimizer
        self._products = 0

    def _as_weight(self, tensor: Tensor) -> Weight | None:
        if tag := self._trace.tags.get(tensor):
            return None if tag.order else tag.producer
        return self._trace.names.weight(tensor) if isinstance(tensor, nn.Parameter) else None

    def note_derived_weight(self, call: Call, result: object) -> None:
        """A weight stays one when it is transposed, cast, masked or normalized."""
        if not is_plain(result) or not isinstance(result, Tensor) or result.dim() < 2:
            return
        for tensor in call.tensors:
            weight = self._as_weight(tensor) or self._trace.names.known_weight(tensor)
            if weight and tensor.dim() > 1 and tensor.numel() >= result.numel():
                self._trace.tags.put(result, Tag(weight))
                return

    def weight_in(self, call: Call) -> Weight | None:
        trace, name = self._trace, call.op.name
        if name == "getitem" and not isinstance(call.args[1], Tensor):
            return None
        tensors = [tensor for tensor in call.tensors if is_plain(tensor)]
        matrices = [it for it in tensors if it.dim() > 1 or name == "matmul"]
        if weights := [weight for weight in map(self._as_weight, matrices) if weight]:
            is_of_weights_alone = len(weights) == len(tensors)  # as LoRA's B @ A is
            return None if is_of_weights_alone else weights[0]
        for tensor in matrices if name == "getitem" else reversed(matrices):
            if tensor.is_leaf and tensor.requires_grad and not trace.tags.get(tensor):
                return trace.names.weight(tensor)  # a program with no modules
        is_a_layer = name == "linear" or name.startswith("conv")
        return trace.modules[-1].matrix if trace.modules and is_a_layer else None

    def note_product(self, call: Call, weight: Weight, result: object) -> None:
        name, args, outputs = call.op.name, call.args, list(tensors_in(result))
        if not outputs or not is_plain(outputs[0]):
            return
        axis, is_plain_layer = -1, name == "linear"
        if name.startswith("conv"):
            axis = -1 - int(name[-2])
            groups = args[6] if len(args) > 6 else call.options.get("groups", 1)
            is_plain_layer = groups == 1 and "transpose" not in name
        elif name in ("mm", "matmul") and call.tensors[0] is weight.tensor():
            axis = -min(2, outputs[0].dim())  # W @ x has a column for each row
        is_plain_layer &= len(args) > 1 and args[1] is weight.tensor()
        self._note_layer(weight, call.operands, outputs, axis, is_plain_layer, LINEAR)

    def note_opaque_module(self, module: nn.Module, args: object, result: object) -> None:
        """One whose inside was not seen still counts as a layer."""
        tags, outputs = self._trace.tags, list(tensors_in(result))
        if not outputs or tags.get(outputs[0]):
            return
        matrices = [tensor for tensor in module.parameters() if tensor.dim() > 1]
        if matrices and (weight := self._trace.names.known_weight(matrices[-1])):
            self._note_layer(weight, tags.among(tensors_in(args)), outputs, -1, False, None)

    def _note_layer(
        self,
        weight: Weight,
        operands: list[Operand],
        outputs: list[Tensor],
        axis: int,
        is_plain_layer: bool,
        head: Head | None,
    ) -> None:
        trace = self._trace
        if not weight.is_used:
            weight.is_used, weight.is_checkpointed = True, places.is_checkpointed()
            if not (torch.is_grad_enabled() or weight.is_checkpointed or trace.in_shadow):
                weight.cut_at = places.line()
        if trace.current:  # a layer in a plain list is a model of its own
            trace.current.models.add(weight.model)
        for _, tag in operands:
            self._settle(tag, weight)
        wiring.note_layer(weight, operands, is_plain_layer)
        self._products += 1
        for output in filter(is_plain, outputs):
            tag = Tag(weight, self._products, axis, follows=follows_of(operands), head=head)
            tag.is_layers_output = is_plain_layer
            trace.tags.put(output, tag)

    def _settle(self, tag: Tag, weight: Weight) -> None:
        for site in tag.unsettled:
            # A generator's last tanh feeds the critic's weights, but is its own model's head.
            is_a_head = site.squashes and site is tag.made_by and site.model != weight.model
            if not is_a_head or self._same_optimizer(site.producer, weight):
                site.feeds_a_weight = True
