"""Edge sets that a model builds: their edges against brute force, their growth and their limits."""

import itertools
import json

import numpy as np

from e2e import support

DATA = """data {
  graphs box { cell: float[3, 3], y: float }
  nodes point in box { pos: float[3] }
}
"""
SEARCHES = (
    DATA
    + """model {
  output near = displacement(radius(point.pos, 1.5))
  output periodic = displacement(radius(point.pos, 1.5, cell = box.cell))
  output nearest = displacement(knn(point.pos, 4))
  over complete(point) { output pairs = point.pos[src] - point.pos[dst] }
}"""
)
# The points draw together, so each step has more edges than the one before.
SHRINKING = (
    DATA
    + """model {
  near = radius(point.pos / epoch, 1)
  over near { reduce s = sum(tanh(Linear(displacement(near), 4))) }
  loss (Linear(MeanPool(members(point), s), 1) - box.y) ^ 2
  metric edges = sum(degree(near), over = point)
}"""
)
ANGLES = (
    DATA
    + """model {
  param mix: [12, 12] = glorot
  near = radius(point.pos, 2, cell = box.cell)
  r = displacement(near)
  e = tanh(Linear(r, 12))
  e = e + tanh(GCN(turns(near), e, 12))
  over near { reduce v = sum(reshape(r, [3, 1]) * e) }
  loss gradient(sqrt(sum((v @ mix) ^ 2, axis = 0) + 0.01), point.pos) ^ 2
}"""
)
CELLS = [
    [[4, 0, 0], [1.5, 3, 0], [-1, 1, 3.5]],
    # Smaller than the radius, so a point meets its own images.
    [[1.2, 0, 0], [0.3, 1.1, 0], [0, 0, 5]],
    np.zeros((3, 3)),
    np.eye(3),
    # A slab and a wire.
    [[2, 0, 1], [0, 0, 0], [-1, 1, 2.5]],
    [[0, 0, 0], [0, 0, 0], [1.5, 0.5, 0]],
]
SIZES = [90, 3, 20, 0, 12, 12]


def brute_force(pos, graphs):
    """Each output as a list of (source, destination, displacement)."""
    found = {"near": [], "periodic": [], "nearest": [], "pairs": []}
    steps = np.array(list(itertools.product(range(-8, 9), repeat=3)))
    for w, graph in enumerate(graphs):
        peers = np.flatnonzero(graphs == graph)
        cell = np.float32(CELLS[graph]).astype(float)
        shifts = np.unique(steps @ cell, axis=0)
        others = sorted(set(peers) - {w}, key=lambda u: (np.square(pos[u] - pos[w]).sum(), u))
        found["nearest"] += [(u, w, pos[u] - pos[w]) for u in others[:4]]
        for u in peers:
            apart = pos[u] - pos[w]
            found["pairs"].append((u, w, apart))
            if u != w and np.linalg.norm(apart) < 1.5:
                found["near"].append((u, w, apart))
            images = apart + shifts
            close = (np.linalg.norm(images, axis=1) < 1.5) & ((u != w) | shifts.any(axis=1))
            found["periodic"] += [(u, w, each) for each in images[close]]
    return found


def in_order(edges):
    rows = np.array([[u, w, *apart] for u, w, apart in edges], dtype=float)
    return rows[np.lexsort(np.round(rows, 2).T[::-1])]


class Case(support.TestCase):
    def boxes(self, sizes=SIZES, cells=CELLS, splits=None):
        draw = np.random.default_rng(1)
        self.graphs = draw.permutation(np.repeat(np.arange(len(sizes)), sizes))
        # On a grid, so that there are ties.
        self.pos = draw.integers(-4, 16, (len(self.graphs), 3)) / 4
        return self.tables(
            box={
                "cell": [np.ravel(cell).tolist() for cell in cells],
                "y": list(range(len(sizes))),
                "split": splits or ["train"] * len(sizes),
            },
            point={"graph": self.graphs.tolist(), "pos": self.pos.tolist()},
        )


