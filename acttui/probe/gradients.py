"""The weights on a step that is looked at: their gradients, and how far the update moves them."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from .names import Names, Weight
from .parcel import Parcel
from .tags import is_plain

_SAMPLE_VALUES = 512


def parameters_of(optimizer: Optimizer) -> list[Tensor]:
    return [tensor for group in optimizer.param_groups for tensor in group["params"]]


def _spread(tensor: Tensor) -> Tensor:
    """A view of some of its values. The stride is odd, so it does not keep to a few columns."""
    size = tensor.numel()
    stride = size // _SAMPLE_VALUES | 1
    return tensor.detach().reshape(-1)[::stride]


@dataclass
class _Batch:
    """Matrices on one device, with a sample of each from before the update, and after."""

    weights: list[Weight]
    tensors: list[Tensor]
    sizes: list[int]
    before: Tensor
    after: Tensor | None = None


class Gradients:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._states: dict[int, str] = {}
        self._norms: list[tuple[list[int], Tensor]] = []
        self._batches: list[_Batch] = []
        self._witnesses: dict[int, tuple[Tensor, list[Tensor]]] = {}
        self._verdicts: list[tuple[str, Tensor]] = []
        self._described: dict[int, tuple[object, ...]] = {}

    def weights_of(self, tensors: list[Tensor]) -> list[tuple[Weight, Tensor]]:
        pairs = [(self._names.weight(tensor), tensor) for tensor in tensors]
        return [(weight, tensor) for weight, tensor in pairs if weight]

    def of_models(self, models: set[str]) -> list[tuple[Weight, Tensor]]:
        weights = [it for it in self._names.weights.values() if it.model in models]
        return [(it, tensor) for it in weights if (tensor := it.tensor()) is not None]

    def read(self, pairs: list[tuple[Weight, Tensor]], optimizer: Optimizer | None) -> None:
        """As the optimizer gets them: after any clipping, and without a scaler's factor."""
        by_device: dict[torch.device, tuple[list[int], list[Tensor]]] = {}
        for weight, tensor in pairs:
            gradient = tensor.grad if tensor.is_leaf else None
            state = "none" if gradient is None else "some"
            if not tensor.requires_grad:
                state, gradient = "frozen", None  # it may still hold one from before
            elif gradient is None and optimizer and optimizer.state.get(tensor):
                state = "earlier"
            self._states[weight.number] = state
            if gradient is not None and gradient.is_sparse:
                gradient = gradient.coalesce().values()
            if gradient is not None and tensor.dim() > 1 and is_plain(gradient):
                numbers, gradients = by_device.setdefault(gradient.device, ([], []))
                numbers.append(weight.number)
                gradients.append(gradient.detach() if gradient.requires_grad else gradient)
        scale = getattr(optimizer, "grad_scale", None)  # a fused optimizer unscales them itself
        for numbers, gradients in by_device.values():
            norms = torch.stack([it.float() for it in torch._foreach_norm(gradients)])
            self._norms.append(
                (numbers, norms if scale is None else norms / scale.to(norms.device))
            )

    def has_read(self, weight: Weight) -> bool:
        return weight.number in self._states

    def before_update(self, pairs: list[tuple[Weight, Tensor]]) -> None:
        matrices = [pair for pair in pairs if is_plain(pair[1]) and pair[1].dim() > 1]
        matrices = [pair for pair in matrices if pair[1].is_floating_point()]
        for device in {tensor.device for _, tensor in matrices}:
            weights, tensors = zip(*(it for it in matrices if it[1].device == device), strict=True)
            samples = [_spread(tensor) for tensor in tensors]
            sizes = [len(sample) for sample in samples]
            self._batches.append(_Batch([*weights], [*tensors], sizes, torch.cat(samples)))

    def after_update(self) -> None:
        for batch in self._batches:
            if batch.after is None:
                batch.after = torch.cat([_spread(tensor) for tensor in batch.tensors])
                batch.tensors = []

    @property
    def awaits_an_update(self) -> bool:
        return any(batch.after is None for batch in self._batches)

    # Gradients are stale if one of them was still there at every backward between two updates.

    def choose_witness(self, key: int, tensors: list[Tensor]) -> None:
        witness = next((it for it in reversed(tensors) if it.is_leaf and it.grad is not None), None)
        if witness is not None:
            self._witnesses[key] = witness, []

    def ask_witnesses(self) -> None:
        for key, (witness, answers) in list(self._witnesses.items()):
            if witness.grad is None or not is_plain(witness.grad):
                del self._witnesses[key]
                self._verdicts.append(("", torch.zeros(1, device="cpu")))
            elif len(answers) < 64:
                answers.append(witness.grad.any())

    def hear_witness(self, key: int, source: str) -> None:
        _, answers = self._witnesses.pop(key, (None, []))
        if answers:
            self._verdicts.append((source, torch.stack(answers).all()))

    def forget_witnesses(self) -> None:
        self._witnesses.clear()

    def report(self, parcel: Parcel) -> dict[str, Any]:
        updates = []
        for batch in self._batches:
            if batch.after is not None and batch.after.shape == batch.before.shape:
                change = batch.after.to(batch.before) - batch.before
                numbers = [weight.number for weight in batch.weights]
                updates.append((numbers, batch.sizes, parcel.add(batch.before), parcel.add(change)))
        report = {
            "gradient_states": list(self._states.items()),
            "gradient_norms": [(numbers, parcel.add(norms)) for numbers, norms in self._norms],
            "updates": updates,
            "uncleared": [(source, parcel.add(verdict)) for source, verdict in self._verdicts],
        }
        self._states, self._norms, self._verdicts = {}, [], []
        self._batches = [batch for batch in self._batches if batch.after is None]
        return report

    def news(self, holders: dict[tuple[int, int], str]) -> list[dict[str, Any]]:
        """Descriptions of the weights that are new, or of which something new is known."""
        news = []
        for weight in self._names.weights.values():
            facts = weight.is_used, weight.cut_at, holders.get(weight.identity), weight.generation
            if self._described.get(weight.number) != facts:
                self._described[weight.number], tensor = facts, weight.tensor()
                is_known = tensor is not None and not torch.nn.parameter.is_lazy(tensor)
                news.append(
                    {
                        "number": weight.number,
                        "model": weight.model,
                        "name": weight.name,
                        "shape": tuple(tensor.shape) if tensor is not None and is_known else (),
                        "made_at": weight.made_at,
                    }
                    | dict(
                        zip(("is_used", "cut_at", "optimizer_at", "generation"), facts, strict=True)
                    )
                )
        return news
