"""Times PyTorch's two products of a linear layer: products.py ROWS INPUTS OUTPUTS."""

import json
import statistics
import sys
import time

import torch

REPEATS = 20


def main() -> None:
    rows, inputs, outputs = map(int, sys.argv[1:])
    x, weight = torch.randn(rows, inputs), torch.randn(inputs, outputs)
    # The results have their memory already, as a trainer's do.
    y, gradient = x @ weight, torch.zeros_like(weight)
    forward, backward = [], []
    for _ in range(REPEATS):
        start = time.perf_counter()
        torch.mm(x, weight, out=y)
        middle = time.perf_counter()
        torch.mm(x.T, y, out=gradient)
        backward.append(time.perf_counter() - middle)
        forward.append(middle - start)
    seconds = [statistics.median(forward), statistics.median(backward)]
    print(json.dumps({"seconds": seconds, "mkl": torch.backends.mkl.is_available()}))


if __name__ == "__main__":
    main()
