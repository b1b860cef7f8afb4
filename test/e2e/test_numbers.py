"""Small inputs with known answers, in every precision and on both devices."""

import itertools
import math

from e2e import support

INF, NAN = math.inf, math.nan
# Three times the rounding error of one stored value.
TOLERANCE = {"f32": 1e-5, "bf16": 3 * 2**-8, "f16": 3 * 2**-11}

# One program for each test would mostly test the compiler's start-up.
REDUCERS = """
data {
  nodes n { x: float }
  edges e: n -> n { w: float }
}
model {
  param p: n[1] = zeros
  h = n.x + p
  over e {
    total = sum(h[src])
    average = mean(h[src])
    largest = max(h[src])
    smallest = min(h[src])
    edges = count()
    weights = softmax(e.w)
    attended = sum(softmax(e.w) * h[src])
  }
  output total = total
  output average = average
  output largest = largest
  output smallest = smallest
  output edges = edges
  output weights = weights
  output attended = attended
  loss total
}
"""

MAXIMUM = """
data {
  nodes n { x: float }
  edges e: n -> n
}
model {
  param p: n[1] = zeros
  over e {
    reduce largest = max((n.x + p)[src])
  }
  loss largest
}
"""

MASKED_ATTENTION = """
data {
  nodes n { x: float }
  edges e: n -> n { w: float }
}
model {
  param p: n[1] = zeros
  over e {
    reduce attended = sum(softmax(e.w + p[src]) * n.x[src])
  }
  output along = softmax(concat(log(n.x > 1), log(n.x > 2)), axis = 0)
  loss attended
}
"""

PRODUCT_SCORES = """
data {
  nodes n { x: float }
  edges e: n -> n
}
model {
  param p: n[1] = zeros
  h = n.x + p
  over e {
    output weights = softmax(h[src] * h[dst])
  }
  loss sin(weights)
}
"""


def graph(x, edges, w=None, train=None):
    """Tables for the programs above. With `train`, only those nodes are in the loss."""
    split = ["train" if train is None or node in train else "test" for node in range(len(x))]
    return {
        "n": {"x": x, "split": split},
        "e": {
            "src": [u for u, _ in edges],
            "dst": [v for _, v in edges],
            "w": w or [0] * len(edges),
        },
    }


def star(leaves):
    return [(leaf, 0) for leaf in range(1, leaves + 1)]


class Numbers(support.TestCase):
    def check(self, program, tables, expected, precisions=support.PRECISIONS, **options):
        """`expected` gives the first values of some of the tensors that `grad` writes."""
        data = self.tables(**tables)
        for precision, device in itertools.product(precisions, support.DEVICES):
            with self.subTest(precision=precision, device=device):
                trainer = support.compile_program(program, precision=precision)
                result = self.grad(trainer, data, device=device, **options)
                for name, values in expected.items():
                    actual = result[name].values[: len(values)]
                    self.assert_close(actual, values, TOLERANCE[precision])


class Hubs(Numbers):
    def test_sum_into_a_hub(self):
        expected = {"output.total": [3072, 0], "output.edges": [3072, 0], "grad.p": [0, 1, 1]}
        self.check(REDUCERS, graph([1] * 3073, star(3072), train={0}), expected)

    def test_gradient_out_of_a_hub(self):
        # The loss is a mean over 3,072 leaves, so with this factor each sends back 1.
        program = REDUCERS.replace("loss total", "loss 3072 * total")
        edges = [(v, u) for u, v in star(3072)]
        tables = graph([1] * 3073, edges, train=range(1, 3073))
        self.check(program, tables, {"output.total": [0, 1, 1], "grad.p": [3072, 0, 0]})

    def test_mean_whose_sum_overflows_f16(self):
        tables = graph([32] * 3073, star(3072), train={1})
        self.check(REDUCERS, tables, {"output.average": [32, 0]})

    def test_attention_whose_unnormalised_sum_overflows_f16(self):
        tables = graph([32] * 4097, star(4096), train={1})
        self.check(REDUCERS, tables, {"output.attended": [32, 0]})

    def test_mean_whose_count_overflows_f16(self):
        tables = graph([0.5, 0.5], [(1, 0)] * 70_000, train={1})
        self.check(REDUCERS, tables, {"output.average": [0.5, 0], "output.edges": [70_000, 0]})


