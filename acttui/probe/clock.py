"""Counts steps and keeps each one's loss. This is all that runs on steps that are not looked at.

A step is an update by the leading optimizer: the first to make one, for as long as it goes on.
With no optimizer, it is a call of backward. Its loss is the sum of what backward was called on.
"""

import gc
import math
import sys
import weakref
from dataclasses import dataclass
from time import monotonic
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)
from torch.utils.hooks import RemovableHandle
from torch.utils.weak import WeakIdKeyDictionary

from . import places
from .patches import Function, Patches

_STEPS_TO_TAKE_THE_LEAD = 20
_MOST_BACKWARDS_A_STEP = 1024
_LEAP = 3


@dataclass
class Known:
    """What has been noted of an optimizer."""

    made_at: str
    made_after_step: int = -1
    steps_at: str = ""


class Observer(Protocol):
    """Is told of everything while `Clock.is_observed`, and otherwise only when it is due."""

    def before_backward(self) -> None: ...
    def after_backward(self) -> None: ...
    def before_update(self, optimizer: Optimizer) -> None: ...
    def after_update(self, optimizer: Optimizer) -> None: ...
    def loss_not_finite(self, loss: Tensor) -> None: ...
    def loss_shot_up(self) -> None: ...
    def attend(self) -> None: ...
    def fail(self) -> None: ...