class Searches(Case):
    def test_they_find_what_brute_force_does(self):
        data, trainer = self.boxes(), support.compile_program(SEARCHES)
        expected = brute_force(self.pos, self.graphs)
        for device, batches in itertools.product(support.DEVICES, ((), ("--batch-size", 2))):
            out = self.folder / f"{device}{len(batches)}"
            support.run(trainer, "predict", "--data", data, "--out", out, *batches, device=device)
            for name, edges in expected.items():
                with self.subTest(name, device=device, batches=batches):
                    rows = [
                        [*map(float, row.values())] for row in support.read_csv(out / f"{name}.csv")
                    ]
                    actual = in_order((u, w, apart) for u, w, *apart in rows)
                    np.testing.assert_allclose(actual, in_order(edges), atol=1e-5)

    def test_an_infinite_point_is_far_from_all_others(self):
        trainer = support.compile_program("""
            data { nodes point { x: float } }
            model {
              place = 1 / point.x
              output count = degree(radius(place, 10))
              over knn(place, 1) { output nearest = sum(point.x[src]) }
            }""")
        data = self.tables(point={"x": [0, 1, 2, 4]})
        for device in support.DEVICES:
            found = self.predict(trainer, data, device=device)
            self.assertEqual(np.ravel(found["count"]).tolist(), [0, 2, 2, 2])
            self.assertEqual(np.ravel(found["nearest"]).tolist(), [1, 2, 4, 2])

    def test_a_large_graph_takes_the_tree(self):
        pos = np.random.default_rng(2).standard_normal((4500, 3)).astype(np.float32)
        pos[:20] *= 1000
        trainer = support.compile_program("""
            data { nodes point { pos: float[3] } }
            model {
              output count = degree(radius(point.pos, 0.25))
              nearest = knn(point.pos, 3)
              over nearest { output farthest = max(norm(displacement(nearest))) }
            }""")
        found = self.predict(trainer, self.tables(point={"pos": pos.tolist()}))
        lengths = [np.linalg.norm(pos.astype(float) - each, axis=1) for each in pos]
        self.assertEqual(found["count"], [[(each < 0.25).sum() - 1] for each in lengths])
        third = [np.partition(each, 3)[3] for each in lengths]
        self.assert_close([each for [each] in found["farthest"]], third)


class Pairs(Case):
    MESSAGES = (
        "sum(softmax(sum(h[src] * h[dst], axis = 0)) * h[src])",
        "max(h[src] * h[dst]) + mean(tanh(Linear(h[src] * h[dst], 8)))",
        "logsumexp(h[src] * h[dst]) + mean(coin * h[src] * h[dst])",
        "mean(tanh(wide[src] * wide[dst]))",
        "mean(reshape(tanh(h[src] * h[dst]), [8, 1]) * tanh(h[src] + h[dst]))",
    )

    def test_graphs_of_several_spans_give_what_their_listed_pairs_do(self):
        data = self.boxes([150, 1, 65, 0, 64, 128])
        model = """model {
          h = tanh(Linear(point.pos, 8))
          wide = Linear(h, 600)
          all = complete(point)
          over all {
            message always = 1 + 0 * point.pos[src][0]
            message coin = dropout(always, 0.5)
          }
          over %s { reduce s = %s }
          loss s ^ 2
        }"""
        for message in self.MESSAGES:
            walked, listed = (
                self.grad(support.compile_program(DATA + model % (edges, message)), data)
                for edges in ("all", "keep(all, always)")
            )
            with self.subTest(message):
                self.assert_same_gradients(walked, listed)


class Order(Case):
    def test_a_set_is_built_before_a_view_or_a_softmax_reads_it(self):
        trainer = support.compile_program(
            DATA
            + """model {
              all = complete(box)
              over all { weight = softmax(box.y[src]) }
              bends = turns(all)
              over bends { reduce heard = sum(sqrt(degree(bends))[dst]) }
              over all { output total = sum(weight * heard * shuffle(0 * box.y[src] + 1)) }
            }"""
        )
        for device in support.DEVICES:
            found = self.predict(trainer, self.boxes(), device=device)
            self.assert_close(np.ravel(found["total"]), [5**1.5] * 6)


class Training(Case):
    def test_a_set_that_grows_is_never_cut_short(self):
        data = self.boxes([70, 30], CELLS[:2], ["train", "val"])
        own = self.pos[self.graphs == 1].astype(np.float32)
        logs = {}
        for device in support.DEVICES:
            run = self.train(support.compile_program(SHRINKING), data, "--epochs", 4, device=device)
            logs[device] = support.read_log(run)
        self.assert_close(*([line["loss"] for line in log] for log in logs.values()), 1e-4)
        self.assertEqual(*([line["val_edges"] for line in log] for log in logs.values()))
        self.assertGreater(logs["cpu"][-1]["val_edges"], len(own) * (len(own) - 1) / 2)

    def test_ranks_train_as_one_does_even_if_some_have_no_graph(self):
        data = self.boxes([9, 5, 7, 6], CELLS[:4], splits=["train", "train", "train", "val"])
        each_step = SHRINKING.replace("metric edges", "# ")
        once = each_step.replace("/ epoch", "/ 3")
        whole = once.replace(
            "(Linear(MeanPool(members(point), s), 1) - box.y) ^ 2", "mean(s ^ 2, over = point)"
        )
        for model, device in itertools.product((each_step, once, whole), support.DEVICES):
            trainer, flags = support.compile_program(model), ("--epochs", 3, "--batch-size", 3)
            one, two = (
                support.read_log(self.train(trainer, data, *flags, *ranks, device=device))
                for ranks in ((), ("--ranks", 2))
            )
            for key in {"loss", "val_loss"} & set(one[0]):
                self.assert_close([line[key] for line in two], [line[key] for line in one], 1e-4)

    def test_a_set_that_is_built_once_outlasts_a_larger_evaluation(self):
        model = SHRINKING.replace("/ epoch", "/ 3").replace(
            "sum(degree(near), over = point)",
            "SumPool(near, SumPool(near, exp(s[0] * linspace(0, 1, 400))))",
        )
        trainer, data = (
            support.compile_program(model),
            self.boxes([70, 30], CELLS[:2], ["train", "val"]),
        )
        for device in support.DEVICES:
            evaluated, plain = (
                support.read_log(
                    self.train(trainer, data, "--epochs", 3, "--eval-every", every, device=device)
                )
                for every in (1, 0)
            )
            self.assertEqual([line["loss"] for line in evaluated], [line["loss"] for line in plain])

    def test_layers_and_second_derivatives_in_16_bits(self):
        data = self.boxes([12, 9], CELLS[:2])
        exact = self.grad(support.compile_program(ANGLES), data)
        for device in support.DEVICES:
            rounded = self.grad(
                support.compile_program(ANGLES, precision="f16"), data, device=device
            )
            for name, (_, values) in exact.items():
                error = np.linalg.norm(np.subtract(rounded[name].values, values))
                self.assertLess(error, 0.01 * np.linalg.norm(values), name)

    def test_the_plan_counts_them(self):
        plan = support.run(support.compile_program(SHRINKING), "plan", "--data", self.boxes())
        self.assertRegex(plan.stdout, r"built sets .*\([1-9]\d* bytes\)")


