// The one estimate of what an op takes. Each choice that needs one weighs these
// counts by what it competes with.

#ifndef GNNC_PASSES_SUPPORT_COST_H
#define GNNC_PASSES_SUPPORT_COST_H

#include "dialect/GnnOps.h"

namespace gnnc::gnn {

/// The work for each row of `Rows`, or in all if that is null.
struct Cost {
  SetAttr Rows;
  int64_t MultiplyAdds = 0;
  /// Other operations on single numbers.
  int64_t Steps = 0;
  /// Numbers that are read from other rows, or drawn at random.
  int64_t Fetches = 0;
};

Cost costOf(Operation *Op);

} // namespace gnnc::gnn

#endif
