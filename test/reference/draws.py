"""The random bits that runtime/abi/gnnc_abi.h defines."""

import numpy as np

WORD = 0xFFFFFFFF
GOLDEN = 0x9E3779B9


def _mix(x):
    x = x & WORD
    x = ((x ^ (x >> 16)) * 0x85EBCA6B) & WORD
    x = ((x ^ (x >> 13)) * 0xC2B2AE35) & WORD
    return x ^ (x >> 16)


def random_key(seed, step):
    low = _mix(seed + GOLDEN)
    first = _mix(_mix((seed >> 32) ^ low) + step * GOLDEN)
    return first, _mix((low ^ first) + (step >> 32))


def random_bits(key, stream, rows, width):
    row = np.arange(rows, dtype=np.uint64)[:, None]
    base = _mix(_mix(row ^ key[0]) + ((key[1] + stream * GOLDEN) & WORD))
    return _mix(base + np.arange(width, dtype=np.uint64) * GOLDEN)
