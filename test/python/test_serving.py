"""A server gives what `predict` gives on the store with the request's rows added."""

import contextlib
import functools
import io
import itertools
import os
import shutil
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np

import gnnc
from e2e import support
from python import manual
from python import serving_cases as cases

SCRATCH = Path(tempfile.mkdtemp(prefix="gnnc-test-"))
unittest.addModuleCleanup(shutil.rmtree, SCRATCH)
unittest.enterModuleContext(mock.patch.dict(os.environ, GNNC_CACHE_DIR=str(SCRATCH / "cache")))


class Served:
    """A model that is trained on some stored tables, and open on their store."""

    def __init__(self, text, make_tables):
        self.text, self.tables = text, make_tables()
        self.stored, self.added = self.tables.stored, self.tables.added
        self.folder = Path(tempfile.mkdtemp(dir=SCRATCH))
        self.store = self.folder / "store"
        (self.folder / "model.gnn").write_text(text)
        gnnc.import_data(self.stored, self.store, model=self.folder / "model.gnn", quiet=True)
        self.trainer = gnnc.Trainer(support.compile_program(text), quiet=True)
        self.run = self.trainer.train(self.store, self.folder / "run", epochs=3, lr=0.05)
        self.server = self.open()

    def open(self, store=None, **options):
        options = {"quiet": True, **options}
        return gnnc.serve_text(self.text, store or self.store, self.run, **options)

    def requests(self):
        """Each `add`, with all the tables that it makes."""
        return ({}, self.stored), (self.added, cases.joined(self.stored, self.added))

    def messages(self, call):
        with contextlib.redirect_stderr(io.StringIO()):
            server = self.open(quiet=False)
        with server, contextlib.redirect_stderr(io.StringIO()) as printed:
            call(server)
        return printed.getvalue()


served = functools.cache(Served)


class ServingTest(support.TestCase):
    def assert_same(self, actual, expected):
        """Sums may be taken in another order."""
        self.assertEqual(actual.shape, expected.shape)
        scale = np.nanmax(np.abs(expected), initial=0)
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6 * scale)

    def check_rows(self, model, of, *outputs):
        """Every row by itself, so that no other row brings in what it needs."""
        for add, tables in model.requests():
            expected = model.trainer.predict(tables, model.run)
            ids = tables[of].get("id", np.arange(len(expected[outputs[0]])))
            each = [model.server.score([one], of=of, add=add) for one in ids]
            picked = [len(ids) - 1, 3, 0, 3]
            together = model.server.score(ids[picked], of=of, add=add)
            self.assertCountEqual(together, outputs)
            for name in outputs:
                self.assert_same(np.concatenate([one[name] for one in each]), expected[name])
                self.assert_same(together[name], expected[name][picked])
        new = model.server.score(of=of, add=model.added)[outputs[0]]
        self.assert_same(new, expected[outputs[0]][-len(new) :])

    def check_local(self, model, call):
        self.assertNotIn("whole store", model.messages(call))

    def refuses(self, message, function, *arguments, status=2, **options):
        with self.assertRaises(gnnc.GnncError, msg=message) as caught:
            function(*arguments, **options)
        self.assertIn(message, str(caught.exception))
        self.assertEqual(caught.exception.status, status)


