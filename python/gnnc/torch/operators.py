"""A program in autograd, and as operators for `torch.compile` and all else that traces.

`gnnc::layer` is the whole call. It is made of `gnnc::forward` and `gnnc::backward`, whose first two
arguments name compiled code. Plain eager calls take the same steps without the dispatcher.
"""

import contextlib
import functools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gnnc.layer.interface import Order
from gnnc.torch.programs import (
    BACKWARD,
    FORWARD,
    NO_GRADIENTS,
    Program,
    Variant,
    find_program,
    parse_order,
)

_PLAIN = (Tensor, torch.nn.Parameter)
is_compiling = getattr(torch.compiler, "is_compiling", None) or torch._utils.is_compiling


class _Call(NamedTuple):
    program: Program
    indexes: Sequence[Tensor]
    rows: Sequence[int]
    device: torch.device
    is_traced: bool


def _current(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    """The runtime makes a GPU's context current, and PyTorch must be the one that knows."""
    return torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext()


def _run_forward(
    call: _Call, variant: Variant, values: Sequence[Tensor]
) -> tuple[list[Tensor | None], Tensor | None, Any]:
    """The outputs, the saved values and the graph."""
    saved = graph = None
    if call.is_traced:
        *written, saved = torch.ops.gnnc.forward(
            call.program.key, json.dumps(variant.order), values, call.indexes, call.rows
        )
    else:
        graph = variant.bind(call.indexes, call.rows, trusts=True)
        if variant.layer.saved:
            saved = torch.empty(variant.saved_bytes(graph), dtype=torch.uint8, device=call.device)
        written = variant.run(FORWARD, graph, values, saved)
    return [None if at is None else written[at] for at in variant.outputs], saved, graph


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, order: Order, *values: Tensor) -> tuple[Tensor | None, ...]:
        program = call.program
        ctx.variant = variant = program.variant(order, call.device)
        outputs, saved, ctx.graph = _run_forward(call, variant, values)
        ctx.call = call._replace(indexes=())
        # Another derivative starts again from the inputs. That of a linear layer needs no more of
        # them than this one does, and its caller may go on to change the others in place.
        if not variant.layer.saved and order[0] == program.smooth and not program.orders:
            kept = [v if at in variant.read_again else None for at, v in enumerate(values)]
        else:
            kept = list(values)
        ctx.save_for_backward(saved, *kept, *call.indexes)
        ctx.set_materialize_grads(False)
        flat = set(order[0]) - variant.seeded
        ctx.mark_non_differentiable(
            *(
                tensor
                for each, tensor in zip(program.outputs, outputs)
                if tensor is not None and (each.name in flat or each.categories or each.key[0] != "o")
            )
        )
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *given: Tensor | None) -> tuple[Tensor | None, ...]:
        variant, program = ctx.variant, ctx.call.program
        saved, *kept = ctx.saved_tensors
        values, indexes = kept[: len(program.inputs)], kept[len(program.inputs) :]
        call = ctx.call._replace(indexes=indexes)
        seeds = {
            each.name: seed
            for each, seed in zip(program.outputs, given)
            if seed is not None and each.key.startswith("output ") and each.name in program.smooth
        }
        with _current(call.device):
            if not seeds:
                gradients: Sequence[Tensor | None] = [None] * len(values)
            elif seeds.keys() == variant.seeded and not torch.is_grad_enabled():
                read = [*values, *(seeds.get(name) for name in variant.order[0])]
                gradients = _run_backward(call, variant, ctx.graph, read, saved)
            else:
                gradients = _differentiate_anew(call, variant, values, seeds)
        return None, None, *gradients


def _run_backward(
    call: _Call, variant: Variant, graph: Any, read: Sequence[Tensor | None], saved: Tensor | None
) -> list[Tensor | None]:
    if call.is_traced:
        needed = [read[at] for at in sorted(variant.read_again)]
        written = torch.ops.gnnc.backward(
            call.program.key, json.dumps(variant.order), needed, call.indexes, call.rows, saved
        )
    else:
        written = variant.run(BACKWARD, graph, read, saved)
    return [None if at is None else written[at] for at in variant.gradients]


def _differentiate_anew(
    call: _Call, variant: Variant, values: Sequence[Tensor | None], seeds: dict[str, Tensor]
) -> list[Tensor | None]:
    """For other seeds than were expected, or a gradient that is to be differentiated again."""
    program, reached = call.program, variant.order[1]
    program.expected = tuple(seeds)
    derivative = program.derivative((tuple(seeds), reached))
    unread = torch.empty(0, device=call.device)
    inputs = [*(unread if each is None else each for each in values), *seeds.values()]
    found = iter(_apply(call._replace(program=derivative), inputs))
    return [next(found) if each.key in reached else None for each in program.inputs]


def _apply(call: _Call, values: Sequence[Tensor]) -> Sequence[Tensor | None]:
    program = call.program
    if torch.is_grad_enabled() and program.expected:
        reached = tuple(v.key for v, t in zip(program.inputs, values) if t.requires_grad)
        if reached:
            return _Differentiable.apply(call, (program.expected, reached), *values)  # type: ignore[no-any-return]
    with torch.no_grad():
        return _run_forward(call, program.variant(NO_GRADIENTS, call.device), values)[0]


def _device_of(values: Sequence[Tensor], indexes: Sequence[Tensor]) -> torch.device:
    return (values or indexes)[0].device if values or indexes else torch.device("cpu")


def _layer(
    key: str, values: list[Tensor], indexes: list[Tensor], rows: list[int], is_traced: bool = True
) -> list[Any]:
    device = _device_of(values, indexes)
    with _current(device):
        return list(_apply(_Call(find_program(key), indexes, rows, device, is_traced), values))


def run_layer(key: str, values: list[Tensor], indexes: list[Tensor], rows: list[int]) -> list[Any]:
    """The lists follow the program's inputs, indexes and tables, and the result its outputs."""
    if (
        is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._get_tracing_state()
        or any(type(each) not in _PLAIN for each in (*values, *indexes))
    ):
        return list(torch.ops.gnnc.layer(key, values, indexes, rows))
    return _layer(key, values, indexes, rows, is_traced=False)


def _variant(key: str, order: str, device: torch.device) -> Variant:
    return find_program(key).variant(parse_order(json.loads(order)), device)


# Compiled graphs write to their tensors and leave the versions as they are.
def _forward(
    key: str, order: str, values: list[Tensor], indexes: list[Tensor], rows: list[int]
) -> list[Tensor]:
    device = _device_of(values, indexes)
    with _current(device):
        variant = _variant(key, order, device)
        saved = torch.empty(variant.most_saved_bytes(rows), dtype=torch.uint8, device=device)
        graph = variant.bind(indexes, rows, trusts=False)
        return [*variant.run(FORWARD, graph, values, saved), saved]


def _backward(
    key: str, order: str, needed: list[Tensor], indexes: list[Tensor], rows: list[int], saved: Tensor
) -> list[Tensor]:
    with _current(saved.device):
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
        found.append(torch.empty(slot.shape(counts[slot.value.set]), dtype=slot.dtype, device=device))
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
    if hasattr(torch, "get_autocast_dtype"):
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