class Scores(Case):
    def scores(self, model, data, *flags):
        trainer = support.compile_program(model)
        weights = self.untrained(trainer, data)
        return json.loads(support.run(trainer, "eval", "--data", data, *weights, *flags).stdout)

    def test_a_reduction_over_a_whole_set_is_averaged_over_the_batches(self):
        model = SHRINKING.replace("sum(degree(near),", "sum(1 + 0 * degree(near),")
        data = self.boxes([1, 2, 3, 6], CELLS[:4], ["train", "train", "val", "val"])
        self.assertEqual(self.scores(model, data, "--batch-size", 2)["val_edges"], (3 + 9) / 2)

    def test_validation_reads_no_test_label_of_another_row(self):
        model = """data { nodes v { x: float, y: float } }
            model {
              output p = 0 * Linear(v.x, 1)
              over complete(v) { message miss = (p[src] - v.y[src]) ^ 2 }
              loss miss
            }"""
        rows = {"x": [0] * 4, "y": [1, 2, 3, 10], "split": ["train", "train", "val", "test"]}
        found = self.scores(model, self.tables(v=rows))
        self.assert_close([found["val_loss"], found["test_loss"]], [14 / 3, 114 / 4])


class Limits(Case):
    def refusal(self, model, data, *flags):
        trainer = support.compile_program(f"{DATA}model {{\n{model}\n}}")
        out = ("--out", self.folder / "out")
        return support.run(trainer, "predict", "--data", data, *out, *flags, status=1).stderr

    def test_a_radius_that_makes_too_many_edges(self):
        model = "output d = degree(radius(point.pos, 50))"
        message = self.refusal(model, self.boxes([100_000], CELLS[:1]))
        self.assertRegex(message, r"model.gnn:6: radius\(.* would have about \d+ edges within 50")

    def test_edges_that_outgrow_the_memory(self):
        model = "output d = degree(radius(point.pos * epoch, 50))"
        message = self.refusal(model, self.boxes([9000], CELLS[:1]), "--memory-limit", "64MiB")
        self.assertRegex(
            message, r"model.gnn:6: radius\(.* edges within 50, and there is memory for"
        )

    def test_a_cell_that_is_tiny_or_flat(self):
        model = "output d = degree(radius(point.pos, 5, cell = box.cell))"
        for cell in 0.01 * np.eye(3), [[1, 0, 0], [2, 0, 0], [0, 0, 1]]:
            message = self.refusal(model, self.boxes([2, 2], [CELLS[0], cell]))
            self.assertRegex(message, r"the cell for the graph '1' of .*box.* is flat, not finite")

    def test_a_graph_with_too_many_pairs(self):
        model = "over complete(point) { output s = max(point.pos[src] * point.pos[dst]) }"
        message = self.refusal(model, self.boxes([2, 65_537], CELLS[:2]))
        self.assertRegex(message, r"complete\(.* would join 65537 rows for the graph '1'")

    def test_sampling_is_refused_with_the_line(self):
        trainer = support.compile_program("""data { nodes point { pos: float[3] } }
            model {
              loss EdgeConv(knn(point.pos, 2), point.pos, 1) ^ 2
            }""")
        data = self.tables(point={"pos": np.eye(3).tolist(), "split": ["train"] * 3})
        flags = ("--data", data, "--out", self.folder / "run", "--batch-size", 2, "--fanout", 1)
        self.assertRegex(
            support.run(trainer, "train", *flags, status=None).stderr, r"knn.*model.gnn:3"
        )
