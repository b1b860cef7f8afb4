// Checks a program by evaluating it: compile-time values are computed, and the
// rest becomes ops.

#ifndef GNNC_FRONTEND_CHECK_EVALUATE_H
#define GNNC_FRONTEND_CHECK_EVALUATE_H

#include "frontend/terms/Context.h"

namespace gnnc::frontend {

// Expressions.cpp

/// Leaves `Here` at the expression.
Term evaluate(Context &Ctx, const ast::Expr &E);
std::vector<Term> evaluateAll(Context &Ctx, llvm::ArrayRef<ast::Expr> Exprs);
/// As `evaluate`, but the name of a set means the set even if a value has taken
/// that name.
Term evaluateSet(Context &Ctx, const ast::Expr &E);
Term evaluateConst(Context &Ctx, const ast::Const &C, Span UsedAt);
/// The shape that a declaration gives, which is `[1]` if it has no sizes.
std::optional<gnn::Shape> evaluateShape(Context &Ctx, const ast::Type &T);
/// Whether the program itself gives the name a meaning here.
bool isOwnName(Context &Ctx, const ast::Word &Name);

// Calls.cpp

Term evaluateCall(Context &Ctx, const ast::Expr &Call);
/// For an argument of type `layer`, where a name means what a call of it would.
Term evaluateCallable(Context &Ctx, const ast::Expr &E);

// Statements.cpp

/// Runs a layer's or the model's body, and gives its result.
Term runBody(Context &Ctx, const ast::Block &Body);

// Parameters.cpp

Term declareParameter(Context &Ctx, const ast::Stmt &S);

// Data.cpp

void declareData(Context &Ctx);
/// Null unless the `data` block declares the name.
const DeclaredSet *findSet(Context &Ctx, const ast::Word &Name);
/// A node or graph set. Null after an error.
gnn::SetAttr findNodes(Context &Ctx, const ast::Word &Name);
Term readField(Context &Ctx, const Term &Set, const ast::Word &Name);
/// The number of the split that `T` names, if `Other` is a set's `split`, and
/// else `T`.
Term numberSplit(Context &Ctx, const Term &T, const Term &Other);

// Results.cpp

void addOutput(Context &Ctx, const ast::Word &Name, const Term &Value);
void addLoss(Context &Ctx, const ast::Stmt &S);
bool isMetric(std::string_view Function);
void addMetric(Context &Ctx, const ast::Stmt &S);

// Labels.cpp

/// Works out which fields are used and which are labels, and has the network
/// read of a label only what it may see.
void settleLabels(Context &Ctx, gnn::ModelOp Model);

// CountedRows.cpp

void markCountedRows(Context &Ctx, gnn::ModelOp Model);

// Usage.cpp

/// Removes the ops that no result needs, finds the labels, and warns about
/// parameters that cannot learn.
void analyzeUsage(Context &Ctx, gnn::ModelOp Model);

// Train.cpp

void declareSettings(Context &Ctx, llvm::ArrayRef<ast::Setting> Settings);

} // namespace gnnc::frontend

#endif
