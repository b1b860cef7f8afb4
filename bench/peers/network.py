"""The parts of the models that are plain PyTorch."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from torch import Tensor, nn

BATCH_OF_SEEDS, BATCH_OF_MOLECULES = 1024, 128
FANOUTS = [10, 10]
GCN_WIDTHS = {"gcn-cora": (1433, 16, 7), "gcn-large": (128, 128, 128, 40)}
SAGE_WIDTHS = (128, 256, 40)

Function = Callable[..., Tensor]
# Wraps a forward pass as the mode asks, such as in `torch.compile`.
Prepare = Callable[[Function], Function]


class Job(NamedTuple):
    model: nn.Module
    # Gives the prediction and the target of each step of an epoch.
    epoch: Callable[[], Iterable[tuple[Tensor, Tensor]]]
    loss: Callable[[Tensor, Tensor], Tensor] = nn.functional.cross_entropy
    # Added to the figures. `lacks` names a missing package that would make the peer faster.
    notes: Mapping[str, str] = {}


class Network(nn.Module):
    """Graph layers, each followed by a ReLU unless it gives the logits."""

    def __init__(
        self,
        layers: Iterable[nn.Module],
        first: nn.Module | None = None,
        last: nn.Module | None = None,
        dropout: float = 0,
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.first, self.last = first, last
        self.dropout = nn.Dropout(dropout) if dropout else nn.Identity()

    def forward(self, h: Tensor, convolve: Callable[[int, nn.Module, Tensor], Tensor]) -> Tensor:
        """`convolve` applies the layer at a depth, since each peer passes the graph its own way."""
        if self.first is not None:
            h = self.first(h)
        for depth, layer in enumerate(self.layers):
            h = convolve(depth, layer, self.dropout(h))
            if self.last is not None or depth < len(self.layers) - 1:
                h = h.relu()
        return h if self.last is None else self.last(h)


def on_workers(make_layer: Callable[[], nn.Module], width: int) -> Network:
    return Network([make_layer(), make_layer()], nn.Linear(10, width), nn.Linear(width, 2))


def perceptron(inputs: int, norm: bool) -> nn.Module:
    middle = [nn.BatchNorm1d(64)] if norm else []
    return nn.Sequential(nn.Linear(inputs, 64), *middle, nn.ReLU(), nn.Linear(64, 64))
