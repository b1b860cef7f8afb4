"""Runs PyTorch code on tensors that have no numbers, and keeps its operators as a graph.

The counts of edges and of nodes are large primes there. So in whatever shape they turn up, the
rows can be told from the widths.
"""

import functools
import math
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, cast

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._mode_utils import no_dispatch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

aten = torch.ops.aten

#: By set. A graph has either `node`, or `source` and `target`.
PRIMES = {"edge": 10_000_019, "node": 10_000_079, "source": 10_000_103, "target": 10_000_121}
#: By end: the nodes up to the last that an edge has there, as `index.max()` counts them. Values on
#: those are as good as on all nodes, for as long as they only go back to the edges.
SPANS = ("span of sources", "span of targets")
PRIMES |= dict(zip(SPANS, (10_000_139, 10_000_141)))
_MOST_OPERATORS = 5000
_SCATTERS = {"torch_scatter.scatter_max": "amax", "torch_scatter.scatter_min": "amin"}
_WIDEST = 1_000_000


class Unfusable(Exception):
    """Its text follows "left as it is, because"."""


class NotYet(Unfusable):
    """A later call may fuse, once this one has run."""


def refuse_span(name: str | None) -> None:
    if name in SPANS:
        raise Unfusable("it counts the nodes by their largest index; give `scatter` a `dim_size`")


def set_in(size: object) -> str | None:
    """The set whose rows a size is a multiple of."""
    if type(size) is not int or size == 0:
        return None
    return next((name for name, prime in PRIMES.items() if size % prime == 0), None)


@dataclass(eq=False)
class Node:
    """One tensor. With no `op` it is a leaf: an argument's position, or a tensor from elsewhere."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    op: Any = None
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    #: Its place among the operator's results, if that has several.
    pick: int | None = None
    passes_gradients: bool = True
    leaf: int | Tensor | None = None
    #: Why it cannot be used.
    spoiled: str = ""

    @property
    def name(self) -> str:
        return str(self.op.overloadpacket.__name__) if self.op else ""

    @functools.cached_property
    def named(self) -> dict[str, Any]:
        """The operator's arguments, with their defaults."""
        declared = self.op._schema.arguments
        defaults = {each.name: each.default_value for each in declared}
        return (
            defaults | {each.name: given for each, given in zip(declared, self.args)} | self.kwargs
        )

    @functools.cached_property
    def operands(self) -> list["Node"]:
        return [each for each in tree_leaves((self.args, self.kwargs)) if isinstance(each, Node)]

    @property
    def sets(self) -> list[str]:
        return [name for name, prime in PRIMES.items() if any(n % prime == 0 for n in self.shape)]

    @property
    def width(self) -> int:
        return math.prod(self.shape) // math.prod(PRIMES[name] for name in self.sets)


def in_order(results: list[Node], starts: Container[Node] = ()) -> Iterator[Node]:
    """All that they depend on, each after its operands. It looks no further than `starts`."""
    done: set[Node] = set()
    pending = results[::-1]
    while pending:
        operands = () if pending[-1] in starts else pending[-1].operands
        if waiting := [each for each in operands if each not in done]:
            pending += waiting[::-1]
        elif (node := pending.pop()) not in done:
            done.add(node)
            yield node


@dataclass
class _Memory:
    """What a tensor shares with its views."""

    is_callers: bool = False
    writes: int = 0


def _put_back(part: Node, whole: Node, view: Node) -> Node | None:
    """The whole, once the part that a view shows has changed."""
    args: tuple[Any, ...]
    if view.name in ("slice", "select"):
        op, args = getattr(aten, f"{view.name}_scatter").default, (whole, part, *view.args[1:])
    elif view.name in ("view", "alias", "squeeze", "unsqueeze") and part.dtype == whole.dtype:
        op, args = aten.reshape.default, (part, list(whole.shape))
    elif view.name in ("t", "transpose"):
        op, args = view.op, (part, *view.args[1:])
    else:
        return None
    return Node(whole.shape, whole.dtype, op, args) if view.passes_gradients else None


