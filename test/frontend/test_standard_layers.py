"""The standard layers give the outputs and gradients that PyG gave from the same weights."""

from e2e import support
from frontend import pyg


class StandardLayers(pyg.Comparison):
    def test_against_pyg(self):
        self.compare(support.read_tensors(pyg.RECORDED))
