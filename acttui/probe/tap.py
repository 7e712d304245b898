"""Lets the tracer see a step: global module hooks, and a mode that sees every torch function.

Both are there only for the steps that are looked at. The mode comes on at the first call of a
module with gradients enabled, and goes at backward.
"""

import sys
import threading
from collections.abc import Callable
from time import perf_counter
from typing import Any

import torch
from torch import Tensor, nn
from torch.compiler import is_compiling
from torch.fx import _symbolic_trace
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.overrides import (
    TorchFunctionMode,
    _get_current_function_mode_stack,
    _pop_mode,
    _push_mode,
)

from . import places
from .operations import Kind, operation
from .tags import tensors_in
from .tracer import Arguments, Tracer

_MOST_PASSES = 1024  # with no backward by then, it is a long evaluation
_DISPATCH_SECONDS = 4e-6  # what torch itself spends on calling a mode or a hook
_HANDING_ON = torch.overrides.handle_torch_function.__code__
# Where torch has the first of these, the second prints a warning.
_is_fx_tracing = getattr(_symbolic_trace, "is_fx_symbolic_tracing", _symbolic_trace.is_fx_tracing)
_HAVE_A_FAST_PATH = (nn.MultiheadAttention, nn.TransformerEncoderLayer, nn.TransformerEncoder)


class _Mode(TorchFunctionMode):
    def __init__(self, tap: "Tap") -> None:
        self._tap = tap

    def __torch_function__(
        self, function: Any, types: object, args: Arguments = (), options: Any = None
    ) -> Any:
        options = options or {}
        if is_compiling():
            return function(*args, **options)
        frame = sys._getframe(1)
        if frame.f_code is _HANDING_ON:  # by a function that torch has written in Python
            if function is nn.functional.l1_loss and "weight" not in options:
                # Some versions forget to hand this one on.
                weight = sys._getframe(2).f_locals.get("weight")
                options = options if weight is None else options | {"weight": weight}
            frame = sys._getframe(3)
        tap, op, run = self._tap, operation(function), places.caller_like(frame)
        tap.seconds += _DISPATCH_SECONDS
        if op.kind is Kind.IGNORED or not tap.is_tracing():
            return run(function, args, options)
        call = tap.guarded(tap.tracer.before, op, function, args, options)
        result = call.swap() if call and call.swap else run(function, args, options)
        if call:
            tap.guarded(tap.tracer.after, call, result)
        return result


