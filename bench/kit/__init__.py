"""What the archive of `scripts/gpu-kit` does on a machine with a GPU."""
