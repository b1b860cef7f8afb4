"""Link prediction: what is hidden, which negatives are drawn, and the ranking metrics."""

import functools
import itertools
import json
import math
import random

from e2e import support

# With a rate of 0, each parameter's gradient reports one thing that the step saw.
PROBE = """
data {
  nodes user { x: float }
  nodes item { x: float }
  edges buys: user -> item { scored: float }
}
model {
  param seen: [5] = zeros
  over buys { to_items = sum(user.x[src]) }
  over reverse(buys) {
    to_users = sum(item.x[src])
    far = sum(to_items[src])
  }
  over pairs(buys, negatives = 0) {
    report = concat(to_users[src], to_items[dst], far[src],
                    degree(reverse(buys))[src], degree(buys)[dst])
    loss 5 * report * seen, weight = buys.scored
  }
}
"""

ENDS = """
data {
  nodes user { x: float[3] }
  nodes item { x: float[2] }
  edges buys: user -> item
}
model {
  param seen: [3, 2] = zeros
  p = pairs(buys, negatives = 300, hide = false, corrupt = "dst")
  over p { loss 6 * seen * einsum("u,i->ui", user.x[src], item.x[dst]), weight = 1 - p.label }
}
"""

FACTS = """
data {
  nodes entity
  edges fact: entity -> entity { rel: category(3) }
}
model {
  param E: entity[8] = normal(1)
  h = dropout(RGCN(undirected(fact), E, fact.rel, 8), 0.1)
  over fact { output embedding = h + sum(dropout(h[src], 0.2)) }
  p = pairs(fact, negatives = 3, filter = true)
  output score = DistMult(p, embedding, fact.rel)
  loss softplus(score - positive(score)), weight = 1 - p.label
  metric mrr(score, by = fact.rel)
}
train {
  lr = 0.01
  batch_size = 16
}
"""

RANKED = """
data {
  nodes n { a: float[2], b: float[2] }
  edges e: n -> n { rel: category(2) }
}
model {
  p = pairs(e, hide = false)
  over p { output score = SCORE }
  metric mrr(score, by = e.rel)
  metric any_relation = mrr(score)
  metric hits(score, 3, by = e.rel)
  metric recall(score, 4)
  metric ndcg(score, 4)
}
"""
SCORES = {
    "[1, -2][e.rel] * dot(n.a[src], n.b[dst]) + slice(n.a[dst], 0, 1)": lambda a, b, u, v, r: (
        [1, -2][r] * (a[u][0] * b[v][0] + a[u][1] * b[v][1]) + a[v][0]
    ),
    "sigmoid(40 - sum(abs(n.a[src] + [1, -2][e.rel] - n.b[dst]), axis = -1))": (
        lambda a, b, u, v, r: -sum(abs(a[u][k] + [1, -2][r] - b[v][k]) for k in (0, 1))
    ),
}


def edge_table(rows, *columns):
    return dict(zip(("src", "dst", *columns), map(list, zip(*rows, strict=True)), strict=True))


def fact_tables(held_out_seed=1, entities=20):
    def facts(seed, count, splits):
        draw = random.Random(seed)
        return [
            (
                draw.randrange(entities),
                draw.randrange(entities),
                draw.randrange(3),
                draw.choice(splits),
            )
            for _ in range(count)
        ]

    rows = facts(0, 80, ["train"])
    trained = {frozenset(row[:2]) for row in rows}
    for row in facts(held_out_seed, 10 * held_out_seed, ["val", "test"]):
        if frozenset(row[:2]) not in trained:
            rows.insert(row[0], row)
    return {"entity": {"id": range(entities)}, "fact": edge_table(rows, "rel", "split")}