class Tap:
    def __init__(self, tracer: Tracer, on_fault: Callable[[], None]) -> None:
        self.tracer, self.trace = tracer, tracer.trace
        self._on_fault, self._mode = on_fault, _Mode(self)
        self.seconds = 0.0
        self.has_swaps = self.has_seen_a_module = False
        self.is_resting = False
        """During backward, where checkpointing runs modules again."""
        self._hooks: list[Any] = []
        self._thread: int | None = None
        self._has_mode = self._is_wanted = self._is_lifted = False
        self._calls: list[tuple[nn.Module, bool, bool]] = []
        """Each module that is running, whether it is traced, and whether the mode was on."""
        self._untraced = 0

    @property
    def is_open(self) -> bool:
        return bool(self._hooks)

    def open(self) -> None:
        self._is_wanted = True
        if not self._hooks and not self._is_lifted:
            self._hooks = [
                register_module_forward_pre_hook(self._enter),
                register_module_forward_hook(self._leave, always_call=True),  # type: ignore[arg-type]
            ]

    def close(self) -> None:
        self._is_wanted = False
        self._unhook()

    def lift(self) -> None:
        """For the length of a compiled call, in which a step may end and another begin."""
        self._is_lifted = True
        self._unhook()

    def put_back(self) -> None:
        self._is_lifted = False
        if self._is_wanted:
            self.open()

    def _unhook(self) -> None:
        self.set_mode(False)
        while self._hooks:
            self._hooks.pop().remove()

    def wants_a_pass(self) -> bool:
        is_room = len(self.trace.passes) < _MOST_PASSES and not self._untraced
        return bool(self.trace.look) and is_room and torch.is_grad_enabled()

    def end_forward(self) -> None:
        self.set_mode(False)
        self._calls.clear()
        self.trace.modules.clear()
        self._untraced, self.trace.current, self._thread = 0, None, threading.get_ident()

    def set_mode(self, on: bool) -> bool:
        """Gives whether it was on. It goes under the program's own, as each pops the top one."""
        was_on = self._has_mode
        if on == was_on:
            return was_on
        stack = _get_current_function_mode_stack()  # type: ignore[no-untyped-call]
        if not on and self._mode not in stack:  # it is running, or is another thread's
            return was_on
        for _ in stack:
            _pop_mode()  # type: ignore[no-untyped-call]
        if on:
            # That of `set_default_device`, unlike `with torch.device`, has to be lowest.
            has_a_default_device = bool(stack) and hasattr(stack[0], "old_device")
            stack.insert(
                1 if has_a_default_device and torch.__version__ >= "2.5" else 0, self._mode
            )
        else:
            stack.remove(self._mode)
        for mode in stack:
            _push_mode(mode)  # type: ignore[no-untyped-call]
        self._has_mode = on
        return was_on

    def guarded(self, work: Callable[..., Any], *arguments: object) -> Any:
        started = perf_counter()
        try:
            return work(*arguments)
        except Exception:
            self._on_fault()
            return None
        finally:
            self.seconds += perf_counter() - started

    def is_tracing(self) -> bool:
        if not self._hooks or self._untraced:
            return False
        if self._calls or self.trace.in_shadow or self.has_swaps:
            return True
        return torch.is_grad_enabled() and len(self.trace.passes) < _MOST_PASSES

    def is_this_threads(self) -> bool:
        return not self.is_resting and self._thread in (None, threading.get_ident())

    def _enter(self, module: nn.Module, args: Arguments) -> None:
        if not is_compiling() and self.is_this_threads():
            with torch._C.DisableTorchFunction():
                self.guarded(self._begin_call, module, args)

    def _leave(self, module: nn.Module, args: Arguments, result: object) -> Tensor | None:
        if is_compiling() or not self._calls or self._calls[-1][0] is not module:
            return None
        if not self.is_this_threads():
            return None
        with torch._C.DisableTorchFunction():
            swapped: Tensor | None = self.guarded(self._end_call, module, args, result)
        return swapped

    def _begin_call(self, module: nn.Module, args: Arguments) -> None:
        trace, is_outermost = self.trace, not self._calls
        self.seconds += _DISPATCH_SECONDS
        self.has_seen_a_module = True
        if self._untraced or not self._should_trace(module):
            self._untraced += 1
            self._calls.append((module, False, self.set_mode(False)))
            return
        self._thread = threading.get_ident()
        place = trace.names.place(module, trace.modules[-1] if trace.modules else None)
        if is_outermost and trace.look and not trace.current:
            trace.current = trace.begin_pass(place.model)
            # Reentrant checkpointing builds its graph only during backward.
            trace.current.reached.is_set = not (torch.is_grad_enabled() or self.has_swaps)
        is_scripted = isinstance(module, torch.jit.ScriptModule)
        if is_scripted:
            trace.cannot_see(
                f"{place.path or place.model} is TorchScript, so only its weights' gradients "
                "are shown."
            )
        self._calls.append((module, True, self.set_mode(not is_scripted)))
        self.tracer.enter(place, args)

    def _should_trace(self, module: nn.Module) -> bool:
        trace = self.trace
        if self.has_swaps or trace.in_shadow:
            return True
        if isinstance(module, _HAVE_A_FAST_PATH) and not module.training:
            # Any mode turns the fast path off, which would change the result's last bits.
            is_trained = any(it.requires_grad for it in module.parameters())
            if not (is_trained and torch.is_grad_enabled()):
                trace.cannot_see("A frozen Transformer in eval mode is fused, and is not shown.")
                return False
        if self._calls:
            return True
        if len(trace.passes) >= _MOST_PASSES or not is_really_running():
            return False
        return torch.is_grad_enabled() or (module.training and places.is_checkpointed())

    def _end_call(self, module: nn.Module, args: Arguments, result: object) -> Tensor | None:
        trace, (_, is_traced, had_mode) = self.trace, self._calls.pop()
        if not is_traced:
            self._untraced -= 1
            self.set_mode(had_mode and len(trace.passes) < _MOST_PASSES)
            return None
        swapped = self.tracer.leave(module, args, result)
        self.set_mode(True)  # on to the loss, and to whatever comes between two models
        if not self._calls and not trace.in_shadow:
            if trace.current:
                for output in tensors_in(result):
                    trace.current.note_output(output)
            trace.current = None
            trace.tags.prune()
        return swapped


def is_capturing() -> bool:
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()  # type: ignore[no-untyped-call]


def is_really_running() -> bool:
    """Not if torch is only recording the program, or if this is a process that loads data."""
    return not (
        torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
        or _is_fx_tracing()
        or torch._C._functorch.peek_interpreter_stack() is not None
        or is_capturing()
        or torch.utils.data.get_worker_info() is not None
    )
