// Computes a kernel's values for a run of elements at a time, from what is in
// memory, with a loop for every sum. Its code does not grow with any width.

#ifndef GNNC_CODEGEN_KERNEL_RUNVALUES_H
#define GNNC_CODEGEN_KERNEL_RUNVALUES_H

#include "codegen/kernel/Frame.h"
#include "codegen/kernel/Runs.h"

#include "llvm/ADT/ScopedHashTable.h"

namespace gnnc::codegen {

/// The number of terms, if the op sums within a row and its terms lie closer
/// together than its results' do. Lanes then take terms. Otherwise 0.
int64_t termsAcrossLanes(mlir::Operation *Op);

class RunValues {
public:
  explicit RunValues(Frame &F) : F(F), C(F.code()), T(F.target()) {}

  /// Each loop or branch needs one, since what it computes is lost after it.
  class Nested;

  Val get(mlir::Value V, Val Row, const Run &At);

  /// Combines `Term(i)` for i from `Begin` to `End`.
  Val accumulate(gnn::Reducer Kind, const Run &At, Val Begin, Val End,
                 llvm::function_ref<Val(Val)> Term);

private:
  using Key =
      std::tuple<mlir::Value, mlir::Value, mlir::Value, int64_t, mlir::Value>;
  using Memo = llvm::ScopedHashTable<Key, Val>;

  Val compute(mlir::Value V, Val Row, const Run &At);
  Val indexOf(gnn::MapAttr Map, Val Row);
  Val follow(gnn::MapAttr Map, Val Row);
  Val sumTerms(mlir::Operation *Op, gnn::Reducer Kind, const Run &At,
               int64_t Terms, llvm::function_ref<Val(const Run &)> Term);
  Val reduce(mlir::Operation *Op, mlir::Value Wanted, Val Row, const Run &At);
  Val concat(gnn::ConcatOp Op, Val Row, const Run &At);
  Val fold(gnn::FoldOp Op, Val Row, const Run &At);
  Val contract(gnn::ContractOp Op, Val Row, const Run &At);
  Val draw(gnn::DrawnOpInterface Op, Val Row, Run At);
  Val constant(gnn::ConstantOp Op, const Run &At);
  Val apply(gnn::ApplyOp Op, Val Row, const Run &At);

  Frame &F;
  Code &C;
  Target &T;
  Memo Known;
};

class RunValues::Nested {
public:
  explicit Nested(RunValues &Values) : Inner(Values.Known) {}

private:
  Memo::ScopeTy Inner;
};

} // namespace gnnc::codegen

#endif
