"""The meaning of each op of dialect/GnnModelOps.td.

An array's first axis is its rows, and a shared value has one row. A rule returns the op's value
and, for each operand, a function from the result's gradient to the operand's. The evaluator
sums that gradient over whatever was broadcast.
"""

import math
import string

import numpy as np

from reference.built import places_in_groups
from reference.dataset import NOTHING, may_be_unseen
from reference.draws import random_bits
from reference.functions import FUNCTIONS, chain, exp_diff
from reference.sets import codomain
from reference.times import apply_to_times

RULES = {}
REDUCERS = {"sum": np.add, "max": np.maximum, "min": np.minimum, "logsumexp": np.logaddexp}


def rule(function):
    RULES[function.__name__.removeprefix("_")] = function
    return function


def align(*arrays):
    """Gives arrays the same rank, so that their shapes broadcast from the right."""
    rank = max(array.ndim for array in arrays)
    return [a.reshape(a.shape[:1] + (1,) * (rank - a.ndim) + a.shape[1:]) for a in arrays]


def _combine(reducer, values, index, groups):
    """Combines the rows that have the same index. An empty group gives 0."""
    order = np.argsort(index, kind="stable")
    order = order[index[order] != NOTHING]
    present, starts = np.unique(index[order], return_index=True)
    result = np.zeros((groups, *values.shape[1:]))
    if len(order):
        result[present] = reducer.reduceat(values[order], starts)
    return result


def combine_by(step, reducer, values, mapping):
    groups = step.data.size(codomain(mapping))
    return _combine(reducer, values, step.data.index(mapping), groups)


def spread_by(step, values, mapping):
    """The adjoint of a sum: a row in no group gets 0."""
    spread = step.data.gather(values, mapping)
    spread[step.data.index(mapping) == NOTHING] = 0
    return spread


@rule
def _constant(op, step):
    numbers = np.array(op.arguments[0], dtype=float)
    return (np.resize(numbers, (1, *op.type.shape)),)


@rule
def _field(op, step):
    if op.attributes.get("from_times"):
        function, *operands = op.arguments[0][1:-1].split()
        times = [step.data.times(op.type.set, operand) for operand in operands]
        return (apply_to_times(function, times),)
    return (step.data.rows(op.type.set).fields[op.arguments[0]],)


@rule
def _param(op, step):
    return (step.weights[op.arguments[0]].reshape(step.shape(op.type)),)


RULES["statistic"] = _param


@rule
def _count(op, step):
    mapping = op.arguments[-1]
    return (combine_by(step, np.add, np.ones((len(step.data.index(mapping)), 1)), mapping),)


@rule
def _index(op, step):
    (mapping,) = op.arguments
    numbers = step.data.index(mapping).astype(float)[:, None]
    return (np.where(numbers < 0, np.nan, numbers) if may_be_unseen(mapping) else numbers,)


def _bits(op, step, stream):
    ids = step.data.ids(op.type.set)
    return random_bits(step.key, stream, ids, math.prod(op.type.shape)).reshape(step.shape(op.type))


@rule
def _uniform(op, step):
    return (((_bits(op, step, *op.arguments) >> 9) + 0.5) / 2**23,)


@rule
def _phase(op, step):
    return (np.full((1, 1), float(step.epoch if op.arguments == ["epoch"] else step.training)),)


@rule
def _images(op, step):
    return (step.data.rows(op.type.set).maps["images"].astype(float),)


@rule
def _rank(op, step, x):
    keys = np.where(np.isnan(x), -np.inf, np.maximum(-x, np.finfo(float).min))
    return (places_in_groups(step.data.index(*op.arguments), keys[:, 0]).astype(float)[:, None],)


@rule
def _variable(op, step, x):
    return x, lambda g: g


@rule
def _held(op, step):
    """This op and the next are not the dialect's: derivatives.py makes them."""
    return tuple(op.arguments)


@rule
def _spread(op, step, x):
    (mapping,) = op.arguments
    return spread_by(step, x, mapping), lambda g: combine_by(step, np.add, g, mapping)


@rule
def _gather(op, step, x):
    (mapping,) = op.arguments
    return step.data.gather(x, mapping), lambda g: combine_by(step, np.add, g, mapping)


@rule
def _reduce(op, step, x):
    kind, mapping = op.arguments
    result = combine_by(step, REDUCERS[kind], x, mapping)

    def to_first_winner(g):
        place = np.argsort(step.data.tie_order(step.types[op.operands[0]].set))
        place, _ = align(place, x)
        ties = np.where(x == step.data.gather(result, mapping), place, np.inf)
        first = step.data.gather(combine_by(step, np.minimum, ties, mapping), mapping)
        return np.where(place == first, spread_by(step, g, mapping), 0)

    if kind == "logsumexp":
        return result, lambda g: chain(spread_by(step, g, mapping), _weights(step, x, mapping))
    return result, (lambda g: spread_by(step, g, mapping)) if kind == "sum" else to_first_winner


def _of_group(step, reducer, values, mapping):
    return step.data.gather(combine_by(step, reducer, values, mapping), mapping)


def _weights(step, x, mapping):
    powers = exp_diff(x, _of_group(step, np.maximum, x, mapping))
    return chain(powers, 1 / _of_group(step, np.add, powers, mapping))


