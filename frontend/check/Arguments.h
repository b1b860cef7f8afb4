// Pairs the arguments of a call with those that its callee declares.

#ifndef GNNC_FRONTEND_CHECK_ARGUMENTS_H
#define GNNC_FRONTEND_CHECK_ARGUMENTS_H

#include "frontend/terms/Context.h"

namespace gnnc::frontend {

struct Formal {
  std::string_view Name;
  bool Required = true;
  bool NamedOnly = false;
  /// It takes a set, so a value of the same name does not hide one.
  bool TakesSet = false;
  bool TakesLayer = false;
};

struct Signature {
  std::vector<Formal> Formals;
  /// Further positional arguments are allowed.
  bool Variadic = false;
  /// Of a layer.
  Span Declared;
};

/// Reads a built-in function's signature, such as `"v slope? axis= ..."`: `?`
/// marks an optional argument, `=` an optional one that must be named, `*` a
/// set, and `...` allows more.
Signature parseSignature(std::string_view Text);

/// Evaluates the arguments from left to right, and gives one entry for each
/// formal, followed by the further positional ones. An absent one is nothing
/// and has no place. Gives no list if the call does not fit the signature.
std::optional<std::vector<Term>>
evaluateArguments(Context &Ctx, const ast::Expr &Call, const Signature &Callee);

} // namespace gnnc::frontend

#endif
