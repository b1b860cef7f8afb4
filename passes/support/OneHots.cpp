#include "passes/support/OneHots.h"

#include "dialect/Categories.h"
#include "passes/support/Cost.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

/// The map that gives the position of the 1 in each row of `V`, or null.
static MapAttr positionsOf(Value V, bool IsNumber) {
  Operation *Op = withoutReshapes(V).getDefiningOp();
  if (auto Gather = llvm::dyn_cast<GatherOp>(Op)) {
    MapAttr Inner = positionsOf(Gather.getInput(), IsNumber);
    return Inner ? MapAttr::compose(Gather.getMap(), Inner) : Inner;
  }
  if (IsNumber) {
    auto Index = llvm::dyn_cast<IndexOp>(Op);
    return Index && isRange(Index.getMap().getTo()) ? Index.getMap()
                                                    : MapAttr();
  }
  return isOneHot(Op) ? positionsOf(Op->getOperand(0), true) : MapAttr();
}

bool gnn::isWideOneHot(Value V) {
  return shapeOf(V).size() == 1 && widthOf(V) > price::Read + price::Write &&
         positionsOf(V, false);
}

Value gnn::lookUpOneHot(Builder &B, const LinearMap &Product) {
  if (!isWideOneHot(Product.Input) ||
      llvm::is_contained(Product.Axes, Product.InputAxes[0]))
    return {};
  MapAttr Map = positionsOf(Product.Input, false);
  Value Table = Product.weightByInput(B);
  // The range has one more row where it takes unseen categories.
  Shape Extra(shapeOf(Table));
  Extra.front() = Map.getTo().getSize() - Extra.front();
  if (Extra.front() > 0)
    Table = B.concat({Table, B.constant(0, Extra)}, 0);
  Value Zero = B.constant(0);
  return B.where(B.apply(Fn::Ge, {B.index(Map), Zero}), B.lookup(Table, Map),
                 Zero);
}
