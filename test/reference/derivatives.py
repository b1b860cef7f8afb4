"""The language's `gradient`, as more ops of the step, so that it can be differentiated again.

These formulas are apart from those in rules.py, which work on arrays, and tests compare the two.
"""

import math

import numpy as np

from reference.program import Type
from reference.sets import codomain


def _operator(function, swapped=False):
    return lambda a, b: a.apply(function, *((b, a) if swapped else (a, b)))


class Symbol:
    """A value of a step. Arithmetic on it adds ops to that step, which runs them at once."""

    def __init__(self, step, name):
        self.step, self.name = step, name
        self.set, self.shape = self.type = step.types[name]
        self.array = step.values[name]

    def op(self, name, rows, shape, operands, *arguments):
        names = [operand.name for operand in operands]
        return Symbol(self.step, self.step.add(name, Type(rows, tuple(shape)), names, arguments))

    def held(self, array, rows=None):
        """Numbers that have no gradient."""
        return self.op("held", rows, array.shape[1:], [], array)

    def apply(self, function, *operands):
        operands = [
            each if isinstance(each, Symbol) else self.held(np.full((1, 1), float(each)))
            for each in operands
        ]
        rows = next((each.set for each in operands if each.set), None)
        shape = np.broadcast_shapes(*(each.shape for each in operands))
        return self.op("apply", rows, shape, operands, function)

    def __call__(self, function, *others):
        return self.apply(function, self, *others)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)

    def __neg__(self):
        return self("neg")

    def as_type(self, op_name, like, *arguments):
        return self.op(op_name, like.set, like.shape, [self], *arguments)

    def total(self):
        return self.op("total", None, self.shape, [self])

    def sum_along(self, axis):
        shape = (*self.shape[:axis], 1, *self.shape[axis + 1 :])
        return self.op("fold", self.set, shape, [self], "sum", axis)

    def sum_by(self, mapping):
        return self.op("reduce", codomain(mapping), self.shape, [self], "sum", mapping)

    def spread(self, mapping, rows):
        return self.op("spread", rows, self.shape, [self], mapping)

    def sum_to(self, like):
        """The adjoint of broadcasting `like`."""
        value = self.total() if self.set and not like.set else self
        for axis, size in enumerate((1,) * (len(self.shape) - len(like.shape)) + like.shape):
            if size != value.shape[axis]:
                value = value.sum_along(axis)
        return value if value.type == like.type else value.as_type("reshape", like)


def _bell(x):
    return (-0.5 * x * x)("exp") / math.sqrt(2 * math.pi)


def _wins(a, b):
    return a("gt", b) + 0.5 * a("eq", b)


def _logistic_slope(x):
    return x("sigmoid") * (-x)("sigmoid")


def _angle_slope(y, x):
    return x("chain", 1 / (x * x + y * y))


# For each function and operand: its slope, or None where it passes no gradient on.
SLOPES = {
    "neg": [lambda x: -1],
    "abs": [lambda x: x("sign")],
    "exp": [lambda x: x("exp")],
    "log": [lambda x: 1 / x],
    "log1p": [lambda x: 1 / (1 + x)],
    "sqrt": [lambda x: 0.5 * x("rsqrt")],
    "rsqrt": [lambda x: -0.5 * x("rsqrt") / x],
    "sin": [lambda x: x("cos")],
    "cos": [lambda x: -x("sin")],
    "acos": [lambda x: -((1 - x) * (1 + x))("rsqrt")],
    "atan2": [_angle_slope, lambda y, x: -_angle_slope(x, y)],
    "tanh": [lambda x: 4 * _logistic_slope(2 * x)],
    "sigmoid": [_logistic_slope],
    "relu": [lambda x: x("gt", 0)],
    "elu": [lambda x: x("gt", 0)("where", 0, x)("exp")],
    "gelu": [lambda x: x("normal_cdf") + x * _bell(x)],
    "normal_cdf": [_bell],
    "silu": [lambda x: x("sigmoid") + x * _logistic_slope(x)],
    "softplus": [lambda x: x("sigmoid")],
    "finite": [lambda x: x("abs")("lt", math.inf)],
    "add": [lambda a, b: 1, lambda a, b: 1],
    "sub": [lambda a, b: 1, lambda a, b: -1],
    "mul": [lambda a, b: b, lambda a, b: a],
    "div": [lambda a, b: 1 / b, lambda a, b: -a / b / b],
    "pow": [lambda a, b: b("chain", a("pow", b - 1)), lambda a, b: a("pow", b)("chain", a("log"))],
    "maximum": [_wins, lambda a, b: _wins(b, a)],
    "minimum": [lambda a, b: _wins(b, a), _wins],
    "leaky_relu": [
        lambda x, slope: x("gt", 0)("where", 1, slope),
        lambda x, slope: x("gt", 0)("where", 0, x),
    ],
    "exp_diff": [lambda a, b: a("exp_diff", b), lambda a, b: -a("exp_diff", b)],
    "chain": [lambda g, d: d, lambda g, d: g],
    "surrogate": [None, lambda a, b: 1],
    "sign": [None],
    "stop_gradient": [None],
    **{name: [None, None] for name in ("lt", "le", "gt", "ge", "eq", "ne")},
}