class WideRows(Numbers):
    # Two whole strips and a short one.
    WIDTH = 515
    PROGRAM = f"""
    data {{
      nodes n {{ x: float }}
      edges e: n -> n
    }}
    model {{
      param p: [{WIDTH}] = zeros
      h = n.x * (linspace(1, {WIDTH}, {WIDTH}) + p)
      over e {{
        total = sum(h[src])
        largest = max(h[src])
      }}
      output total = total
      output largest = largest
      loss {WIDTH} * (total + largest)
    }}
    """

    def test_every_column_of_a_hub(self):
        leaves, columns = 5000, range(1, self.WIDTH + 1)
        tables = graph([0, 1, 2], [(1, 0)] * (leaves - 1) + [(2, 0)], train={0})
        expected = {
            "output.total": [(leaves + 1) * column for column in columns],
            "output.largest": [2 * column for column in columns],
            "grad.p": [leaves + 3] * self.WIDTH,
        }
        self.check(self.PROGRAM, tables, expected, precisions=["f32"])


class Softmax(Numbers):
    EDGES = ((0, 0), (1, 0), (0, 1), (1, 1), (0, 2), (1, 2))

    def test_large_scores(self):
        low = 1 / (1 + math.e)
        expected = {
            "output.weights": [low, 1 - low, 1 - low, low],
            "output.attended": [2 - low, 1 + low],
        }
        self.check(REDUCERS, graph([1, 2], self.EDGES[:4], [100, 101, -200, -201]), expected)

    def test_a_huge_product_as_the_score(self):
        """Fused into the subtraction of the largest score, it would leave its rounding error."""
        tables = graph([123456.7, 98765.4], self.EDGES[:4], [0] * 4)
        expected = {"output.weights": [1, 0, 1, 0], "grad.p": [0, 0]}
        self.check(PRODUCT_SCORES, tables, expected, precisions=["f32"])

    def test_scores_of_minus_infinity(self):
        tables = graph([1, 2, 4], self.EDGES, [-INF, 0, 0, -INF, -INF, -INF])
        expected = {"output.weights": [0, 1, 1, 0, 0, 0], "output.attended": [2, 1, 0]}
        self.check(REDUCERS, tables, expected)
        expected = {"loss": [1], "grad.p": [0, 0, 0], "output.along": [0, 0, 1, 0, 0.5, 0.5]}
        self.check(MASKED_ATTENTION, tables, expected)


class BatchNorm(Numbers):
    PROGRAM = """
    data { nodes n { x: float }, edges e: n -> n }
    model {
      param shift: [1] = zeros
      output y = batch_norm(n.x + shift)
      loss exp(y)
      loss shift
    }
    """

    def test_a_mean_that_f32_cannot_hold(self):
        """The mean is 2^20 + 1/3, and the variance 2/9. The first loss has no slope."""
        tables = graph([2**20, 2**20, 2**20 + 1], [(0, 1)])
        low = -1 / 3 / math.sqrt(2 / 9 + 1e-5)
        expected = {"output.y": [low, low, -2 * low], "grad.shift": [1]}
        self.check(self.PROGRAM, tables, expected, precisions=["f32"])


class Reducers(Numbers):
    def test_no_incoming_edges_gives_zero(self):
        expected = {
            "output.largest": [0, 0, -3, 0],
            "output.smallest": [0, 0, -5, 0],
            "output.total": [0, 0, -8, 0],
            "output.average": [0, 0, -4, 0],
            "output.attended": [0, 0, -4, 0],
            "output.edges": [0, 0, 2, 0],
        }
        self.check(REDUCERS, graph([-3, -5, 7, 9], [(0, 2), (1, 2)]), expected)

    def test_infinity_passes_through(self):
        tables = graph([INF, -5, -INF, 9], [(0, 2), (1, 2), (2, 3)], train={0})
        expected = {
            "output.largest": [0, 0, INF, -INF],
            "output.smallest": [0, 0, -5, -INF],
            "output.average": [0, 0, INF, -INF],
        }
        self.check(REDUCERS, tables, expected)

    def test_nan_passes_through(self):
        program = REDUCERS.replace("n.x + p", "sqrt(n.x) + p")
        tables = graph([-1, 4, 1, 1], [(0, 2), (1, 2), (1, 3), (0, 3)], train={0})
        names = ("largest", "smallest", "total", "average")
        self.check(program, tables, {f"output.{name}": [0, 0, NAN, NAN] for name in names})

    def test_gradient_of_max(self):
        self.check(MAXIMUM, graph([9, 0, -2], star(2), train={0}), {"grad.p": [0, 1, 0]})

    def test_tied_edges_share_the_gradient_of_max(self):
        data = self.tables(**graph([9, 5, 5, 2], star(3), train={0}))
        for precision, device in itertools.product(support.PRECISIONS, support.DEVICES):
            with self.subTest(precision=precision, device=device):
                trainer = support.compile_program(MAXIMUM, precision=precision)
                hub, first, second, third = self.grad(trainer, data, device=device)["grad.p"].values
                self.assertEqual((hub, first + second, third), (0, 1, 0))

    def test_standard_deviation_of_large_values(self):
        program = MAXIMUM.replace("max((n.x + p)[src])", 'Aggregate(e, (n.x + p)[src], "std")')
        tables = graph([0, 10_000, 10_001, 10_002], star(3), train={0})
        self.check(program, tables, {"loss": [math.sqrt(2 / 3)]}, ["f32"])


