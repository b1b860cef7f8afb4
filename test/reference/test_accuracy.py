"""Each function and slope against float64, in units in the last place, over every exponent of f32.

`python3 -m reference.test_accuracy` prints the largest errors over a far denser sweep.
"""

import math
import tempfile
from pathlib import Path

import numpy as np

from e2e import support
from reference.functions import FUNCTIONS, chain
from reference.tensors import read_arrays, write_arrays

WIDTH = 32
# The bounds of docs/precision.md, on the value and then on each slope.
UNARY = {
    "abs": (0, 0),
    "sign": (0, 0),
    "relu": (0, 0),
    "sqrt": (0.5, 1.5),
    "rsqrt": (1.5, 2.5),
    "exp": (1.5, 1.5),
    "log": (1.5, 0.5),
    "sin": (2.5, 2.5),
    "cos": (2.5, 2.5),
    "acos": (1.5, 2.5),
    "tanh": (3, 3),
    "sigmoid": (3, 3),
    "softplus": (3, 3),
    "elu": (1.5, 1.5),
    "silu": (3.5, 4.5),
    "gelu": (5, 5),
}
BINARY = {
    "div": ("{} / {}", 0.5, 0.5, 1.5),
    "pow": ("{} ^ {}", 2, 2, 2),
    "atan2": ("atan2({}, {})", 2, 0.5, 0.5),
    "leaky_relu": ("leaky_relu({}, {})", 0.5, 0, 0),
}
EXPONENTS = (-2, -1, -0.5, 0.5, 2, 3, 4, 7, 0.1, -16)
SPECIAL = (0.0, -0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 3.0, -3.0, math.inf, -math.inf, math.nan)
# The f32 numbers that are nearest to a multiple of pi / 2, and the roots of two slopes.
AWKWARD = (1e8, 3e38, 1e-41, 16367173 * 2.0**72, 10741887 * 2.0**10, -0.75179152, -1.27846454)


