// Walking, replacing and cleaning up the ops of a program.

#ifndef GNNC_PASSES_SUPPORT_REWRITING_H
#define GNNC_PASSES_SUPPORT_REWRITING_H

#include "dialect/Builder.h"

namespace gnnc::gnn {

using ValueSet = llvm::DenseSet<Value>;

/// Merges equal ops and erases unused ones.
void cleanUp(ProgramOp Program);

/// Offers each op in order to `Rewrite`, with a builder placed before it. A
/// non-null answer replaces the op, and what that leaves unused is erased at
/// once, so `hasOneUse` stays true to the program. Cleans up afterwards.
void rewriteEach(ProgramOp Program,
                 llvm::function_ref<Value(Builder &, Operation *)> Rewrite);

/// Moves ops up as needed so that each comes before its users.
void restoreOrder(ProgramOp Program);

/// The results of the ops that `IsSource` accepts, and all that depends on
/// them, be it only through the edges of a built set.
ValueSet dependentsOf(ProgramOp Program,
                      llvm::function_ref<bool(Operation *)> IsSource);
/// The same as ops, which includes those with no result.
llvm::DenseSet<Operation *>
dependentOps(ProgramOp Program, llvm::function_ref<bool(Operation *)> IsSource);

/// Whether the op's result can differ between two steps on the same data.
bool isVaryingSource(Operation *Op);

/// Whether the op is an argument whose gradient its program gives.
bool getsGradient(Operation *Op);

/// Whether the op is the gradient that a caller supplies for an output, and
/// that only the backward pass reads.
bool isSeed(Operation *Op);

/// Repeats a row-wise op on other operands, whose set the result takes.
Value repeatOn(Builder &B, Operation *Op, mlir::ValueRange Operands);

bool hasResult(ProgramOp Program, ResultKind Kind);

/// The value under any reshapes.
Value withoutReshapes(Value V);

/// Whether no element can be an infinity or NaN, given finite parameters.
bool isKnownFinite(Value V);

} // namespace gnnc::gnn

#endif