class Clock:
    def __init__(self, observer: Observer, patches: Patches) -> None:
        self._observer, self._patches = observer, patches
        self.step = 0
        self.losses: list[float | Tensor] = []
        self.optimizers: Any = WeakIdKeyDictionary()
        self.is_observed = self.is_running = True
        self.wake_step: float = 0
        self.wake_at = 0.0
        self.has_seen_a_loss = self.has_a_scaler = self.backward_is_the_step = False
        self.leads = 0
        """How many optimizers have led."""
        self.led_after = 0
        """The last step before the latest of them did."""
        self.backward_at = ""
        self.backwards = 0
        """Since the last update."""
        self._lead: weakref.ref[Optimizer] | None = None
        self._loss: float | Tensor | None = None
        self._last_loss: float | Tensor = 0.0
        self._usual_below = 0.0
        self._scaled: tuple[weakref.ref[Tensor], Tensor] | None = None
        self._in_backward = self._has_closure_run = False
        self._is_routine = False
        """Has the leading optimizer just made a step, with no scaler and no backward since?"""
        self._update_depth = self._updates_by_others = self._other_updated_at = 0
        self._has_nested_updates = False
        self._before, self._after = self._before_update, self._after_update
        self._before_hook: RemovableHandle | None = None
        self._after_hook: RemovableHandle | None = None

    @property
    def lead(self) -> Optimizer | None:
        return self._lead() if self._lead else None

    @property
    def is_shared(self) -> bool:
        """Do several optimizers take turns, or is it too early to say?"""
        return len(self.optimizers) > 1 and self.step <= self._other_updated_at + 10

    @property
    def is_updating(self) -> bool:
        return self._update_depth > 0

    def install(self) -> None:
        wrap = self._patches.wrap
        wrap(Tensor, "backward", self._wrap_tensor_backward)
        wrap(torch.autograd, "backward", self._wrap_backward)
        wrap(Optimizer, "__init__", self._wrap_making)
        wrap(torch.amp.GradScaler, "scale", self._wrap_scale)
        wrap(torch.amp.GradScaler, "update", self._wrap_scaler_update)
        self._hook()

    def find_optimizers(self) -> None:
        """Those that were made before this was."""
        for thing in gc.get_objects():
            if issubclass(type(thing), Optimizer):
                self.optimizers.setdefault(thing, Known(""))

    def hide_from_the_compiler(self) -> None:
        disable = torch.compiler.disable
        for owner in (Tensor, torch.autograd):
            self._patches.wrap(owner, "backward", disable)
        self._before, self._after = disable(self._before_update), disable(self._after_update)  # type: ignore[no-untyped-call]
        self._hook()

    def _hook(self) -> None:
        self._unhook()
        self._hear_updates_begin(True)
        self._after_hook = register_optimizer_step_post_hook(self._after)

    def observe(self, is_observed: bool) -> None:
        """Between two steps. Where one optimizer makes plain updates, their end is all it takes."""
        self.is_observed = is_observed
        is_plain = not (self._has_closure_run or self._has_nested_updates)
        if self.is_running:
            self._hear_updates_begin(is_observed or not is_plain or len(self.optimizers) > 1)

    def _hear_updates_begin(self, hears: bool) -> None:
        if hears and not self._before_hook:
            self._before_hook = register_optimizer_step_pre_hook(self._before)
        elif not hears and self._before_hook:
            self._before_hook.remove()
            self._before_hook = None

    def remove(self) -> None:
        self.is_running = self.is_observed = self._is_routine = False
        self._unhook()

    def _unhook(self) -> None:
        self._hear_updates_begin(False)
        if self._after_hook:
            self._after_hook.remove()

    def _wrap_making(self, original: Function) -> Function:
        def __init__(optimizer: Optimizer, *args: Any, **options: Any) -> None:
            original(optimizer, *args, **options)
            if self.is_running:
                self.optimizers[optimizer] = Known(places.line(users_own=True), self.step)
                self._hear_updates_begin(True)

        return __init__

    def _wrap_scale(self, original: Function) -> Function:
        def scale(scaler: Any, outputs: Any) -> Any:
            scaled = original(scaler, outputs)
            if isinstance(scaled, Tensor) and scaled is not outputs:
                self._is_routine = False
                self.has_a_scaler, self._scaled = True, (weakref.ref(scaled), outputs.detach())
            return scaled

        return scale

    def _wrap_scaler_update(self, original: Function) -> Function:
        def update(*args: Any, **options: Any) -> None:
            original(*args, **options)
            if self.is_running and self.has_a_scaler and self._loss is not None:
                self._tick()  # the gradients overflowed, and it skipped the update

        return update

    # A step empties the processor's caches, so each line below costs tens of nanoseconds. What
    # runs at every step is therefore short, and hands anything unusual to another function.

    def _wrap_tensor_backward(self, original: Function) -> Function:
        unusual = self._wrap_backward(original)

        def backward(loss: Any, *args: Any, **options: Any) -> Any:
            if args or options or not self._is_routine or self.is_observed or self._update_depth:
                return unusual(loss, *args, **options)
            if type(loss) is not Tensor or not loss.is_cpu or loss.ndim:
                return unusual(loss)
            value = loss.item()
            if not abs(value) < self._usual_below:  # which NaN is not
                return unusual(loss)
            self._loss, self.backwards, self._is_routine = value, 1, False
            self._in_backward = True
            try:
                return original(loss)
            finally:
                self._in_backward = False

        return backward

    def _wrap_backward(self, original: Function) -> Function:
        def backward(*args: Any, **options: Any) -> Any:
            if self._in_backward or not self.is_running:
                return original(*args, **options)
            return self._follow_backward(original, args, options)

        return backward

    def _follow_backward(self, original: Function, args: Any, options: Any) -> Any:
        try:
            if self.is_observed:
                self._observer.before_backward()
            self._note_loss(args, options)
        except Exception:
            self._observer.fail()
        self._in_backward, self._is_routine = True, False
        try:
            result = original(*args, **options)
        finally:
            self._in_backward = False
            if self.is_observed:
                self._observer.after_backward()
        self.backwards += 1
        is_overdue = self.backwards > _MOST_BACKWARDS_A_STEP
        if not self._update_depth and (is_overdue or not self._lead):
            self._tick_without_an_optimizer()
        return result

    def _note_loss(self, args: tuple[Any, ...], options: dict[str, Any]) -> None:
        if self._update_depth:
            if self._has_closure_run:  # a line search tries other weights
                return
            self._has_closure_run = True
        loss = args[0] if args else options.get("tensors")
        if type(loss) is not Tensor:
            if not (isinstance(loss, (list, tuple)) and len(loss) == 1 and type(loss[0]) is Tensor):
                return
            loss = loss[0]
        shown = self._scaled[1] if self._scaled and self._scaled[0]() is loss else loss
        given = args[1] if len(args) > 1 else options.get("gradient")
        if given is not None or loss.ndim:
            if isinstance(given, Tensor) and given.shape == loss.shape:
                shown = (shown.detach() * given.detach().to(shown.device)).sum()
            elif given is not None or loss.numel() != 1:
                return
        value: float | Tensor
        if shown.is_cpu:
            value = shown.item().real
            if not math.isfinite(value):
                self._observer.loss_not_finite(loss)
            elif abs(value) >= self._usual_below:
                self._usual_below = _LEAP * abs(value) or math.ulp(0)
                self._observer.loss_shot_up()
        elif shown.is_meta:
            return
        else:  # reading it now would stall the device
            value = shown.detach().to(torch.float32, copy=True).reshape(())
        self._loss = value if self._loss is None else self._loss + value

    def _tick_without_an_optimizer(self) -> None:
        if not self.optimizers or self.backwards > _MOST_BACKWARDS_A_STEP:
            self.backward_is_the_step, self._lead = True, None
        if self.backward_is_the_step:
            earlier = self.backwards - 1  # steps that were taken for parts of one
            self.step += earlier
            if earlier:
                self._loss = None if self._loss is None else self._loss / self.backwards
            self._tick()

    def _before_update(self, optimizer: Optimizer, args: object, options: object) -> None:
        if self._update_depth or self.is_observed:
            self._follow_update(optimizer, sys._getframe(1).f_code)
        else:
            self._update_depth, self._has_closure_run = 1, False

    def _follow_update(self, optimizer: Optimizer, caller: object) -> None:
        if self._update_depth:
            # A subclass has called `super().step()`, or else an earlier step raised an error.
            self._update_depth = places.times_on_the_stack(caller) - 1
        self._update_depth += 1
        if self._update_depth == 1:
            self._has_closure_run = False
            if self.is_observed:
                self._observer.before_update(optimizer)

    def _after_update(self, optimizer: Optimizer, args: object, options: object) -> None:
        if self._update_depth > 1:
            self._update_depth -= 1
            self._has_nested_updates = True
            return
        self._update_depth = 0
        if self.is_observed:
            self._observer.after_update(optimizer)
        if (self._lead and self._lead() is optimizer) or self._takes_the_lead(optimizer):
            self._updates_by_others, self._is_routine = 0, True
            self._tick()

    def _takes_the_lead(self, optimizer: Optimizer) -> bool:
        self._updates_by_others += 1
        self._other_updated_at = self.step
        known = self.optimizers.get(optimizer)
        is_successor = known is not None and known.made_after_step == self.step
        if self.lead and not is_successor and self._updates_by_others < _STEPS_TO_TAKE_THE_LEAD:
            self._loss, self.backwards = None, 0
            return False
        self._lead, self.backward_is_the_step = weakref.ref(optimizer), False
        self.leads, self.led_after = self.leads + 1, self.step
        self.wake_step = 0
        return True

    def _tick(self) -> None:
        if self._loss is not None:
            self._last_loss, self._loss, self.has_seen_a_loss = self._loss, None, True
        self.losses.append(self._last_loss)
        self.step += 1
        self.backwards = 0
        if self.step >= self.wake_step or monotonic() >= self.wake_at:
            self._observer.attend()