class Messages(support.TestCase):
    def test_a_scored_pair_and_its_twins_carry_nothing(self):
        edges = [(0, 0, 1), (0, 0, 0), (0, 1, 0), (1, 0, 0)]
        rows = [(*edge, "train") for edge in edges] + [(1, 1, 0, "val")]
        data = self.tables(
            user={"x": [1, 10]}, item={"x": [100, 1000]}, buys=edge_table(rows, "scored", "split")
        )
        for fanout, device in itertools.product((-1, 9), support.DEVICES):
            flags = ("--batch-size", 1, f"--fanout={fanout}")
            result = self.grad(support.compile_program(PROBE), data, *flags, device=device)
            self.assert_close(result["grad.seen"], [1000, 10, 1, 1, 1])

    def test_the_other_direction_is_hidden_too(self):
        program = PROBE.replace("  nodes item { x: float }\n", "").replace("-> item", "-> user")
        rows = [(0, 1, 1, "train"), (1, 0, 0, "train"), (2, 1, 0, "train"), (0, 2, 0, "train")]
        data = self.tables(user={"x": [1, 10, 100]}, buys=edge_table(rows, "scored", "split"))
        trainer = support.compile_program(
            program.replace("item.x", "user.x").replace("degree(buys)[dst]", "degree(buys)[src]")
        )
        for fanout in (-1, 9):
            result = self.grad(trainer, data, "--batch-size", 1, f"--fanout={fanout}")
            self.assert_close(result["grad.seen"], [100, 100, 1, 1, 0])

    def test_held_out_edges_do_not_change_training(self):
        trainer = support.compile_program(FACTS)
        for flags, device in itertools.product(((), ("--fanout", 3)), support.DEVICES):
            logs = [
                support.read_log(
                    self.train(
                        trainer,
                        self.tables(**fact_tables(seed)),
                        "--epochs",
                        2,
                        *flags,
                        device=device,
                    )
                )
                for seed in (1, 2)
            ]
            self.assertEqual(*([line["loss"] for line in log] for log in logs))

    def test_sampling_all_neighbours_is_the_whole_graph(self):
        trainer, data = support.compile_program(FACTS), self.tables(**fact_tables())
        whole = self.grad(trainer, data)
        for device in support.DEVICES:
            self.assert_same_gradients(
                self.grad(trainer, data, "--fanout", 999, device=device), whole
            )

    def test_hiding_everything_names_both_cures(self):
        flags = (
            "--data",
            self.tables(**fact_tables()),
            "--batch-size",
            0,
            "--out",
            self.folder / "r",
        )
        message = support.run(support.compile_program(FACTS), "train", *flags, status=1).stderr
        self.assertRegex(message, "set batch_size, or write `hide = false`")

    def test_a_prediction_that_cannot_be_sampled_says_so(self):
        trainer, data = support.compile_program(FACTS), self.tables(**fact_tables())
        flags = ("--data", data, "--out", self.folder / "out", *self.untrained(trainer, data))
        done = support.run(trainer, "predict", *flags, "--fanout", 2)
        self.assertIn("this prediction is exact", done.stderr)

    def test_ranking_says_that_it_is_not_sampled(self):
        trainer, data = support.compile_program(FACTS), self.tables(**fact_tables())
        flags = ("--data", data, "--fanout", 2, *self.untrained(trainer, data))
        done = support.run(trainer, "eval", *flags)
        self.assertIn("ranking is exact", done.stderr)

    def test_every_graph_keeps_edges_when_the_split_is_made(self):
        trainer = support.compile_program("""
            data { graphs g, nodes n in g, edges e: n -> n }
            model {
              param a: [1] = ones
              output edges_in = degree(e)
              p = pairs(e, negatives = 0, hide = false)
              over p { loss a * edges_in[dst] }
            }""")
        graphs, size = 10, 30
        nodes = range(graphs * size)
        edges = {"src": list(nodes), "dst": [n - n % size + (n + 1) % size for n in nodes]}
        data = self.tables(
            g={"id": list(range(graphs))}, n={"graph": [n // size for n in nodes]}, e=edges
        )
        degrees = self.grad(trainer, data)["output.edges_in"].values
        self.assertEqual(sum(degrees), 0.8 * len(nodes))
        self.assertTrue(all(sum(degrees[first : first + size]) for first in nodes[::size]))

    def test_given_pairs_need_only_what_the_score_reads(self):
        trainer = support.compile_program("""
            data { nodes n, edges e: n -> n { w: float, bonus: float, at: time } }
            model {
              param a: [1] = ones
              over e { h = sum(e.w) }
              p = pairs(e, hide = false)
              over p { output score = a * h[dst] + p.bonus }
              loss score
            }""")
        data = self.tables(e=edge_table([(0, 1, 3, 0, 0), (1, 2, 5, 0, 0)], "w", "bonus", "at"))
        asked = self.tables("asked", pairs=edge_table([(0, 2, 10), (2, 1, 20)], "bonus"))
        out = self.folder / "out"
        flags = ("--pairs", asked / "pairs.csv", *self.untrained(trainer, data))
        support.run(trainer, "predict", "--data", data, "--out", out, *flags)
        self.assertEqual(
            [float(row["score"]) for row in support.read_csv(out / "score.csv")], [15, 23]
        )

    def test_a_field_is_standardized_on_the_pairs(self):
        trainer = support.compile_program("""
            data { nodes n, edges e: n -> n { w: float } }
            model {
              param a: [1] = ones
              p = pairs(e, negatives = 0, hide = false)
              output z = standardize(p.w)
              loss a * z
            }""")
        edges = {"src": [0, 1], "dst": [1, 2], "w": [10, 30], "split": ["train"] * 2}
        self.assert_close(self.grad(trainer, self.tables(e=edges))["output.z"], [-1, 1])


class Negatives(support.TestCase):
    def shares(self, program, edges, *flags, device="cpu", **more):
        """How often each (user, item) is a negative."""
        tables = {
            "user": {"x": [[1, 0, 0], [0, 1, 0], [0, 0, 1]]} | more.get("user", {}),
            "item": {"x": [[1, 0], [0, 1]]} | more.get("item", {}),
            "buys": edge_table([(*edge, "train") for edge in edges], "split"),
        }
        result = self.grad(
            support.compile_program(program), self.tables(**tables), *flags, device=device
        )
        return [round(share, 1) for share in result["grad.seen"].values]

    def test_an_end_is_drawn_from_its_own_set(self):
        for device in support.DEVICES:
            self.assertEqual(self.shares(ENDS, [(2, 0)] * 9, device=device), [0, 0, 0, 0, 0.5, 0.5])
            sources = self.shares(ENDS.replace('"dst"', '"src"'), [(2, 0)] * 9, device=device)
            self.assertEqual(sources, [0.3, 0, 0.3, 0, 0.3, 0])

    def test_filtering_ends_for_a_user_with_every_item(self):
        program = ENDS.replace("hide = false", "hide = false, filter = true")
        for device in support.DEVICES:
            shares = self.shares(program, [(0, 0), (0, 1), (1, 0)], device=device)
            self.assertEqual(shares, [0.3, 0.3, 0, 0.3, 0, 0])

    def test_a_negative_stays_in_its_graph(self):
        program = ENDS.replace("nodes user", "graphs g\n nodes user in g").replace(
            "nodes item", "nodes item in g"
        )
        graphs = {"user": {"graph": [0, 1, 1]}, "item": {"graph": [0, 1]}}
        for flags in ((), ("--batch-graphs", 1), ("--batch-size", 4, "--fanout", 2)):
            shares = self.shares(
                program.replace('"dst"', '"src"'),
                [(0, 0), (2, 1), (2, 1), (1, 1), (1, 1)] * 4,
                *flags,
                **graphs,
            )
            self.assertEqual(shares, [0.2, 0, 0, 0.4, 0, 0.4])


def mean_rank(own, rivals):
    return 1 + sum(score > own for score in rivals) + sum(score == own for score in rivals) / 2


def brute_force(score, nodes, edges, split):
    def ranks(by):
        for u, v, r, _ in (edge for edge in edges if edge[3] == split):
            known = {edge[:2] for edge in edges if not by or edge[2] == r}
            yield mean_rank(score(u, v, r), [score(u, n, r) for n in nodes if (u, n) not in known])
            yield mean_rank(score(u, v, r), [score(n, v, r) for n in nodes if (n, v) not in known])

    def mean(values):
        values = list(values)
        return sum(values) / len(values)

    recalls, gains = [], []
    for source in {edge[0] for edge in edges if edge[3] == split}:
        wanted = {}
        for u, v, r, own in edges:
            if (u, own) == (source, split):
                wanted.setdefault(v, r)
        unknown = [n for n in nodes if all(edge[:2] != (source, n) for edge in edges)]
        places = [
            mean_rank(
                score(source, v, r),
                [score(source, n, r) for n in unknown]
                + [score(source, *other) for other in wanted.items() if other[0] != v],
            )
            for v, r in wanted.items()
        ]
        recalls.append(mean(place <= 4 for place in places))
        ideal = sum(1 / math.log2(place + 2) for place in range(min(4, len(places))))
        gains.append(sum(1 / math.log2(place + 1) for place in places if place <= 4) / ideal)
    return {
        "mrr": mean(1 / rank for rank in ranks(True)),
        "any_relation": mean(1 / rank for rank in ranks(False)),
        "hits": mean(rank <= 3 for rank in ranks(True)),
        "recall": mean(recalls),
        "ndcg": mean(gains),
    }


class Ranking(support.TestCase):
    def random_graph(self, seed, count=13):
        """Small whole numbers make many ties."""
        draw = random.Random(seed)
        a, b = ([[draw.randint(-1, 2) for _ in "xy"] for _ in range(count)] for _ in "ab")
        splits = ["train", "val", "test"]
        edges = [
            (*(draw.randrange(n) for n in (count, count, 2)), draw.choice(splits))
            for _ in range(45)
        ]
        return a, b, edges, self.tables(n={"a": a, "b": b}, e=edge_table(edges, "rel", "split"))

    def test_metrics_equal_a_brute_force_count(self):
        for (text, formula), seed, device in itertools.product(
            SCORES.items(), range(3), support.DEVICES
        ):
            a, b, edges, data = self.random_graph(seed)
            trainer = support.compile_program(RANKED.replace("SCORE", text))
            report = json.loads(support.run(trainer, "eval", "--data", data, device=device).stdout)
            for split in ("val", "test"):
                expected = brute_force(
                    functools.partial(formula, a, b), range(len(a)), edges, split
                )
                self.assert_close(
                    [report[f"{split}_{name}"] for name in expected], list(expected.values()), 1e-9
                )

    def rank_of_the_first(self, scores, known=(), arguments="", **options):
        program = f"""
        data {{
          nodes user
          nodes item {{ x: float }}
          edges buys: user -> item
        }}
        model {{
          over pairs(buys, corrupt = "dst") {{ output s = sqrt(item.x[dst]) }}
          metric mrr(s{arguments})
        }}"""
        rows = [(0, 0, "test"), *((0, item, "train") for item in known)]
        data = self.tables(item={"x": scores}, buys=edge_table(rows, "split"))
        done = support.run(support.compile_program(program), "eval", "--data", data, **options)
        return 1 / json.loads(done.stdout)["test_mrr"] if done.returncode == 0 else done.stderr

    def test_ties_and_known_links(self):
        scores = [0.5, 0.9, 0.5, 0.5, 0.1]
        for device in support.DEVICES:
            self.assertAlmostEqual(self.rank_of_the_first(scores, device=device), 3)
            self.assertAlmostEqual(self.rank_of_the_first(scores, [1], device=device), 2)
            self.assertAlmostEqual(self.rank_of_the_first([0.5] * 100, device=device), 50.5)
            self.assertIn(
                "a score is NaN", self.rank_of_the_first([1, -1], device=device, status=1)
            )

    def test_an_undirected_edge_is_known_both_ways(self):
        program = """
        data { nodes n { x: float }, edges e: n -> n }
        model {
          h = n.x + 0 * degree(GRAPH)
          over pairs(e, corrupt = "dst", hide = false) { output v = h[dst] }
          metric mrr(v)
        }"""
        directed, undirected = (
            support.compile_program(program.replace("GRAPH", graph))
            for graph in ("e", "undirected(e)")
        )
        nodes = {"x": [9, 1, 8, 7, 6, 0]}
        rows = [(0, 1, "test"), (2, 0, "train"), (0, 3, "train")]

        def rank(trainer, rows):
            data = self.tables(n=nodes, e=edge_table(rows, "split"))
            return 1 / json.loads(support.run(trainer, "eval", "--data", data).stdout)["test_mrr"]

        # Above node 1 are 0 itself, 2, which links to it, 3, to which it links, and 4.
        self.assertAlmostEqual(rank(directed, rows), 4)
        self.assertAlmostEqual(rank(undirected, rows), 2)
        self.assertAlmostEqual(rank(undirected, [*rows, (5, 5, "train")]), 3)

        (self.folder / "ids").write_text("0\n")
        flags = ("--top-k", 2, "--ids", self.folder / "ids")
        for edges in edge_table(rows, "split"), edge_table([row[:2] for row in rows]):
            data = self.tables(n=nodes, e=edges)
            self.assertEqual(self.predict(directed, data, *flags)["v"], [[8], [6]])
            self.assertEqual(self.predict(undirected, data, *flags)["v"], [[6], [0]])

    def test_sampled_candidates(self):
        rank = self.rank_of_the_first([2] + [3, 1] * 2000, arguments=", candidates = 400")
        self.assertLess(abs(rank - 200), 40)

    def test_top_k_and_given_pairs(self):
        text, formula = next(iter(SCORES.items()))
        a, b, edges, data = self.random_graph(0)
        trainer = support.compile_program(RANKED.replace("SCORE", text))
        known = {edge[:3] for edge in edges}
        (self.folder / "ids").write_text("7\n2\n")
        expected = []
        for u in (7, 2):
            links = [
                (u, v, r)
                for r in (0, 1)
                for v in range(len(a))
                if v != u and (u, v, r) not in known
            ]
            expected += sorted(links, key=lambda link: -formula(a, b, *link))[:3]
        pairs = self.tables("asked", pairs=edge_table(expected, "rel")) / "pairs.csv"
        ways = (("--top-k", 3, "--ids", self.folder / "ids"), ("--pairs", pairs))
        for flags, device in itertools.product(ways, support.DEVICES):
            out = self.folder / "out"
            support.run(trainer, "predict", "--data", data, "--out", out, *flags, device=device)
            rows = [tuple(map(float, row.values())) for row in support.read_csv(out / "score.csv")]
            self.assertEqual(rows, [(*link, formula(a, b, *link)) for link in expected])


class Decoders(support.TestCase):
    def test_each_gives_its_formula(self):
        program = """
        data {
          nodes n { x: float[2] }
          edges e: n -> n { rel: category(1) }
        }
        model {
          p = pairs(e)
          output dot = DotProduct(p, n.x)
          output distmult = DistMult(p, n.x, e.rel)
          output complex = ComplEx(p, n.x, e.rel)
          output transe = TransE(p, n.x, e.rel, margin = 9)
          output transe2 = TransE(p, n.x, e.rel, norm = 2)
        }"""
        names = ("DistMult_0", "ComplEx_0", "TransE_0", "TransE_1")
        weights = {f"{name}.W": ([1, 2], [5, -2]) for name in names}
        data = self.tables(n={"x": [[1, 2], [3, 4]]}, e={"src": [0], "dst": [1], "rel": [0]})
        outputs = self.predict(support.compile_program(program), data, weights=weights)
        product = ((1 + 2j) * (5 - 2j) * (3 - 4j)).real
        expected = {"dot": 11, "distmult": -1, "complex": product, "transe": 2, "transe2": -5}
        self.assertEqual({name: rows[0][-1] for name, rows in outputs.items()}, expected)