@rule
def _softmax(op, step, x):
    (mapping,) = op.arguments
    weights = _weights(step, x, mapping)

    def pull(g):
        # The difference may cancel, and then the rounding of the sum is all that is left.
        mean = step.round(combine_by(step, np.add, chain(g, weights), mapping))
        return chain(g - step.data.gather(mean, mapping), weights)

    return weights, pull


@rule
def _total(op, step, x):
    return x.sum(axis=0, keepdims=True), lambda g: np.broadcast_to(g, x.shape)


@rule
def _reshape(op, step, x):
    return x.reshape(step.shape(op.type)), lambda g: g.reshape(x.shape)


RULES["regroup"] = _reshape


@rule
def _apply(op, step, *inputs):
    value, *slopes = FUNCTIONS[op.arguments[0]]
    inputs = align(*inputs)

    def through(slope):
        def pull(g):
            # The slope of a branch that is not picked is exactly 0, even for an infinite gradient.
            factor = slope(*inputs)
            return np.where(factor, g, 0.0) if op.arguments[0] == "where" else chain(g, factor)

        return pull

    return value(*inputs), *map(through, slopes)


def _einsum(a, a_axes, b, b_axes, axes, keep_rows):
    """Contracts within each row, and over the rows too unless they are kept."""
    letters = dict(zip({*a_axes, *b_axes}, string.ascii_lowercase))

    def spell(labels, rows):
        return "Z" * rows + "".join(letters[label] for label in labels)

    operands, terms = [], []
    for array, labels in ((a, a_axes), (b, b_axes)):
        array = array if labels else array.reshape(len(array))
        operands.append(array[0] if len(array) == 1 else array)
        terms.append(spell(labels, len(array) != 1))
    rows = keep_rows and "Z" in "".join(terms)
    result = np.einsum(f"{','.join(terms)}->{spell(axes, rows)}", *operands, optimize=True)
    result = result if rows else result[None]
    return result if axes else result[:, None]


@rule
def _contract(op, step, a, b):
    a_axes, b_axes, axes = op.arguments

    def toward(x, x_axes, other, other_axes):
        def product(g, factor):
            return _einsum(g, axes, factor, other_axes, x_axes, len(x) != 1)

        def pull(g):
            finite = np.isfinite(other)
            if finite.all():
                return product(g, other)
            spoilt = product(1.0 * (g != 0), 1.0 * ~finite) > 0
            return np.where(spoilt, np.nan, product(g, np.where(finite, other, 0)))

        return pull

    result = _einsum(a, a_axes, b, b_axes, axes, op.type.set is not None)
    return result, toward(a, a_axes, b, b_axes), toward(b, b_axes, a, a_axes)


@rule
def _fold(op, step, x):
    kind, axis = op.arguments
    result = REDUCERS[kind].reduce(x, axis=axis + 1, keepdims=True)
    if kind == "sum":
        return result, lambda g: np.broadcast_to(g, x.shape)
    if kind == "logsumexp":
        powers = exp_diff(x, x.max(axis=axis + 1, keepdims=True))
        return result, lambda g: chain(g, chain(powers, 1 / powers.sum(axis + 1, keepdims=True)))
    ties = x == result
    return result, lambda g: np.where(ties, g / ties.sum(axis=axis + 1, keepdims=True), 0)


@rule
def _transpose(op, step, x):
    order = [0, *(axis + 1 for axis in op.arguments[0])]
    return x.transpose(order), lambda g: g.transpose(np.argsort(order))


@rule
def _broadcast(op, step, x):
    return np.add(*align(x, np.zeros(step.shape(op.type)))), lambda g: g


def _along(axis, start, size):
    return (slice(None),) * (axis + 1) + (slice(start, start + size),)


@rule
def _concat(op, step, *inputs):
    (axis,) = op.arguments
    rows = step.data.size(op.type.set)
    sizes = [x.shape[axis + 1] for x in inputs]
    parts = [_along(axis, sum(sizes[:i]), size) for i, size in enumerate(sizes)]
    result = np.concatenate([np.broadcast_to(x, (rows, *x.shape[1:])) for x in inputs], axis + 1)
    return result, *(lambda g, part=part: g[part] for part in parts)


@rule
def _slice(op, step, x):
    axis, start = op.arguments
    part = _along(axis, start, op.type.shape[axis])

    def pad(g):
        padded = np.zeros(x.shape)
        padded[part] = g
        return padded

    return x[part], pad


@rule
def _dropout(op, step, x):
    rate, stream = op.arguments
    if not step.training:
        return x, lambda g: g
    bits = _bits(op, step, stream)
    factor = np.where(bits >= math.floor(rate * 2**32), np.float64(1) / (1 - rate), 0)
    return x * factor, lambda g: g * factor


@rule
def _batch_norm(op, step, x):
    counted = step.data.counted(op.type.set, step.program.counted)
    if not step.training or counted.sum() < 2:
        mean, variance = (step.weights[f"{op.arguments[0]}.{key}"] for key in ("mean", "var"))
        scale = 1 / np.sqrt(variance + 1e-5)
        return (x - mean) * scale, lambda g: g * scale
    # All rows share the statistics' errors, which do not average out where the gradient cancels.
    scale = step.round(1 / np.sqrt(x[counted].var(axis=0) + 1e-5), in_f32=True)
    y = (x - step.round(x[counted].mean(axis=0), in_f32=True)) * scale
    share, _ = align(counted / counted.sum(), x)
    return y, lambda g: (g - share * (g.sum(axis=0) + y * (g * y).sum(axis=0))) * scale
