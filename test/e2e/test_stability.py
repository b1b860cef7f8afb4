"""Logarithms of things that are made of exponentials, where those overflow or round to 0 or 1."""

import array
import math

from e2e import support

SCORES = [[0.0, -300.0, 500.0], [40.0, 0.0, -1.0], [-900.0, -1000.0, -1200.0], [2.0, 2.0, 1.0]]


def log_sum(row):
    top, *rest = sorted(row, reverse=True)
    return top + math.log1p(sum(math.exp(v - top) for v in rest))


def log_softmax(row):
    top, *rest = sorted(row, reverse=True)
    return [v - top - math.log1p(sum(math.exp(w - top) for w in rest)) for v in row]


def softplus(v):
    return log_sum([v, 0])


def each(function):
    return lambda row: [function(v) for v in row]


def complement(row):
    return [-softplus(v - log_sum(row[:i] + row[i + 1 :])) for i, v in enumerate(row)]


ALONG = {
    "log(softmax(x, axis = -1))": log_softmax,
    "log_softmax(x, axis = 0)": log_softmax,
    "log(exp(x) / sum(exp(x), axis = -1))": lambda row: [v - log_sum(row) for v in row],
    "flatten(log(reshape(softmax(x, axis = -1), [3, 1])))": log_softmax,
    "log(slice(softmax(x, axis = -1), 1, 3))": lambda row: log_softmax(row)[1:],
    "log(softmax(x, axis = -1)[1])": lambda row: log_softmax(row)[1:2],
    "log(dot(softmax(x, axis = -1), [0, 1, 0]))": lambda row: log_softmax(row)[1:2],
    "log(1 - softmax(x, axis = -1))": complement,
    "log(sum(exp(x), axis = -1))": lambda row: [log_sum(row)],
    "log(mean(exp(x), axis = -1))": lambda row: [log_sum(row) - math.log(3)],
    "log(exp(x) + exp(-x))": each(lambda v: log_sum([v, -v])),
    "log(sigmoid(x))": each(lambda v: -softplus(-v)),
    "log(1 / (1 + exp(-x)))": each(lambda v: -softplus(-v)),
    "log(1 - sigmoid(x))": each(lambda v: -softplus(v)),
    "log(-sigmoid(x) + 1)": each(lambda v: -softplus(v)),
    "log(sigmoid(x) ^ 2)": each(lambda v: -2 * softplus(-v)),
    "log(1 + exp(x))": each(softplus),
    "log(softplus(x))": each(lambda v: v if v < -50 else math.log(softplus(v))),
    "log(concat(sigmoid(x), 2))": lambda row: [*each(lambda v: -softplus(-v))(row), math.log(2)],
}
AMONG_EDGES = {
    "log(softmax(x))": log_softmax,
    "log_softmax(x)": log_softmax,
    "log(1 - softmax(x))": complement,
    "log(sum(exp(x)))": lambda row: [log_sum(row)],
    "log(mean(exp(x)))": lambda row: [log_sum(row) - math.log(3)],
}


def slopes(function, row, step=1e-5):
    """Of the sum of the function's results."""
    moved = [
        [sum(function([*row[:i], v + s, *row[i + 1 :]])) for s in (step, -step)]
        for i, v in enumerate(row)
    ]
    return [(up - down) / (2 * step) for up, down in moved]


def optional_passes():
    return [
        line.split()[0] for line in support.gnnc("compile", "--list-passes").stdout.splitlines()
    ]


class Logarithms(support.TestCase):
    def check(self, program, data, formulas, *flags):
        """Output `out<i>` is formula i of the parameter `x<i>`."""
        trainer = support.compile_program(program, *flags)
        flat = [v for row in SCORES for v in row]
        weights = {f"x{i}": ([4, 3], flat) for i in range(len(formulas))}
        for device in support.DEVICES:
            found = self.grad(trainer, data, weights=weights, device=device)
            for i, (text, function) in enumerate(formulas.items()):
                with self.subTest(text, device=device):
                    exact = [v for row in SCORES for v in function(row)]
                    exact = array.array("f", exact)
                    self.assert_close(found[f"output.out{i}"].values[: len(exact)], exact, 1e-6)
                    wanted = [slope for row in SCORES for slope in slopes(function, row)]
                    for actual, slope in zip(found[f"grad.x{i}"].values, wanted, strict=True):
                        self.assertAlmostEqual(actual, slope, delta=1e-5)

    def test_along_an_axis(self):
        body = "".join(
            f"param x{i}: n[3] = zeros\nx = x{i}\noutput out{i} = {text}\n"
            f"loss 4 * sum(out{i}, axis = -1)\n"
            for i, text in enumerate(ALONG)
        )
        # A softmax that is also used as it is.
        program = f"data {{ nodes n }}\nmodel {{\n{body}output p = softmax(x0, axis = -1)\n}}"
        data = self.tables(n={"split": ["train"] * 4})
        self.check(program, data, ALONG)
        self.check(program, data, ALONG, "--disable", ",".join(optional_passes()))

    def test_among_the_edges_of_a_destination(self):
        body = "".join(
            f"param x{i}: [4, 3] = zeros\n"
            f"over e {{ x = reshape(x{i}, [12])[e.k]; output out{i} = {text} }}\n"
            f"loss {4 if 'exp' in text else 12} * out{i}\n"
            for i, text in enumerate(AMONG_EDGES)
        )
        program = f"data {{ nodes n\nedges e: n -> n {{ k: category(12) }} }}\nmodel {{\n{body}}}"
        edges = {"src": [0] * 12, "dst": [k // 3 for k in range(12)], "k": range(12)}
        data = self.tables(n={"split": ["train"] * 4}, e={**edges, "split": ["train"] * 12})
        self.check(program, data, AMONG_EDGES)
        self.check(program, data, AMONG_EDGES, "--disable", ",".join(optional_passes()))

    def test_masked_scores_and_empty_sums(self):
        trainer = support.compile_program("""
            data { nodes n { x: float[2] }
                   edges e: n -> n }
            model {
              s = where(n.x > 0, n.x, -inf)
              output logs = log_softmax(s, axis = -1)
              output total = log(sum(exp(1 / (n.x - 1)), axis = -1))
              over e { output incoming = log(sum(exp(s[src]))) }
            }""")
        data = self.tables(n={"x": [[0, 0], [1, 0]]}, e={"src": [1], "dst": [0]})
        for device in support.DEVICES:
            found = self.predict(trainer, data, device=device)
            self.assertEqual(found["logs"], [[-math.inf] * 2, [0, -math.inf]])
            self.assert_close([v for (v,) in found["total"]], [math.log(2) - 1, math.inf])
            self.assertEqual(found["incoming"], [[1, -math.inf], [-math.inf] * 2])

    def test_label_smoothing_with_large_logits_matches_in_a_sample(self):
        trainer = support.compile_program("""
            data { nodes n { x: float[3], y: category(3) }
                   edges e: n -> n }
            model {
              p = softmax(300 * Linear(n.x, 3), axis = -1)
              over e { near = mean(p[src]) }
              loss -dot(0.9 * one_hot(n.y) + 0.1 / 3, log(p)) + sum(near ^ 2, axis = -1)
            }""")
        nodes = {"x": SCORES, "y": [0, 1, 2, 0], "split": ["train"] * 4}
        data = self.tables(n=nodes, e={"src": [0, 1, 2], "dst": [1, 2, 3]})
        whole = self.grad(trainer, data)
        self.assertTrue(all(math.isfinite(v) for each in whole.values() for v in each.values))
        self.assert_same_gradients(self.grad(trainer, data, "--batch-size", 2), whole)
