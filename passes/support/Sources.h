// Finds the values that depend on their row only through one map.

#ifndef GNNC_PASSES_SUPPORT_SOURCES_H
#define GNNC_PASSES_SUPPORT_SOURCES_H

#include "dialect/Builder.h"

namespace gnnc::gnn {

/// Answers are remembered, so ask in program order to keep the recursion flat.
class Sources {
public:
  /// The map `m` such that `V` is `gather(f, m)` for some `f`, or null.
  MapAttr of(Value V);

  /// Builds that `f`. `Map` is `of(V)`, or its first step.
  Value lift(Builder &B, Value V, MapAttr Map);

private:
  llvm::DenseMap<Value, MapAttr> Known;
};

} // namespace gnnc::gnn

#endif
