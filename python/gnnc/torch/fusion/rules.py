"""What each of PyTorch's operators is in the language.

A rule gets the translation so far and a node, and gives the node's value or raises Unfusable.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import torch

from gnnc.torch.fusion.recording import Node, Unfusable, aten, refuse_span
from gnnc.torch.fusion.text import Value, Writer, constant, layout_of, literal, squeezed


class Translation(Protocol):
    out: Writer

    def value(self, given: Node | float) -> Value:
        """Of a float or bool tensor, or of a number."""

    def category(self, node: Node, bound: int) -> str:
        """The field that holds an integer for each row, which is below the bound."""


Rule = Callable[[Translation, Node], Value]
#: By the operator's name.
RULES: dict[str, Rule] = {}

_MOST_PIECES = 64
VIEWS = ("view", "_unsafe_view", "reshape", "_reshape_alias", "squeeze", "unsqueeze")
COPIES = ("alias", "clone", "contiguous", "lift_fresh", "_to_copy", "detach")


def rule(*names: str) -> Callable[[Rule], Rule]:
    def add(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return add


def unsupported(node: Node, how: str = "this form of") -> Unfusable:
    return Unfusable(f"gnnc does not know {how} `{node.name}`")


def result(
    t: Translation, node: Node, text: str, dims: Any, of: Sequence[Value], over: str = ""
) -> Value:
    """For an expression that has every number of a row, and the rows of its operands."""
    passes = {each.rows.passes for each in of if each.rows}
    if len(passes) > 1:
        raise Unfusable(f"`{node.name}` mixes the numbers of different rows")
    shape, rows = layout_of(node, max(passes, default=1))
    is_shared = not rows or (not over and all(each.is_shared for each in of))
    return Value(t.out.let(text, over), tuple(dims), shape, shape, rows, is_shared)


def row_axis(node: Node, value: Value, axis: int) -> int:
    """An axis within a row, from 0."""
    axis %= max(len(value.shape), 1)
    if value.rows and value.rows.axis == axis:
        raise unsupported(node, "across rows the operator")
    return axis


def _among_kept(shape: Sequence[int], axis: int) -> int:
    return sum(n != 1 for n in shape[:axis])


def elementwise(t: Translation, node: Node, form: str, *operands: Any) -> Value:
    values = [t.value(each) for each in operands]
    rank = len(node.shape)
    padded = [(1,) * (rank - len(each.stored)) + each.stored for each in values]
    stored = tuple(map(max, zip(*padded)))
    varying = [each for each in values if each.number is None]
    dims = varying[0].dims if len(varying) == 1 else squeezed(stored)
    texts = []
    for value, own in zip(values, padded):
        own = squeezed(own, stored)
        while len(own) > 1 and own[0] == 1:
            own = own[1:]
        texts.append(
            value.text if len(varying) == 1 or value.number is not None else value.reshaped(own)
        )
    return replace(result(t, node, form.format(*texts), dims, values), stored=stored)


_ALIKE = "abs sign exp log sqrt rsqrt sin cos acos tanh sigmoid relu silu"
_INFIX = {"mul": "*", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
# The braces take the operator's arguments by name. Where a function has a kink, the slope there is
# the one that PyTorch gives.
_FORMULAS = {
    **{name: f"{name}({{self}})" for name in _ALIKE.split()},
    **{name: f"{{self}} {sign} {{other}}" for name, sign in _INFIX.items()},
    "sgn": "sign({self})",
    "neg": "-{self}",
    "reciprocal": "1 / {self}",
    "pow": "{self} ^ {exponent}",
    "atan": "atan2({self}, 1)",
    "asin": "atan2({self}, sqrt((1 - {self}) * (1 + {self})))",
    "tan": "sin({self}) / cos({self})",
    "log2": f"log({{self}}) / {math.log(2)}",
    "log10": f"log({{self}}) / {math.log(10)}",
    "log1p": "where(abs({self}) < 0.02, "
    "{self} * (1 - {self} * (0.5 - {self} * (1 / 3 - {self} / 4))), log(1 + {self}))",
    "expm1": "tanh({self} / 2) * (exp({self}) + 1)",
    "log_sigmoid_forward": "-softplus(-{self})",
    "leaky_relu": "leaky_relu({self}, slope = {negative_slope})",
    "_prelu_kernel": "where({self} > 0, {self}, {self} * {weight})",
    "elu": "{scale} * where({self} > 0, {self}, {alpha} * elu({self} * {input_scale}))",
    "celu": "{alpha} * elu({self} / {alpha})",
    "softplus": "where({self} * {beta} > {threshold}, {self}, softplus({self} * {beta}) / {beta})",
    "mish": "{self} * tanh(softplus({self}))",
    "threshold": "where({self} <= {threshold}, {value}, {self})",
    "hardtanh": "where({self} <= {min_val}, {min_val}, "
    "where({self} >= {max_val}, {max_val}, {self}))",
    "clamp_min": "where({self} < {min}, {min}, {self})",
    "clamp_max": "where({self} > {max}, {max}, {self})",
    "maximum": "where({self} == {other}, {self} / 2 + {other} / 2, maximum({self}, {other}))",
    "minimum": "where({self} == {other}, {self} / 2 + {other} / 2, minimum({self}, {other}))",
    "where": "where({condition}, {self}, {other})",
    "masked_fill": "where({mask}, {value}, {self})",
    "isnan": "{self} != {self}",
    **dict.fromkeys(("logical_not", "bitwise_not"), "{self} == 0"),
    **dict.fromkeys(("logical_and", "bitwise_and"), "({self} != 0) * ({other} != 0)"),
    **dict.fromkeys(("logical_or", "bitwise_or"), "({self} != 0) + ({other} != 0) > 0"),
}


def formula(t: Translation, node: Node, form: str) -> Value:
    names = [name for name in node.named if f"{{{name}}}" in form]
    numbered = form.format(**{name: f"{{{at}}}" for at, name in enumerate(names)})
    return elementwise(t, node, numbered, *(node.named[name] for name in names))


@rule(*_FORMULAS)
def _by_formula(t: Translation, node: Node) -> Value:
    if node.pick:
        raise unsupported(node)
    return formula(t, node, _FORMULAS[node.name])


@rule("add", "sub", "rsub")
def _add(t: Translation, node: Node) -> Value:
    if node.dtype == torch.bool:
        return formula(t, node, _FORMULAS["logical_or"])
    first, second = ("{other}", "{self}") if node.name == "rsub" else ("{self}", "{other}")
    scale = "" if node.named["alpha"] == 1 else "{alpha} * "
    return formula(t, node, f"{first} {'+' if node.name == 'add' else '-'} {scale}{second}")


def divide(t: Translation, node: Node) -> Value:
    if node.named.get("rounding_mode"):
        raise unsupported(node)
    return formula(t, node, "{self} / {other}")


@rule("clamp")
def _clamp(t: Translation, node: Node) -> Value:
    form = "{self}" if node.named["min"] is None else _FORMULAS["clamp_min"]
    if node.named["max"] is not None:
        form = f"where({form} > {{max}}, {{max}}, {form})"
    return formula(t, node, form)


@rule("gelu")
def _gelu(t: Translation, node: Node) -> Value:
    if node.named["approximate"] == "none":
        return formula(t, node, "gelu({self})")
    inner = f"{2 * math.sqrt(2 / math.pi)} * ({{self}} + 0.044715 * {{self}} ^ 3)"
    return formula(t, node, f"{{self}} * sigmoid({inner})")


@rule("atan2")
def _angle(t: Translation, node: Node) -> Value:
    form = "atan2({self}, {other})"
    # PyTorch's sums never give -0, for which the angle would be pi.
    if node.named["other"].name in ("sum", "mm", "bmm"):
        form = f"where(({{self}} == 0) * ({{other}} == 0), 0, {form})"
    return formula(t, node, form)


def without_gradient(t: Translation, value: Value) -> Value:
    if value.number is not None:
        return value
    return replace(value, text=t.out.let(f"stop_gradient({value.text})"))


@rule(*COPIES)
def _copy(t: Translation, node: Node) -> Value:
    value = t.value(node.args[0])
    if node.dtype == torch.bool and node.args[0].dtype != torch.bool:
        return formula(t, node, "{self} != 0")
    return without_gradient(t, value) if node.name == "detach" else value


@rule(
    *(
        f"{a}{b}{c}"
        for b in ("zeros", "ones", "full")
        for a, c in (("", ""), ("new_", ""), ("", "_like"))
    )
)
@rule("zero", "fill", "scalar_tensor", "empty", "new_empty", "empty_like")
def _filled(t: Translation, node: Node) -> Value:
    given = (node.named[name] for name in ("fill_value", "value", "s") if name in node.named)
    number = next(given, int("ones" in node.name))
    if isinstance(number, Node):
        raise unsupported(node)
    return constant(bool(number) if node.dtype == torch.bool else number, *layout_of(node))


@rule("expand", "copy")
def _expand(t: Translation, node: Node) -> Value:
    value = t.value(node.named["src" if node.name == "copy" else "self"])
    shape, rows = layout_of(node, value.rows.passes if value.rows else 1)
    stored = (1,) * (len(shape) - len(value.stored)) + value.stored
    return replace(value, shape=shape, stored=stored, rows=rows)


@rule(*VIEWS)
def _reshape(t: Translation, node: Node) -> Value:
    if node.op is aten.view.dtype:
        raise unsupported(node)
    value = t.value(node.args[0])
    shape, rows = layout_of(node)
    if value.number is not None:
        return constant(value.number, shape, rows)
    if rows and value.rows:
        outer = math.prod(value.shape[: value.rows.axis]) * value.rows.passes
        passes, rest = divmod(outer, math.prod(shape[: rows.axis]))
        if rest or shape[rows.axis] % passes:
            raise Unfusable(f"`{node.name}` mixes the numbers of different rows")
        rows = rows._replace(passes=passes)
    return replace(t.out.whole(value), shape=shape, stored=shape, rows=rows)


@rule("permute", "transpose", "t")
def _permute(t: Translation, node: Node) -> Value:
    value = t.value(node.args[0])
    rank = len(value.shape)
    order = [axis % rank for axis in node.named.get("dims", range(rank))]
    if node.name != "permute" and rank > 1:
        first, second = node.named.get("dim0", 0), node.named.get("dim1", 1)
        order[first], order[second] = order[second], order[first]
    shape, rows = layout_of(node, value.rows.passes if value.rows else 1)
    stored = tuple(value.stored[axis] for axis in order)
    wanted = [axis for axis in order if value.stored[axis] != 1]
    now, text, dims = sorted(wanted), value.reshaped(squeezed(value.stored)), squeezed(stored)
    if now == wanted:
        text, dims = value.text, value.dims
    for at, axis in enumerate(wanted):
        if (other := now.index(axis)) != at:
            text = t.out.let(
                f"transpose({text})" if len(now) == 2 else f"transpose({text}, {at}, {other})"
            )
            now[at], now[other] = axis, now[at]
    return replace(value, text=text, dims=dims, shape=shape, stored=stored, rows=rows)


def _along(value: Value, axis: int) -> tuple[str, tuple[int, ...], int]:
    """The expression with its other axes of size 1 left out, its shape, and the axis in that."""
    dims = tuple(n for at, n in enumerate(value.shape) if n != 1 or at == axis) or (1,)
    return value.reshaped(dims), dims, _among_kept(value.shape, axis)


def _with(dims: Sequence[int], axis: int, size: int) -> tuple[int, ...]:
    return (*dims[:axis], size, *dims[axis + 1 :])


def take(t: Translation, node: Node, value: Value, axis: int, places: Sequence[int]) -> Value:
    """Some places of an axis within a row."""
    text, dims, at = _along(t.out.whole(value), row_axis(node, value, axis))
    if (
        not 0
        < len(places)
        <= (math.inf if isinstance(places, range) and places.step == 1 else _MOST_PIECES)
    ):
        raise unsupported(node)
    runs = [[places[0], places[0]]]
    for place in places:
        runs += [[place, place]] * (place != runs[-1][1])
        runs[-1][1] += 1
    parts = ", ".join(f"slice({text}, {start}, {stop}, axis = {at})" for start, stop in runs)
    text = parts if len(runs) == 1 else f"concat({parts}, axis = {at})"
    return result(t, node, text, _with(dims, at, len(places)), [value])


def _places(node: Node, size: int) -> range:
    if "index" in node.named:
        return range(size)[node.named["index"] :][:1]
    return range(size)[node.named["start"] : node.named["end"] : node.named["step"]]


@rule("slice", "select")
def _slice(t: Translation, node: Node) -> Value:
    value, axis = t.value(node.args[0]), node.named["dim"]
    if node.shape == node.args[0].shape:
        return value
    return take(t, node, value, axis, _places(node, value.shape[axis]))


@rule("flip")
def _flip(t: Translation, node: Node) -> Value:
    value = t.value(node.args[0])
    for axis in node.named["dims"]:
        value = take(t, node, value, axis, range(value.shape[axis])[::-1])
    return value


@rule("slice_scatter", "select_scatter")
def _replace_part(t: Translation, node: Node) -> Value:
    if node.shape == node.args[1].shape:
        return t.value(node.args[1])
    whole, part = (t.out.whole(t.value(each)) for each in node.args[:2])
    text, dims, at = _along(whole, row_axis(node, whole, node.named["dim"]))
    places = _places(node, dims[at])
    if places.step != 1:
        raise unsupported(node)
    before = [f"slice({text}, 0, {places.start}, axis = {at})"] * (places.start > 0)
    after = [f"slice({text}, {places.stop}, {dims[at]}, axis = {at})"] * (places.stop < dims[at])
    parts = [*before, part.reshaped(_with(dims, at, len(places))), *after]
    text = f"concat({', '.join(parts)}, axis = {at})" if before or after else parts[0]
    return result(t, node, text, dims, [whole, part])


@rule("cat")
def _concatenate(t: Translation, node: Node) -> Value:
    values = [t.out.whole(t.value(each)) for each in node.args[0] if 0 not in each.shape]
    axis = row_axis(node, values[0], node.named["dim"])
    texts, dims, places = zip(*(_along(each, axis) for each in values))
    joined = _with(dims[0], places[0], sum(each.shape[axis] for each in values))
    text = texts[0] if len(texts) == 1 else f"concat({', '.join(texts)}, axis = {places[0]})"
    return result(t, node, text, joined, values)


@rule("sum", "mean", "amax", "amin", "max", "min", "logsumexp", "linalg_vector_norm")
def _fold(t: Translation, node: Node) -> Value:
    named = node.named
    if node.pick or "other" in named:
        raise unsupported(node, "the indices that come from")
    value = t.out.whole(t.value(node.args[0]))
    given = named.get("dim")
    axes = [given] if isinstance(given, int) else given or range(len(value.shape))
    axes = sorted({axis % len(value.shape) for axis in axes} if value.shape else ())
    function, power = node.name.removeprefix("a"), named.get("ord")
    across = value.rows if value.rows and value.rows.axis in axes else None
    if across:
        refuse_span(across.set)
        value = t.out.on_rows(value)
    dims = squeezed(value.shape)
    text = value.reshaped(dims)
    wide = [_among_kept(value.shape, axis) for axis in axes if value.shape[axis] != 1]
    if power is not None:
        if power not in (1, 2, math.inf) or (power == 2 and across):
            raise unsupported(node)
        function = {1: "sum", 2: "norm", math.inf: "max"}[power]
        text = text if power == 2 and wide else f"abs({text})"
    for at in wide:
        text, dims = f"{function}({text}, axis = {at})", _with(dims, at, 1)
    if across:
        text = f"{function}({text}, over = {across.set})"
    return result(t, node, text, dims, [] if across else [value])


@rule("_softmax", "_log_softmax", "_safe_softmax")
def _softmax(t: Translation, node: Node) -> Value:
    value, function = (
        t.out.whole(t.value(node.args[0])),
        "log_softmax" if "log" in node.name else "softmax",
    )
    axis = node.named["dim"] % max(len(value.shape), 1)
    if value.rows and value.rows.axis == axis and value.shape[axis] == 1:
        refuse_span(value.rows.set)
        value = t.out.on_rows(value)
        return replace(
            value,
            text=t.out.let(f"{function}({value.text}, over = {value.rows and value.rows.set})"),
        )
    text, dims, at = _along(value, row_axis(node, value, axis))
    return result(t, node, f"{function}({text}, axis = {at})", dims, [value])


@rule("linalg_cross")
def _cross(t: Translation, node: Node) -> Value:
    a, b = (t.out.whole(t.value(each)) for each in node.args[:2])
    if a.shape != b.shape:
        raise unsupported(node)
    axis = row_axis(node, a, node.named["dim"])
    (left, dims, at), (right, *_) = _along(a, axis), _along(b, axis)
    return result(t, node, f"cross({left}, {right}, axis = {at})", dims, [a, b])


@rule("mm", "bmm")
def _product(t: Translation, node: Node) -> Value:
    a, b = (t.out.whole(t.value(each)) for each in node.args)
    row_axis(node, a, -1)
    labels = [each[-len(a.shape) :] for each in ("bik", "bkj", "bij")]
    shapes = (a.shape, b.shape, layout_of(node)[0])
    left, right, out = ("".join(c for c, n in zip(*pair) if n != 1) for pair in zip(labels, shapes))
    if a.shape[-1] == 1:
        return elementwise(t, node, "{} * {}", *node.args)
    first, second = (each.reshaped(squeezed(each.shape)) for each in (a, b))
    if not out:
        text = f"dot({first}, {second})"
    elif right == "kj":
        text = f"{first} @ {second}"
    else:
        text = f'einsum("{left},{right}->{out}", {first}, {second})'
    return result(t, node, text, squeezed(shapes[2]), [a, b])


@rule("bernoulli", "rand_like", "randn_like", "rand", "randn")
def _draw(t: Translation, node: Node) -> Value:
    shape, rows = layout_of(node)
    if not rows or rows.set != "edge" or node.named.get("generator"):
        raise unsupported(node)
    dims = squeezed(shape)
    if node.name != "bernoulli":
        text = f"{'normal' if 'randn' in node.name else 'uniform'}(edge, {list(dims)})"
    elif isinstance(node.named.get("p"), float):
        text = f"coin(edge, {literal(node.named['p'])}, {list(dims)})"
    else:
        text = f"coin(edge, {t.out.whole(t.value(node.args[0])).reshaped(dims)}, {list(dims)})"
    return result(t, node, text, dims, [], "edge")
