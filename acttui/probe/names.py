"""Names for the program's models, modules and weights, which keep none of them alive."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any

from torch import Tensor, nn
from torch.compiler import is_compiling
from torch.utils.weak import WeakIdKeyDictionary

from . import places
from .patches import Function, Patches

MOST_WEIGHTS = 10_000
_FRAMES_SEARCHED = 24
_COPIED_BY_TORCH = (nn.TransformerEncoderLayer, nn.TransformerDecoderLayer)  # into their stacks
_WRAPPERS = {
    "DistributedDataParallel": "module",
    "DataParallel": "module",
    "OptimizedModule": "_orig_mod",
}


@dataclass(eq=False)
class Weight:
    number: int
    model: str
    name: str
    """As in the model's `state_dict`."""
    tensor: Callable[[], Tensor | None]
    made_at: str = ""
    bias: "Weight | None" = None
    generation: int = 0
    """Goes up when a new model takes the name of one that has gone."""
    is_used: bool = False
    is_checkpointed: bool = False
    cut_at: str = ""
    """A line at which what it computed was taken out of the gradient's path."""
    tangle: str = ""
    """Why its outputs cannot be redrawn unit by unit, if they cannot."""
    feeds: set[Any] = field(default_factory=set)
    """The sites that take its outputs."""
    is_shared: bool = False
    inputs: set[object] = field(default_factory=set)
    """The sites whose outputs it takes, and None for anything else."""

    @property
    def identity(self) -> tuple[int, int]:
        """A tensor that takes another's name takes its number too, but not its optimizer."""
        return self.number, self.generation

    @property
    def layer(self) -> str:
        return self.name.removesuffix("weight").rstrip(".") or self.model


@dataclass(frozen=True)
class Place:
    model: str
    path: str
    made_at: str = ""
    is_leaf: bool = False
    """Has it no modules inside it, and no matrix?"""
    matrix: Weight | None = None
    is_torchs: bool = False
    """Is it torch's own, so that there is no line of the user's inside it?"""
    is_registered: bool = True
    """If not, it has its caller's path."""


def _is_module(value: object) -> bool:
    return issubclass(type(value), nn.Module)  # `isinstance` would wake a lazy proxy


def _unwrapped(module: nn.Module) -> nn.Module:
    while inner := _WRAPPERS.get(type(module).__name__):
        module = getattr(module, inner)
    return module


def _variables() -> Iterator[tuple[str, object]]:
    """Those of the calling code, from the innermost out, and the attributes of each `self`."""
    for frame in islice(places.program_frames(), _FRAMES_SEARCHED):
        found = dict(frame.f_locals)
        owner = found.get("self")
        if owner is not None and not _is_module(owner):
            yield from list(getattr(owner, "__dict__", {}).items())
        yield from [*found.items(), *frame.f_globals.items()]


def _owner(holds: Callable[[nn.Module], bool]) -> tuple[str, nn.Module] | None:
    """The largest module in reach that `holds`, and what the program calls it."""
    labelled: dict[int, tuple[str, nn.Module]] = {}
    for label, value in _variables():
        if isinstance(label, str) and _is_module(value):
            module = _unwrapped(value)  # type: ignore[arg-type]
            if label != "self" and not label.startswith("_"):
                labelled[id(module)] = label, module
            labelled.setdefault(id(module), (type(module).__name__, module))
    owners = [it for it in labelled.values() if holds(it[1])]
    return max(owners, key=lambda it: len(list(it[1].modules())), default=None)


