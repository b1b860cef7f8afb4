"""The ways in which the peers can train a workload.

A mode's name is its library and its features, joined by hyphens, such as `pyg-csr-graph`.
"""

from typing import NamedTuple

from workloads import Workload

LIBRARIES = {"pyg": "PyG", "dgl": "DGL"}
FEATURES = {
    "loader": "NeighborLoader",
    "csr": "CSR",
    "split": "split by relation",
    "compile": "compiled",
    "graph": "CUDA graph",
    "autocast": "autocast",
}
# Their layers take one sparse product where they would gather and scatter.
TAKE_CSR = ("gcn-cora", "gcn-large", "sage-sampled", "gin")
NOT_IN_DGL = ("mesh", "forces", "gps", "dgcnn")


class Mode(NamedTuple):
    name: str

    @property
    def library(self) -> str:
        return self.name.partition("-")[0]

    @property
    def title(self) -> str:
        features = [FEATURES[feature] for feature in self.name.split("-")[1:]]
        return ", ".join([LIBRARIES[self.library], *features])

    def has(self, feature: str) -> bool:
        return feature in self.name.split("-")[1:]

    def suits(self, workload: Workload, device: str, precision: str) -> bool:
        """Whether it is raced against gnnc in that precision. The f32 modes always are."""
        allowed = {
            "loader": workload.name == "sage-sampled",
            "csr": workload.name in TAKE_CSR,
            "split": workload.name == "rgcn",
            # torch.compile cannot differentiate twice.
            "compile": workload.name != "forces",
            # A CUDA graph fixes every shape.
            "graph": device == "cuda" and not workload.varies,
            # On the CPU, PyTorch has no gradient for a sparse product in bf16.
            "autocast": precision == "bf16" and (device == "cuda" or not self.has("csr")),
        }
        if self.library == "dgl":
            return workload.name not in NOT_IN_DGL
        return all(allowed[feature] for feature in allowed if self.has(feature))


# torch.compile cannot trace sparse tensors, so no mode has both.
PYG_IN_F32 = (
    "pyg",
    "pyg-graph",
    "pyg-csr",
    "pyg-csr-graph",
    "pyg-split",
    "pyg-split-graph",
    "pyg-loader",
    "pyg-loader-csr",
    "pyg-compile",
    "pyg-compile-graph",
)
MODES = {
    name: Mode(name) for name in (*PYG_IN_F32, *(f"{name}-autocast" for name in PYG_IN_F32), "dgl")
}
