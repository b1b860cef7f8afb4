"""The workloads in PyTorch Geometric and DGL. These files run in the peers' own interpreters."""
