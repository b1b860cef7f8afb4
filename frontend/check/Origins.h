// The settings of the `data` block, which say where everything comes from.

#ifndef GNNC_FRONTEND_CHECK_ORIGINS_H
#define GNNC_FRONTEND_CHECK_ORIGINS_H

#include "frontend/terms/Context.h"

namespace gnnc::frontend {

/// Whether the field is like `at: time = order.at`.
inline bool inheritsTime(const ast::Slot &Field) {
  return Field.Declared.Name.Text == "time" && Field.Default &&
         Field.Default->Kind == ast::Expr::Form::Field;
}

/// All sets and fields must have been declared.
void declareOrigins(Context &Ctx);

} // namespace gnnc::frontend

#endif