def sweep(count, seed):
    """Half are any finite f32 at all, and half are where the functions bend or underflow."""
    random = np.random.default_rng(seed)
    bits = random.integers(0, 0x7F800000, count // 2, dtype=np.uint32)
    quarter = count // 8
    turns = random.integers(1, 8000, quarter) * (math.pi / 2)
    ranges = [random.uniform(0, top, quarter) for top in (2, 16, 112)]
    sizes = np.concatenate([bits.view(np.float32), turns, *ranges])
    numbers = random.permutation(sizes * random.choice([-1, 1], count)).astype(np.float32)
    near = np.float32(AWKWARD).view(np.int32)[:, None] + np.arange(-4, 5, dtype=np.int32)
    numbers[: near.size] = near.view(np.float32).ravel()
    return numbers.astype(float).reshape(-1, WIDTH)


def pairs_for_powers(count):
    """Bases of every size, with exponents that keep most powers within f32."""
    random = np.random.default_rng(3)
    base = sweep(count, 4)
    base[::4] = np.float32(1 + random.normal(0, 1e-5, base[::4].shape))
    with np.errstate(all="ignore"):
        exponent = np.nan_to_num(random.uniform(-110, 95, base.shape) / np.log(abs(base)), posinf=1)
    exponent = np.where(base < 0, np.rint(exponent), exponent)
    return base, np.clip(exponent, -1e30, 1e30).astype(np.float32).astype(float)


def units_off(actual, exact):
    """The largest error. An infinity counts as the number after the largest f32."""
    actual, exact = np.broadcast_arrays(actual, exact)
    if np.any(np.isnan(actual) != np.isnan(exact)):
        return math.inf
    actual, exact = (np.clip(np.nan_to_num(v), -(2.0**128), 2.0**128) for v in (actual, exact))
    unit = np.ldexp(1.0, np.clip(np.frexp(np.maximum(abs(exact), 1e-50))[1] - 24, -149, 104))
    return float(np.max(abs(actual - exact) / unit))


def evaluate(formulas, device, *flags, shared=False):
    """Runs {name: (text with a {} for each operand, operands)}. Gives each value and its slopes."""
    rows = len(next(iter(formulas.values()))[1][0])
    lines, weights = [], {}
    for name, (text, operands) in formulas.items():
        names = [f"{name}_{side}" for side in range(len(operands))]
        for each, operand in zip(names, operands):
            shape = f"[{rows}, {operand.shape[1]}]" if shared else f"n[{operand.shape[1]}]"
            lines.append(f"param {each}: {shape} = zeros")
            weights[each] = operand
        lines.append(f"output {name}_out = {text.format(*names)}")
        # The loss is a mean, and every element's gradient is to be 1.
        lines.append(f"loss {rows} * sum({name}_out, axis = -1)")
    source = "data { nodes n }\nmodel {\n" + "\n".join(lines) + "\n}\n"
    trainer = support.compile_program(source, *flags)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        support.write_tables(folder / "data", n={"split": ["train"] * rows})
        write_arrays(folder / "weights.safetensors", weights)
        arguments = ("--data", "data", "--weights", "weights.safetensors", "--out", "grad")
        support.run(trainer, "grad", *arguments, device=device, cwd=folder)
        found = read_arrays(folder / "grad")
    return {
        name: [
            found[f"output.{name}_out"],
            *(found[f"grad.{name}_{side}"] for side in range(len(operands))),
        ]
        for name, (_, operands) in formulas.items()
    }


def measure(count, device, *flags, shared=False):
    """{name: (the errors of the value and its slopes, their bounds)}."""
    x, other = sweep(count, 1), sweep(count, 2)
    cases = {name: (name + "({})", [x], FUNCTIONS[name], UNARY[name]) for name in UNARY}
    for name, (text, *bounds) in BINARY.items():
        operands = pairs_for_powers(count) if name == "pow" else (x, other)
        cases[name] = (text, operands, FUNCTIONS[name], bounds)
    for number, exponent in enumerate(EXPONENTS):
        fixed = float(np.float32(exponent))
        exact = [lambda a, f=f, b=fixed: f(a, b) for f in FUNCTIONS["pow"][:2]]
        # A small power is a product, and a factor that overflowed passes on no gradient.
        base = {-2: np.where(abs(x) > 1e-38, x, 1), 4: np.where(abs(x) < 1e19, x, 1)}.get(
            exponent, x
        )
        cases[f"power{number}"] = (f"{{}} ^ ({exponent})", [base], exact, (2, 3))
    results = evaluate(
        {name: case[:2] for name, case in cases.items()}, device, *flags, shared=shared
    )
    with np.errstate(all="ignore"):
        return {
            name: ([units_off(a, f(*operands)) for a, f in zip(results[name], exact)], bounds)
            for name, (_, operands, exact, bounds) in cases.items()
        }


class Sweeps(support.TestCase):
    def check(self, *arguments, **options):
        for name, (errors, bounds) in measure(*arguments, **options).items():
            with self.subTest(name):
                self.assertTrue(all(np.less_equal(errors, bounds)), f"{errors} exceed {bounds}")

    def test_rows_on_the_cpu(self):
        self.check(1 << 17, "cpu")

    def test_rows_on_cuda(self):
        self.check(1 << 14, "cuda")

    def test_single_numbers_without_fused_multiply_adds(self):
        self.check(1 << 14, "cpu", "--cpu", "x86-64-v2", shared=True)


class Limits(support.TestCase):
    """Zeros, infinities and NaN, at run time and folded by the compiler."""

    def assert_same(self, actual, exact):
        actual, exact = np.ravel(actual), np.ravel(exact)
        self.assertLessEqual(units_off(actual, exact), 6, f"{actual} is not {exact}")
        np.testing.assert_array_equal(np.isinf(actual), np.isinf(exact))
        np.testing.assert_array_equal(np.signbit(actual[exact == 0]), np.signbit(exact[exact == 0]))

    @staticmethod
    def as_quotient(values):
        """Weights must be finite."""
        return np.where(
            np.isinf(values), np.sign(values), np.nan_to_num(values)
        ), 1.0 * np.isfinite(values)

    def test_at_run_time(self):
        a, b = np.meshgrid(SPECIAL, SPECIAL)
        a, b = a.reshape(1, -1), b.reshape(1, -1)
        formulas = {name: (name + "({} / {})", self.as_quotient(a)) for name in UNARY}
        for name, (text, *_) in BINARY.items():
            operands = (*self.as_quotient(a), *self.as_quotient(b))
            formulas[name] = (text.format("({} / {})", "({} / {})"), operands)
        for device in support.DEVICES:
            for name, (actual, *_) in evaluate(formulas, device).items():
                with self.subTest(name, device=device), np.errstate(all="ignore"):
                    self.assert_same(actual, FUNCTIONS[name][0](*(a, b)[: 1 + (name in BINARY)]))

    def test_folded(self):
        points = [v for v in (*SPECIAL, *AWKWARD, -1e-10, 1e-20, -80.0, -10.0) if not math.isnan(v)]
        points = np.float32(points).astype(float)
        outputs = "\n".join(
            f"output {name}_out = [{', '.join(f'{name}({float(v)!r})' for v in points)}]"
            for name in UNARY
        )
        trainer = support.compile_program(f"data {{ nodes n }}\nmodel {{\n{outputs}\n}}")
        out = self.folder / "out"
        data = self.tables(n={"id": ["a"]})
        support.run(trainer, "predict", "--data", data, "--out", out, "--format", "npy")
        for name in UNARY:
            with self.subTest(name), np.errstate(all="ignore"):
                exact = FUNCTIONS[name][0](points).astype(np.float32).astype(float)
                self.assert_same(np.load(out / f"{name}_out.npy").astype(float), exact)


def log_softmax(x):
    shifted = x - x.max(axis=1, keepdims=True)
    return shifted - np.log1p(np.sort(np.exp(shifted), axis=1)[:, :-1].sum(axis=1, keepdims=True))


class Losses(support.TestCase):
    def test_softmax_and_cross_entropy_at_extreme_logits(self):
        random = np.random.default_rng(5)
        scales = random.choice([1, 10, 40, 1e4, 1e30], (2048, 1))
        x = (random.normal(size=(2048, 5)) * scales).astype(np.float32).astype(float)
        logs = log_softmax(x)
        slopes = np.concatenate([np.expm1(logs[:, :1]), np.exp(logs[:, 1:])], axis=1)
        formulas = {
            "entropy": ("cross_entropy({}, 0)", [x]),
            "weights": ("softmax({}, axis = -1)", [x]),
            "logs": ("log_softmax({}, axis = -1)", [x]),
        }
        for device in support.DEVICES:
            with self.subTest(device=device):
                found = evaluate(formulas, device)
                self.assertLessEqual(units_off(found["entropy"][0], -logs[:, :1]), 4)
                self.assertLessEqual(units_off(found["entropy"][1], slopes), 4)
                self.assertLessEqual(units_off(found["weights"][0], np.exp(logs)), 4)
                self.assertLessEqual(units_off(found["logs"][0], logs), 4)

    def test_binary_cross_entropy_at_extreme_logits(self):
        x = sweep(1 << 13, 6)
        target = np.random.default_rng(7).integers(0, 2, x.shape).astype(float)
        formulas = {
            "learned": ("binary_cross_entropy({}, {})", [x, target]),
            "one": ("binary_cross_entropy({}, 1)", [x]),
        }
        softplus, sigmoid = FUNCTIONS["softplus"]
        sign = 1 - 2 * target
        for device in support.DEVICES:
            with self.subTest(device=device):
                found = evaluate(formulas, device)
                value, slope, in_target = found["learned"]
                self.assertLessEqual(units_off(value, softplus(sign * x)), 3)
                self.assertLessEqual(units_off(slope, chain(sign, sigmoid(sign * x))), 3)
                np.testing.assert_allclose(in_target, -x, rtol=1e-6, atol=1e-6)
                self.assertLessEqual(units_off(found["one"][0], softplus(-x)), 3)


if __name__ == "__main__":
    for where, size in (("cpu", 1 << 21), ("cuda", 1 << 18)):
        for function, (worst, _) in measure(size, where).items():
            print(where, function, *(f"{error:.2f}" for error in worst))
