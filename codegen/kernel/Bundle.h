// The edges that one pass of a loop takes: one on the CPU, and several on a
// GPU.
//
// A GPU hides the wait for memory only if a warp has several rows in flight. So
// the lanes load the indexes of as many edges as there are lanes, and each pass
// then asks for the rows of a *bundle* of those edges before it uses any.
//
// A narrow value, such as a score for each of 4 heads, leaves the same number
// in several lanes. In a *pack* those lanes take different edges: lane L has
// edge L % P of P. One exp then serves P edges. Values move between a pack and
// its edges by shuffles, wherever a message mixes narrow and wide.

#ifndef GNNC_CODEGEN_KERNEL_BUNDLE_H
#define GNNC_CODEGEN_KERNEL_BUNDLE_H

#include "codegen/kernel/Scope.h"

namespace gnnc::codegen {

class Bundle {
public:
  /// An edge, or a pack of edges.
  struct Member {
    std::unique_ptr<Scope> Values;
    /// Its number among the loop's edges.
    Val InTile;
    /// False past the last edge, or null if that cannot be. Such a member
    /// repeats the last edge, so it may load and store, but must add nothing.
    Val Live;
  };

  /// Loops over `Count` edges of the kernel's walk, from `Begin` on, within the
  /// scope of their row. With no walk, they are rows of the domain. A loop that
  /// reads only tiles waits for no memory, and can take its edges `OneByOne`.
  static void forEach(Frame &F, Scope &Owner, Val Begin, Val Count,
                      llvm::function_ref<void(Bundle &)> Body,
                      bool OneByOne = false);
  /// The scope of just one of them.
  static std::unique_ptr<Scope> scopeAt(Frame &F, Scope &Owner, Val Position);

  llvm::ArrayRef<Member> edges() const { return Edges; }
  llvm::ArrayRef<Member> packs() const { return Packs; }
  int32_t packSize() const { return PackSize; }

  /// Whether a row of `V` leaves room in a register for a pack.
  bool isNarrow(mlir::Value V) const;
  /// Whether the packs compute `V`, rather than the edges.
  bool isPacked(mlir::Value V);

  /// If the other kind of member computes `V`, fetches it for this one.
  Val exchange(mlir::Value V, int32_t Number, bool IsPack,
               const Elements &Wanted);
  /// For one edge, from its pack's register of a row of `Width`.
  Val unpack(Val Packed, int64_t Width, int32_t Edge, const Elements &Wanted);
  /// A packed fold of wide rows.
  Registers foldPack(gnn::FoldOp Op, int32_t Pack);

private:
  /// One pass of a GPU's loop over `Count` edges from `Begin` on.
  struct Pass {
    Val Begin, Count;
    /// `Loaded` has edge `First` in lane 0, and the bundle starts at `Lane`.
    Val First, Lane;
    Scope &Loaded;
    /// Where the rows are loaded, or null to load each where it is used.
    mlir::Operation *Mark;
  };

  explicit Bundle(Frame &F);

  void addMembers(Scope &Owner, const Pass &Of, int32_t From, int32_t To);
  bool needsNoWideRegisters(mlir::Value V);
  bool canFoldPack(gnn::FoldOp Op) const;

  Frame &F;
  Target &T;
  gnn::MapAttr Walk;
  int32_t PackSize;
  llvm::SmallVector<Member, 8> Edges, Packs;
  llvm::DenseMap<mlir::Value, bool> WithoutWide;
};

/// The registers that a task's lane loads for each edge of a kernel's walk, or
/// for each row if it has none.
int64_t loadedRegisters(gnn::KernelOp Kernel, int64_t Lanes);

} // namespace gnnc::codegen

#endif
