"""PyG's graphs become the right tables, and the manual's move from PyG works."""

from unittest import mock

import numpy as np
import torch
from torch import tensor
from torch_geometric.data import Batch, Data, HeteroData

import gnnc.pyg
from e2e import support
from python import cora, manual


def listed(data, **options):
    tables = gnnc.pyg.to_tables(data, **options)
    return {name: {k: v.tolist() for k, v in table.items()} for name, table in tables.items()}


def pair(**attributes):
    return Data(x=tensor([[1.0], [2.0]]), edge_index=tensor([[0, 1], [1, 1]]), **attributes)


def single(**attributes):
    return Data(x=tensor([[3.0]]), edge_index=tensor([[0], [0]]), **attributes)


class Tables(support.TestCase):
    def test_one_graph_with_as_many_edges_as_nodes(self):
        masks = {"train_mask": tensor([[1, 0], [0, 1]]).bool(), "val_mask": tensor([True, False])}
        graph = pair(edge_weight=tensor([5, 6]).bfloat16(), name=["a", "b"], **masks)
        nodes = {"id": [0, 1], "x": [[1], [2]], "name": ["a", "b"], "split": ["val", "train"]}
        edges = {"src": [0, 1], "dst": [1, 1], "edge_weight": [5, 6]}
        self.assertEqual(listed(graph, split=1), {"node": nodes, "edge": edges})

    def test_a_dataset_whose_first_graph_has_one_node(self):
        graphs = [single(y=tensor([7]), smiles="C"), pair(y=tensor([8]), smiles="CO")]
        expected = {
            "mol": {"id": [0, 1], "y": [7, 8], "smiles": ["C", "CO"], "split": ["val", "train"]},
            "node": {"id": [0, 1, 2], "graph": [0, 1, 1], "x": [[3], [1], [2]]},
            "edge": {"src": [0, 1, 2], "dst": [0, 2, 2]},
        }
        for data in (graphs, Batch.from_data_list(graphs)):
            split = {"train": tensor([1]), "valid": [0]}
            self.assertEqual(listed(data, graphs="mol", split=split), expected)

    def test_types(self):
        shop = HeteroData()
        shop["user"].x, shop["user"].y = tensor([[1.0], [2.0]]), tensor([0, 1])
        shop["item"].num_nodes = 3
        shop["user", "buys", "item"].edge_index = tensor([[0, 1], [1, 0]])
        shop["user", "buys", "item"].stars = tensor([4.5, 1])
        split = {"train": {"user": [0, 1]}}
        self.assertEqual(
            listed(shop, split=split),
            {
                "user": {"id": [0, 1], "x": [[1], [2]], "y": [0, 1], "split": ["train"] * 2},
                "item": {"id": [0, 1, 2]},
                "user_buys_item": {"src": [0, 1], "dst": [1, 0], "stars": [4.5, 1]},
            },
        )
        self.assertIn("user_buys_item: user -> item", gnnc.init(gnnc.pyg.to_tables(shop)))
        self.assertEqual(listed([shop, shop])["user_buys_item"]["dst"], [1, 0, 4, 3])

    def test_what_is_left_out_is_named(self):
        with self.assertWarnsRegex(UserWarning, "left out odd"):
            self.assertNotIn("odd", listed(pair(odd=torch.zeros(5)))["node"])

    def test_mistakes(self):
        both = tensor([True, False])
        for data, split, message in (
            (pair(train_mask=torch.ones(5, dtype=bool)), None, "train_mask is not one row for"),
            (pair(train_mask=both, test_mask=both), None, "row 0 is in both train and test"),
            (pair(train_mask=torch.eye(2).bool()), None, "holds 2 splits"),
            (pair(), {"train": [2]}, "'train' has row 2, but there are 2"),
            (pair(), {"dev": [0]}, "'dev' is not train"),
            (pair(), {"train": {"user": [0]}}, "'user' is not one of the tables"),
            (pair(id=tensor([5, 6])), None, "its own use for 'id'"),
            ([pair(), single(y=1)], None, "graphs 0 and 1 has the attribute 'y'"),
            ([pair(y=torch.eye(2)), single(y=torch.eye(1))], None, "graph 1 has"),
            ([Data(num_nodes=1, edge_index=tensor([[0], [1]]))] * 2, None, "an edge at 1"),
            ([], None, "no graphs"),
            ([pair(), 3], None, "item 1 is a int"),
        ):
            with self.subTest(message), self.assertRaisesRegex((ValueError, TypeError), message):
                gnnc.pyg.to_tables(data, split=split)


class Manual(support.TestCase):
    def test_a_gat_moves_there_and_back(self):
        torch.manual_seed(0)
        x, y, edges, masks = cora.tensors()
        graph = Data(x=x, y=y, edge_index=edges, **masks)
        with mock.patch("torch_geometric.datasets.Planetoid", return_value=[graph]):
            found = manual.run("Cora from PyG", self.folder)
        theirs = found["net"](x, edges).argmax(1)[masks["test_mask"]] == y[masks["test_mask"]]
        self.assertAlmostEqual(found["run"].best["test_accuracy"], theirs.double().mean().item(), 6)
        self.assertGreater(found["run"].best["test_accuracy"], 0.7)
        trained = gnnc.pyg.get_weights(found["net"])
        self.assertFalse(np.array_equal(trained["GAT_0.W"], found["weights"]["GAT_0.W"]))
        np.testing.assert_equal(trained, gnnc.read_weights(found["run"]))
