// The running sum of an `outer_sum`, which is the gradient of a weight.
//
// A GPU keeps it in the registers of a block. The block's tasks fill their
// tiles in step, and then each multiplies all of them for its own slice of the
// sum. What fits in no registers is added to in memory, as on the CPU.

#ifndef GNNC_CODEGEN_KERNEL_OUTERSUMS_H
#define GNNC_CODEGEN_KERNEL_OUTERSUMS_H

#include "codegen/kernel/Frame.h"

namespace gnnc::codegen {

class OuterSum {
public:
  /// `Sparse` says to skip the zeros of the right side. `BlockPasses` is given
  /// if a block multiplies as BlockProducts.h has it.
  OuterSum(gnn::OuterSumOp Op, bool Sparse, std::optional<int> BlockPasses)
      : Op(Op), Sparse(Sparse), BlockPasses(BlockPasses) {}

  gnn::OuterSumOp op() const { return Op; }
  bool isOverAllEdges() const { return !op().getMapAttr(); }
  /// The memory that a block needs for it.
  int64_t scratchBytes() const;
  /// Takes registers from `Free`, if it fits, in a block of `Tasks` warps.
  void takeRegisters(int64_t Tasks, int64_t &Free);

  /// Starts from zero, to end up in `To`, which is written only if `Live`.
  void start(Frame &F, const Pointer &To, Val Live = {});
  /// The rows of a tile that a GPU's `add` reads, if the longest has `Count`
  /// edges. Those past a tile's own edges must be zero.
  Val rowsRead(Val Count) const;
  /// `Lhs` and `Rhs` are the first of the block's tiles, with a row for each
  /// edge.
  void add(const Matrix &Lhs, const Matrix &Rhs, Val Rows);
  void finish();

private:
  bool usesTensorCores() const;
  bool isInPatches() const { return BlockPasses && HeldRegisters; }
  /// Whether one product takes all of the block's tiles.
  bool joinsTiles() const;
  void inOwnSlice(llvm::function_ref<void(Val Slice)> Body);
  /// Calls `Body` for each block of the weight, with the sum's side filled in.
  void forParts(Val Slice,
                llvm::function_ref<void(Multiplication, Val Part)> Body);
  void addTile(Val Slice, const Matrix &Lhs, const Matrix &Rhs, Val Rows);
  void turnBack();
  void storeColumns(Val Slice);

  gnn::OuterSumOp Op;
  bool Sparse;
  std::optional<int> BlockPasses;
  /// The tasks that share the sum's rows, or its columns if it is sparse.
  int64_t Slices = 1;
  int64_t HeldRegisters = 0;

  Target *T = nullptr;
  int64_t TileRows = 0;
  Pointer Sum;
  llvm::SmallVector<Variable> Held;
  /// A sparse sum that is not held gathers here, with a row for each column.
  Matrix Turned{};
};

} // namespace gnnc::codegen

#endif
