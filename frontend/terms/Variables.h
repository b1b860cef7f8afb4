// `gradient(y, x)` counts the uses of the value that `x` names, and of no equal
// one. So in a program that calls it, every value that gets a name becomes a
// `gnn.variable`, and those that no `gradient` asks about are removed at the
// end.

#ifndef GNNC_FRONTEND_TERMS_VARIABLES_H
#define GNNC_FRONTEND_TERMS_VARIABLES_H

#include "frontend/terms/Context.h"

namespace gnnc::frontend {

bool callsGradient(const Program &Code);

/// Whether a gradient can be taken in it: it is a field, a parameter, or named.
bool hasIdentity(mlir::Value Rows);

/// The value to bind to a name. `IsComputed` says that an operator or a
/// function gave it, so it is new even if the op is an earlier one.
Term named(Context &Ctx, const Term &Value, bool IsComputed = false);

/// Leaves one variable for each value that a gradient is taken in.
void settleVariables(Context &Ctx, gnn::ModelOp Model);

} // namespace gnnc::frontend

#endif
