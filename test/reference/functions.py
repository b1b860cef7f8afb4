"""The elementwise functions of `gnn.apply`: each one's value and its slope in each operand."""

import math

import numpy as np

_erfc = np.vectorize(math.erfc, otypes=[float])


def _sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def _normal_cdf(x):
    return _erfc(-x / math.sqrt(2)) / 2


def _normal_pdf(x):
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def _gated(x, gate):
    """The gate closes faster than x falls."""
    return np.where(x == -np.inf, -0.0, x * gate)


def exp_diff(a, b):
    return np.where(a == -np.inf, 0.0, np.exp(a - b))


def chain(gradient, slope):
    """A product in which a gradient of 0 stays 0, whatever the slope."""
    return np.where(gradient == 0, 0.0, gradient * slope)


def _angle_slope(y, x):
    return chain(x, 1 / (x * x + y * y))


def _wins(a, b):
    return (a > b) + 0.5 * (a == b)


def _zero(*_):
    return 0.0


def _one(*_):
    return 1.0


def _comparison(test):
    return (lambda a, b: test(a, b).astype(float), _zero, _zero)


FUNCTIONS = {
    "neg": (np.negative, lambda x: -1.0),
    "abs": (np.abs, np.sign),
    "sign": (lambda x: np.where(x == 0, x, np.sign(x)), _zero),
    "exp": (np.exp, np.exp),
    "log": (np.log, np.reciprocal),
    "log1p": (np.log1p, lambda x: 1 / (1 + x)),
    "sqrt": (np.sqrt, lambda x: 0.5 / np.sqrt(x)),
    "rsqrt": (lambda x: 1 / np.sqrt(x), lambda x: -0.5 / (x * np.sqrt(x))),
    "sin": (np.sin, np.cos),
    "cos": (np.cos, lambda x: -np.sin(x)),
    "acos": (np.arccos, lambda x: -1 / np.sqrt((1 - x) * (1 + x))),
    "atan2": (np.arctan2, _angle_slope, lambda y, x: -_angle_slope(x, y)),
    "tanh": (np.tanh, lambda x: 4 * _sigmoid(2 * x) * _sigmoid(-2 * x)),
    "sigmoid": (_sigmoid, lambda x: _sigmoid(x) * _sigmoid(-x)),
    "relu": (lambda x: np.where(x < 0, 0, x), lambda x: x > 0),
    "elu": (lambda x: np.where(x > 0, x, np.expm1(x)), lambda x: np.where(x > 0, 1, np.exp(x))),
    "gelu": (lambda x: _gated(x, _normal_cdf(x)), lambda x: _normal_cdf(x) + x * _normal_pdf(x)),
    "silu": (lambda x: _gated(x, _sigmoid(x)), lambda x: _sigmoid(x) * (1 + x * _sigmoid(-x))),
    "softplus": (lambda x: np.logaddexp(0, x), _sigmoid),
    "stop_gradient": (lambda x: x, _zero),
    "finite": (lambda x: np.where(np.isfinite(x), x, 0), np.isfinite),
    "add": (np.add, _one, _one),
    "sub": (np.subtract, _one, lambda a, b: -1.0),
    "mul": (np.multiply, lambda a, b: b, lambda a, b: a),
    "div": (np.divide, lambda a, b: 1 / b, lambda a, b: -a / (b * b)),
    "pow": (np.power, lambda a, b: chain(b, a ** (b - 1)), lambda a, b: chain(a**b, np.log(a))),
    "maximum": (np.maximum, _wins, lambda a, b: _wins(b, a)),
    "minimum": (np.minimum, lambda a, b: _wins(b, a), _wins),
    "leaky_relu": (
        lambda x, slope: np.where(x > 0, x, slope * x),
        lambda x, slope: np.where(x > 0, 1, slope),
        lambda x, slope: np.where(x > 0, 0, x),
    ),
    "exp_diff": (exp_diff, exp_diff, lambda a, b: -exp_diff(a, b)),
    "chain": (chain, lambda g, d: d, lambda g, d: g),
    "surrogate": (lambda a, b: a + np.zeros(np.shape(b)), _zero, _one),
    # The evaluator's own, for the slope of `gelu`.
    "normal_cdf": (_normal_cdf, _normal_pdf),
    "lt": _comparison(np.less),
    "le": _comparison(np.less_equal),
    "gt": _comparison(np.greater),
    "ge": _comparison(np.greater_equal),
    "eq": _comparison(np.equal),
    "ne": _comparison(np.not_equal),
    "where": (
        lambda c, a, b: np.where(c != 0, a, b),
        _zero,
        lambda c, a, b: c != 0,
        lambda c, a, b: c == 0,
    ),
}

# The values of the functions that only passes make.
INTERNAL = {
    "log_add_exp": np.logaddexp,
    "exp_sub": lambda a, b: np.exp(a - b),
    "chain_div": lambda g, divisor: np.where(g == 0, 0.0, g / divisor),
    "sigmoid_slope": FUNCTIONS["sigmoid"][1],
    "silu_slope": FUNCTIONS["silu"][1],
    "gelu_slope": FUNCTIONS["gelu"][1],
    "div_slope": FUNCTIONS["div"][2],
    "base_slope": FUNCTIONS["pow"][1],
    "exponent_slope": FUNCTIONS["pow"][2],
    "atan2_slope": _angle_slope,
    "held_mul": np.multiply,
    "held_div": np.divide,
}

# These give one of their operands, up to its sign, or a whole number: they never round.
EXACT = {"neg", "abs", "sign", "relu", "stop_gradient", "finite", "maximum", "minimum", "where"}
EXACT |= {"surrogate"}
