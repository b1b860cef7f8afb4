"""A program in autograd, and as operators for `torch.compile` and all else that traces.

`gnnc::layer` is the whole call. It is made of `gnnc::forward` and `gnnc::backward`, whose first two
arguments name compiled code. Plain eager calls take the same steps without the dispatcher.
"""

import functools
import json
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from gnnc.torch.graphs import Graph
from gnnc.torch.variants import (
    BACKWARD,
    FORWARD,
    Program,
    Variant,
    find_program,
    parse_order,
)

_PLAIN = {Tensor, torch.nn.Parameter}
_HAS_DEVICE_AUTOCAST = hasattr(torch, "get_autocast_dtype")
is_compiling = getattr(torch.compiler, "is_compiling", None) or torch._utils.is_compiling


class _Call:
    """All of a call but its floats."""

    __slots__ = ("device", "graph", "indexes", "is_traced", "rows")

    def __init__(
        self, indexes: Sequence[Tensor], rows: Sequence[int], device: torch.device, is_traced: bool
    ) -> None:
        self.indexes, self.rows, self.device, self.is_traced = indexes, rows, device, is_traced
        #: That of the indexes, if it is known.
        self.graph: Graph | None = None


def _run_forward(
    call: _Call, variant: Variant, values: Sequence[Tensor]
) -> tuple[list[Tensor | None], Tensor | None, Any]:
    """The outputs, the saved values and the graph."""
    saved = graph = None
    if call.is_traced:
        *written, saved = torch.ops.gnnc.forward(
            variant.program.key, json.dumps(variant.order), values, call.indexes, call.rows
        )
    else:
        graph = variant.bind(call.indexes, call.rows, True, call.graph)
        if variant.layer.saved:
            saved = torch.empty(variant.saved_bytes(graph), dtype=torch.uint8, device=call.device)
        written = variant.run(FORWARD, graph, values, saved)
    return [None if at is None else written[at] for at in variant.outputs], saved, graph


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, variant: Variant, *values: Tensor) -> tuple[Any, ...]:
        outputs, saved, graph = _run_forward(call, variant, values)
        if variant.kept is not None:
            values = [each if keeps else None for each, keeps in zip(values, variant.kept)]  # type: ignore[assignment]
        # Layers that add loops each have their own tensor of the same edges, so one copy is kept.
        if graph and not graph.copies:
            graph.copies = [each.to(torch.int32, copy=True) for each in call.indexes]
        ctx.save_for_backward(saved, *values, *(() if graph else call.indexes))
        ctx.set_materialize_grads(False)
        if variant.flat:
            ctx.mark_non_differentiable(*[outputs[at] for at in variant.flat])
        ctx.held = variant, graph, call.rows, call.device, call.is_traced
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *given: Tensor | None) -> tuple[Tensor | None, ...]:
        variant, graph, *more = ctx.held
        program = variant.program
        saved, *kept = ctx.saved_tensors
        values = kept[: len(program.inputs)]
        call = _Call(graph.copies if graph else kept[len(program.inputs) :], *more)
        call.graph = graph
        seeds = {name: given[at] for name, at in program.smooth.items() if given[at] is not None}
        if not seeds:
            gradients: Sequence[Tensor | None] = [None] * len(values)
        elif seeds.keys() == variant.seeded and not torch.is_grad_enabled():
            read = [*values, *map(seeds.get, variant.order[0])]
            gradients = _run_backward(call, variant, graph, read, saved)
        else:
            gradients = _differentiate_anew(call, variant, values, seeds)
        return None, None, *gradients


# `apply` itself adds a tenth to a small call, only to look for the transforms of `torch.func`.
_record = super(torch.autograd.Function, _Differentiable).apply


def _run_backward(
    call: _Call, variant: Variant, graph: Any, read: Sequence[Tensor | None], saved: Tensor | None
) -> list[Tensor | None]:
    if call.is_traced:
        needed = [read[at] for at in sorted(variant.read_again)]
        written = torch.ops.gnnc.backward(
            variant.program.key, json.dumps(variant.order), needed, call.indexes, call.rows, saved
        )
    else:
        written = variant.run(BACKWARD, graph, read, saved)
    return [None if at is None else written[at] for at in variant.gradients]


def _differentiate_anew(
    call: _Call, variant: Variant, values: Sequence[Tensor | None], seeds: dict[str, Any]
) -> list[Tensor | None]:
    """For other seeds than were expected, or a gradient that is to be differentiated again."""
    program, reached = variant.program, variant.order[1]
    program.expected = tuple(seeds)
    derivative = program.derivative((tuple(seeds), reached))
    unread = torch.empty(0, device=call.device)
    inputs = [*(unread if each is None else each for each in values), *seeds.values()]
    found = iter(_apply(derivative, call, inputs))
    return [next(found) if each.key in reached else None for each in program.inputs]


def _apply(program: Program, call: _Call, values: Sequence[Tensor]) -> Sequence[Any]:
    wanted = tuple([each.requires_grad for each in values]) if torch.is_grad_enabled() else ()
    variant = program.variant_for(wanted, call.device)
    if variant.order[0]:
        return _record(call, variant, *values)  # type: ignore[no-any-return]
    if not any(wanted):
        return _run_forward(call, variant, values)[0]
    return _run_forward(call, variant, [each.detach() for each in values])[0]


