"""Compares a fused layer with the same one as it was."""

import copy
import unittest

import torch
from torch.utils._pytree import tree_leaves

import gnnc.torch


def outputs_and_gradients(layer, call, graph):
    torch.manual_seed(1)
    outputs = [each for each in tree_leaves(call(layer, graph)) if each.is_floating_point()]
    inputs = dict(layer.named_parameters())
    inputs |= {name: each for name, each in vars(graph).items() if each.requires_grad}
    torch.manual_seed(2)
    loss = sum((each * torch.randn(each.shape)).sum() for each in outputs)
    gradients = torch.autograd.grad(loss, list(inputs.values()), allow_unused=True)
    found = {
        f"gradient of {name}": torch.zeros_like(each) if gradient is None else gradient
        for (name, each), gradient in zip(inputs.items(), gradients)
    }
    return found | dict(enumerate(outputs)) | dict(layer.named_buffers())


class TestCase(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def assert_close(self, found, expected, tolerance=1e-4):
        """Relative to the largest number of each tensor."""
        self.assertEqual(found.keys(), expected.keys())
        for name, each in expected.items():
            scale = max(float(each.detach().abs().max()), 1) if each.numel() else 1
            torch.testing.assert_close(
                found[name], each, rtol=0, atol=tolerance * scale, msg=lambda m, n=name: f"{n}: {m}"
            )

    def assert_same(self, fused, layer, call, graph):
        self.assert_close(*(outputs_and_gradients(each, call, graph) for each in (fused, layer)))

    def compare(self, layer, call, *graphs):
        """Gives the fused copy, and its report."""
        fused = gnnc.torch.fuse(copy.deepcopy(layer))
        for graph in graphs:
            self.assert_same(fused, layer, call, graph)
        return fused, "; ".join(sorted(set(gnnc.torch.report(fused).values())))
