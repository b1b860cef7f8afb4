"""Grows a value of a wanted set and shape from the functions that work within a row.

A production returns None if it cannot make what is wanted. `fuel` is about how many
statements it may spend.
"""

import itertools
import math
import re

from values import Field, Value

# The most elements in one value, and the most multiplications in one product.
MOST_ELEMENTS = 700_000
MOST_WORK = 12_000_000

PLAIN = "abs sin cos tanh tanh sigmoid relu relu relu elu gelu silu softplus"
UNARY = [
    *(name + "({0})" for name in PLAIN.split()),
    *("leaky_relu({0}, 0.2)", "-{0}", "0.5 * {0}", "1 - {0}", "{0} / 3", "{0} + 1", "{0} * {0}"),
    *("exp(tanh({0}))", "exp(-{0} ^ 2)", "exp(minimum({0}, 1))", "maximum({0}, 0.1)"),
    *("log(1 + {0} ^ 2)", "sqrt({0} ^ 2 + 0.5)", "rsqrt(abs({0}) + 0.5)"),
    *("{0} ^ 2", "0.2 * {0} ^ 3", "(abs({0}) + 0.5) ^ 1.5", "(1 + {0} ^ 2) ^ (-1)", "2 ^ sin({0})"),
    *("where({0} > 0.5, sqrt({0}), {0})", "where({0} <= 0.3, 0, log({0}))"),
    *("acos(0.9 * sin({0}))", "{0} * sign({0} - 0.1)"),
    "{0} * stop_gradient(cos({0}))",
]
BINARY = [
    *["{0} + {1}", "{0} * {1}"] * 6,
    *["{0} - {1}"] * 3,
    *("{0} / (0.5 + {1} ^ 2)", "{0} / (softplus({1}) + 0.1)", "(1 + sigmoid({0})) ^ tanh({1})"),
    *("maximum({0}, {1})", "minimum({0}, {1})", "{0} * ({1} >= 0.2)", "{0} + ({0} < {1})"),
    *("atan2({0}, 0.5 + {1} ^ 2)", "atan2(0.5 + {0} ^ 2, {1})"),
]