def _device_of(values: Sequence[Tensor], indexes: Sequence[Tensor]) -> torch.device:
    return (values or indexes)[0].device if values or indexes else torch.device("cpu")


def _layer(key: str, values: list[Tensor], indexes: list[Tensor], rows: list[int]) -> list[Any]:
    call = _Call(indexes, rows, _device_of(values, indexes), True)
    return list(_apply(find_program(key), call, values))


def run_layer(key: str, values: list[Tensor], indexes: list[Tensor], rows: list[int]) -> Any:
    """The lists follow the program's inputs, indexes and tables, and the result its outputs."""
    if (
        is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._get_tracing_state()
        or not _PLAIN.issuperset(map(type, values + indexes))
    ):
        return torch.ops.gnnc.layer(key, values, indexes, rows)
    if torch._C._are_functorch_transforms_active():
        raise NotImplementedError(
            "a gnnc layer cannot run under `torch.func`; use `torch.autograd`"
        )
    return _apply(
        find_program(key), _Call(indexes, rows, _device_of(values, indexes), False), values
    )


def _variant(key: str, order: str, device: torch.device) -> Variant:
    return find_program(key).variant(parse_order(json.loads(order)), device)


# Compiled graphs write to their tensors and leave the versions as they are.
def _forward(
    key: str, order: str, values: list[Tensor], indexes: list[Tensor], rows: list[int]
) -> list[Tensor]:
    device = _device_of(values, indexes)
    variant = _variant(key, order, device)
    saved = torch.empty(variant.most_saved_bytes(rows), dtype=torch.uint8, device=device)
    return [*variant.run(FORWARD, variant.bind(indexes, rows, trusts=False), values, saved), saved]


def _backward(
    key: str,
    order: str,
    needed: list[Tensor],
    indexes: list[Tensor],
    rows: list[int],
    saved: Tensor,
) -> list[Tensor]:
    variant = _variant(key, order, saved.device)
    read: Any = dict(zip(sorted(variant.read_again), needed, strict=True))
    return variant.run(BACKWARD, variant.bind(indexes, rows, trusts=False), read, saved)


def _shapes(
    direction: int,
    key: str,
    order: str,
    values: list[Tensor],
    indexes: list[Tensor],
    rows: list[int],
    saved: Tensor | None = None,
) -> list[Tensor]:
    device = _device_of(values, indexes)
    variant = _variant(key, order, device)
    counts: dict[str, Any] = {"": 1, **dict(zip(variant.program.interface.tables, rows))}
    found = []
    for slot in variant.written[direction]:
        if slot.value.set not in counts:
            counts[slot.value.set] = torch.library.get_ctx().new_dynamic_size()
        found.append(
            torch.empty(slot.shape(counts[slot.value.set]), dtype=slot.dtype, device=device)
        )
    if direction == FORWARD:
        found.append(torch.empty(variant.most_saved_bytes(rows), dtype=torch.uint8, device=device))
    return found


def _register() -> torch.library.Library:
    library = torch.library.Library("gnnc", "DEF")
    register_fake = getattr(torch.library, "register_fake", None) or torch.library.impl_abstract
    tensors = "Tensor[] values, Tensor[] indexes, SymInt[] rows"
    wanted = ("pt2_compliant_tag", "cudagraph_unsafe")
    tags = [getattr(torch.Tag, name) for name in wanted if hasattr(torch.Tag, name)]
    library.define(f"layer(str key, {tensors}) -> Tensor[]", tags=tags)
    library.impl("layer", _layer, "CompositeImplicitAutograd")
    for direction, run, more in ((FORWARD, _forward, ""), (BACKWARD, _backward, ", Tensor saved")):
        name = run.__name__.lstrip("_")
        library.define(f"{name}(str key, str order, {tensors}{more}) -> Tensor[]", tags=tags)
        library.impl(name, run, "CompositeExplicitAutograd")
        register_fake(f"gnnc::{name}", functools.partial(_shapes, direction), lib=library)
    return library


_LIBRARY = _register()


def precision_on(device: torch.device) -> str:
    """That of autocast."""
    if not is_compiling() and not torch._C._is_any_autocast_enabled():
        return "f32"
    if _HAS_DEVICE_AUTOCAST:
        if not torch.is_autocast_enabled(device.type):
            return "f32"
        dtype = torch.get_autocast_dtype(device.type)
    elif device.type == "cuda":
        dtype = torch.get_autocast_gpu_dtype() if torch.is_autocast_enabled() else None
    else:
        dtype = torch.get_autocast_cpu_dtype() if torch.is_autocast_cpu_enabled() else None
    return "bf16" if dtype == torch.bfloat16 else "f16" if dtype == torch.float16 else "f32"


def random_key(device: torch.device) -> Tensor:
    """From PyTorch's generator, so that its seed and its checkpoints decide the draws."""
    return torch.randint(-(2**31), 2**31 - 1, (2,), dtype=torch.int32, device=device)
