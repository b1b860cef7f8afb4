// Moves values between sets, and explains when they cannot move.

#ifndef GNNC_FRONTEND_TERMS_SETS_H
#define GNNC_FRONTEND_TERMS_SETS_H

#include "frontend/terms/Context.h"

namespace gnnc::frontend {

/// The graph set that the nodes are in, or null.
gnn::SetAttr findGraphs(Context &Ctx, const ast::Set &Nodes);

/// The map from the rows of a set to their graphs, or to one row if they lie in
/// none.
gnn::MapAttr groupsOf(Context &Ctx, gnn::SetAttr Set);

/// Reports if too many sets are derived from each other to derive another.
bool canDerive(Context &Ctx, gnn::SetAttr From);

/// Adds the op that builds a set, unless it has one.
gnn::SetAttr build(Context &Ctx, gnn::SetAttr Set, mlir::ValueRange Inputs = {},
                   std::optional<double> Reach = {});

/// Whether `Set` is `Ancestor` or is derived from it.
bool derivesFrom(gnn::SetAttr Set, gnn::SetAttr Ancestor);

/// The `self_loops` whose loops `Set` has and `Ancestor` lacks, or null. A null
/// ancestor stands for the edges of the data.
gnn::SetAttr addsLoops(gnn::SetAttr Set, gnn::SetAttr Ancestor);

/// The map from the edges of `Set` to their originals in `Ancestor`. Null if
/// the two are one.
gnn::MapAttr originMap(gnn::SetAttr Set, gnn::SetAttr Ancestor);

/// A tensor, category or time, read through a map that starts at `To`.
Term pull(Context &Ctx, const Term &T, gnn::MapAttr Map, Domain To);

/// The result of a reducer over `Edges`, as the user sees it.
Term reduced(Context &Ctx, mlir::Value Rows, Domain Edges);

/// `T` as a value on `To`, which is its own set or is derived from it. A shared
/// term stays as it is.
Term moveTo(Context &Ctx, const Term &T, Domain To);

/// Adds the way from a value's set to another.
void addRoute(Context &Ctx, Diagnostic &D, const Term &T, Domain To);

/// The term on the most derived set. Null after an error, if the others' sets
/// do not lead to it.
const Term *mostDerived(Context &Ctx, llvm::ArrayRef<Term> Terms);

/// Tensors that can be the operands of one op.
struct Aligned {
  Domain Where;
  llvm::SmallVector<Term, 3> Terms;
  llvm::SmallVector<mlir::Value, 3> Rows;

  Term result(mlir::Value Computed) const {
    return {Tensor{Computed, Where.Flipped}};
  }
};

/// Makes tensors of the terms, each shared or on the most derived of their
/// sets.
std::optional<Aligned> align(Context &Ctx, llvm::ArrayRef<Term> Terms);

/// The edge set of the enclosing `over`, which `What` needs.
std::optional<Domain> currentEdges(Context &Ctx, std::string_view What);

} // namespace gnnc::frontend

#endif
