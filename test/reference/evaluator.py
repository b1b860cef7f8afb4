"""Runs a program's ops forward, and then backward."""

import numpy as np

from reference.derivatives import add_gradient
from reference.draws import random_key
from reference.encoders import measured_rows, signed_log
from reference.functions import EXACT, chain
from reference.program import Op
from reference.rules import RULES, align
from reference.sets import is_built, owner_set

ARITHMETIC = {"param", "field", "softmax", "total", "contract", "dropout", "batch_norm"}
# The metrics that are taken as a loss is.
MEANS = ("loss", "mean", "rising_mean", "falling_mean")
# The relative error of one operation in f32. It is a few roundings, as in a long sum.
F32_ROUNDING = 2**-21


class Rounding:
    """Imitates arithmetic of lower precision with random relative errors of up to `size`.

    With no seed it drops the last bits instead, so that equal numbers stay equal.
    Whole numbers are left alone: counts, categories and masks are exact in any precision.
    """

    def __init__(self, size, seed=None):
        self.size = size
        self.random = None if seed is None else np.random.default_rng(seed)

    def __call__(self, value, in_f32=False):
        size = min(self.size, F32_ROUNDING) if in_f32 else self.size
        if self.random:
            rounded = value * (1 + self.random.uniform(-size, size, value.shape))
        else:
            fraction, exponent = np.frexp(value)
            rounded = np.ldexp(np.rint(fraction / size) * size, exponent)
        return np.where(value == np.rint(value), value, rounded)


def _rounds(op):
    if op.name == "apply":
        return op.arguments[0] not in EXACT
    if op.name in ("reduce", "fold"):
        return op.arguments[0] not in ("max", "min")
    # Such a total has one row, and only passes it on.
    return op.name in ARITHMETIC and "across_ranks" not in op.attributes


def _choosers(ops):
    """The values that choose edges or ranks, which stay in f32."""
    names = set()
    for op in reversed(ops):
        if op.name in ("build", "rank") or op.result in names:
            names.update(op.operands)
    return names


def _sum_to(gradient, like):
    """The adjoint of broadcasting `like`."""
    gradient, padded = align(gradient, like)
    axes = tuple(i for i, size in enumerate(padded.shape) if size == 1)
    return gradient.sum(axis=axes, keepdims=True).reshape(like.shape)


def with_statistics(program, data, weights):
    """Adds the statistics that a weights file may lack."""
    statistics = {
        parameter["Name"]: np.full(parameter["Shape"], float(parameter["InitValue"]))
        for parameter in program.declared["Parameters"]
        if not parameter["Learned"]
    }
    for entry in program.declared["Standardizations"]:
        table = data.tables[entry["Table"]]
        name = entry["Field"]
        rows = table.fields.get(f"{name} (measured)", table.fields[name])[measured_rows(table)]
        rows = signed_log(rows) if entry["Log"] else rows
        deviation = np.nanstd(rows, axis=0)
        statistics[entry["Mean"]] = np.nanmean(rows, axis=0)
        statistics[entry["Deviation"]] = np.where(deviation == 0, 1, deviation)
    return statistics | weights


