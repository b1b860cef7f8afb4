// Runs the loop over items a tile at a time, when the items have products.
//
// Each stage loops over the tile to put the operands of some products into
// scratch memory, and then multiplies the whole tile. A last loop does the rest
// of each item's work, after which the outer sums take the tile.

#ifndef GNNC_CODEGEN_KERNEL_TILES_H
#define GNNC_CODEGEN_KERNEL_TILES_H

#include "codegen/kernel/Scope.h"

namespace gnnc::codegen {

class Tiles {
public:
  explicit Tiles(gnn::KernelOp Kernel);

  /// The scratch memory that each item of a tile takes, or 0 with no products.
  int64_t itemBytes() const { return ItemBytes; }
  bool usesTensorCores() const;

  /// Takes this task's scratch memory.
  void begin(Frame &F);

  using MakeScope = llvm::function_ref<std::unique_ptr<Scope>(Val Position)>;
  using SumAddress = llvm::function_ref<Pointer(gnn::OuterSumOp)>;

  /// Runs `Body` for the items from `Begin` to `End`, which belong to `Owner`,
  /// and adds their outer products to the sums at `SumOf`.
  void forItems(Scope &Owner, Val Begin, Val End, MakeScope Make,
                llvm::function_ref<void(Scope &)> Body, SumAddress SumOf);

private:
  /// A value for each item of the tile.
  struct Slot {
    mlir::Value What;
    mlir::Type Element;
    /// Infinities and NaNs are written as 0.
    bool Finite;
    /// The loop that writes it, or -1 for the result of a product.
    int Stage;
    int64_t ByteOffset;
  };

  struct Work {
    mlir::Operation *Op;
    int Stage;
    /// Its two values that have a row for each item.
    size_t First, Second;
  };

  size_t slotFor(mlir::Value V, mlir::Operation *User, bool Finite, int Stage);
  Pointer addressOf(size_t Index) const;
  Matrix matrixOf(size_t Index, gnn::ShapeRef Dims, Val Block) const;
  void fill(Scope &Item, Val Row, int Stage);
  void multiply(const Multiplication &M, mlir::Operation *Op);
  void multiplyTile(const Work &W, Val First, Val Count, Pointer Weight);
  void addOuterProducts(const Work &W, Val Count, Pointer Sum);

  std::vector<Slot> Slots;
  std::vector<Work> Products, OuterSums;
  int LastStage = 0;
  int64_t ItemBytes = 0;
  Target *T = nullptr;
  gnn::MapAttr Walk;
  Val Scratch;
};

} // namespace gnnc::codegen

#endif
