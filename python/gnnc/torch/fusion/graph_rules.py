"""The rules for the operators that follow an index: gathers, scatters, and PyG's softmax."""

import math
from dataclasses import replace

from gnnc.torch.fusion.recording import PRIMES, SPANS, Node, Unfusable
from gnnc.torch.fusion.rules import (
    COPIES,
    VIEWS,
    Translation,
    divide,
    elementwise,
    result,
    row_axis,
    rule,
    take,
    unsupported,
)
from gnnc.torch.fusion.text import Value, constant, layout_of, squeezed
from gnnc.torch.graphs import INTEGERS

_ENDS = ("src", "dst")
_OVER = ("reverse(edge)", "edge")
_REDUCERS = {"sum": "sum", "mean": "mean", "amax": "max", "amin": "min"}
_SOFTMAX_EPSILON = 1e-16


def _column(node: Node) -> Node | None:
    """The one integer for each row that the node only repeats, or gives another shape."""
    while node.name in (*VIEWS, *COPIES, "expand", "permute", "transpose", "t", "slice"):
        source = node.args[0]
        # Once a row's integer is repeated, another shape may mix it with those of other rows.
        keeps_rows = node.name == "expand" or node.shape == source.shape
        is_column = max(node.shape, default=1) == math.prod(node.shape) == math.prod(source.shape)
        is_same = node.name not in ("permute", "transpose", "t") and keeps_rows
        if source.dtype not in INTEGERS or not (is_same or (is_column and _is_thin(source))):
            break
        node = source
    return node if node.dtype in INTEGERS and _is_thin(node) else None


def _is_thin(node: Node) -> bool:
    return max(node.shape, default=1) == math.prod(node.shape) > 1


def end_in(index: Node) -> int | None:
    """0 if it holds each edge's source, and 1 if its destination."""
    node = _column(index)
    leaf = node.args[0].leaf if node and node.name == "select" else None
    if node and type(leaf) is int and leaf == 0 and node.named["dim"] in (0, -2):
        return int(node.named["index"] % 2)
    return None


def _gathered(node: Node) -> tuple[Node, int, Node] | None:
    """The source, the axis and the index of an operator that picks whole slices."""
    named = node.named if node.op else {}
    if node.name == "index_select":
        return named["self"], named["dim"] % len(named["self"].shape), named["index"]
    if node.name == "embedding":
        plain = not named["sparse"] and not named["scale_grad_by_freq"]
        return (named["weight"], 0, named["indices"]) if plain else None
    if node.name == "index" and all(each is None for each in named["indices"][:-1]):
        return named["self"], len(named["indices"]) - 1, named["indices"][-1]
    return None


def _category(t: Translation, index: Node, bound: int) -> str:
    node = _column(index)
    if node is None or not node.sets or node.width != 1 or end_in(node) is not None:
        raise Unfusable("it picks rows by an index that is not one integer for each edge or node")
    picked = _gathered(node)
    if picked and (end := end_in(picked[2])) is not None and picked[0].sets == [t.out.ends[end]]:
        return t.out.let(f"{_category(t, picked[0], bound)}[{_ENDS[end]}]", "edge")
    return t.category(node, bound)


def _are_nodes(t: Translation, size: int, end: int) -> bool:
    return size in (PRIMES[t.out.ends[end]], PRIMES[SPANS[end]])


def _at_end(t: Translation, node: Node, source: Node, axis: int, end: int) -> Value:
    value = t.value(source)
    if not _are_nodes(t, source.shape[axis], end):
        raise Unfusable("it reads a tensor at the ends of edges that has no row for each node")
    if len(node.shape) != len(source.shape):
        value = t.out.whole(value)
    shape, rows = layout_of(node)
    text = value.text if value.is_shared else t.out.let(f"{value.text}[{_ENDS[end]}]", "edge")
    stored = value.stored if len(shape) == len(value.shape) else shape
    return replace(value, text=text, shape=shape, stored=stored, rows=rows)


@rule("index_select", "index", "embedding")
def _pick(t: Translation, node: Node) -> Value:
    if (picked := _gathered(node)) is None:
        raise unsupported(node)
    source, axis, index = picked
    if index.name == "lift_fresh" and len(index.shape) == 1 and node.name != "embedding":
        places = [range(source.shape[axis])[each] for each in index.args[0].leaf.tolist()]
        return take(t, node, t.value(source), axis, places)
    if index.width != 1:
        raise unsupported(node)
    if (end := end_in(index)) is not None and node.named.get("padding_idx", -1) < 0:
        return _at_end(t, node, source, axis, end)
    if source.sets or math.prod(source.shape[:axis]) != 1:
        raise unsupported(node)
    dims = squeezed(source.shape[axis + 1 :])
    table = t.out.whole(t.value(source)).reshaped((source.shape[axis], *dims))
    category = _category(t, index, source.shape[axis])
    text = t.out.let(f"{t.out.let(table)}[{category}]")
    if (padding := node.named.get("padding_idx", -1)) >= 0:
        text = f"where({category} == {padding}, stop_gradient({text}), {text})"
    return replace(result(t, node, text, dims, []), is_shared=False)


def _one_hot(t: Translation, node: Node, source: Node, axis: int, index: Node) -> Value:
    shape, rows = layout_of(source)
    if index.width != 1 or source.width != shape[axis] or index.sets != source.sets:
        raise unsupported(node)
    text = t.out.let(f"one_hot({_category(t, index, shape[axis])})")
    value = Value(text, (shape[axis],), shape, shape, rows, is_shared=False)
    row_axis(node, value, axis)
    return value