class Rows(ServingTest):
    def test_every_kind_of_input(self):
        model = served(cases.EVERY_INPUT, cases.papers)
        self.check_rows(model, "paper", "logits", "guess")
        said = model.messages(lambda server: server.score(add=model.added))
        self.assertNotIn("whole store", said)
        self.assertIn("paper.venue: 1 of the 4 added rows have a category that training", said)
        self.assertIn("2 of the 2 added ids of author, such as 'new-author0'", said)
        self.assertEqual(model.server.score([])["logits"].shape, (0, 2))

    def test_the_weights_may_know_a_node_that_the_store_lacks(self):
        model = served(cases.EVERY_INPUT, cases.papers)
        rest = {key: model.stored[key] for key in ("paper", "cites")}
        rest |= {"author": {"id": ["nobody"]}, "writes": {"src": ["nobody"], "dst": ["paper0"]}}
        add = {key: model.stored[key] for key in ("author", "writes")}
        ids = model.stored["paper"]["id"]
        expected = model.trainer.predict(cases.joined(rest, add), model.run)["logits"]
        self.assert_same(model.open(rest).score(ids, add=add)["logits"], expected)

    def test_outputs_on_several_sets(self):
        model = served(cases.SEVERAL_SETS, cases.papers)
        for of, output in ("paper", "logits"), ("author", "topic"), ("cites", "gap"):
            self.check_rows(model, of, output)
            self.check_local(model, lambda server, of=of: server.score(of=of, add=model.added))
        self.refuses("outputs on author, cites, paper; choose with of=", model.server.score, [])
        message = "no output is on writes; 'logits' is on"
        for ids in [0], ["paper0"]:
            self.refuses(message, model.server.score, ids, of="writes")

    def test_a_sum_over_all_nodes_takes_the_whole_store_and_says_so(self):
        model = served(cases.WHOLE_SET, cases.papers)
        self.check_rows(model, "paper", "logits")
        self.assertIn(
            "whole store for each request, because a value combines all rows of a set",
            model.messages(lambda server: server.score(["paper0"])),
        )

    def test_a_requirement_fails_only_if_it_would_in_predict(self):
        model = served(cases.CHECKED, cases.cited_papers)
        self.check_rows(model, "paper", "logits")
        said = model.messages(lambda server: server.score(of="paper", add=model.added))
        self.assertIn("a `require` failed on rows whose neighbours it had left out", said)
        loop = {"src": ["big"], "dst": ["big"], "w": [1]}
        add = {"paper": {"id": ["big"], "x": [[1, 200, 0]]}, "cites": loop}
        message = "too large for the node 'big' of 'paper'"
        self.refuses(message, model.server.score, of="paper", add=add, status=1)

    @unittest.skipUnless(support.FULL, "it compiles many models")
    def test_standard_layers_with_and_without_a_sampled_program(self):
        edge_sets = itertools.cycle(("cites", "undirected(cites)", "reverse(cites)"))
        for layer, further in itertools.product(cases.LAYERS, ("", "output w = cites.w")):
            with self.subTest(layer=layer, further=further):
                model = Served(cases.two_layers(layer, next(edge_sets), further), cases.papers)
                self.check_rows(model, "paper", "logits")
                self.check_local(model, lambda s, m=model: s.score(of="paper", add=m.added))

    def test_inherited_times_and_a_split_by_them(self):
        model = served(cases.ORDERS, cases.orders)
        tables = cases.joined(model.stored, model.added)
        expected = model.trainer.predict(tables, model.run)["guess"]
        for count in 3, 2000, 5003:
            found = model.server.score(tables["line"]["id"][-count:], add=model.added)["guess"]
            self.assert_same(found, expected[-count:])
        add = {"of": {"src": ["line4"], "dst": ["order9"]}}
        message = "of: row 0 would change the time line.at that the stored row 'line4' inherits"
        self.refuses(message, model.server.score, ["line4"], add=add)

    def test_edges_under_a_time_bound(self):
        model = served(cases.PAYMENTS, cases.payments)
        self.check_rows(model, "pays", "risk")
        self.assertTrue(np.isnan(model.server.score(add=model.added)["risk"][4, 0]))
        said = model.messages(lambda server: server.score(add=model.added))
        self.assertIn("have an end that is later than they are", said)
        self.assertNotIn("whole store", said)
        edge = {"src": ["card0"], "dst": ["shop0"]}
        answers = [
            model.server.score(add={"pays": edge | {"at": at}})["risk"].tolist()
            for at in (np.array(["2024-03-01"], "M8[ns]"), ["2024-03-01T02:00+02:00"])
        ]
        self.assertEqual(*answers)
        add = {"pays": edge | {"at": [1709251200]}}
        self.refuses("'at': it has numbers, but the store's times", model.server.score, add=add)

    def test_graphs_and_built_edges(self):
        model = served(cases.MOLECULES, cases.molecules)
        self.check_rows(model, "mol", "pooled", "energy")
        self.check_rows(model, "atom", "close")
        for of in "mol", "atom":
            self.check_local(model, lambda server, of=of: server.score(of=of, add=model.added))
        add = {"bond": {"src": ["atom0", "atom0"], "dst": ["atom20", "atom1"]}}
        self.refuses("bond: row 1: this edge joins", model.server.score, [], of="mol", add=add)


