#include "codegen/kernel/Strips.h"

#include "dialect/OpKinds.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using llvm::isa;

static bool keepsColumnsApart(Operation &Op, int64_t Wide) {
  auto Values = llvm::concat<Value>(Op.getOperands(), Op.getResults());
  if (isTiled(&Op))
    return false;
  // Each strip repeats the narrow work, and a total may be taken only once.
  if (llvm::none_of(Values, [&](Value V) { return widthOf(V) == Wide; }))
    return !isa<TotalOp>(Op);
  return is<trait::KeepsColumns>(&Op) && llvm::all_of(Values, [&](Value V) {
           return widthOf(V) == Wide || widthOf(V) == 1;
         });
}

int64_t codegen::widthToCut(KernelOp Kernel) {
  auto Ops = Kernel.getBody()->without_terminator();
  int64_t Wide = 0;
  for (Operation &Op : Ops)
    for (Value Result : Op.getResults())
      Wide = std::max(Wide, widthOf(Result));
  bool Cuts =
      Wide > 2 * Strip::FullSize && llvm::all_of(Ops, [&](Operation &Op) {
        return keepsColumnsApart(Op, Wide);
      });
  return Cuts ? Wide : 0;
}
