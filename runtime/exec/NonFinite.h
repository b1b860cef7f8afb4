// Finds where a step's infinities and NaNs begin.

#ifndef GNNC_RUNTIME_EXEC_NONFINITE_H
#define GNNC_RUNTIME_EXEC_NONFINITE_H

#include "runtime/exec/Runner.h"

namespace gnnc {

struct NonFiniteValue {
  const plan::Step *Step = nullptr;
  const plan::Buffer *Buffer = nullptr;
  bool IsNan = false;

  /// Such as "an infinity in a value on paper at model.gnn:7".
  std::string describe(const plan::Plan &Plan) const;
};

/// Runs a batch and checks what each step writes. Gives the first infinity if
/// no NaN comes before it, and then the first NaN.
std::vector<NonFiniteValue> findNonFinite(Runner &Program, int64_t Batch);

} // namespace gnnc

#endif