class Expressions:
    def __init__(self, random, widths):
        self.random, self.widths = random, widths
        self._numbers = itertools.count()
        self._made = []
        # For the name of each built set: the statement that binds it.
        self.definitions = {}

    def productions(self, rows):
        """Each production's weight."""
        return {
            self.unary: 9,
            self.binary: 10,
            self.where: 1,
            self.product: 10,
            self.einsum: 2,
            self.fold: 5,
            self.softmax_along: 1,
            self.reshape: 2,
            self.concat: 2,
            self.slice: 1.5,
            self.pick: 0.7,
            self.dropout: 1.5,
            self.batch_norm: 1 if rows else 0,
        }

    def grow(self, rows, shape, fuel):
        if self.chance(0.45 if fuel <= 0 else 0.08) and (value := self.reuse(rows, shape)):
            return value
        for _ in range(20 if fuel > 0 else 0):
            productions = self.productions(rows)
            (production,) = self.random.choices(list(productions), productions.values())
            if value := production(rows, shape, fuel - 1):
                break
        else:
            value = self.leaf(rows, shape)
        assert value.type == (rows, shape, 0), value
        self._made.append(value)
        return value

    def chance(self, probability):
        return self.random.random() < probability

    def share(self, fuel, parts=2):
        cuts = sorted(self.random.randint(0, max(fuel, 0)) for _ in range(parts - 1))
        return [b - a for a, b in zip([0, *cuts], [*cuts, fuel])]

    def statement(self, rows, shape, text, *operands, **more):
        words = re.findall(r"\w+", text + " " + (more["over"].text if "over" in more else ""))
        operands += tuple(self.definitions[word] for word in words if word in self.definitions)
        return Value(f"v{next(self._numbers)}", rows, tuple(shape), text, operands, **more)

    def bind(self, rows, shape, expression, *operands, **more):
        return self.statement(rows, shape, "{name} = " + expression, *operands, **more)

    def fits(self, rows, *shapes):
        size = max(rows.size, 1) if rows else 8
        return all(size * math.prod(shape) <= MOST_ELEMENTS for shape in shapes)

    def affords(self, rows, *sizes):
        return max(rows.size if rows else 0, 150) * math.prod(sizes) <= MOST_WORK

    def width(self):
        return self.random.choice(self.widths)

    def small(self):
        return self.random.choice([1, 2, 2, 3, 4, 5, 8])

    def shape(self, rows):
        for _ in range(10):
            (rank,) = self.random.choices([1, 2, 3], [12, 5, 1])
            shape = (*(self.small() for _ in range(rank - 1)), self.width())
            if self.fits(rows, shape):
                return shape
        return (self.small(),)

    def narrower(self, shape):
        """A shape that broadcasts to this one."""
        kept = shape[self.random.randrange(len(shape)) :] if self.chance(0.4) else shape
        return tuple(1 if self.chance(0.35) else size for size in kept)

    def axis_text(self, axis, shape):
        return f"axis = {axis - len(shape) * self.chance(0.5)}"

    def param(self, shape, rows=None):
        text = f"param {{name}}: {rows.text if rows else ''}{list(shape)} = zeros"
        return self.statement(rows, shape, text)

    def field(self, table, content, size, holes=0):
        field = Field(table, f"f{next(self._numbers)}", content, size, holes)
        shape, categories = ((1,), size) if content == "category" else ((size,), 0)
        return self.bind(
            table, shape, f"{table.text}.{field.name}", field=field, categories=categories
        )

    def reshaped(self, value, shape):
        if value.shape == shape:
            return value
        text = "flatten({0})" if len(shape) == 1 else f"reshape({{0}}, {list(shape)})"
        return self.bind(value.rows, shape, text, value)

    def projected(self, value, shape):
        """A value of that shape which depends on all of this one, or None."""
        if value.width == math.prod(shape):
            return self.reshaped(value, shape)
        if not self.affords(value.rows, value.width, *shape):
            return None
        flat = self.reshaped(value, (value.width,))
        return self.bind(value.rows, shape, "{0} @ {1}", flat, self.param((value.width, *shape)))

    def leaf(self, rows, shape):
        """Makes shared values only. A subclass knows the sets."""
        if len(shape) == 1 and shape[0] <= 8 and self.chance(0.15):
            numbers = [round(self.random.uniform(-2, 2), 3) for _ in range(shape[0])]
            return self.bind(None, shape, f"sin({numbers})")
        if len(shape) == 1 and shape[0] > 1 and self.chance(0.1):
            return self.bind(None, shape, f"linspace(-0.9, 1.3, {shape[0]})")
        return self.param(shape)

    def category(self, rows, count, fuel):
        """A computed category. A subclass adds those of the data."""
        scores = self.grow(rows, (count,), fuel)
        return self.bind(rows, (1,), "argmax({0})", scores, categories=count)

    def lookup(self, rows, shape, fuel):
        count = self.random.choice([2, 3, 5, 11])
        if rows and self.fits(rows, shape) and self.affords(None, count, *shape):
            table = self.grow(None, (count, *shape), min(fuel, 2) * self.chance(0.3))
            return self.bind(rows, shape, "{0}[{1}]", table, self.category(rows, count, fuel // 2))
        return None

    def reuse(self, rows, shape):
        made = [value for value in self._made if value.rows == rows]
        if alike := [value for value in made if value.width == math.prod(shape)]:
            return self.reshaped(self.random.choice(alike[-4:]), shape)
        return self.projected(self.random.choice(made), shape) if rows and made else None

    def unary(self, rows, shape, fuel):
        return self.bind(rows, shape, self.random.choice(UNARY), self.grow(rows, shape, fuel))

    def operands(self, rows, shape, fuel, count):
        """Values that together have this set and shape."""
        shapes = [shape] + [self.narrower(shape) for _ in range(count - 1)]
        if len(shape) > 1 and self.chance(0.15):
            shapes[:2] = (*shape[:-1], 1), (shape[-1],)
        self.random.shuffle(shapes)
        sets = [rows] + [None if self.chance(0.25) else rows for _ in range(count - 1)]
        fuels = sorted(self.share(fuel, count), reverse=True)
        values = [self.grow(r, s, f if r else min(f, 2)) for r, s, f in zip(sets, shapes, fuels)]
        return self.random.sample(values, count)

    def binary(self, rows, shape, fuel):
        text = self.random.choice(BINARY)
        return self.bind(rows, shape, text, *self.operands(rows, shape, fuel, 2))

    def where(self, rows, shape, fuel):
        if rows and self.chance(0.4):
            test = f"{{2}} {self.random.choice(['==', '!=', '<'])} 1"
            operands = [*self.operands(rows, shape, fuel, 2), self.category(rows, 3, 0)]
        else:
            test, operands = "{2} > 0.1", self.operands(rows, shape, fuel, 3)
        return self.bind(rows, shape, f"where({test}, {{0}}, {{1}})", *operands)

    def factors(self, rows, left, right, fuel):
        """The operands of a product. The right one is most often a parameter."""
        first, second = sorted(self.share(fuel), reverse=True)
        varying = self.fits(rows, right) and self.chance(0.3)
        if varying and self.chance(0.5) and (weight := self.lookup(rows, right, 0)):
            return self.grow(rows, left, fuel), weight
        if varying:
            return self.grow(None if self.chance(0.2) else rows, left, first), self.grow(
                rows, right, second
            )
        weight = self.grow(None, right, 2) if self.chance(0.15) else self.param(right)
        return self.grow(rows, left, fuel), weight

    def product(self, rows, shape, fuel):
        inner = self.width()
        cut = self.random.randint(0, len(shape)) if self.chance(0.25) else len(shape) - 1
        left, right = (*shape[:cut], inner), (inner, *shape[cut:])
        if shape == (1,) and self.chance(0.3):
            left = right = (inner,)
        if self.fits(rows, left) and self.affords(rows, inner, *shape):
            return self.bind(rows, shape, "{0} @ {1}", *self.factors(rows, left, right, fuel))
        return None

    def einsum(self, rows, shape, fuel):
        kept = "" if shape == (1,) and self.chance(0.5) else "abcdef"[: len(shape)]
        summed = self.random.choice(["", "i", "i", "i", "ij"])
        sizes = dict(zip(kept, shape)) | dict(zip(summed, [self.width(), self.small()]))
        sides = [[], []]
        for label in sizes:
            both = self.chance(0.9 if label in summed else 0.4)
            for side in sides if both else [self.random.choice(sides)]:
                side.insert(self.random.randint(0, len(side)), label)
        left, right = (tuple(sizes[label] for label in side) for side in sides)
        if not (left and right and self.fits(rows, left) and self.affords(rows, *sizes.values())):
            return None
        form = f"{''.join(sides[0])},{''.join(sides[1])}->{kept}"
        text = f'einsum("{form}", {{0}}, {{1}})'
        return self.bind(rows, shape, text, *self.factors(rows, left, right, fuel))

    def fold(self, rows, shape, fuel):
        if 1 not in shape:
            return None
        axis = self.random.choice([axis for axis, size in enumerate(shape) if size == 1])
        last = axis == len(shape) - 1
        wide = (*shape[:axis], self.width() if last else self.small(), *shape[axis + 1 :])
        if not self.fits(rows, wide):
            return None
        scale = f"{wide[axis] ** -0.5:.3f} * "
        if last and self.chance(0.4):
            return self.bind(
                rows, shape, scale + "dot({0}, {1})", *self.operands(rows, wide, fuel, 2)
            )
        function = self.random.choice([scale + "sum", "mean", "max", "min", "logsumexp"])
        text = f"{function}({{0}}, {self.axis_text(axis, shape)})"
        return self.bind(rows, shape, text, self.grow(rows, wide, fuel))

    def softmax_along(self, rows, shape, fuel):
        axis = self.random.randrange(len(shape))
        function = self.random.choice([f"{shape[axis]} * softmax", "log_softmax"])
        text = f"{function}({{0}}, {self.axis_text(axis, shape)})"
        return self.bind(rows, shape, text, self.grow(rows, shape, fuel))

    def reshape(self, rows, shape, fuel):
        width = math.prod(shape)
        first = self.random.choice([size for size in range(1, 17) if width % size == 0])
        other = (width,) if len(shape) > 1 and self.chance(0.7) else (first, width // first)
        return self.reshaped(self.grow(rows, other, fuel), shape)

    def concat(self, rows, shape, fuel):
        if shape[-1] < 2:
            return None
        cuts = self.random.sample(
            range(1, shape[-1]), min(shape[-1] - 1, self.random.randint(1, 2))
        )
        bounds = [0, *sorted(cuts), shape[-1]]
        widths = [b - a for a, b in itertools.pairwise(bounds)]
        sets = [rows] + [None if self.chance(0.1) else rows for _ in cuts]
        fuels = self.share(fuel, len(sets))
        parts = [self.grow(r, (*shape[:-1], w), f) for r, w, f in zip(sets, widths, fuels)]
        self.random.shuffle(parts)
        arguments = ", ".join(f"{{{i}}}" for i in range(len(parts)))
        return self.bind(rows, shape, f"concat({arguments})", *parts)

    def slice(self, rows, shape, fuel):
        whole = max(self.width(), shape[-1] + self.small())
        start = self.random.choice(
            [0, whole - shape[-1], self.random.randint(0, whole - shape[-1])]
        )
        if not self.fits(rows, wide := (*shape[:-1], whole)):
            return None
        text = f"slice({{0}}, {start}, {start + shape[-1]})"
        return self.bind(rows, shape, text, self.grow(rows, wide, fuel))

    def pick(self, rows, shape, fuel):
        wide = (self.width(),) if shape == (1,) else (self.small(), *shape)
        if len(wide) > 4 or not self.fits(rows, wide):
            return None
        text = f"{{0}}[{self.random.randrange(wide[0])}]"
        return self.bind(rows, shape, text, self.grow(rows, wide, fuel))

    def dropout(self, rows, shape, fuel):
        text = f"dropout({{0}}, {self.random.choice([0.1, 0.5, 0.6])})"
        operand = self.grow(rows, shape, fuel)
        # The dropout of a constant is an error.
        if not rows:
            operand = self.bind(rows, shape, "{0} + {1}", operand, self.param(shape))
        return self.bind(rows, shape, text, operand)

    def batch_norm(self, rows, shape, fuel):
        return self.bind(rows, shape, "batch_norm({0})", self.grow(rows, shape, fuel))