class Links(ServingTest):
    def check_pairs(self, model, pairs):
        for add, tables in model.requests():
            are_new = [np.char.startswith(pairs[end], "new") for end in ("src", "dst")]
            known = bool(add) | ~np.logical_or(*are_new)
            asked = {key: cells[known] for key, cells in pairs.items()}
            expected = model.trainer.predict(tables, model.run, pairs=asked)["score"]
            self.assert_same(model.server.score_pairs(asked, add=add)["score"], expected)

    def check_top_k(self, model, sources, *columns):
        for add, tables in model.requests():
            ids = tables[sources]["id"][[-1, *range(0, 80, 3)]]
            expected = model.trainer.predict_frames(tables, model.run, ids=ids, top_k=3)["score"]
            each = [model.server.top_k([one], 3, add=add) for one in ids]
            one_by_one = {key: np.concatenate([one[key] for one in each]) for key in each[0]}
            for found in one_by_one, model.server.top_k(ids, 3, add=add):
                self.assertEqual(list(found), ["src", "dst", *columns, "score"])
                for key in "src", "dst", *columns:
                    self.assertEqual(found[key].tolist(), expected[key].tolist())
                self.assert_same(found["score"][:, 0], expected["score"].to_numpy())
        self.check_local(model, lambda server: server.top_k(ids, 1, add=model.added))

    def test_relations_and_held_out_edges(self):
        model = served(cases.FACTS, cases.facts)
        self.check_rows(model, "entity", "embedding")
        facts = cases.joined(model.stored, model.added)["fact"]
        new = {"src": facts["src"][-20:], "dst": facts["src"][-22:-2], "rel": facts["rel"][-20:]}
        held_out = {key: facts[key][facts["split"] == "test"][:3] for key in new}
        for pairs, is_held_out in (new, False), (held_out, True):
            self.check_pairs(model, pairs)
            said = model.messages(lambda server, p=pairs: server.score_pairs(p, add=model.added))
            self.assertEqual("from the training edges alone" in said, is_held_out)
        self.check_top_k(model, "entity", "rel")
        unsplit = {"fact": {key: model.added["fact"][key] for key in new}}
        self.assert_same(
            model.server.score(add=model.added | unsplit)["embedding"],
            model.server.score(add=model.added)["embedding"],
        )

    def test_every_score_of_a_source_follows_the_added_edges(self):
        model = served(cases.FACTS, cases.facts)
        tables = cases.joined(model.stored, model.added)
        expected = model.trainer.predict_frames(tables, model.run, ids=["entity50"], top_k=500)
        found = model.server.top_k(["entity50"], 500, add=model.added)["score"][:, 0]
        self.assert_same(found, expected["score"]["score"].to_numpy())

    def test_candidates_lie_in_the_graph_of_their_source(self):
        self.check_top_k(Served(cases.BONDS, cases.bare_molecules), "atom")

    def check_recommender(self, **options):
        model = Served(cases.recommender(**options), cases.purchases)
        self.check_rows(model, "user", "taste")
        buys = cases.joined(model.stored, model.added)["buys"]
        pairs = {key: buys[key][-20:] for key in ("src", "dst", "at")}
        self.check_pairs(model, pairs)
        self.check_pairs(model, pairs | {"dst": np.roll(pairs["dst"], 7)})
        self.check_top_k(model, "user")
        for sources, k in ([], 3), (["user1"], 0):
            self.assertEqual(model.server.top_k(sources, k)["score"].shape, (0, 1))

    def test_a_mirror_with_held_out_edges(self):
        self.check_recommender(more="metric mrr(score)", time=None)

    def test_a_mirror_under_a_time_bound(self):
        self.check_recommender()

    def test_ages_and_a_score_that_has_no_factors(self):
        aged = "item.x * log(2 + abs(age(item.at)) / 86400)"
        self.check_recommender(item=aged, score="LinkMLP(p, taste, 8, items)")
        if support.FULL:
            self.check_recommender(item=aged)


class EdgeLabels(ServingTest):
    def test_an_added_edge_cannot_show_a_held_out_label(self):
        def ring():
            near = np.arange(60)
            far, y = (near + 1) % 60, near % 2
            split = np.array(["train", "train", "train", "val", "test"])[near % 5]
            both = {
                "src": [*near, *far],
                "dst": [*far, *near],
                "y": [*y, *y],
                "split": [*split] * 2,
            }
            stored = {"n": {"x": near / 60}, "e": both}
            return SimpleNamespace(stored=stored, added={})

        text = """data { nodes n { x: float }; edges e: n -> n { y: category(2) } }
            model {
              over e { h = n.x + sum(Embedding(e.y, 2)); output z = h[src] * h[dst] }
              loss cross_entropy(z, e.y)
            }"""
        server = Served(text, ring).server

        def score(*edges):
            columns = dict(zip(("src", "dst", "split"), map(list, zip(*edges))))
            return server.score(add={"e": columns | {"y": [0] * len(edges)}})["z"]

        self.assertEqual(len(score((4, 3, "val"), (0, 1, "train"), (0, 9, "test"))), 3)
        for edges in ([(4, 3, "train")], [(0, 1, "test")], [(0, 9, "val"), (9, 0, "train")]):
            self.assertRaisesRegex(gnnc.GnncError, "e: row 0 joins the same nodes", score, *edges)


