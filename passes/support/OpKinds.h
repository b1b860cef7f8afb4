// What an op means for memory and for loops.

#ifndef GNNC_PASSES_SUPPORT_OPKINDS_H
#define GNNC_PASSES_SUPPORT_OPKINDS_H

#include "dialect/GnnOps.h"

namespace gnnc::gnn {

/// Whether the op only says where elements are, or makes them from nothing.
bool isView(Operation *Op);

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

} // namespace gnnc::gnn

#endif
