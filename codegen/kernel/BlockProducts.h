// Products that the warps of a CUDA block do together, on the tile that they
// have filled. Each warp has a *patch* of the result in its registers, laid out
// as tensor cores want it. Without those, the same lanes do the same sums.

#ifndef GNNC_CODEGEN_KERNEL_BLOCKPRODUCTS_H
#define GNNC_CODEGEN_KERNEL_BLOCKPRODUCTS_H

#include "codegen/target/Target.h"

namespace gnnc::codegen {

/// How a result of `Rows` x `Columns` is cut among warps.
struct Patches {
  int64_t Rows, Columns;
  /// A patch has `Down` tiles of 16 rows, and `Groups` times `Across` tiles of
  /// 8 columns. A lane has neighbouring columns of each group.
  int64_t Down = 1, Across = 1, Groups = 1;

  /// Small ones, which a warp takes in turn. `Held` registers are taken.
  static Patches ofProduct(int64_t Rows, int64_t Columns, int64_t Warps,
                           int64_t Held);
  /// At most one for each warp, which keeps it.
  static Patches ofSum(int64_t Rows, int64_t Columns, int64_t Warps);

  int64_t height() const { return 16 * Down; }
  int64_t width() const { return 8 * Across * Groups; }
  int64_t count() const;
  /// For each thread.
  int64_t registers() const { return height() * width() / WarpSize; }
};

/// `Out = Lhs x Rhs`. All sizes are known, and `Rhs` may be transposed.
/// `Passes` is Machine::TensorPasses. The kernel keeps sums in `Held`
/// registers.
void multiplyInBlock(Target &T, const Multiplication &M, int Passes,
                     int64_t Held);

/// Adds `Lhs x Rhs` to the patches in `M.Held`.
void addInBlock(Target &T, const Multiplication &M, int Passes);
/// Writes those to `M.Out`.
void storeFromBlock(Target &T, const Multiplication &M);

} // namespace gnnc::codegen

#endif