class Use(ServingTest):
    def setUp(self):
        super().setUp()
        self.model = served(cases.EVERY_INPUT, cases.papers)
        self.server = self.model.server

    def test_bad_requests_name_their_place_and_change_nothing(self):
        added = self.model.added
        before = self.server.score(add=added)["logits"]

        def changed(table, **columns):
            return {"add": added | {table: added[table] | columns}}

        x, twice = added["paper"]["x"], ["a", "b", "a", "c"]
        stored, lacking = ["a", "paper7", "b", "c"], {"id": ["a"]}
        for message, options in (
            ("ids: row 1 has the id 'nope', which paper has neither", {"ids": ["paper0", "nope"]}),
            ("has a null character", {"ids": np.array(["paper0\0x"])}),
            ("rows 0 and 2 both have the id 'a'", changed("paper", id=twice)),
            ("row 1 has the id 'paper7', which the store has", changed("paper", id=stored)),
            ("paper.x: 8 values were given, but 4 rows of 3", changed("paper", x=x[:, :2])),
            ("column 'x': it has 3 rows, but 'id' has 4", changed("paper", x=x[:3])),
            ("paper.x: row 0 has a NaN", changed("paper", x=x * np.nan)),
            ("row 0 has 'first', but the store has numbers", changed("paper", rank=["first"] * 4)),
            ("column 'z': the model has no such field", changed("paper", z=x)),
            ("'writes', column 'dst': row 0 has the id 'far'", changed("writes", dst=["far"] * 6)),
            ("'writes' needs the column 'dst'", {"add": {"writes": {"src": ["author0"]}}}),
            ("paper.x has not been given", {"add": {"paper": lacking}}),
            ("the added rows need ids too", {"add": {"paper": {"x": x}}}),
            ("no set 'book'; it has author, cites", {"add": {"book": lacking}}),
            ("give ids, or add rows to paper", {}),
        ):
            self.refuses(message, self.server.score, **options)
        self.refuses("the model has no `pairs(...)`", self.server.top_k, ["paper0"], 1)
        self.assertRaises(TypeError, self.server.score, "paper0")
        self.refuses("'new-paper0', which paper has neither", self.server.score, ["new-paper0"])
        np.testing.assert_array_equal(self.server.score(add=added)["logits"], before)

    def test_threads_give_what_one_does(self):
        links = served(cases.FACTS, cases.facts)

        def ask(servers, number):
            add = number % 2
            rows = servers[0].score([f"paper{number}"], add=self.model.added if add else None)
            best = servers[1].top_k([f"entity{number}"], 2, add=links.added if add else None)
            return rows["logits"].tolist(), best["dst"].tolist(), best["score"].tolist()

        alone = [ask((self.server, links.server), number) for number in range(100)]
        with self.model.open() as first, links.open() as second, ThreadPoolExecutor(4) as pool:
            shared = pool.map(functools.partial(ask, (first, second)), range(100))
            self.assertEqual(list(shared), alone)
        self.refuses("the server is closed", first.score, ["paper0"])

    def test_a_forked_child_shares_the_store(self):
        expected = self.server.score(["paper1"])["logits"].tolist()
        if (child := os.fork()) == 0:
            try:
                os._exit(int(self.server.score(["paper1"])["logits"].tolist() != expected))
            finally:
                os._exit(2)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_the_file_may_change_once_it_is_open(self):
        copy = Path(shutil.copy(self.model.store, self.folder))
        server, ids = self.model.open(copy), self.model.stored["paper"]["id"]
        server.score(add=self.model.added)
        self.assertEqual(copy.read_bytes(), self.model.store.read_bytes())
        os.truncate(copy, 100)
        np.testing.assert_array_equal(server.score(ids)["logits"], self.server.score(ids)["logits"])
        self.refuses("the store is damaged", self.model.open, copy, status=1)

    def test_the_benchmark_agrees_with_predict(self):
        flags = "--edges", 2000, "--models", "GCN", "--requests", 5
        done = support.call(sys.executable, support.ROOT / "bench/serving", *flags, status=None)
        self.assertIn(" 0e+00 from `predict`", done.stdout, done.stderr)

    def test_the_manual(self):
        with contextlib.redirect_stderr(io.StringIO()):
            found = manual.run("From Python", self.folder, "serving.md")
        self.assertEqual(found["newcomer"].shape, (1, 2))
