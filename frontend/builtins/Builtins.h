// The language's operators and built-in functions. Operands are never invalid,
// and `Here` is at the operation.

#ifndef GNNC_FRONTEND_BUILTINS_BUILTINS_H
#define GNNC_FRONTEND_BUILTINS_BUILTINS_H

#include "frontend/terms/Context.h"

#include <functional>

namespace gnnc::frontend {

/// In the order of the formals.
using Arguments = llvm::ArrayRef<Term>;

struct Builtin {
  /// As `parseSignature` reads them.
  std::string_view Formals;
  std::function<Term(Context &, Arguments)> Apply;
};

using BuiltinTable = std::map<std::string_view, Builtin>;

const BuiltinTable &allBuiltins();
/// Null if there is none.
const Builtin *findBuiltin(std::string_view Name);

void addBuiltSetBuiltins(BuiltinTable &Table);
void addCompileTimeBuiltins(BuiltinTable &Table);
void addElementwiseBuiltins(BuiltinTable &Table);
void addEncoderBuiltins(BuiltinTable &Table);
void addGraphBuiltins(BuiltinTable &Table);
void addLinkBuiltins(BuiltinTable &Table);
void addLearningBuiltins(BuiltinTable &Table);
void addProductBuiltins(BuiltinTable &Table);
void addRandomBuiltins(BuiltinTable &Table);
void addShapeBuiltins(BuiltinTable &Table);
void addTimeBuiltins(BuiltinTable &Table);
void addVectorBuiltins(BuiltinTable &Table);

Term applyOperator(Context &Ctx, std::string_view Operator, const Term &A,
                   const Term &B);
/// Two times can be subtracted or compared.
Term applyToTimes(Context &Ctx, std::string_view Operator, const Term &A,
                  const Term &B);
/// Folds compile-time numbers.
Term applyElementwise(Context &Ctx, gnn::Fn Function, Arguments Operands);
/// Gives a category if it chooses between categories.
Term applyWhere(Context &Ctx, Arguments Given);
Term makeList(Context &Ctx, std::vector<Term> Items);
Term applyMatmul(Context &Ctx, const Term &A, const Term &B);
Term applyIndex(Context &Ctx, const Term &Base, const Term &Index);
/// The reducer or softmax `Name`, over all the step's rows of the set `Over`.
Term combineSet(Context &Ctx, std::string_view Name, const Term &Value,
                const Term &Over);
Term applyGradient(Context &Ctx, Arguments Given);
/// Adds a last axis in place of the category's.
Term oneHot(Context &Ctx, const Term &Class);

/// A value of the shape of `Of` that is saved but not learned. Null after an
/// error.
mlir::Value statistic(Context &Ctx, std::string Name, const Term &Of,
                      double Initial);

/// The result for compile-time numbers, or nothing if an operand is not one.
std::optional<Term> foldNumbers(gnn::Fn Function, Arguments Operands);

} // namespace gnnc::frontend

#endif
