// A sum of terms that are linear in exp(s - max(s)) need not wait for the
// maximum: one walk carries both, and rescales the sum as the maximum grows.

#include "passes/Passes.h"
#include "passes/support/Chains.h"
#include "passes/support/Limits.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

/// Whether `V` is exp(s - max(s)[map]) for this maximum.
static bool isWeightOf(Value V, ReduceOp Max) {
  ApplyOp Exp = definedBy(V, Fn::ExpDiff);
  auto Gather = Exp ? Exp.getOperand(1).getDefiningOp<GatherOp>() : GatherOp();
  return Gather && Exp.getOperand(0) == Max.getInput() &&
         Gather.getInput() == Max.getResult() &&
         Gather.getMap() == Max.getMap();
}

/// What the weight multiplies in `Sum`, if that is known before the maximum is.
static Value weightedTerm(ReduceOp Sum, ReduceOp Max, const ValueSet &Later) {
  if (Sum.getKind() != Reducer::Sum || Sum.getMap() != Max.getMap() ||
      widthOf(Sum) > WidestInRegisters)
    return {};
  // The backward pass shares these products, so their other uses do not count.
  Terms Factors, Pending{{Sum.getInput()}};
  unsigned Weights = 0;
  while (!Pending.empty() && Weights < 2) {
    Term Next = Pending.pop_back_val();
    if (!Later.contains(Next.Operand)) {
      Factors.push_back(Next);
    } else if (isWeightOf(Next.Operand, Max) && !Next.Inverse) {
      ++Weights;
    } else {
      Terms Inner = factorsOf(Next.Operand);
      if (Inner.size() == 1 || Next.Inverse)
        return {};
      Pending.append(Inner);
    }
  }
  Builder B(Sum);
  return Weights == 1 ? productOf(B, Factors) : Value();
}

static void fuse(ProgramOp Program, ReduceOp Max) {
  // An output cannot wait for its own gradient.
  ValueSet Later = dependentsOf(
      Program, [&](Operation *Op) { return Op == Max || isSeed(Op); });
  llvm::SmallVector<Operation *> Replaced{Max};
  llvm::SmallVector<Value> Values;
  llvm::SmallVector<mlir::Type> Types;
  for (ReduceOp Sum : Program.getOps<ReduceOp>()) {
    if (Value Term = weightedTerm(Sum, Max, Later)) {
      Replaced.push_back(Sum);
      Values.push_back(Term);
      Types.push_back(Sum.getType());
    }
  }
  if (Values.empty())
    return;
  Builder B(Max);
  auto Fused = SoftmaxSumOp::create(B, Max.getType(), Types, Max.getInput(),
                                    Values, Max.getMap());
  for (auto [Old, New] : llvm::zip(Replaced, Fused.getResults())) {
    Old->getResult(0).replaceAllUsesWith(New);
    Old->erase();
  }
  restoreOrder(Program);
}

void gnn::fuseSoftmax(ProgramOp Program) {
  auto Maxima =
      llvm::filter_to_vector(Program.getOps<ReduceOp>(), [](ReduceOp Op) {
        return Op.getKind() == Reducer::Max;
      });
  for (ReduceOp Max : Maxima)
    fuse(Program, Max);
  cleanUp(Program);
}
