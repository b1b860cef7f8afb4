// The first half of fusion: which ops end a kernel's work rather than being
// pulled into the kernels of their users.

#ifndef GNNC_PASSES_SCHEDULE_ROOTS_H
#define GNNC_PASSES_SCHEDULE_ROOTS_H

#include "dialect/GnnOps.h"

namespace gnnc::gnn {

/// Whether the op names memory that exists outside any kernel.
bool isMemory(Operation *Op);

/// Whether the op is a product or outer sum for a library routine.
bool isDense(Operation *Op);

/// The map whose groups the op must loop over, or null.
MapAttr walkOf(Operation *Op);

/// Whether every kernel that needs the op computes it for itself: it is on the
/// edges, or shared, or cheaper than a load.
bool isRepeated(Operation *Op);

/// The value whose memory `V` is a view of.
Value storageOf(Value V);

class Roots {
public:
  /// Adds a copy for each result that has no memory of its own.
  explicit Roots(ProgramOp Program);

  bool contains(Operation *Op) const { return All.contains(Op); }

  /// Whether a root is too wide for registers, or fused with an op that is.
  bool needsElements(Operation *Root) const;

private:
  void addResults(ProgramOp Program);
  void addStructural(Operation *Op);
  void addForWidth(Operation *Op);
  void addForSize(Operation *Op);
  /// `Why` is reported if the value is on edges.
  void add(Value V, llvm::StringRef Why);
  /// Makes `V` computable anywhere, from roots and repeated ops.
  void addBelow(Value V, llvm::function_ref<bool(Operation *)> Needs,
                llvm::DenseSet<Operation *> &Seen);

  llvm::DenseSet<Operation *> All;
  /// Ops that are too wide for registers, or are fused with one that is.
  llvm::DenseSet<Operation *> Wide;
  llvm::DenseSet<Operation *> SeenFromAfar, SeenFromWide, SeenFromVarying;
  llvm::DenseMap<Operation *, int> RepeatedSize;
};

} // namespace gnnc::gnn

#endif
