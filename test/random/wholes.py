"""Adds the productions that look beyond a row's neighbours: gradients, whole sets and draws."""

import math

from built import BuiltSets
from layers import call_layer
from values import in_order

MOST_GRADIENTS = 3
BY_PHASE = ["{0} * (1 + training)", "{0} / epoch", "{0} + sin(epoch)", "where(training, {0}, -{0})"]
WITH_NOISE = [
    *("{0} + 0.3 * normal({0})", "{0} * uniform({0})", "{0} * coin({0}, 1 - 0.4 * training)"),
    *("{0} + normal({set}, {shape})", "{0} * coin({set}, 0.7)", "{0} - uniform(none, {shape})"),
    "{0} * coin({0}, sigmoid({0}))",
]
CLAMPS = ["clamp({0}, -0.5, 1)", "clamp({0}, min = 0)", "clamp({0}, max = cos({0}))"]


class Wholes(BuiltSets):
    def __init__(self, random, widths, tables):
        super().__init__(random, widths, tables)
        self.tables = tables
        self._gradients = random.choice([0, 0, 1, 2, MOST_GRADIENTS])
        # Whole sets and epochs rule out some ways to run a sample, so only some samples have them.
        self._whole, self._phases = self.chance(0.5), self.chance(0.3)
        self.row_parameters = not tables[1].graphs or self.chance(0.25)

    def productions(self, rows):
        productions = super().productions(rows)
        productions |= {self.gradient: 14 * (self._gradients > 0), self.by_phase: 3 * self._phases}
        productions |= {
            self.noise: 2,
            self.clamp: 1,
            self.norm: 2,
            self.cross: 4,
            self.transpose: 3,
        }
        if rows and not rows.source:
            productions[self.layer] *= 2
        if rows:
            return productions | {self.shuffle: 1.5, self.among_all: 6 * self._whole}
        return productions | {self.of_all: 25 * self._whole}

    def leaf(self, rows, shape):
        if rows and rows.source and rows.declared and self.row_parameters and self.chance(0.3):
            return self.param(shape, rows)
        if rows and rows.declared and self.chance(0.06):
            return self.reshaped(self.field(rows, "grid", math.prod(shape)), shape)
        return super().leaf(rows, shape)

    def category(self, rows, count, fuel):
        value = super().category(rows, count, fuel)
        if self.chance(0.05):
            return self.bind(rows, (1,), "shuffle({0})", value, categories=count)
        return value

    def layer(self, nodes, shape, fuel):
        return call_layer(self, nodes, shape[0], fuel, every=True) if len(shape) == 1 else None

    def any_set(self):
        return self.random.choice([*(t for t in self.tables if not t.source), *self.edge_sets])

    def _to_differentiate(self, rows, fuel):
        """A value that probably depends on some on those rows."""
        if rows and rows.source and self.chance(0.6):
            shape = self.shape(rows)
            text = self.random.choice(["sum", "mean", "max", "logsumexp"]) + "({0})"
            return self.over(rows, rows.destination, shape, text, self.grow(rows, shape, fuel))
        where = self.random.choice([rows, rows, self.any_set(), self.tables[0]])
        return self.grow(where, self.shape(where), fuel)

    def gradient(self, rows, shape, fuel):
        self._gradients -= 1
        of = self._to_differentiate(rows, fuel + 2)
        bent = self.random.choice(["{0}", "sin({0})", "0.5 * {0} ^ 2", "softplus({0})"])
        if of.rows and self._whole and self.chance(0.25):
            bent = f"sin(mean({bent}, over = {of.rows.text}))"
        candidates = [
            value
            for value in in_order([of])
            if value.rows == rows and value.shape and not value.categories
            if (rows or value.text.startswith("param") or "over =" in value.text)
            and self.affords(rows, value.width, *shape)
        ]
        if not candidates:
            self._gradients += 1
            return None
        # The earlier a value, the longer the way back to it.
        variable = candidates[int(self.random.random() ** 2 * len(candidates))]
        value = self.bind(rows, variable.shape, f"gradient({bent}, {{1}})", of, variable)
        while self._gradients > 0 and self.chance(0.3):
            self._gradients -= 1
            value = self.bind(rows, value.shape, "gradient(sin({0}), {1})", value, variable)
        if self.chance(0.5):
            value = self.bind(rows, value.shape, "{0} * rsqrt(1 + {0} ^ 2)", value)
        return self.projected(value, shape)

    def of_all(self, _, shape, fuel):
        if not self.fits(rows := self.any_set(), shape):
            return None
        scaled = f"{max(rows.size, 1) ** -0.5:.3f} * sum"
        function = self.random.choice([scaled, "mean", "mean", "max", "min", "logsumexp"])
        value = self.grow(None if self.chance(0.03) else rows, shape, fuel)
        return self.bind(None, shape, f"{function}({{0}}, over = {rows.text})", value)

    def among_all(self, rows, shape, fuel):
        text = self.random.choice(
            [
                f"{max(rows.size // 2, 1)} * softmax({{0}}, OVER)",
                *("0.3 * log_softmax({0}, OVER)", "{0} - mean({0}, OVER)"),
                *("exp({0} - max({0}, OVER))", "{0} * tanh(min({0}, OVER))"),
                *("{0} - logsumexp({0}, OVER)", "{0} * rsqrt(mean({0} ^ 2, OVER) + 0.1)"),
            ]
        )
        text = text.replace("OVER", f"over = {rows.text}")
        return self.bind(rows, shape, text, self.grow(rows, shape, fuel))

    def _varying(self, rows, shape, fuel):
        """Not a list of numbers, which the frontend works out."""
        value = self.grow(rows, shape, fuel)
        return value if rows else self.bind(rows, shape, "{0} + {1}", value, self.param(shape))

    def by_phase(self, rows, shape, fuel):
        return self.bind(rows, shape, self.random.choice(BY_PHASE), self.grow(rows, shape, fuel))

    def noise(self, rows, shape, fuel):
        text = self.random.choice(WITH_NOISE).replace("{set}", rows.text if rows else "none")
        text = text.replace("{shape}", str(list(self.narrower(shape))))
        return self.bind(rows, shape, text, self._varying(rows, shape, fuel))

    def shuffle(self, rows, shape, fuel):
        text = self.random.choice(["shuffle({0})", "{0} * shuffle({0})"])
        return self.bind(rows, shape, text, self.grow(rows, shape, fuel))

    def clamp(self, rows, shape, fuel):
        return self.bind(rows, shape, self.random.choice(CLAMPS), self.grow(rows, shape, fuel))

    def _axis_of_size(self, shape, size):
        axes = [axis for axis, each in enumerate(shape) if each == size]
        return self.random.choice(axes) if axes else None

    def norm(self, rows, shape, fuel):
        if (axis := self._axis_of_size(shape, 1)) is None:
            return None
        if not self.fits(rows, wide := (*shape[:axis], self.small(), *shape[axis + 1 :])):
            return None
        text = f"norm({{0}}, {self.axis_text(axis, shape)})"
        return self.bind(rows, shape, text, self.grow(rows, wide, fuel))

    def cross(self, rows, shape, fuel):
        if (axis := self._axis_of_size(shape, 3)) is None:
            return None
        text = f"cross({{0}}, {{1}}, {self.axis_text(axis, shape)})"
        return self.bind(rows, shape, text, *self.operands(rows, shape, fuel, 2))

    def transpose(self, rows, shape, fuel):
        if len(shape) < 2:
            return None
        first, second = self.random.sample(range(len(shape)), 2)
        other = list(shape)
        other[first], other[second] = shape[second], shape[first]
        text = f"transpose({{0}}, {first}, {second})"
        return self.bind(rows, shape, text, self.grow(rows, tuple(other), fuel))
