// Replaces each of the language's `gradient`s by the ops that compute it. They
// go in order, so one may be taken of another.

#include "passes/Passes.h"
#include "passes/gradient/Vjp.h"
#include "passes/support/Rewriting.h"

#include "llvm/ADT/SetVector.h"

using namespace gnnc;
using namespace gnnc::gnn;

/// The rows that the ranks may divide on the way to `V`, or null.
static SetAttr rowsBehind(Value V) {
  llvm::SetVector<Value> MadeFrom;
  MadeFrom.insert(V);
  for (size_t I = 0; I < MadeFrom.size(); ++I) {
    if (SetAttr Set = setOf(MadeFrom[I]); Set && !isRange(Set))
      return Set;
    MadeFrom.insert_range(MadeFrom[I].getDefiningOp()->getOperands());
  }
  return {};
}

/// As in training, each rank has a share of the gradient in a shared value.
static Value expand(Builder &B, GradientOp Op) {
  Value Of = Op.getOf(), Seed = B.constant(1);
  SetAttr Rows = rowsBehind(Of);
  if (Rows && !setOf(Of))
    Seed = B.div(Seed, B.acrossRanks(RankSum::Shares,
                                     B.apply(Fn::StopGradient, Seed), Rows));
  Value Gradient =
      vjp(B, Of, Op.getVariable(), B.broadcast(Seed, setOf(Of), shapeOf(Of)))
          .front();
  if (!Gradient)
    return B.broadcast(B.constant(0), setOf(Op), shapeOf(Op));
  return Rows && !setOf(Op) ? B.acrossRanks(RankSum::Shares, Gradient, Rows)
                            : Gradient;
}

void gnn::expandGradients(ProgramOp Program) {
  if (Program.getOps<VariableOp>().empty())
    return;
  rewriteEach(Program, [](Builder &B, Operation *Any) {
    auto Op = llvm::dyn_cast<GradientOp>(Any);
    return Op ? expand(B, Op) : Value();
  });
  rewriteEach(Program, [](Builder &, Operation *Any) -> Value {
    auto Op = llvm::dyn_cast<VariableOp>(Any);
    return Op ? Op.getInput() : Value();
  });
  simplify(Program);
}