class StandIn(Tensor):
    node: Node
    #: Of a real tensor: its leaf.
    first: Node
    layout_of: Tensor
    memory: _Memory
    writes_seen: int
    #: The tensor that it is a view of, and the node that made it.
    view_of: "tuple[StandIn, Node] | None" = None

    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def make(node: Node, meta: Tensor, device: torch.device, memory: _Memory) -> "StandIn":
        made: StandIn = Tensor._make_wrapper_subclass(
            StandIn, meta.shape, strides=meta.stride(), dtype=meta.dtype, device=device
        )
        # A C++ extension would otherwise read through a null pointer.
        if hasattr(torch._C, "_set_throw_on_mutable_data_ptr"):
            torch._C._set_throw_on_mutable_data_ptr(made)
        made.node, made.layout_of, made.memory, made.writes_seen = node, meta, memory, memory.writes
        return made

    @staticmethod
    def of_leaf(
        leaf: int | Tensor, shape: tuple[int, ...], dtype: torch.dtype, device: torch.device
    ) -> "StandIn":
        meta = torch.empty(shape, dtype=dtype, device="meta")
        return StandIn.make(Node(shape, dtype, leaf=leaf), meta, device, _Memory(is_callers=True))

    @classmethod
    def __torch_dispatch__(cls, *_: Any, **__: Any) -> NoReturn:
        raise RuntimeError("this tensor was kept from a call that gnnc traced, and has no numbers")

    def current(self) -> Node:
        if self.writes_seen != self.memory.writes:
            if not self._follows_base():
                why = "it changes a tensor in place, and then reads another view of that"
                return Node(self.node.shape, self.dtype, spoiled=why)
            base, view = cast(tuple[StandIn, Node], self.view_of)
            self._note(replace(view, args=(base.current(), *view.args[1:])))
        return self.node

    def _follows_base(self) -> bool:
        """A base that has taken another shape in place no longer says what its views hold."""
        return self.view_of is not None and self.view_of[0].shape == self.view_of[1].args[0].shape

    def _note(self, node: Node) -> None:
        self.node, self.writes_seen = node, self.memory.writes

    def overwrite(self, node: Node) -> None:
        """Also changes the tensors that this is a view of, as far as it knows how."""
        view = self.view_of if self._follows_base() else None
        if view and (whole := _put_back(node, view[0].current(), view[1])):
            view[0].overwrite(whole)
        else:
            self.memory.writes += 1
            self.view_of = None
        self._note(node)

    def __repr__(self, **_: Any) -> str:
        raise Unfusable("it prints a tensor")

    def _watch_gradient(self, *_: Any, **__: Any) -> NoReturn:
        raise Unfusable("it watches or takes a gradient inside the layer")

    register_hook = retain_grad = requires_grad_ = backward = _watch_gradient

    def _read_numbers(self, *_: Any, **__: Any) -> NoReturn:
        raise Unfusable("Python reads the numbers of a tensor")

    tolist = numpy = data_ptr = _read_numbers


