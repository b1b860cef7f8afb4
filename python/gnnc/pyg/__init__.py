"""Data and weights to and from PyTorch Geometric."""

from gnnc.pyg.data import to_tables
from gnnc.pyg.weights import get_weights, name_layers, set_weights

__all__ = ["get_weights", "name_layers", "set_weights", "to_tables"]
