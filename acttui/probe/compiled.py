"""Looks into compiled code without changing what is compiled.

The compiler never meets a hook. After a compiled call on a step that is looked at, the original
code runs once more as a shadow: with no gradients, its own random state, and every write to an
existing tensor dropped. That would repeat any side effect in Python, so it is done only if the
compiler, which has followed every line, found none.
"""

import dis
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from types import CodeType
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.compiler import is_compiling
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

from . import places
from .patches import Function, Patches
from .tags import is_plain, tensors_in
from .tap import Tap

_STORES = ("STORE_ATTR", "STORE_GLOBAL", "STORE_SUBSCR", "STORE_SLICE", "STORE_DEREF", "DELETE_")
_CHANGING_CALLS = ("setattr", "update", "clear", "extend", "append")


class _UnsafeError(Exception):
    pass


class _NoLastingWrites(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._fresh: set[int] = set()

    def _own(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._own(item) for item in value]
        is_the_programs = isinstance(value, Tensor) and _memory(value) not in self._fresh
        return value.clone() if is_the_programs else value

    def __torch_dispatch__(
        self, op: Any, types: object, args: Any = (), options: Any = None
    ) -> Any:
        if op.namespace not in ("aten", "prim", "prims") or (options or {}).get("generator"):
            raise _UnsafeError
        args, options = list(args), dict(options or {})
        for place, argument in enumerate(op._schema.arguments):
            # Batch norm's schema does not own up to moving its running statistics.
            if argument.name.startswith("running_") or getattr(argument.alias_info, "is_write", 0):
                if place < len(args):
                    args[place] = self._own(args[place])
                elif argument.name in options:
                    options[argument.name] = self._own(options[argument.name])
        result = op(*args, **options)
        if not any(output.alias_info for output in op._schema.returns):
            taken = {_memory(it) for it in tensors_in(args)}
            self._fresh |= {_memory(it) for it in tensors_in(result)} - taken
        return result


def _memory(tensor: Tensor) -> int:
    if not is_plain(tensor):
        raise _UnsafeError
    return int(tensor.untyped_storage().data_ptr())


@contextmanager
def _shadow(devices: set[torch.device]) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng([]))
        for device in devices - {torch.device("cpu")}:
            stack.enter_context(torch.random.fork_rng([device], device_type=device.type))
        # Otherwise autocast would keep our casts, which have no gradient, for the program.
        stack.callback(torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled())
        torch.set_autocast_cache_enabled(False)
        stack.enter_context(torch.no_grad())
        versions = torch._C.DispatchKeySet(torch._C.DispatchKey.ADInplaceOrView)
        stack.enter_context(torch._C._ExcludeDispatchKeyGuard(versions))
        stack.enter_context(_NoLastingWrites())
        yield


def _is_all_torchs_own(model: object) -> bool:
    """The compiler passes over such a model's code, which is known to have no side effects."""
    return isinstance(model, nn.Module) and all(
        type(part).__module__.startswith("torch.nn.modules.")
        and not (part._forward_hooks or part._forward_pre_hooks or "forward" in vars(part))
        for part in model.modules()
    )


@dataclass
class _Verdict:
    is_pure: bool | None = None


class _Frames(NamedTuple):
    """How many the compiler has tried, how many of those were judged, and found pure."""

    tried: int
    judged: int
    pure: int

    def since(self, earlier: "_Frames") -> "_Frames":
        return _Frames(*(now - then for now, then in zip(self, earlier, strict=True)))

    @property
    def total(self) -> int:
        return max(self.tried, self.judged)  # under `fullgraph`, torch does not count its tries


