// softmax(s) = p / sum(p)[dst], where p = exp(s - max(s)[dst]).
//
// Softmax then needs no rules of its own. Its divisor leaves a weighted sum
// like any factor of the destination, and the derivative of that quotient is
// the one that needs only node values: ds = a * (<dO, v> - <dO, O>).

#include "passes/Passes.h"
#include "passes/support/Peers.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

void gnn::expandSoftmax(ProgramOp Program) {
  rewriteEach(Program, [](Builder &B, Operation *Op) -> Value {
    auto Softmax = llvm::dyn_cast<SoftmaxOp>(Op);
    if (!Softmax)
      return {};
    Peers Among{Softmax.getMap()};
    auto [Weights, Sum] = Among.softmaxParts(B, Softmax.getInput());
    return B.div(Weights, Among.spread(B, Sum));
  });
}
