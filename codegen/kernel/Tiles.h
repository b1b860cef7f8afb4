// Runs the loop over edges a tile at a time, when the edges have products, or
// on the CPU when Stages.h says so. With no walk, the kernel's own rows stand
// for the edges, and on a GPU a block's tiles are multiplied as one.
//
// Each stage loops over the tile to put some values into scratch memory, and
// then does the products that read them, for the whole tile. A last loop does
// the rest of each edge's work, after which the outer sums take the tile.

#ifndef GNNC_CODEGEN_KERNEL_TILES_H
#define GNNC_CODEGEN_KERNEL_TILES_H

#include "codegen/kernel/Bundle.h"
#include "codegen/kernel/OuterSums.h"

namespace gnnc::codegen {

class Tiles {
public:
  Tiles(gnn::KernelOp Kernel, const Machine &On);

  /// The scratch memory that each edge of a tile takes, or 0 with no tiles.
  int64_t edgeBytes() const { return EdgeBytes; }
  bool usesTensorCores() const;

  /// Whether the tasks of a GPU's block must go through their tiles in step.
  bool sharesTiles() const { return InBlocks || (Cuda && !Gradients.empty()); }
  int stages() const { return LastStage + 1; }
  bool multipliesInBlocks() const { return InBlocks; }
  /// The numbers of all its outer sums.
  int64_t summedWidth() const;
  /// The fast memory of a block with that many edges in its tiles.
  int64_t blockBytes(int64_t Edges) const;
  /// Gives outer sums what registers they can have in a GPU's block of `Tasks`,
  /// and returns their number.
  int64_t holdSums(int64_t Tasks);

  /// Takes the block's scratch memory.
  void begin(Frame &F);
  /// Runs `Body`, and stores the sums over all edges if the launch `HasEdges`.
  void sumOverEdges(Val HasEdges, llvm::function_ref<void()> Body);

  /// Neighbouring edges, or rows if there is no walk.
  struct Span {
    Val Begin, Count;
    /// Where tasks go in step, the most that any of them has. Otherwise null.
    Val Longest;
  };

  struct Callbacks {
    /// The rest of the edges' work, for some of their registers.
    llvm::function_ref<void(Bundle &, RegisterRange)> Finish;
    /// Where an outer sum over each group goes.
    llvm::function_ref<Pointer(gnn::OuterSumOp)> SumOf;
    llvm::function_ref<void(gnn::SoftmaxSumOp, Pointer Scores, Val Count)>
        Weigh;
  };

  /// For edges that belong to `Owner`.
  void forEdges(Scope &Owner, const Span &Edges, const Callbacks &Do);

private:
  /// A value for each edge of the tile.
  struct Slot {
    mlir::Value What;
    mlir::Type Element;
    /// Infinities and NaNs are written as 0.
    bool Finite;
    /// The loop that writes it, or -1 for a result of the whole tile.
    int Stage;
    int64_t ByteOffset;
    /// The elements from one edge to the next.
    int64_t Stride;
    /// The first loop that reads it rather than computes it again, if any does.
    int ReadFrom = INT32_MAX;
  };

  struct Product {
    gnn::ProductOp Op;
    int Stage;
    size_t Input, Result;
    /// Whether to skip the zeros of the input.
    bool Sparse;
  };

  struct Gradient {
    OuterSum Sum;
    size_t Lhs, Rhs;
  };

  size_t slotFor(mlir::Value V, mlir::Operation *User, bool Finite, int Stage);
  /// The first of the block's tiles of a slot, and this task's.
  Matrix blockTiles(size_t Index) const;
  Pointer addressOf(size_t Index) const;
  Matrix matrixOf(size_t Index, gnn::ShapeRef Dims, Val First, Val Block) const;
  void synchronize();
  bool readsOnlyTiles(int Stage) const;
  void fill(Bundle &Edges, int Stage);
  void multiplyTile(const Product &P, Val First, Val Count, Pointer Weight,
                    Val TileStart);
  llvm::SmallVector<Multiplication::Fetch, 4> fetchesFor(const Product &P,
                                                         Val First);
  void multiplyStage(Scope &Owner, const Span &Tile, int Stage);
  void applyStage(Val Count, int Stage);
  void finishTile(Scope &Owner, const Span &Tile, const Callbacks &Do);
  void addOuterProducts(Gradient &G, const Span &Tile);
  void runTile(Scope &Owner, const Span &Tile, const Callbacks &Do);

  std::vector<Slot> Slots;
  std::vector<Product> Products;
  std::vector<Gradient> Gradients;
  /// Applied to whole slots. Each has its operands' slots, and then its
  /// result's.
  std::vector<std::pair<gnn::ApplyOp, llvm::SmallVector<size_t>>> Functions;
  /// Each with the slot of its scores.
  std::vector<std::pair<gnn::SoftmaxSumOp, size_t>> Softmaxes;
  /// If values are kept between stages: the width of each wide sum over edges.
  llvm::SmallVector<int64_t> WideSums;
  bool Cuda, Staged = false, InBlocks = false, Padded = false;
  int TensorPasses;
  int LastStage = 0;
  int64_t EdgeBytes = 0;
  int64_t TileRows = 0, Held = 0;
  Frame *F = nullptr;
  Target *T = nullptr;
  gnn::MapAttr Walk;
  Val Scratch;
};

} // namespace gnnc::codegen

#endif
