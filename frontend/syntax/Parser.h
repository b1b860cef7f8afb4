// Builds syntax trees. After an error a tree is incomplete and of no use.

#ifndef GNNC_FRONTEND_SYNTAX_PARSER_H
#define GNNC_FRONTEND_SYNTAX_PARSER_H

#include "frontend/syntax/Ast.h"
#include "frontend/syntax/Diagnostics.h"

namespace gnnc::frontend {

ast::File parseFile(const Sources &Files, FileId File, Diagnostics &Messages);

/// Parses a file that holds one expression.
ast::Expr parseValue(const Sources &Files, FileId File, Diagnostics &Messages);

} // namespace gnnc::frontend

#endif