class Names:
    def __init__(self) -> None:
        self._made_at: Any = WeakIdKeyDictionary()
        self._latest_of_kind: dict[str, str] = {}
        self.weights: dict[tuple[str, str], Weight] = {}
        self._places: dict[int, tuple[weakref.ref[nn.Module], Place]] = {}
        self._by_identity: dict[int, Weight] = {}
        self._models: dict[str, weakref.ref[nn.Module]] = {}

    def note_where_modules_are_made(self, patches: Patches) -> None:
        def wrap(original: Function) -> Function:
            def __init__(module: nn.Module, *args: Any, **options: Any) -> None:
                original(module, *args, **options)
                if not is_compiling():
                    line = places.line(users_own=True)
                    self._made_at[module] = self._latest_of_kind[type(module).__qualname__] = line

            return __init__

        patches.wrap(nn.Module, "__init__", wrap)

    def place(self, module: nn.Module, caller: Place | None) -> Place:
        known = self._places.get(id(module))
        if known and known[0]() is module:
            return known[1]
        if next(module.parameters(), None) is None:  # perhaps made for this one call
            model, path = (caller.model, caller.path) if caller else ("", "")
            return Place(model, path, is_leaf=not module._modules, is_registered=False)
        inner = _unwrapped(module)
        found = _owner(lambda it: any(part is inner for part in it.modules()))
        self._meet(*found or (type(inner).__name__, inner))
        self._note_place(module, self._places[id(inner)][1])
        return self._places[id(module)][1]

    def known_weight(self, tensor: Tensor) -> Weight | None:
        weight = self._by_identity.get(id(tensor))
        return weight if weight and weight.tensor() is tensor else None

    def weight(self, tensor: Tensor) -> Weight | None:
        if (weight := self.known_weight(tensor)) or len(self.weights) >= MOST_WEIGHTS:
            return weight
        if found := _owner(lambda it: any(part is tensor for part in it.parameters())):
            self._meet(*found)
            return self.known_weight(tensor)
        names = [str(name) for name, value in _variables() if value is tensor]
        name = names[-1] if names else "weight"
        for number in count(2):
            taken = self.weights.get(("", name))
            if taken is None or taken.tensor() is None:
                break
            name = f"{name.partition('#')[0]}#{number}"
        return self._note_weight("", name, weakref.ref(tensor), "")

    def _note_place(self, module: nn.Module, place: Place) -> None:
        key = id(module)
        self._places[key] = weakref.ref(module, lambda _: self._places.pop(key, None)), place

    def _note_weight(
        self, model: str, name: str, fetch: Callable[[], Tensor | None], made_at: str
    ) -> Weight:
        weight = self.weights.setdefault(
            (model, name), Weight(len(self.weights), model, name, fetch)
        )
        weight.generation += weight.tensor() is not fetch()
        weight.tensor, weight.made_at = fetch, made_at
        self._by_identity[id(fetch())] = weight
        return weight

    def _label(self, wanted: str, model: nn.Module) -> str:
        """A model that has gone leaves its name, and so its curves, to the next one."""
        for label, known in self._models.items():
            if known() is model:
                return label
        labels = (wanted if number == 1 else f"{wanted}#{number}" for number in count(1))
        label = next(it for it in labels if it not in self._models or self._models[it]() is None)
        self._models[label] = weakref.ref(model)
        return label

    def _is_named_by_another(self, module: nn.Module, label: str) -> bool:
        """A part keeps its name, and so its curves, when a new model is built around it."""
        known = self._places.get(id(module))
        if not known or known[1].model == label or self._models[known[1].model]() is None:
            return False
        return all(map(self.known_weight, module.parameters(recurse=False)))

    def _meet(self, wanted: str, model: nn.Module) -> None:
        label, met = self._label(wanted, model), dict[int, Weight]()
        self._by_identity = {
            key: it for key, it in self._by_identity.items() if id(it.tensor()) == key
        }
        for path, module in model.named_modules():
            if self._is_named_by_another(module, label):
                continue
            path = path.replace("_orig_mod.", "")
            made_at = self._made_at.get(module, "")
            if not made_at and isinstance(module, _COPIED_BY_TORCH):
                made_at = self._latest_of_kind.get(type(module).__qualname__, "")
            own, matrix = {}, None
            for name, tensor in module.named_parameters(recurse=False):
                if id(tensor) not in met and len(self.weights) < MOST_WEIGHTS:
                    full = f"{path}.{name}".lstrip(".")
                    met[id(tensor)] = self._note_weight(label, full, _getter(module, name), made_at)
                elif id(tensor) in met:
                    met[id(tensor)].is_shared = True
                own[name] = met.get(id(tensor))
                if nn.parameter.is_lazy(tensor) or tensor.dim() > 1:
                    matrix = matrix or own[name]
            if matrix:
                matrix.bias = own.get("bias")
            is_leaf = not module._modules and not matrix
            is_torchs = type(module).__module__.startswith("torch.nn.")
            self._note_place(module, Place(label, path, made_at, is_leaf, matrix, is_torchs))


def _getter(module: nn.Module, name: str) -> Callable[[], Tensor | None]:
    # A weak reference to the parameter itself would make `torch.utils.swap_tensors` refuse it.
    alive = weakref.ref(module)

    def get() -> Tensor | None:
        with suppress(AttributeError, KeyError):
            return alive()._parameters[name]  # type: ignore[union-attr]
        return None

    return get
