// The grammar of expressions and types.

#ifndef GNNC_FRONTEND_SYNTAX_PARSEEXPRESSION_H
#define GNNC_FRONTEND_SYNTAX_PARSEEXPRESSION_H

#include "frontend/syntax/Cursor.h"

namespace gnnc::frontend {

bool startsExpression(const Token &First);

ast::Expr parseExpression(Cursor &In);

/// A name, a bracketed list of sizes, or one after the other.
ast::Type parseShapedName(Cursor &In);

/// That, or `category(n)`.
ast::Type parseType(Cursor &In);

} // namespace gnnc::frontend

#endif
