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

/// Whether each row of `V` is a one-hot row, a part of one, or one of several.
static bool picksOneRow(Value V, int Steps = 8) {
  if (shapeOf(V).size() != 1 || Steps == 0)
    return false;
  if (positionsOf(V, false))
    return true;
  Operation *Op = V.getDefiningOp();
  if (llvm::isa<GatherOp, SliceOp>(Op))
    return picksOneRow(Op->getOperand(0), Steps - 1);
  return definedBy(V, Fn::Where) && shapeOf(Op->getOperand(0)).size() == 1 &&
         widthOf(Op->getOperand(0)) == 1 &&
         llvm::all_of(Op->getOperands().drop_front(), [&](Value Branch) {
           return widthOf(Branch) == widthOf(V) &&
                  picksOneRow(Branch, Steps - 1);
         });
}

/// Such a value times `Table`.
static Value rowsPicked(Builder &B, Value V, Value Table) {
  auto ZeroRows = [&](int64_t Count) {
    Shape Extra(shapeOf(Table));
    Extra.front() = Count;
    return B.constant(0, Extra);
  };
  // Puts the table at `Start` in one of `Size` rows.
  auto Place = [&](int64_t Start, int64_t Size) {
    int64_t After = Size - Start - shapeOf(Table).front();
    Table = Start > 0 ? B.concat({ZeroRows(Start), Table}, 0) : Table;
    Table = After > 0 ? B.concat({Table, ZeroRows(After)}, 0) : Table;
  };
  if (MapAttr Map = positionsOf(V, false)) {
    // The range has one more row where it takes unseen categories.
    Place(0, Map.getTo().getSize());
    Value Zero = B.constant(0);
    return B.where(B.apply(Fn::Ge, {B.index(Map), Zero}), B.lookup(Table, Map),
                   Zero);
  }
  Operation *Op = V.getDefiningOp();
  Value First = Op->getOperand(0);
  if (llvm::isa<GatherOp>(Op))
    return B.gather(rowsPicked(B, First, Table), mapOf(Op));
  if (auto Slice = llvm::dyn_cast<SliceOp>(Op)) {
    Place(Slice.getStart(), widthOf(First));
    return rowsPicked(B, First, Table);
  }
  Value Then = rowsPicked(B, Op->getOperand(1), Table);
  return B.where(First, Then, rowsPicked(B, Op->getOperand(2), Table));
}

bool gnn::isWideOneHot(Value V) {
  return widthOf(V) > price::Read + price::Write && picksOneRow(V);
}

Value gnn::lookUpOneHot(Builder &B, const LinearMap &Product) {
  if (!isWideOneHot(Product.Input) ||
      llvm::is_contained(Product.Axes, Product.InputAxes[0]))
    return {};
  return rowsPicked(B, Product.Input, Product.weightByInput(B));
}
