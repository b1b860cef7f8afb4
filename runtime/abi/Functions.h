// The elementwise functions of `gnn.apply` on the host, for folding constants
// and for following a formula.

#ifndef GNNC_RUNTIME_ABI_FUNCTIONS_H
#define GNNC_RUNTIME_ABI_FUNCTIONS_H

#include <array>
#include <string_view>

namespace gnnc::plan {

/// A function ignores the operands that it does not have.
using Operands = std::array<double, 3>;
using Function = double (*)(Operands);

/// Null if none has that name.
Function findFunction(std::string_view Name);

} // namespace gnnc::plan

#endif
