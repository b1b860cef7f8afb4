"""Copies of held-out edges, in other tables and the other way round, and predicting new links."""

import itertools
import json
import random

from e2e import support
from e2e.test_links import edge_table

# With a rate of 0, the gradient reports what `copy` showed the step.
MIRRORED = """
data {
  nodes user { x: float }
  nodes item { x: float }
  edges buys: user -> item { scored: float, at: time }
  edges copy: item -> user
}
model {
  param seen: [2] = zeros
  over copy { output known = concat(sum(item.x[src]), degree(copy)) }
  over pairs(buys, negatives = 0) {
    output score = dot(known[src], [1, 0])
    loss 2 * known[src] * seen, weight = buys.scored
  }
}
"""
SEEN = {"seen": ([2], [0, 0])}

FRIENDS = """
data {
  nodes n { x: float }
  edges e: n -> n { rel: category(2), at: time }
}
model {
  over GRAPH { output known = sum(n.x[src]) }
  over pairs(e) { output score = known[dst] + [0, 0][e.rel] }
  loss score
}
"""


def shop(buys, copies):
    return {
        "user": {"x": [0] * 4},
        "item": {"x": [10**k for k in range(6)]},
        "buys": edge_table(buys, "scored", "at", "split"),
        "copy": edge_table([(item, user) for user, item in copies]),
    }


BUYS = [
    (0, 0, 0, 1, "train"),
    (0, 1, 1, 2, "train"),
    (0, 2, 0, 3, "train"),
    (0, 3, 0, 4, "val"),
    (0, 0, 0, 5, "test"),
    (1, 4, 0, 6, "test"),
    (2, 5, 0, 0, "train"),
    (3, 5, 0, 0, "train"),
]


PAIRS = [row[:2] for row in BUYS]


class Mirrors(support.TestCase):
    def known(self, copies, *flags):
        data = self.tables(**shop(BUYS, copies))
        outputs = self.predict(support.compile_program(MIRRORED), data, *flags, weights=SEEN)
        return [row[0] for row in outputs["known"][:2]]

    def test_copies_of_held_out_edges_carry_nothing(self):
        shuffled = random.Random(0).sample(PAIRS, len(PAIRS))
        training = [row[:2] for row in BUYS if row[4] == "train"]
        for copies in (PAIRS, shuffled, training):
            self.assertEqual(self.known(copies), [111, 0])

    def test_a_mirror_keeps_its_other_rows(self):
        self.assertEqual(self.known([*PAIRS, (1, 0)]), [111, 1])

    def test_a_table_that_shares_a_few_pairs_is_left_alone(self):
        self.assertEqual(self.known([(0, 3), (0, 4), (0, 5), (1, 4), (1, 0)]), [111_000, 10_001])

    def test_a_step_hides_the_copies_of_its_pairs(self):
        trainer = support.compile_program(MIRRORED)
        data = self.tables(**shop(BUYS, PAIRS))
        ways = (((), [101, 2]), (("--fanout", 9), [101, 2]), (("--time", "at"), [1, 1]))
        for (flags, expected), device in itertools.product(ways, support.DEVICES):
            result = self.grad(trainer, data, "--batch-size", 1, *flags, device=device)
            self.assert_close(result["grad.seen"], expected)

    def test_a_copy_that_points_the_same_way_is_found(self):
        program = MIRRORED.replace("copy: item -> user", "copy: user -> item").replace(
            "over copy", "over reverse(copy)"
        )
        trainer = support.compile_program(program.replace("degree(copy)", "0 * user.x"))
        data = self.tables(**shop(BUYS, PAIRS) | {"copy": edge_table(PAIRS)})
        self.assertEqual(self.predict(trainer, data, weights=SEEN)["known"][:2], [[111, 0], [0, 0]])

    def test_new_links_are_predicted_from_every_edge(self):
        trainer = support.compile_program(MIRRORED)
        data = self.tables(**shop(BUYS, PAIRS))

        def scores(*flags):
            return [row[0] for row in self.predict(trainer, data, *flags, weights=SEEN)["score"]]

        def asked(*pairs):
            return self.tables("asked", pairs=edge_table(pairs)) / "pairs.csv"

        self.assertEqual(scores("--top-k", 1)[:2], [1112, 10_000])
        self.assertEqual(scores("--pairs", asked((0, 5), (1, 5))), [1112, 10_000])
        self.assertEqual(scores("--pairs", asked((0, 5), (1, 4))), [111, 0])

    def test_random_edges_cannot_be_learned_through_a_mirror(self):
        trainer = support.compile_program("""
            data { nodes user, nodes item, edges buys: user -> item, edges back: item -> user }
            model {
              v = NodeEmbedding(item, 32)
              u = SAGE(back, v, 32, root = NodeEmbedding(user, 32))
              p = pairs(buys, negatives = 5)
              output score = DotProduct(p, u, v)
              loss binary_cross_entropy(score, p.label)
              metric roc_auc(score, p.label)
            }
            train { lr = 0.01, batch_size = 256, epochs = 40, eval_every = 40 }""")
        draw = random.Random(0)
        pairs = [divmod(pair, 400) for pair in draw.sample(range(400 * 400), 2000)]
        data = self.tables(buys=edge_table(pairs), back=edge_table([pair[::-1] for pair in pairs]))
        line = support.read_log(self.train(trainer, data))[-1]
        self.assertLess(abs(line["val_roc_auc"] + line["test_roc_auc"] - 1), 0.1, json.dumps(line))


