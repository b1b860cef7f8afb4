// Names the calls that own parameters. Calls of one name share theirs.

#ifndef GNNC_FRONTEND_TERMS_PARAMETERNAMES_H
#define GNNC_FRONTEND_TERMS_PARAMETERNAMES_H

#include "frontend/terms/Context.h"

namespace gnnc::frontend {

/// The full name of a call that owns parameters. `Given` is its `name`
/// argument, or nothing.
std::optional<std::string> nameCall(Context &Ctx, std::string_view Callee,
                                    const Term &Given);

/// The value of a parameter or statistic, which is added to the model unless an
/// earlier call has declared it. Null after an error.
mlir::Value shareParameter(Context &Ctx, plan::Parameter P, gnn::SetAttr Set,
                           Span Where);

} // namespace gnnc::frontend

#endif
