// The first half of fusion: which ops end a kernel's work rather than being
// pulled into the kernels of their users.

#ifndef GNNC_PASSES_SCHEDULE_ROOTS_H
#define GNNC_PASSES_SCHEDULE_ROOTS_H

#include "dialect/OpKinds.h"

namespace gnnc::gnn {

/// Whether the op's result, or its terms, are too many for registers.
bool isTooWide(Operation *Op);

/// Whether it is a product or an outer sum whose rows are, and not dense.
bool hasWideTiles(Operation *Op);

class Roots {
public:
  /// Adds a copy for each result that has no memory of its own.
  explicit Roots(ProgramOp Program);

  bool contains(Operation *Op) const { return All.contains(Op); }

  /// Whether a root is too wide for registers, or fused with an op that is.
  bool isWide(Operation *Root) const;

private:
  void addResults(ProgramOp Program);
  void addStructural(Operation *Op);
  void addWeight(ProductOp Product);
  void addForWidth(Operation *Op);
  void addForSize(Operation *Op);
  void addForCopies(Operation *Op);
  /// `Why` is reported if the value is on edges.
  void add(Value V, llvm::StringRef Why);
  /// Makes `V` computable anywhere, from roots and repeated ops.
  void addBelow(Value V, llvm::function_ref<bool(Operation *)> Needs,
                llvm::DenseSet<Operation *> &Seen);

  llvm::DenseSet<Operation *> All;
  /// Ops that are too wide for registers, or are fused with one that is.
  llvm::DenseSet<Operation *> Wide;
  /// Reductions, and what is made of them row by row, up to the next root.
  llvm::DenseSet<Operation *> FollowsWalk;
  llvm::DenseSet<Operation *> SeenFromOtherRows, SeenFromWide, SeenFromVarying;
  llvm::DenseMap<Operation *, llvm::SmallPtrSet<Operation *, 8>> RepeatedParts;
  llvm::DenseMap<Operation *, int> Reindexings;
};

} // namespace gnnc::gnn

#endif
