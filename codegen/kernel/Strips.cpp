#include "codegen/kernel/Strips.h"

#include "dialect/OpKinds.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;

int64_t codegen::widthToCut(KernelOp Kernel) {
  auto Ops = Kernel.getBody()->without_terminator();
  int64_t Wide = 0;
  for (Operation &Op : Ops)
    for (Value Result : Op.getResults())
      Wide = std::max(Wide, widthOf(Result));
  bool Cuts =
      Wide > 2 * Strip::FullSize && llvm::all_of(Ops, [&](Operation &Op) {
        return keepsColumnsApart(&Op, Wide);
      });
  return Cuts ? Wide : 0;
}