def _reads_numbers(op: Any, args: Any) -> bool:
    if op is aten.index.Tensor:
        return any(each is not None and each.dtype == torch.bool for each in args[1])
    return bool({torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(op.tags))


def _out_of_place(op: Any) -> Any:
    renamed = {
        aten.bernoulli_.float: aten.bernoulli.p,
        aten.normal_.default: aten.normal_functional.default,
    }
    packet = getattr(aten, op.overloadpacket.__name__.removesuffix("_"), None)
    found = renamed.get(op) or getattr(packet, op._overloadname, None)
    if found is None or found._schema.is_mutable:
        raise Unfusable(f"gnnc does not know the operator {op}")
    return found


def _scatter_extreme(
    reducer: str, terms: Tensor, index: Tensor, axis: int, out: Tensor | None, rows: int | None
) -> tuple[Tensor, Tensor]:
    """The `scatter_max` or `scatter_min` of torch-scatter, without the edges that won."""
    axis %= terms.dim()
    shape = [1] * axis + [-1] if index.dim() == 1 else list(index.shape)
    index = index.reshape(shape + [1] * (terms.dim() - len(shape))).expand_as(terms)
    if out is not None:
        found = out.scatter_reduce_(axis, index, terms, reducer)
    else:
        shape = [*terms.shape[:axis], rows or int(index.max()) + 1, *terms.shape[axis + 1 :]]
        found = terms.new_zeros(shape).scatter_reduce_(
            axis, index, terms, reducer, include_self=False
        )
    winners: Any = torch.empty_like(found, dtype=torch.int64)
    winners.node = Node(winners.node.shape, torch.int64, spoiled="it asks which edge won a maximum")
    return found, winners


class _PythonCalls(TorchFunctionMode):
    """Sees each call from Python before autograd has taken it apart."""

    depth = 0
    refusal: Unfusable | None = None

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if str(function) in _SCATTERS:
            function = functools.partial(_scatter_extreme, _SCATTERS[str(function)])
        is_operator = isinstance(function, torch._ops.OpOverload | torch._ops.OpOverloadPacket)
        if is_operator and not str(function).startswith(("aten.", "prims.", "prim.", "profiler.")):
            self.refusal = Unfusable(f"gnnc does not know the operator `{function}`")
            raise self.refusal
        self.depth += 1
        try:
            return function(*args, **kwargs or {})
        finally:
            self.depth -= 1


class Recorder(TorchDispatchMode):
    """While it is on, every operator gives stand-ins. `expansions` rewrite some as others."""

    def __init__(
        self, expansions: Mapping[Any, Callable[..., Any]], number: Callable[[Node], int | None]
    ) -> None:
        """`number` says what Python gets when it reads a tensor of one number, if it may."""
        super().__init__()
        self._expansions, self._number = expansions, number
        self._count = 0
        #: To be turned on together with this.
        self.calls = _PythonCalls()
        #: For each real tensor that was read, by its id.
        self._real: dict[int, StandIn] = {}
        #: The first refusal, which the traced code may have caught.
        self.refusal: Unfusable | None = None

    def changed_tensors(self) -> list[tuple[Node, Node]]:
        """The leaf of each real tensor that was changed in place, and its last value."""
        return [(each.first, each.current()) for each in self._real.values() if each.memory.writes]

    def stand_in(self, tensor: Tensor) -> StandIn:
        if isinstance(tensor, StandIn):
            return tensor
        if id(tensor) not in self._real:
            if tensor.layout != torch.strided:
                raise Unfusable("it uses a sparse tensor")
            made = StandIn.of_leaf(tensor, tuple(tensor.shape), tensor.dtype, tensor.device)
            made.first, made.memory.is_callers = made.node, tensor.requires_grad
            self._real[id(tensor)] = made
        return self._real[id(tensor)]

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        try:
            return self._dispatch(op, args, kwargs or {})
        except Unfusable as refusal:
            self.refusal = self.refusal or refusal
            raise

    def _dispatch(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        self._count += 1
        if self._count > _MOST_OPERATORS:
            raise Unfusable(f"it runs over {_MOST_OPERATORS} operators")
        # The signs of one in Python, and in C++. Its own backward pass would be lost.
        if not torch._C._is_fwd_grad_enabled() or not (torch.is_grad_enabled() or self.calls.depth):
            raise Unfusable("it calls a `torch.autograd.Function`")
        if op is aten._local_scalar_dense.default:
            found = self._number(self.stand_in(args[0]).current())
            if found is not None:
                return found
        if _reads_numbers(op, args):
            raise Unfusable("a size or a branch depends on the numbers in a tensor")
        if op._schema.is_mutable:
            if any(each.is_out for each in op._schema.arguments if hasattr(each, "is_out")):
                raise Unfusable(f"it calls `{op.overloadpacket.__name__}` with `out=`")
            return self._change(op, args, kwargs)
        # Autograd takes composite operators apart, but not those that an expansion calls.
        with self:
            found = self._expansions.get(op, op.decompose)(*args, **kwargs)
        if found is not NotImplemented:
            return found
        return self._record(op, *tree_map_only(Tensor, self.stand_in, (args, kwargs)))

    def _change(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Tensor:
        target = self.stand_in(args[0])
        # The two forms of an operator may have other defaults.
        left_out = [each for each in op._schema.arguments[len(args) :] if not each.kwarg_only]
        new = self._dispatch(
            _out_of_place(op), (*args, *(e.default_value for e in left_out)), kwargs
        )
        if torch.Tag.inplace_view in op.tags:
            with no_dispatch():
                op(target, *args[1:], **kwargs)
            target.node, target.layout_of, target.view_of = new.current(), new.layout_of, None
            return target
        if target.memory.is_callers:
            raise Unfusable("it changes an argument or a parameter in place")
        # Under `no_grad` the numbers change, and the gradient passes as it did.
        if (
            not torch.is_grad_enabled()
            and target.node.op
            and target.node.passes_gradients
            and target.is_floating_point()
        ):
            with self, torch.enable_grad():
                new = new + (target - target.detach())
        if new.dtype != target.dtype:
            new = self._record(aten._to_copy.default, (new,), {"dtype": target.dtype})
        target.overwrite(new.current())
        return args[0]  # type: ignore[no-any-return]

    def _record(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        given = [each for each in tree_leaves((args, kwargs)) if isinstance(each, StandIn)]
        devices = [
            kwargs.get("device"),
            *(t.device for t in given if t.dim()),
            *(t.device for t in given),
        ]
        device = next((each for each in devices if each), torch.device("cpu"))
        meta_args, meta_kwargs = tree_map_only(StandIn, lambda t: t.layout_of, (args, kwargs))
        if any(each.name == "device" for each in op._schema.arguments):
            meta_kwargs |= {"device": torch.device("meta")}
        try:
            metas = op(*meta_args, **meta_kwargs)
        except NotImplementedError:
            raise Unfusable(f"gnnc does not know the operator {op}") from None
        args, kwargs = tree_map_only(StandIn, StandIn.current, (args, kwargs))
        picks = iter(range(len(metas))) if isinstance(metas, list | tuple) else None

        def wrap(meta: Any) -> Any:
            pick = next(picks) if picks else None
            if not isinstance(meta, Tensor):
                return meta
            node = Node(
                tuple(meta.shape), meta.dtype, op, args, kwargs, pick, torch.is_grad_enabled()
            )
            if (
                op.is_view
                and given[0].node.sets
                and any(n > _WIDEST and not set_in(n) for n in node.shape)
            ):
                raise Unfusable("it takes only some of the edges or nodes")
            shares = op.is_view and op is not aten.lift_fresh.default
            made = StandIn.make(node, meta, device, given[0].memory if shares else _Memory())
            made.view_of = (given[0], node) if shares else None
            return made

        return tree_map(wrap, metas)
