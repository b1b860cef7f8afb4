"""The tests of `gnnc.torch.Module`, in the older PyTorch that DGL needs."""

from python.test_pyg_module import Gradients, State

__all__ = ["Gradients", "State"]