@rule("gather")
def _gather(t: Translation, node: Node) -> Value:
    source, axis, index = node.args[:3]
    axis %= len(source.shape)
    if (end := end_in(index)) is not None and _differ_only_at(axis, source, index):
        return _at_end(t, node, source, axis, end)
    chosen, value = _one_hot(t, node, source, axis, index), t.out.whole(t.value(source))
    text = f"sum(where({chosen.text}, {value.reshaped(chosen.dims)}, 0), axis = 0)"
    return result(t, node, text, (1,), [chosen])


@rule("scatter")
def _scatter(t: Translation, node: Node) -> Value:
    named = node.named
    if "value" not in named or "reduce" in named:
        raise unsupported(node)
    chosen = _one_hot(t, node, named["self"], named["dim"] % len(node.shape), named["index"])
    return elementwise(t, node, "where({}, {}, {})", chosen, named["value"], named["self"])


def _differ_only_at(axis: int, nodes: Node, edges: Node) -> bool:
    return edges.shape == (*nodes.shape[:axis], PRIMES["edge"], *nodes.shape[axis + 1 :])


def _scattered(t: Translation, node: Node) -> tuple[Node, Node, int, str]:
    """The start, the terms, the end that groups them and the reducer of a scatter."""
    named = node.named
    terms = named.get("src") or named.get("source") or named["values"]
    if node.name == "index_put":
        if not named["accumulate"] or len(named["indices"]) != 1:
            raise unsupported(node)
        axis, index = 0, named["indices"][0]
    else:
        axis, index = named["dim"] % len(node.shape), named["index"]
    end, reducer = end_in(index), named.get("reduce", "sum")
    if reducer not in _REDUCERS:
        raise Unfusable(f"gnnc has no reducer `{reducer}`")
    if (
        end is None
        or not _are_nodes(t, node.shape[axis], end)
        or not _differ_only_at(axis, node, terms)
        or index.shape != (terms.shape if "scatter" in node.name else (PRIMES["edge"],))
    ):
        raise Unfusable(f"its `{node.name}` does not take edges to the nodes at one end")
    return named["self"], terms, end, _REDUCERS[reducer]


@rule("scatter_add", "scatter_reduce", "index_add", "index_reduce", "index_put")
def _reduce(t: Translation, node: Node) -> Value:
    start, terms, end, reducer = _scattered(t, node)
    value, (shape, rows) = t.value(terms), layout_of(node)

    def over_edges(text: str, like: Value) -> Value:
        name = t.out.let(text, _OVER[end])
        return replace(like, text=name, shape=shape, rows=rows, is_shared=False, number=None)

    count = over_edges("count()", constant(0, shape))
    if value.number == 1 and reducer == "sum":
        total = count
    else:
        total = over_edges(f"{reducer}({t.out.on_rows(value).text})", value)
    includes = node.named.get("include_self", True)
    if t.value(start).number == 0 and (reducer == "sum" or not includes):
        return total
    if not includes:
        form = "where({2} > 0, {0}, {1})"
    elif reducer in ("max", "min"):
        form = f"where({{2}} > 0, {reducer}imum({{0}}, {{1}}), {{1}})"
    else:
        form = "{0} + {1}" if reducer == "sum" else "({0} * {2} + {1}) / ({2} + 1)"
    return elementwise(t, node, form, total, start, count)


def _softmax_scores(t: Translation, node: Node) -> tuple[Node, int] | None:
    """The scores and the end, if the node is exp(s - max(s)) / (their sum + 1e-16) by one end."""

    def operands(of: Node, name: str) -> tuple[Node, ...]:
        if of.name != name or of.passes_gradients != node.passes_gradients or of.kwargs:
            raise Unfusable
        return of.args

    def sent_back(of: Node) -> tuple[Node, int | None]:
        source, _, index = operands(of, "index_select")
        return source, end_in(index)

    def reduced(of: Node, reducer: str, end: int | None) -> Node:
        if of.name not in ("scatter_add", "scatter_reduce"):
            raise Unfusable
        start, terms, *how = _scattered(t, of)
        counts_start = reducer == "max" and of.named["include_self"]
        if how != [end, reducer] or t.value(start).number != 0 or counts_start:
            raise Unfusable
        return terms

    try:
        powers, divisor = operands(node, "div")
        padded, end = sent_back(divisor) if isinstance(divisor, Node) else (node, None)
        total, epsilon = operands(padded, "add")
        scores, shift = operands(operands(powers, "exp")[0], "sub")
        largest, other_end = sent_back(shift) if isinstance(shift, Node) else (node, None)
        held = reduced(largest, "max", other_end)
        while held.name in ("detach", "alias"):
            held = held.args[0]
        matches = reduced(total, "sum", end) is powers and held is scores and other_end == end
    except Unfusable:
        return None
    return (scores, end) if matches and end is not None and epsilon == _SOFTMAX_EPSILON else None


@rule("div")
def _softmax_or_quotient(t: Translation, node: Node) -> Value:
    if (found := _softmax_scores(t, node)) is None:
        return divide(t, node)
    scores = t.out.on_rows(t.value(found[0]))
    return replace(scores, text=t.out.let(f"softmax({scores.text})", _OVER[found[1]]))
