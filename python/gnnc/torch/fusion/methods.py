"""What stands in for a layer's `propagate` and `edge_updater`, and what users call."""

import functools
import inspect
import itertools
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn import Module

from gnnc.commands import GnncError
from gnnc.torch.fusion.guards import Guards
from gnnc.torch.fusion.plans import Plan
from gnnc.torch.fusion.recording import NotYet, Unfusable
from gnnc.torch.fusion.signature import Call, describe, readings
from gnnc.torch.fusion.tracing import trace
from gnnc.torch.graphs import INTEGERS
from gnnc.torch.operators import is_compiling, precision_on

M = TypeVar("M", bound=Module)

_MOST_TRACES = 32
_STAGES = {
    "propagate": ("propagate", "message", "aggregate"),
    "edge_updater": ("edge_update",),
}
_NUMBERS = itertools.count()
_METHODS: "weakref.WeakValueDictionary[int, FusedMethod]" = weakref.WeakValueDictionary()


class _Attempt:
    """A plan, or why there is none. One with no name is not kept."""

    def __init__(self, name: str, guards: Guards, plan: Plan | None, reason: str) -> None:
        self.name, self.guards, self.plan, self.reason = name, guards, plan, reason


def _attempt_name(number: int, signature: tuple[Any, ...]) -> str:
    """`torch.compile` calls this while it traces, and does not follow it."""
    attempt = _METHODS[number].attempt(signature)
    if attempt and attempt.plan and not attempt.guards.is_simple:
        _METHODS[number].latest = "it reads Python state that `torch.compile` cannot watch"
        return ""
    return attempt.name if attempt and attempt.plan else ""


_attempt_name._dynamo_marked_constant = True  # type: ignore[attr-defined]


def _failure(problem: GnncError) -> str:
    return "it does not compile: " + str(problem).partition("\n")[0]