class ExactZeros(Numbers):
    def test_branch_that_where_does_not_pick(self):
        program = """
        data { nodes n { x: float } }
        model {
          param p: n[1] = zeros
          h = n.x + p
          loss where(h > 0, rsqrt(h) + log(h), 3)
        }
        """
        tables = {"n": {"x": [4, 0, -1, 0], "split": ["train"] * 4}}
        expected = {"loss": [(9.5 + math.log(4)) / 4], "grad.p": [3 / 64, 0, 0, 0]}
        self.check(program, tables, expected)

    def test_rows_outside_the_loss(self):
        """Node 2 holds NaN and node 3 infinity, and neither reaches node 0."""
        program = """
        data {
          nodes n { x: float }
          edges e: n -> n
        }
        model {
          param W: [1, 20] = 0.5
          param V: [20, 1] = 0.25
          param p: n[1] = zeros
          h = log(n.x + p) @ W
          over e {
            reduce s = sum(softmax(h[src]) * (h[src] + 1) * (h[dst] + 2))
          }
          loss s @ V
        }
        """
        tables = graph([1, 1, -1, INF], [(1, 0), (2, 1), (3, 2), (0, 3), (2, 3)], train={0})
        expected = {"loss": [10], "grad.p": [2.5, 5, 0, 0], "grad.V": [2] * 20, "grad.W": [0] * 20}
        self.check(program, tables, expected)


class Labels(Numbers):
    def test_an_empty_label_drops_only_its_elements(self):
        program = """
        data { nodes n { y: float[2], c: category(2) } }
        model {
          param p: n[2] = zeros
          param q: n[2] = zeros
          loss (p - n.y) ^ 2
          loss cross_entropy(q, n.c)
        }
        """
        columns = {"y_0": [1, None, None, 3], "y_1": [2, 4, None, None], "c": [None, 1, 0, None]}
        expected = {
            "loss": [7.5 + math.log(2)],
            "grad.p": [-0.5, -1, 0, -2, 0, 0, -1.5, 0],
            "grad.q": [0, 0, 0.25, -0.25, -0.25, 0.25, 0, 0],
        }
        self.check(program, {"n": {**columns, "split": ["train"] * 4}}, expected)


class Batches(support.TestCase):
    POOL = """
    data {
      graphs g
      nodes n in g { x: float }
      nodes spare in g { x: float }
      edges e: n -> n
    }
    model {
      param scale: [1] = ones
      over e { reduce s = sum(n.x[src]) }
      over members(n) { reduce pooled = sum((n.x + s)[src]) }
      over members(spare) { reduce extra = max(spare.x[src]) }
      output y = scale * (pooled + extra)
      loss y
    }
    """

    def test_a_graph_does_not_depend_on_its_batch(self):
        """Some batches have no edge, and none has a node of the second set."""
        data = self.tables(
            g={"id": "abc", "split": ["train"] * 3},
            n={"graph": "aaabbc", "x": [1, 2, 4, 8, 16, 64]},
            spare={"graph": [], "x": []},
            e={"src": [0, 3], "dst": [1, 4]},
        )
        for precision, device in itertools.product(support.PRECISIONS, support.DEVICES):
            trainer = support.compile_program(self.POOL, precision=precision)
            for size in (1, 2, 3):
                with self.subTest(precision=precision, device=device, size=size):
                    out = self.folder / f"{precision}-{device}-{size}"
                    flags = ("--batch-size", size, "--seed", size)
                    weights = support.write_tensors(self.folder / "w", {"scale": ([1], [1])})
                    arguments = ("--data", data, "--weights", weights, "--out", out, *flags)
                    support.run(trainer, "predict", *arguments, device=device)
                    rows = support.read_csv(out / "y.csv")
                    self.assertEqual(
                        [(r["id"], float(r["y"])) for r in rows], [("a", 8), ("b", 32), ("c", 64)]
                    )
                    result = self.grad(trainer, data, *flags, device=device)
                    self.assert_close(result["grad.scale"], [104 / 3], TOLERANCE[precision])
