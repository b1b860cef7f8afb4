"""Runs a program as a layer of another, in this process. `gnnc.torch` is built on it."""