def _through_apply(op, g, side, inputs):
    (function,) = op.arguments
    if function == "where":
        return inputs[0]("where", *((g, 0) if side == 1 else (0, g))) if side else None
    slope = SLOPES[function][side]
    if slope is None:
        return None
    factor = slope(*inputs)
    return g if factor == 1 else g("chain", factor)


def _through_contract(op, g, side, inputs):
    x, other = inputs[side], inputs[1 - side]
    axes = op.arguments[2], op.arguments[1 - side], op.arguments[side]
    return g.op("contract", x.set, x.shape, [g, other], *axes)


def _fixed_slopes(op, x, y):
    """Of an op that is linear near this point, and reads each number once."""
    return x.held(x.step.pull(op, 0, np.ones(y.array.shape)), x.set)


def _through_reduce(op, g, x, y):
    kind, mapping = op.arguments
    each = g.spread(mapping, x.set)
    if kind == "logsumexp":
        return each("chain", x.as_type("softmax", x, mapping))
    return each if kind == "sum" else _fixed_slopes(op, x, y)("where", each, 0)


def _through_fold(op, g, x, y):
    kind, axis = op.arguments
    if kind == "logsumexp":
        powers = x("exp_diff", x.held(x.array.max(axis + 1, keepdims=True), x.set))
        return g("chain", powers("chain", 1 / powers.sum_along(axis)))
    return g.as_type("broadcast", x) if kind == "sum" else _fixed_slopes(op, x, y)("chain", g)


def _through_softmax(op, g, x, y):
    (mapping,) = op.arguments
    return (g - g("chain", y).sum_by(mapping).spread(mapping, x.set))("chain", y)


def _through_slice(op, g, x, y):
    axis, start = op.arguments

    def zeros(size):
        return x.held(np.zeros((1, *x.shape[:axis], size, *x.shape[axis + 1 :])))

    parts = zeros(start), g, zeros(x.shape[axis] - start - y.shape[axis])
    return g.op("concat", x.set, x.shape, parts, axis)


def _through_concat(op, g, side, inputs):
    (axis,) = op.arguments
    start = sum(earlier.shape[axis] for earlier in inputs[:side])
    return g.op("slice", g.set, inputs[side].shape, [g], axis, start)


def _through_batch_norm(op, g, x, y):
    counted = x.step.data.counted(x.set, x.step.program.counted)
    if not x.step.training or counted.sum() < 2:
        return g * _fixed_slopes(op, x, y)
    share = x.held((counted / counted.sum())[:, None], x.set)
    centred = x - (share * x).total()
    scale = ((share * centred * centred).total() + 1e-5)("rsqrt")
    return (g - share * (g.total() + y * (g * y).total())) * scale


# From the op, the gradient in its result, its operand and its result.
OF_ONE_OPERAND = {
    "variable": lambda op, g, x, y: g,
    "broadcast": lambda op, g, x, y: g,
    "rank": lambda op, g, x, y: None,
    "gather": lambda op, g, x, y: g.sum_by(*op.arguments),
    "spread": lambda op, g, x, y: g.sum_by(*op.arguments),
    "total": lambda op, g, x, y: g.as_type("broadcast", x),
    "reshape": lambda op, g, x, y: g.as_type("reshape", x),
    "regroup": lambda op, g, x, y: g.as_type("regroup", x),
    "transpose": lambda op, g, x, y: g.as_type("transpose", x, np.argsort(*op.arguments)),
    "dropout": lambda op, g, x, y: g * _fixed_slopes(op, x, y),
    "reduce": _through_reduce,
    "fold": _through_fold,
    "softmax": _through_softmax,
    "slice": _through_slice,
    "batch_norm": _through_batch_norm,
}
# From the op, the gradient in its result, the number of an operand, and all of them.
OF_SEVERAL = {"apply": _through_apply, "contract": _through_contract, "concat": _through_concat}


def add_gradient(step, of, variable):
    """Adds the ops of the derivative of one value's sum in another. Gives the result's name."""
    reached, path = {variable}, []
    for op in step.ops:
        if op.result and reached.intersection(op.operands):
            reached.add(op.result)
            path.append(op)
    seed, wanted = Symbol(step, of), Symbol(step, variable)
    gradients = {of: seed.held(np.ones(seed.array.shape), seed.set)}
    for op in reversed(path):
        if (g := gradients.pop(op.result, None)) is None:
            continue
        inputs = [Symbol(step, name) for name in op.operands]
        for side, x in enumerate(inputs):
            if x.name not in reached:
                continue
            if op.name in OF_SEVERAL:
                share = OF_SEVERAL[op.name](op, g, side, inputs)
            else:
                share = OF_ONE_OPERAND[op.name](op, g, x, Symbol(step, op.result))
            if share is not None:
                share = share.sum_to(x)
                gradients[x.name] = gradients[x.name] + share if x.name in gradients else share
    return (gradients.get(variable) or wanted.held(np.zeros(wanted.array.shape), wanted.set)).name