class FusedMethod:
    def __init__(self, layer: Any, name: str, ends: tuple[str, ...]) -> None:
        """`ends` are the arguments, such as `x_j`, that the layer takes at the ends of edges."""
        self.layer, self.name, self._ends = layer, name, ends
        self.number = next(_NUMBERS)
        _METHODS[self.number] = self
        #: Of the latest call: its plan, or why it had none.
        self.latest: Plan | str | None = None
        self._attempts: dict[tuple[Any, ...], list[_Attempt]] = {}
        self._traces = 0

    def __getstate__(self) -> tuple[Any, ...]:
        return self.layer, self.name, self._ends

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        FusedMethod.__init__(self, *state)

    def _own(self) -> Callable[..., Any]:
        return getattr(type(self.layer), self.name)  # type: ignore[no-any-return]

    def __call__(self, edge_index: Any, *args: Any, **kwargs: Any) -> Any:
        call = self._describe(edge_index, args, kwargs)
        plan = self._plan_for(call) if isinstance(call, Call) else None
        if plan is not None and isinstance(call, Call):
            result = self._run(plan, call)
            if result is not NotImplemented:
                return self.layer.update(result[0], **result[1]) if plan.updates else result
        elif isinstance(call, str) and not is_compiling():
            self.latest = call
        return self._own()(self.layer, edge_index, *args, **kwargs)

    def _describe(
        self, edges: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Call | str | None:
        """Or why this call cannot be fused, or nothing if it is too small to matter."""
        if not isinstance(edges, Tensor) or edges.layout != torch.strided:
            return "its edges are a sparse matrix"
        if edges.dim() != 2 or edges.shape[0] != 2 or edges.dtype not in INTEGERS:
            return "its edges are not two rows of 32-bit or 64-bit integers"
        if edges.device.type not in ("cpu", "cuda"):
            return f"it is on the device {edges.device}"
        if edges.shape[1] < 2:
            return None
        if not is_compiling() and (
            torch._C._are_functorch_transforms_active()
            or torch._C._get_tracing_state()
            or torch.autograd.forward_ad._current_level >= 0
            or (edges.is_cuda and torch.cuda.is_current_stream_capturing())
        ):
            return (
                "it was called under `torch.func`, `torch.jit.trace` or the capture of a CUDA graph"
            )
        if args:
            kwargs = dict(zip(_positional(self._own()), args)) | kwargs
        if hasattr(edges, "sparse_size"):
            kwargs, edges = kwargs | {"size": edges.sparse_size()}, edges.as_tensor()
        return describe(self.layer, self._ends, edges, kwargs, precision_on(edges.device))

    def _plan_for(self, call: Call) -> Plan | None:
        if not is_compiling():
            attempt = self.attempt(call.signature)
            return attempt.plan if attempt else None
        name = _attempt_name(self.number, call.signature)
        if not name:
            return None
        attempt = getattr(self, name)
        # Reading these makes the compiled code depend on them.
        for owner, key, value in attempt.guards.scalars:
            if (owner[key] if isinstance(owner, (dict, list)) else getattr(owner, key)) != value:
                return None
        return attempt.plan

    def _run(self, plan: Plan, call: Call) -> Any:
        if is_compiling():
            return plan.run(call.tensors, call.rows)
        try:
            return plan.run(call.tensors, call.rows)
        except IndexError as problem:
            # PyTorch counts some negative indices from the end, and PyG has its own errors.
            self.latest = str(problem)
        except GnncError as problem:
            if problem.status is None:
                raise
            self.latest = _failure(problem)
            for each in self._attempts[call.signature]:
                if each.plan is plan:
                    each.plan, each.reason = None, self.latest
        return NotImplemented

    def attempt(self, signature: tuple[Any, ...]) -> _Attempt | None:
        for each in self._attempts.get(signature, ()):
            if each.guards.hold():
                self.latest = each.plan or each.reason
                return each
        layer = self.layer
        hooks = [
            f"_{stage}_forward{when}_hooks" for stage in _STAGES[self.name] for when in ("", "_pre")
        ]
        if any(getattr(layer, each) for each in hooks):
            self.latest = "it has a hook on its messages"
        elif self.name == "propagate" and (layer.explain or layer.decomposed_layers != 1):
            self.latest = "it has `explain` or `decomposed_layers` set"
        elif self._traces >= _MOST_TRACES:
            self.latest = f"its arguments or attributes have changed over {_MOST_TRACES} times"
        else:
            self._traces += 1
            made = self._trace(signature)
            if made.name:
                self._attempts.setdefault(signature, []).append(made)
                setattr(self, made.name, made)
            self.latest = made.plan or made.reason
            return made
        return None

    def _trace(self, signature: tuple[Any, ...]) -> _Attempt:
        from torch_geometric.nn import MessagePassing

        own, name, reasons = self._own(), f"attempt{self._traces}", []
        is_usual = own is MessagePassing.propagate or own.__module__.endswith("_propagate")
        defers = is_usual and type(self.layer).update is not MessagePassing.update
        for reading in readings(signature):
            guards = Guards()
            try:
                traced = trace(self.layer, own, defers, signature, reading, guards)
                return _Attempt(name, guards, Plan(self.layer, traced, guards, signature), "")
            except NotYet as refusal:
                return _Attempt("", guards, None, str(refusal))
            except Unfusable as refusal:
                reasons.append(str(refusal))
            except GnncError as problem:
                if problem.status is None:
                    raise
                reasons.append(_failure(problem))
        return _Attempt(name, guards, None, reasons[0])


@functools.cache
def _positional(method: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(method).parameters)[2:]


def _layers(model: Module) -> Iterator[tuple[str, Any]]:
    from torch_geometric.nn import MessagePassing

    return (
        (name, each) for name, each in model.named_modules() if isinstance(each, MessagePassing)
    )


def _methods(layer: Any) -> list[FusedMethod]:
    return [
        each for name in reversed(_STAGES) if isinstance(each := vars(layer).get(name), FusedMethod)
    ]


def fuse(model: M) -> M:
    """Makes each PyG layer of the model compile its messages at its next call, and returns it."""
    for _, layer in _layers(model):
        for name in _STAGES:
            now = vars(layer).get(name)
            usual = [getattr(type(layer), each, None) for each in (name, f"_orig_{name}")]
            if now is None or getattr(now, "__func__", now) in usual:
                taken = layer._user_args if name == "propagate" else layer._edge_user_args
                ends = tuple(each for each in taken if each.endswith(("_i", "_j")))
                vars(layer)[name] = FusedMethod(layer, name, ends)
    return model


def report(model: Module) -> dict[str, str]:
    """For each PyG layer by name, what became of its latest call."""
    found = {}
    for name, layer in _layers(model):
        called = [each for each in _methods(layer) if each.latest]
        reasons = [each.latest for each in called if isinstance(each.latest, str)]
        if not isinstance(vars(layer).get("propagate"), FusedMethod):
            reasons = [
                "`fuse` was not called on it, or its `propagate` was replaced, as by an `Explainer`"
            ]
        elif not called:
            reasons = ["it has passed no messages yet"]
        found[name] = f"left as it is, because {reasons[0]}" if reasons else "fused"
    return found


def programs(model: Module) -> dict[str, str]:
    """The text that each fused method last ran, by names such as `conv1.propagate`."""
    return {
        f"{name}.{each.name}{f'.{number + 1}' * bool(number)}".removeprefix("."): text
        for name, layer in _layers(model)
        for each in _methods(layer)
        if isinstance(each.latest, Plan)
        for number, text in enumerate(each.latest.texts)
    }
