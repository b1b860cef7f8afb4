// Runs the loop over items a tile at a time, when the items have products, or
// on the CPU when Stages.h says so.
//
// Each stage loops over the tile to put some values into scratch memory, and
// then does the products that read them, for the whole tile. A last loop does
// the rest of each item's work, after which the outer sums take the tile.

#ifndef GNNC_CODEGEN_KERNEL_TILES_H
#define GNNC_CODEGEN_KERNEL_TILES_H

#include "codegen/kernel/Scope.h"

namespace gnnc::codegen {

class Tiles {
public:
  Tiles(gnn::KernelOp Kernel, const Machine &On);

  /// The scratch memory that each item of a tile takes, or 0 with no tiles.
  int64_t itemBytes() const { return ItemBytes; }
  bool usesTensorCores() const;

  /// Takes this task's scratch memory.
  void begin(Frame &F);

  /// Completes the outer sums over all of the task's items.
  void end(Frame &F);

  struct Callbacks {
    llvm::function_ref<std::unique_ptr<Scope>(Val Position)> Make;
    /// The rest of an item's work, for some of its registers. `Place` is its
    /// number in the tile.
    llvm::function_ref<void(Scope &, RegisterRange, Val Place)> Finish;
    /// Where an outer sum adds its products.
    llvm::function_ref<Pointer(gnn::OuterSumOp)> SumOf;
    llvm::function_ref<void(gnn::SoftmaxSumOp, Pointer Scores, Val Count)>
        Weigh;
  };

  /// For the items from `Begin` to `End`, which belong to `Owner`.
  void forItems(Scope &Owner, Val Begin, Val End, const Callbacks &Do);

private:
  /// A value for each item of the tile.
  struct Slot {
    mlir::Value What;
    mlir::Type Element;
    /// Infinities and NaNs are written as 0.
    bool Finite;
    /// The loop that writes it, or -1 for a result of the whole tile.
    int Stage;
    int64_t ByteOffset;
    /// The first loop that reads it rather than computes it again, if any does.
    int ReadFrom = INT32_MAX;
  };

  struct Work {
    mlir::Operation *Op;
    int Stage;
    /// Its two values that have a row for each item.
    size_t First, Second;
    /// Whether to skip the zeros of a product's input, or an outer sum's
    /// second.
    bool Sparse = false;
    /// Such an outer sum gathers here, with a row for each of those columns.
    Pointer Turned;
  };

  size_t slotFor(mlir::Value V, mlir::Operation *User, bool Finite, int Stage);
  Pointer addressOf(size_t Index) const;
  Matrix matrixOf(size_t Index, gnn::ShapeRef Dims, Val Block) const;
  void fill(Scope &Item, Val Row, int Stage);
  void multiply(const Multiplication &M, const Work &W);
  void applyStage(Val Count, int Stage);
  void finishTile(Val Start, Val Count, const Callbacks &Do);
  void multiplyStage(Scope &Owner, Val Start, Val Count, int Stage,
                     const Callbacks &Do);
  void multiplyTile(const Work &W, Val First, Val Count, Pointer Weight);
  void addOuterProducts(const Work &W, Val Count, Pointer Sum);

  std::vector<Slot> Slots;
  std::vector<Work> Products, OuterSums;
  /// Applied to whole slots. Each has its operands' slots, and then its
  /// result's.
  std::vector<std::pair<gnn::ApplyOp, llvm::SmallVector<size_t>>> Functions;
  /// Each with the slot of its scores.
  std::vector<std::pair<gnn::SoftmaxSumOp, size_t>> Softmaxes;
  /// If values are kept between stages: the width of each wide sum over items.
  llvm::SmallVector<int64_t> WideSums;
  bool Staged = false;
  int LastStage = 0;
  int64_t ItemBytes = 0;
  Target *T = nullptr;
  gnn::MapAttr Walk;
  Val Scratch;
};

} // namespace gnnc::codegen

#endif