class Compiled:
    def __init__(self, tap: Tap, patches: Patches, on_first_use: Callable[[], None]) -> None:
        self._tap, self._patches, self._on_first_use = tap, patches, on_first_use
        self.is_in_use = False
        self._verdicts: Any = WeakIdKeyDictionary()
        self._pure_frames = self._impure_frames = self._depth = 0
        self._hook: Any = None
        self._was_there_before = False

    def install(self, may_be_in_use: bool) -> None:
        self._patches.wrap(torch, "compile", self._wrap_compile)
        if may_be_in_use:
            self._was_there_before = True
            self._wrap_modules()

    def remove(self) -> None:
        if self._hook:
            self._hook.remove()

    def _wrap_modules(self) -> None:
        from torch._dynamo import convert_frame
        from torch._dynamo.eval_frame import OptimizedModule

        if self._hook is None:
            self._hook = convert_frame.register_bytecode_hook(self._judge_frame)
            self._patches.wrap(OptimizedModule, "__call__", self._wrap_module_call)

    def _begin(self) -> None:
        if not self.is_in_use:
            self.is_in_use = True
            self._wrap_modules()
            self._on_first_use()

    def _wrap_compile(self, original: Function) -> Function:
        def compile(model: Any = None, **options: Any) -> Any:
            compiled = original(model, **options)
            if model is None or compiled is model or is_compiling():
                return compiled
            self._tap.guarded(self._begin)
            if isinstance(compiled, nn.Module) or isinstance(model, type):
                return compiled
            verdict = _Verdict()

            def call(*args: Any, **options: Any) -> Any:
                if is_compiling():
                    return compiled(*args, **options)
                return self._call(compiled, model, verdict, args, options)

            call.__dict__.update(compiled.__dict__)
            call.__name__, call.__qualname__ = compiled.__name__, compiled.__qualname__
            call.__wrapped__ = compiled  # type: ignore[attr-defined]
            return call

        return compile

    def _wrap_module_call(self, original: Function) -> Function:
        def __call__(module: Any, *args: Any, **options: Any) -> Any:
            if is_compiling():
                return original(module, *args, **options)
            self._tap.guarded(self._begin)
            verdict = self._verdicts.setdefault(module, _Verdict())
            return self._call(original.__get__(module), module._orig_mod, verdict, args, options)

        return __call__

    def _judge_frame(self, code: CodeType, new_code: CodeType) -> None:
        """What the compiler cannot put in the graph, it leaves in this code."""
        from torch._dynamo import convert_frame

        names = " ".join(new_code.co_names)
        has_effects = "__resume_at" in names or "__gen_rand" in names
        if listed := getattr(convert_frame, "get_compiled_code_side_effects", None):
            has_effects |= bool(listed(new_code))
        else:
            has_effects |= any(
                it.opname.startswith(_STORES) for it in dis.get_instructions(new_code)
            )
            has_effects |= any(call in names for call in _CHANGING_CALLS)
        self._impure_frames += has_effects
        self._pure_frames += not has_effects

    def _frames(self) -> _Frames:
        from torch._dynamo.utils import counters

        judged = self._pure_frames + self._impure_frames
        return _Frames(counters["frames"]["total"], judged, self._pure_frames)

    def _call(
        self, compiled: Function, eager: Any, verdict: _Verdict, args: Any, options: Any
    ) -> Any:
        tap = self._tap
        if self._depth or tap.trace.in_shadow:
            return (eager if tap.trace.in_shadow else compiled)(*args, **options)
        before = self._frames()
        is_wanted = tap.is_open and tap.is_this_threads() and tap.wants_a_pass()
        had_mode = tap.set_mode(False)
        tap.lift()
        self._depth += 1
        try:
            result = compiled(*args, **options)
        finally:
            self._depth -= 1
            tap.put_back()
        now = self._frames()
        new = now.since(before)
        if new.total:
            verdict.is_pure = verdict.is_pure is not False and new.pure == new.total
        elif verdict.is_pure is None:  # its code was compiled for another call
            verdict.is_pure = 0 < now.pure == now.total and not self._was_there_before
            verdict.is_pure |= _is_all_torchs_own(getattr(eager, "__self__", eager))
        if is_wanted and tap.is_open:
            tap.guarded(self._look, eager, verdict, args, options, result)
        if tap.is_open:
            tap.set_mode(had_mode or is_wanted)
        return result

    def _look(self, eager: Any, verdict: _Verdict, args: Any, options: Any, result: Any) -> None:
        tap, trace = self._tap, self._tap.trace
        module = getattr(eager, "__self__", eager)
        place = trace.names.place(module, None) if isinstance(module, nn.Module) else None
        is_outermost = trace.current is None
        this_pass = trace.current = trace.current or trace.begin_pass(place.model if place else "")
        outputs = list(tensors_in(result))
        for output in outputs:
            this_pass.note_output(output)
        if verdict.is_pure:
            counted = tap.seconds
            verdict.is_pure = self._run_shadow(eager, args, options, outputs)
            tap.seconds = counted  # our caller times all of this
        if not verdict.is_pure:
            trace.cannot_see(
                f"The compiled call at {places.line()} has graph breaks or side effects, so it "
                "cannot be run again to look inside. Only its weights' gradients are shown."
            )
            if isinstance(module, nn.Module):
                tap.tracer.layers.note_opaque_module(module, args, result)
        if is_outermost:
            trace.current = None

    def _run_shadow(self, eager: Any, args: Any, options: Any, outputs: list[Tensor]) -> bool:
        tap, trace = self._tap, self._tap.trace
        devices = {it.device for it in (*outputs, *tensors_in((args, options)))}
        trace.in_shadow = True
        try:
            with _shadow(devices):
                tap.set_mode(True)
                try:
                    shadows = list(tensors_in(eager(*args, **options)))
                finally:
                    tap.set_mode(False)
        except Exception:
            return False
        finally:
            trace.in_shadow = False
        for shadow, output in zip(shadows, outputs, strict=False):
            if tag := trace.tags.get(shadow):
                trace.tags.put(output, replace(tag, formula=None, root=None))
        return True
