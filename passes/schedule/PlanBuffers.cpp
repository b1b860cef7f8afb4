// Records how long each kernel result must stay in memory. Sizes depend on row
// counts, so the runtime lays these lifetimes out in its arena.

#include "passes/Passes.h"
#include "passes/support/OpKinds.h"

using namespace gnnc;
using namespace gnnc::gnn;

void gnn::planBuffers(ProgramOp Program) {
  llvm::DenseMap<Value, int64_t> LastUse;
  int64_t Step = 0;
  for (KernelOp Kernel : Program.getOps<KernelOp>()) {
    for (Value V : llvm::concat<Value>(Kernel.getInputs(), Kernel.getResults()))
      LastUse[storageOf(V)] = Step;
    ++Step;
  }
  for (ResultOp Result : Program.getOps<ResultOp>())
    LastUse[storageOf(Result.getValue())] = Step;

  for (KernelOp Kernel : Program.getOps<KernelOp>()) {
    auto Ends = llvm::map_to_vector(Kernel.getResults(),
                                    [&](Value V) { return LastUse.lookup(V); });
    Kernel->setAttr(LiveUntilAttr,
                    mlir::DenseI64ArrayAttr::get(Program.getContext(), Ends));
  }
}