class Step:
    """One forward pass over all rows. `number` is the training step, or None to evaluate."""

    def __init__(self, program, data, weights, number=0, seed=0, rounding=None):
        self.program, self.data = program, data.for_step()
        self.weights = with_statistics(program, data, weights)
        self.training = number is not None
        self.key = random_key(seed, number or 0)
        self.epoch = (number or 0) + 1
        self.round = rounding or (lambda value, in_f32=False: value)
        # The ops that have run, with each `gradient` spelt out.
        self.ops = []
        self.types, self.values = {}, {}
        # The elements that depend on an empty label, for the values that have any.
        self._unlabelled = {}
        # For the values that depend on a parameter: (operand, its gradient from the value's).
        self._pulls = {}
        choosers = _choosers(program.ops)
        with np.errstate(all="ignore"):
            for op in program.ops:
                self._in_f32 = op.result in choosers
                self._run(op)

    def shape(self, value_type):
        return (self.data.size(value_type.set), *value_type.shape)

    def largest_value(self):
        """The largest finite magnitude of anything that the step computes."""
        return max(abs(v[np.isfinite(v)]).max(initial=0) for v in self.values.values())

    def _ops(self, name):
        return [op for op in self.program.ops if op.name == name]

    def _inputs(self, op):
        return [self.values[name] for name in op.operands]

    def _run(self, op):
        if op.name == "build":
            self.data.build(*op.arguments, self._inputs(op), op.attributes.get("reach"))
        elif op.name == "gradient":
            result = add_gradient(self, *op.operands)
            self._forward(Op("variable", op.result, [result], type=op.type))
        elif not op.result:
            self.ops.append(op)
        else:
            value = self._forward(op)
            if np.any(unlabelled := self._find_unlabelled(op, value)):
                self._unlabelled[op.result] = np.broadcast_to(unlabelled, value.shape)

    def add(self, name, value_type, operands, arguments):
        """Runs one more op, and gives the name of its result."""
        op = Op(name, f"added {len(self.ops)}", operands, list(arguments), type=value_type)
        self._forward(op)
        return op.result

    def pull(self, op, side, gradient):
        """The gradient in one of an op's operands, from that in its result."""
        return RULES[op.name](op, self, *self._inputs(op))[1 + side](gradient)

    def _forward(self, op):
        self.ops.append(op)
        value, *pulls = RULES[op.name](op, self, *self._inputs(op))
        assert value.shape == self.shape(op.type), f"{op} gave the shape {value.shape}"
        self.types[op.result] = op.type
        self.values[op.result] = self.round(value, self._in_f32) if _rounds(op) else value
        pulls = [(name, pull) for name, pull in zip(op.operands, pulls) if name in self._pulls]
        if pulls or op.name == "param":
            self._pulls[op.result] = pulls
        return value

    def _unlabelled_in(self, name):
        return self._unlabelled.get(name, np.zeros(self.values[name].shape, dtype=bool))

    def _find_unlabelled(self, op, value):
        if op.name == "field":
            return np.isnan(value)
        found = False
        if op.name in ("index", "gather"):
            found, _ = align(self.data.lacks_label(op.arguments[0]), value)
        if any(name in self._unlabelled for name in op.operands):
            # A NaN reaches just the elements that depend on it, through every op but these.
            marks = [np.where(self._unlabelled_in(name), np.nan, 1.0) for name in op.operands]
            each = op.name in ("apply", "rank")
            marked = sum(align(*marks)) if each else RULES[op.name](op, self, *marks)[0]
            found = found | np.isnan(marked)
        return found

    def _set_of(self, op):
        """That of a loss or metric, or None if both its operands are shared."""
        return self.types[op.operands[0]].set or self.types[op.operands[1]].set

    def _counted(self, op, split):
        """A loss's or metric's operands, and which of their elements are in the split."""
        a, b = np.broadcast_arrays(*align(*(self.values[name] for name in op.operands)))
        counted = ~np.logical_or(*align(*map(self._unlabelled_in, op.operands)))
        if rows := self._set_of(op):
            counted = counted & align(self.data.rows(rows).split == split, a)[0]
        return a, b, counted

    def _loss_term(self, op, split):
        """The term, or None if it has no weight, and its gradients in the value and the weight."""
        value, weight, counted = self._counted(op, split)
        value, weight = np.where(counted, value, 0), np.where(counted, weight, 0)
        if (whole := weight.sum()) == 0:
            return None, weight * 0, weight * 0
        term = chain(weight, value).sum() / whole
        return term, weight / whole, counted * (value - term) / whole

    def _has_rows(self, op, split):
        """A shared loss belongs to training."""
        rows = self._set_of(op)
        return np.any(self.data.rows(owner_set(rows)).split == split) if rows else split == "train"

    def _is_off(self, op):
        """Whether the loss's weight is the constant 0."""
        source = next(each for each in self.program.ops if each.result == op.operands[1])
        return source.name == "constant" and not np.any(source.arguments[0])

    def loss(self, split="train"):
        """NaN if it is undefined. A step needs one term with weight, and an evaluation all."""
        ops = [op for op in self._ops("loss") if not self._is_off(op)]
        with np.errstate(all="ignore"):
            terms = [self._loss_term(op, split)[0] for op in ops]
        if self.training:
            on_sets = [term for op, term in zip(ops, terms) if self._set_of(op)]
            defined = not on_sets or any(term is not None for term in on_sets)
        else:
            present = [term for op, term in zip(ops, terms) if self._has_rows(op, split)]
            defined = present and None not in present
        return np.array(sum(term or 0.0 for term in terms) if defined else np.nan)

    def has_loss(self, split):
        return any(self._has_rows(op, split) for op in self._ops("loss"))

    def report(self, split):
        """What `eval` gives for a split: the loss, and the metrics that are means."""
        scores = {"loss": self.loss(split)} if self.has_loss(split) else {}
        for op in self._ops("metric"):
            is_shared = not self._set_of(op) and self.has_loss(split)
            if op.arguments[1] in MEANS and (is_shared or self._has_rows(op, split)):
                with np.errstate(all="ignore"):
                    mean = self._loss_term(op, split)[0]
                scores[op.arguments[0]] = np.array(np.nan if mean is None else mean)
        return {f"{split}_{name}": score for name, score in scores.items()}

    def _written(self, name):
        """A shared output has no axis of rows, and built edges go by destination."""
        value, rows = self.values[name], self.types[name].set
        if is_built(rows):
            return value[np.argsort(self.data.index(("dst", rows)), kind="stable")]
        return value if rows else value[0]

    def outputs(self):
        return {op.arguments[0]: self._written(op.operands[0]) for op in self._ops("output")}

    def pull_back(self, seeds):
        """From pairs of a value and its gradient, the gradients in the results of `param` ops."""
        gradients, result = {}, {}

        def add(name, gradient):
            if name in self._pulls:
                gradient = _sum_to(self.round(gradient), self.values[name])
                gradients[name] = gradients.get(name, 0) + gradient

        with np.errstate(all="ignore"):
            for name, gradient in seeds:
                add(name, gradient)
            for op in reversed(self.ops):
                if (gradient := gradients.pop(op.result, None)) is not None:
                    for name, pull in self._pulls[op.result]:
                        add(name, pull(gradient))
                    if op.name == "param":
                        result[op.result] = gradient
        return result

    def gradients(self):
        """The training loss's gradient in every learned parameter."""
        learned = [p["Name"] for p in self.program.declared["Parameters"] if p["Learned"]]
        result = {name: np.zeros(self.weights[name].shape) for name in learned}
        found = self.pull_back(
            seed
            for op in self._ops("loss")
            for seed in zip(op.operands, self._loss_term(op, "train")[1:])
        )
        for op in self._ops("param"):
            if op.result in found:
                total = result[op.arguments[0]]
                total += found[op.result].reshape(total.shape)
        return result

    def grad(self):
        """What a trainer's `grad` writes."""
        return {
            "loss": self.loss(),
            **{f"output.{name}": value for name, value in self.outputs().items()},
            **{f"grad.{name}": value for name, value in self.gradients().items()},
        }
