// What an op's traits mean for memory and for loops.

#ifndef GNNC_DIALECT_OPKINDS_H
#define GNNC_DIALECT_OPKINDS_H

#include "dialect/GnnOps.h"

namespace gnnc::gnn {

inline bool isOnEdges(Value V) { return setOf(V) && setOf(V).isEdges(); }

inline bool isRange(SetAttr Set) {
  return Set && Set.getKind() == SetKind::Range;
}

inline bool isTiled(Operation *Op) {
  return llvm::isa_and_nonnull<TiledOpInterface>(Op);
}

/// Whether it is the set of `complete`, whose edges are not stored.
inline bool arePairs(SetAttr Set) {
  return Set && Set.getKind() == SetKind::Complete;
}

/// Whether the runtime carries the op out, and not generated code.
inline bool isIndexWork(Operation *Op) {
  return llvm::isa_and_nonnull<BuildOp, RankOp>(Op);
}

/// The set that must be built before the op can run, or null. Any other that
/// the op needs comes before that one.
SetAttr builtSetOf(Operation *Op);

/// The map that the op follows, or null.
MapAttr mapOf(Operation *Op);

/// The map whose groups the op must loop over, or null.
MapAttr walkOf(Operation *Op);

/// The function that the op applies or combines by, if any.
std::optional<Fn> functionOf(Operation *Op);

/// Whether the op is a product or outer sum that is a kernel of its own.
bool isDense(Operation *Op);

/// Whether each element of the result is one of its only operand's.
bool onlyMoves(Operation *Op);

/// Whether an element of the result combines several of the same row.
bool sumsWithinRow(Operation *Op);

/// Whether it is a fold, or a contraction that is no outer product.
bool sumsTerms(Operation *Op);

/// Whether rows of `Wide` numbers can be cut into strips, in each of which the
/// op does the same.
bool keepsColumnsApart(Operation *Op, int64_t Wide);

/// Whether every kernel that needs the op computes it for itself: it is on the
/// edges, or shared, or cheaper than a load.
bool isRepeated(Operation *Op);

/// The value whose memory `V` is a view of.
Value storageOf(Value V);

} // namespace gnnc::gnn

#endif