ROWS = [
    (0, 1, 0, 1, "train"),
    (1, 0, 0, 1, "test"),
    (2, 1, 0, 1, "train"),
    (3, 1, 0, 1, "train"),
    (1, 3, 1, 1, "val"),
    (4, 1, 0, 1, "train"),
    (1, 4, 0, 2, "test"),
]


class Reverses(support.TestCase):
    def heard(self, graph, rows, *flags):
        """What node 1 hears."""
        data = self.tables(
            n={"x": [10**k for k in range(5)]}, e=edge_table(rows, "rel", "at", "split")
        )
        trainer = support.compile_program(FRIENDS.replace("GRAPH", graph))
        return self.predict(trainer, data, *flags)["known"][1][0]

    def test_an_undirected_edge_is_held_out_both_ways(self):
        self.assertEqual(self.heard("undirected(e)", ROWS), 1100)
        self.assertEqual(self.heard("self_loops(undirected(without_loops(e)))", ROWS), 1110)

    def test_under_a_bound_a_later_reply_is_another_edge(self):
        self.assertEqual(self.heard("undirected(e)", ROWS, "--time", "at"), 11_100)

    def test_a_directed_relation_keeps_its_split(self):
        self.assertEqual(self.heard("e", ROWS), 11_101)

    def test_a_table_that_lists_every_edge_both_ways_is_undirected(self):
        rows = [(u, 1, 0, 1, "train") for u in (0, 2, 3, 4)]
        rows += [(1, u, 0, 1, "test" if u == 3 else "train") for u in (0, 2, 3, 4)]
        self.assertEqual(self.heard("e", rows), 10_101)


class Ratings(support.TestCase):
    def test_a_mirror_shows_only_the_training_labels(self):
        trainer = support.compile_program("""
            data {
              nodes user, nodes item
              edges rates: user -> item { stars: float, price: float }
              edges back: item -> user { grade: float, price: float }
            }
            model {
              param w: [1] = 1
              over back { seen = sum(concat(back.grade, back.price)) }
              over rates { output known = w * seen[src] + 0 * rates.price }
              loss (dot(known, [1, 1]) - rates.stars) ^ 2
            }""")
        rows = [(0, 0, 1, 1, "train"), (0, 1, 10, 2, "test"), (1, 1, 100, 4, "val")]
        data = self.tables(
            rates=edge_table(rows, "stars", "price", "split"),
            back=edge_table([(v, u, *rest[:2]) for u, v, *rest in rows], "grade", "price"),
        )
        known = self.predict(trainer, data, weights={"w": ([1], [1])})["known"]
        self.assertEqual(known, [[1, 3], [1, 3], [0, 4]])

    def test_a_table_of_the_positive_edges_lacks_the_held_out_ones(self):
        trainer = support.compile_program("""
            data { nodes user, nodes item
                   edges rates: user -> item { y: float }, edges liked: user -> item }
            model { param w: [1] = 1
                    over rates { output likes = w * degree(reverse(liked))[src] }
                    loss (likes - rates.y) ^ 2 }""")
        splits = ["train"] * 24 + ["val", "test"] * 3
        rates = edge_table([(k, k, k % 2, part) for k, part in enumerate(splits)], "y", "split")
        # Every third edge says nothing about the label, so that table stays whole.
        for rows, loss in (range(1, 30, 2), 1), (range(0, 30, 3), 2 / 3):
            data = self.tables(rates=rates, liked=edge_table([(k, k) for k in rows]))
            done = support.run(trainer, "eval", "--data", data, *self.untrained(trainer, data))
            self.assertAlmostEqual(json.loads(done.stdout)["test_loss"], loss, 5)

    def test_a_label_with_no_direction_is_held_out_both_ways(self):
        trainer = support.compile_program("""
            data { nodes n, edges e: n -> n { y: float } }
            model { param w: [1] = 1
                    over undirected(e) { known = sum(e.y) }
                    over e { guess = w * known[src] }
                    loss (guess - e.y) ^ 2 }""")
        for reply, loss in (1, 5**2), (2, 0):
            rows = [
                (0, 1, 1, "train"),
                (1, 0, reply, "train"),
                (2, 3, 5, "train"),
                (3, 2, 5, "test"),
            ]
            rows.append((3, 4, 0, "train"))
            data = self.tables(e=edge_table(rows, "y", "split"))
            done = support.run(trainer, "eval", "--data", data, *self.untrained(trainer, data))
            self.assertEqual("same edges as validation or test rows" in done.stderr, loss > 0)
            self.assertEqual(json.loads(done.stdout)["test_loss"], loss)

    def test_new_links_are_predicted_from_every_known_rating(self):
        trainer = support.compile_program("""
            data { nodes user, nodes item, edges rates: user -> item { stars: float } }
            model {
              param w: [1] = 1
              over rates { given = sum(rates.stars) }
              p = pairs(rates, negatives = 0)
              over p { output score = w * given[dst] }
              loss (score - p.stars) ^ 2
            }""")
        rows = [(0, 0, 1, "train"), (1, 0, 10, "test"), (2, 1, 100, "val")]
        data = self.tables(rates=edge_table(rows, "stars", "split"))
        outputs = self.predict(trainer, data, "--top-k", 1, weights={"w": ([1], [1])})
        self.assertEqual(outputs["score"], [[100], [100], [11]])
