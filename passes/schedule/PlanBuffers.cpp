// Records how long each kernel result must stay in memory. Sizes depend on row
// counts, so the runtime lays these lifetimes out in its arena.

#include "dialect/OpKinds.h"
#include "passes/Passes.h"

using namespace gnnc;
using namespace gnnc::gnn;

void gnn::planBuffers(FunctionOp Function) {
  llvm::DenseMap<Value, int64_t> LastUse;
  int64_t Step = 0;
  for (KernelOp Kernel : Function.getOps<KernelOp>()) {
    for (Value V : llvm::concat<Value>(Kernel.getInputs(), Kernel.getResults()))
      LastUse[storageOf(V)] = Step;
    ++Step;
  }
  for (auto [Result, V] : Function.getReturned())
    LastUse[storageOf(V)] = Step;

  for (KernelOp Kernel : Function.getOps<KernelOp>()) {
    auto Ends = llvm::map_to_vector(Kernel.getResults(),
                                    [&](Value V) { return LastUse.lookup(V); });
    Kernel.setLiveUntil(Ends);
  }
}
