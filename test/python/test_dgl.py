"""DGL's graphs become the right tables, and the manual's move from DGL works."""

from unittest import mock

import dgl
from torch import tensor

import gnnc.dgl
from e2e import support
from python import cora, manual


def listed(data, **options):
    tables = gnnc.dgl.to_tables(data, **options)
    return {name: {k: v.tolist() for k, v in table.items()} for name, table in tables.items()}


class Tables(support.TestCase):
    def test_labelled_graphs_and_a_batch(self):
        graphs = [dgl.graph(([1, 0], [0, 1]), num_nodes=3), dgl.graph(([0], [1]))]
        graphs[0].edata["w"], graphs[1].edata["w"] = tensor([4, 5]), tensor([6])
        expected = {
            "graph": {"id": [0, 1]},
            "node": {"id": [0, 1, 2, 3, 4], "graph": [0, 0, 0, 1, 1]},
            "edge": {"src": [1, 0, 3], "dst": [0, 1, 4], "w": [4, 5, 6]},
        }
        self.assertEqual(listed(dgl.batch(graphs)), expected)
        expected["graph"] |= {"y": [[7], [8]], "split": ["train", ""]}
        self.assertEqual(listed(list(zip(graphs, tensor([7, 8]))), split={"train": [0]}), expected)

    def test_types(self):
        shop = dgl.heterograph({("user", "buys", "item"): ([0, 1], [2, 0])})
        shop.nodes["user"].data["test_mask"] = tensor([0, 1]).byte()
        shop.nodes["item"].data[dgl.NID] = tensor([5, 6, 7])
        self.assertEqual(
            listed(shop),
            {
                "item": {"id": [0, 1, 2]},
                "user": {"id": [0, 1], "split": ["", "test"]},
                "user_buys_item": {"src": [0, 1], "dst": [2, 0]},
            },
        )

    def test_something_else(self):
        self.assertRaisesRegex(TypeError, "item 0 is a str", gnnc.dgl.to_tables, ["cora"])

    def test_the_manual(self):
        x, y, edges, masks = cora.tensors()
        graph = dgl.graph(tuple(edges), num_nodes=len(x))
        graph.ndata.update({"feat": x, "label": y, **masks})
        with mock.patch("dgl.data.CoraGraphDataset", return_value=[graph]):
            found = manual.run("Cora from DGL", self.folder)
        self.assertGreater(found["run"].best["test_accuracy"], 0.7)
