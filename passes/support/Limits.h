// The sizes at which a value or a product is handled in another way.

#ifndef GNNC_PASSES_SUPPORT_LIMITS_H
#define GNNC_PASSES_SUPPORT_LIMITS_H

#include <cstdint>

namespace gnnc::gnn {

/// Code for a row is unrolled over its registers. Past this many elements, that
/// takes too long to compile, and kernels loop over the row.
inline constexpr int64_t WidestInRegisters = 1024;
/// The same for a weight, and for a row that is transposed.
inline constexpr int64_t WidestWeightInRegisters = 512;

/// A product with a larger weight is a dense routine of its own.
inline constexpr int64_t LargestFusedWeight = int64_t{256} * 256;

/// The numbers in a row of all the tiles of a kernel. On CUDA, 16 such rows
/// fill a block's shared memory, and each value's is padded.
inline constexpr int64_t WidestTileOnCuda = 736;
inline constexpr int64_t WidestTileOnCpu = 2048;

/// A value's share of that. With it, the rows that a warp reads together are in
/// different banks.
constexpr int64_t paddedInTile(int64_t Width) {
  return (Width + 23) / 16 * 16 - 8;
}

/// The numbers of the outer sums that a CUDA block keeps in registers: of one
/// alone, of all in a kernel that has other products, and with only four warps.
inline constexpr int64_t MostHeldOnCuda = 32 << 10, MostHeldTogether = 18 << 10,
                         MostHeldByFourWarps = 12 << 10;
/// The numbers of the weights and outer sums that stay in a core's cache.
inline constexpr int64_t MostWeightsOnCpu = 96 << 10;

/// Up to this many elements, a row counts as "a few numbers": it may be stored
/// for each edge, and it stays in f32.
inline constexpr int64_t FewNumbers = 8;

} // namespace gnnc::gnn

#endif
