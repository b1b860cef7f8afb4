"""Works out the results of the programs and functions that passes make, in float64.

It takes no gradient itself. Where a program has a backward pass, that is just more ops.
"""

from dataclasses import dataclass, field

import numpy as np

from reference.draws import random_key
from reference.functions import FUNCTIONS, INTERNAL, exp_diff
from reference.program import Op, lines_of
from reference.rules import REDUCERS, RULES, align, combine_by

ARGUMENTS = ("field", "param", "statistic", "input")
VALUES = {name: value for name, (value, *_) in FUNCTIONS.items()} | INTERNAL
# What a gradient takes each of these to be, given the operands and those at the point in question.
HELD = {
    "stop_gradient": lambda now, fixed: fixed[0],
    "surrogate": lambda now, fixed: fixed[0] + now[1] - fixed[1],
    "held_mul": lambda now, fixed: now[0] * fixed[1],
    "held_div": lambda now, fixed: now[0] / fixed[1],
}


@dataclass
class Entry:
    """A program or a function. Arguments and results are known by (kind, name)."""

    role: str
    title: str
    # {(kind, name): type}
    arguments: dict = field(default_factory=dict)
    # A function's arguments and results become ops, as a program's are.
    ops: list = field(default_factory=list)


def _key(op):
    """An input that has no name is known by its kind."""
    return op.arguments[0] if op.name == "input" else op.name, op.arguments[-1]


def _signature(lines):
    """Reads up to a function's body. Gives an op for each argument, and the results' keys."""
    ops, keys = [], []
    for source, line in lines:
        name = line.results()
        key = line.take(), line.item()
        line.take(":")
        if name:
            kind = "field" if key[0] in ("label", "from_times") else key[0]
            ops.append(Op("input", name[0], arguments=[kind, key[1]], type=line.item()))
        else:
            keys.append(key)
        if source.endswith("{"):
            break
    return ops, keys


def _block(lines):
    ops = []
    for source, line in lines:
        if source.startswith("}"):
            return ops
        if "gnn.kernel" in source:
            results = line.results()
            operands = [token for token in reversed(line.tokens) if token.startswith("%")]
            names = reversed(next(lines)[1].tokens) if operands else ()
            inner = [token for token in names if token.startswith("%")]
            ops.append(
                Op("kernel", results[0], operands, [inner, _block(lines)], others=results[1:])
            )
        else:
            ops.append(line.op())
    raise ValueError("a block has no end")


def parse_entries(text, roles):
    """Those of a module that have one of the roles."""
    entries, lines = [], lines_of(text)
    for source, _ in lines:
        kind, role, *_ = *source.split(), "", ""
        if kind not in ("gnn.program", "gnn.function") or role not in roles:
            continue
        entry = Entry(role, source.split('"')[1] if '"' in source else "")
        if kind == "gnn.program":
            entry.ops = _block(lines)
        else:
            entry.ops, keys = _signature(lines)
            *body, last = _block(lines)
            entry.ops += body
            entry.ops += [Op("result", None, [v], list(k)) for k, v in zip(keys, last.operands)]
        entry.arguments = {_key(op): op.type for op in entry.ops if op.name in ARGUMENTS}
        entries.append(entry)
    return entries


class Run:
    """`given` has the arguments. With `around`, another run of the same entry, what takes no
    gradient keeps the value that it had there."""

    def __init__(self, entry, data, given, around=None):
        self.data, self.given, self.around = data, given, around
        self.training, self.key = True, random_key(0, 0)
        self.types, self.results = {}, {}
        self.values = {}
        with np.errstate(all="ignore"):
            self._run(entry.ops, self.values)

    def shape(self, value_type):
        return (self.data.size(value_type.set), *value_type.shape)

    def _run(self, ops, values):
        for op in ops:
            inputs = [values[name] for name in op.operands]
            if op.name == "yield":
                return inputs
            if op.name == "result":
                self.results[tuple(op.arguments)] = inputs[0]
                continue
            made = self._compute(op, inputs)
            assert not op.type or made[0].shape == self.shape(op.type), f"{op}: {made[0].shape}"
            values.update(zip([op.result, *op.others], made, strict=True))
        return None

    def _compute(self, op, inputs):
        if op.name in ARGUMENTS:
            return [self.given[_key(op)].reshape(self.shape(op.type))]
        if own := getattr(self, f"_{op.name}_op", None):
            return own(op, *inputs)
        return RULES[op.name](op, self, *inputs)[:1]

    def _kernel_op(self, op, *inputs):
        names, body = op.arguments
        return self._run(body, dict(zip(names, inputs, strict=True)))

    def _apply_op(self, op, *inputs):
        (name,) = op.arguments
        if self.around and name in HELD:
            fixed = align(*(self.around.values[each] for each in op.operands))
            value = HELD[name](align(*inputs), fixed)
        else:
            value = VALUES[name](*align(*inputs))
        return [np.broadcast_to(value, self.shape(op.type))]

    def _store_op(self, op, x):
        return [x]

    def _mask_op(self, op):
        return RULES["dropout"](op, self, np.ones(self.shape(op.type)))[:1]

    def _extremum_op(self, op, x):
        kind, mapping = op.arguments
        best = combine_by(self, REDUCERS[kind], x, mapping)
        rows, _ = align(np.arange(len(x)), x)
        ties = np.where(x == self.data.gather(best, mapping), rows, np.inf)
        return [best, combine_by(self, np.minimum, ties, mapping)]

    def _won_op(self, op, winners):
        winners = self.data.gather(winners, op.arguments[0])
        return [1.0 * (winners == align(np.arange(len(winners)), winners)[0])]

    def _softmax_sum_op(self, op, scores, *terms):
        (mapping,) = op.arguments
        top = combine_by(self, np.maximum, scores, mapping)
        weights = exp_diff(scores, self.data.gather(top, mapping))
        weighted = (np.multiply(*align(weights, each)) for each in terms)
        return [top, *(combine_by(self, np.add, each, mapping) for each in weighted)]

    def _product_op(self, op, x, weight):
        weight = self.data.gather(weight, op.arguments[0]) if op.arguments else weight
        return [np.einsum("...mbk,...bkn->...mbn", x, weight)]

    def _outer_sum_op(self, op, lhs, rhs):
        each = np.einsum("rmbk,rmbn->rbkn", VALUES["finite"](lhs), rhs)
        if op.arguments:
            return [combine_by(self, np.add, each, op.arguments[0])]
        return [each.sum(axis=0, keepdims=True)]
