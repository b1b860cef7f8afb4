#include "codegen/kernel/Stages.h"

#include "codegen/kernel/Arithmetic.h"
#include "passes/support/Chains.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::isa;

static bool takesLong(Operation &Op) {
  auto Apply = llvm::dyn_cast<ApplyOp>(Op);
  if (!Apply)
    return isa<DrawnOpInterface>(Op) || sumsTerms(&Op);
  return recordOf(Apply.getFn()).is(FunctionRecord::Elementary) ||
         Apply.getFn() == Fn::ExpDiff;
}

bool codegen::isAppliedAcrossEdges(Operation &Op, SetAttr Edges) {
  Value Result = Op.getResult(0);
  return isa<ApplyOp>(Op) && takesLong(Op) && setOf(Result) == Edges &&
         llvm::all_of(Op.getOperands(), [&](Value Operand) {
           return widthOf(Operand) == widthOf(Result);
         });
}

ValueSet codegen::valuesBetweenStages(KernelOp Kernel) {
  constexpr int64_t LeastWide = 32, MostNarrow = 16;
  if (!Kernel.getWalkAttr())
    return {};
  auto IsOnEdges = [Edges = Kernel.getWalkAttr().getFrom()](Value V) {
    return setOf(V) == Edges;
  };
  auto IsNarrow = [](Value V) { return widthOf(V) <= MostNarrow; };

  ValueSet Kept, Slow;
  int64_t Widest = 0;
  for (Operation &Op : Kernel.getBody()->without_terminator()) {
    Value Result = Op.getResult(0);
    if (isTiled(&Op))
      return {};
    if (auto Softmax = llvm::dyn_cast<SoftmaxSumOp>(Op)) {
      Value Scores = Softmax.getScores();
      if (!IsOnEdges(Scores) || !IsNarrow(Scores))
        return {};
      Kept.insert(withoutReshapes(Scores));
    }
    if (!IsOnEdges(Result))
      continue;
    Widest = std::max(Widest, widthOf(Result));
    auto IsSlow = [&](Value V) { return Slow.contains(V); };
    if (!IsNarrow(Result)) {
      if (takesLong(Op))
        return {};
      for (Value Operand : llvm::make_filter_range(Op.getOperands(), IsSlow))
        Kept.insert(withoutReshapes(Operand));
    } else if (takesLong(Op) || llvm::any_of(Op.getOperands(), IsSlow)) {
      Slow.insert(Result);
      if (sumsTerms(&Op) && !llvm::all_of(Op.getOperands(), IsNarrow))
        Kept.insert(Result);
    }
  }
  return Widest >= LeastWide && llvm::all_of(Kept, IsOnEdges) ? Kept
                                                              : ValueSet();
}
