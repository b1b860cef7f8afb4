"""Describes the arguments of a call with no counts of rows in them, so that one trace serves many.

`torch.compile` follows `describe`, which therefore keeps to plain Python.
"""

import itertools
import operator
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gnnc.torch.fusion.recording import StandIn, Unfusable

_MOST_READINGS = 8


class Call(NamedTuple):
    #: The precision, the device, the sets, and the name and the form of each argument.
    signature: tuple[Any, ...]
    #: The edges first.
    tensors: list[Tensor]
    #: By set.
    rows: dict[str, Any]


def _node_counts(layer: Any, ends: tuple[str, ...], arguments: dict[str, Any]) -> list[Any]:
    """As PyG finds them: from `size`, or from the arguments that it reads at the ends of edges."""
    size = arguments.get("size")
    counts = [size[0], size[1]] if isinstance(size, (tuple, list)) else [None, None]
    for name in ends:
        given = arguments.get(name[:-2])
        side = int((name[-1] == "i") == (layer.flow == "source_to_target"))
        pairs = enumerate(given[:2]) if isinstance(given, (tuple, list)) else [(side, given)]
        for at, each in pairs:
            if counts[at] is None and isinstance(each, Tensor):
                counts[at] = each.size(layer.node_dim)
    return counts


def _sets_of(count: Any, rows: dict[str, Any]) -> tuple[str, ...]:
    return tuple([name for name, each in rows.items() if each == count])


def _form(given: Any, axis: int | None, call: Call) -> Any:
    """`axis` is that of the nodes, if the argument is known to be on them."""
    if isinstance(given, Tensor):
        call.tensors.append(given)
        shape: list[Any] = list(given.shape)
        at = (axis or 0) % max(len(shape), 1)
        sets = _sets_of(shape[at], call.rows) if shape else ()
        if axis is not None and sets[:1] == ("edge",):
            sets = sets[1:]
        sizes = [sets if sets and i == at else operator.index(n) for i, n in enumerate(shape)]
        return "tensor", given.dtype, given.device, given.layout, tuple(sizes)
    if isinstance(given, (tuple, list)):
        kind = "list" if isinstance(given, list) else "tuple"
        return kind, tuple([_form(each, axis, call) for each in given])
    if isinstance(given, (int, torch.SymInt)) and not isinstance(given, bool):
        sets = _sets_of(given, call.rows)
        if axis is not None and sets[:1] == ("edge",):
            sets = sets[1:]
        return ("count", sets) if sets else ("int", operator.index(given))
    if given is None or isinstance(given, (bool, float, str)):
        return "constant", given
    return "unknown", type(given).__name__


def describe(
    layer: Any, ends: tuple[str, ...], edges: Tensor, arguments: dict[str, Any], precision: str
) -> Call:
    """`ends` are the names, such as `x_j`, that the layer's functions take at the ends of edges."""
    first, second = _node_counts(layer, ends, arguments)
    rows = {"edge": edges.shape[1]}
    if first is not None and second is not None and first != second:
        rows["source"], rows["target"] = first, second
    elif first is not None or second is not None:
        rows["node"] = second if first is None else first
    call = Call((), [edges], rows)
    forms = []
    for name, given in arguments.items():
        on_nodes = name == "size" or name + "_i" in ends or name + "_j" in ends
        forms.append((name, _form(given, layer.node_dim if on_nodes else None, call)))
    return Call((precision, edges.device, tuple(rows), tuple(forms)), call.tensors, rows)


def _choices(form: Any) -> Iterator[tuple[str, ...]]:
    if form[0] in ("tuple", "list"):
        for each in form[1]:
            yield from _choices(each)
    elif form[0] in ("tensor", "count"):
        yield from (n for n in (form[4] if form[0] == "tensor" else form[1:]) if type(n) is tuple)


def readings(signature: tuple[Any, ...]) -> Iterator[tuple[str, ...]]:
    """The sets that its sizes may stand for. A graph can have as many edges as nodes."""
    choices = [each for _, form in signature[3] for each in _choices(form)]
    return itertools.islice(itertools.product(*choices), _MOST_READINGS)


def stand_ins(
    signature: tuple[Any, ...], reading: tuple[str, ...], rows: Mapping[str, int]
) -> tuple[StandIn, dict[str, Any], list[str]]:
    """The edges, the other arguments, and a name for each tensor of the call."""
    sets, names = iter(reading), ["edge_index"]

    def make(name: str, form: Any) -> Any:
        if form[0] in ("tuple", "list"):
            items = [make(name, each) for each in form[1]]
            return items if form[0] == "list" else tuple(items)
        if form[0] == "count":
            return rows[next(sets)]
        if form[0] == "unknown":
            raise Unfusable(f"its argument `{name}` is a {form[1]}")
        if form[0] != "tensor":
            return form[1]
        if form[3] != torch.strided:
            raise Unfusable(f"its argument `{name}` is sparse")
        shape = tuple(rows[next(sets)] if type(n) is tuple else n for n in form[4])
        names.append(name)
        return StandIn.of_leaf(len(names) - 1, shape, form[1], form[2])

    edges = StandIn.of_leaf(0, (2, rows["edge"]), torch.int64, signature[1])
    return edges, {name: make(name, form) for name, form in signature[3]}, names
