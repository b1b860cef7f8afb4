"""gnnc inside PyTorch: a program as a module, and PyG's own layers as programs."""

from gnnc.torch.fusion.methods import fuse, programs, report
from gnnc.torch.graphs import forget_graphs
from gnnc.torch.module import Module

__all__ = ["Module", "forget_graphs", "fuse", "programs", "report"]
