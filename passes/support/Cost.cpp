#include "passes/support/Cost.h"

using namespace gnnc;
using namespace gnnc::gnn;

Cost gnn::costOf(Operation *Op) {
  Value Result = Op->getResult(0);
  if (auto Product = llvm::dyn_cast<ContractionOpInterface>(Op))
    return {.Rows = setOf(is<trait::SumsRows>(Op) ? Op->getOperand(0) : Result),
            .MultiplyAdds = Product.getMultiplications()};
  if (llvm::isa<ReductionOpInterface>(Op))
    return {.Rows = setOf(Op->getOperand(0)),
            .Steps = widthOf(Op->getOperands().back())};
  if (llvm::isa<GatherOp, MaskOp>(Op))
    return {.Rows = setOf(Result), .Fetches = widthOf(Result)};
  bool Computes = is<trait::Computed>(Op) && !is<trait::CopiesElements>(Op);
  return {.Rows = setOf(Result), .Steps = Computes ? widthOf(Result) : 0};
}
