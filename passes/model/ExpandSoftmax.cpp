// softmax(s) = p / sum(p)[dst], where p = exp(s - max(s)[dst]).
//
// Softmax then needs no rules of its own. Its divisor leaves a weighted sum
// like any factor of the destination, and the derivative of that quotient is
// the one that needs only node values: ds = a * (<dO, v> - <dO, O>).

#include "passes/Passes.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

void gnn::expandSoftmax(ProgramOp Program) {
  rewriteEach(Program, [](Builder &B, Operation *Op) -> Value {
    auto Softmax = llvm::dyn_cast<SoftmaxOp>(Op);
    if (!Softmax)
      return {};
    MapAttr Map = Softmax.getMap();
    Value Scores = Softmax.getInput();
    Value Top = B.apply(Fn::StopGradient, B.reduce(Reducer::Max, Scores, Map));
    Value Weights = B.apply(Fn::ExpDiff, {Scores, B.gather(Top, Map)});
    // The sum is at least 1 unless every score is minus infinity.
    Value Sum = B.apply(
        Fn::Maximum, {B.reduce(Reducer::Sum, Weights, Map), B.constant(0.5)});
    return B.div(Weights, B.gather(Sum, Map));
  });
}
