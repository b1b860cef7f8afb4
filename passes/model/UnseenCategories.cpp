// An unseen category picks zeros from a table, equals nothing, and is counted
// alone. A learned table gets one more row, of zeros, and is read through a map
// into that larger range, so every later rewrite holds for it as it is.
//
// A training step meets that value only where a label is hidden from the
// network or a row is in no split, so other fields cost it nothing.

#include "passes/model/UnseenCategories.h"

#include "dialect/Categories.h"
#include "passes/support/Rewriting.h"
#include "runtime/abi/Model.h"

#include <limits>

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::cast;
using llvm::dyn_cast;

/// The same map, into a range whose last row takes what training has not met.
static MapAttr withUnseenRow(MapAttr Map) {
  if (Map.getKind() == MapKind::Compose)
    return MapAttr::compose(cast<MapAttr>(Map.getParts()[0]),
                            withUnseenRow(cast<MapAttr>(Map.getParts()[1])));
  return MapAttr::field(Map.getName(), Map.getFrom(),
                        Map.getTo().getSize() + 1);
}

static Value isMissing(Builder &B, MapAttr Map) {
  return B.apply(Fn::Lt, {B.index(Map), B.constant(0)});
}

/// Whether the op asks if a category has some value, which -1 never has.
static bool testsForValue(Operation *Op) {
  auto Apply = dyn_cast<ApplyOp>(Op);
  return Apply && (Apply.getFn() == Fn::Eq || Apply.getFn() == Fn::Ne) &&
         splatOf(Apply.getOperand(1)) >= 0;
}

/// Whether `V` is the `count(by = c)` of a computed category among `Numbers`.
static bool countsOneHots(Value V, const ValueSet &Numbers) {
  auto Sum = V.getDefiningOp<FoldOp>();
  ApplyOp Product = Sum && Sum.getKind() == Reducer::Sum
                        ? definedBy(Sum.getInput(), Fn::Mul)
                        : ApplyOp();
  auto Counts =
      Product ? Product.getOperand(0).getDefiningOp<GatherOp>() : GatherOp();
  auto Group =
      Counts ? Counts.getInput().getDefiningOp<ReduceOp>() : ReduceOp();
  return Group && Group.getKind() == Reducer::Sum &&
         Group.getMap() == Counts.getMap() &&
         Group.getInput() == Product.getOperand(1) &&
         Numbers.contains(Group.getInput()) &&
         isOneHot(Group.getInput().getDefiningOp());
}

namespace {

class UnseenValues {
public:
  UnseenValues(ProgramOp Program, mlir::ArrayAttr Labels, bool Trains)
      : Labels(Labels), Trains(Trains),
        Learned(dependentsOf(Program, llvm::IsaPred<ParamOp>)),
        MayBeUnseen(dependentsOf(Program, [&](Operation *Op) {
          auto Index = dyn_cast<IndexOp>(Op);
          return Index && isInput(Index.getMap());
        })) {
    for (Operation &Op : llvm::reverse(*Program.getBody()))
      for (mlir::OpOperand &Operand : Op.getOpOperands())
        if (isOneHot(&Op) ||
            (passesNumberOn(Operand) && Encoded.contains(Op.getResult(0))))
          Encoded.insert(Operand.get());
  }

  /// The op's result with unseen categories in mind, or null if it is right.
  Value redefine(Builder &B, Operation *Op) {
    if (auto Index = dyn_cast<IndexOp>(Op); Index && isInput(Index.getMap()))
      return number(B, Index);
    if (auto Gather = dyn_cast<GatherOp>(Op))
      return Gather.getMap().getKind() == MapKind::CombinationOf
                 ? count(B, Gather)
                 : lookUp(B, Gather);
    if (Op->getNumResults() == 1 &&
        countsOneHots(Op->getResult(0), MayBeUnseen))
      return B.apply(Fn::Maximum, {B.clone(*Op)->getResult(0), B.constant(1)});
    return {};
  }

  void replace(Value Old, Value New) {
    if (Learned.contains(Old))
      Learned.insert(New);
    Old.replaceAllUsesWith(New);
  }

private:
  bool isInput(MapAttr Map) const {
    MapAttr Field = categoryOf(Map);
    if (!Field)
      return false;
    if (Trains)
      return Field.getName() == plan::SplitField ||
             Field.getName().ends_with(plan::shownName(""));
    return !llvm::is_contained(
        Labels.getAsValueRange<mlir::StringAttr>(),
        (Field.getFrom().getTableName() + "." + Field.getName()).str());
  }

  /// A whole number that training has not met is still that number, unless it
  /// becomes a one-hot value.
  Value number(Builder &B, IndexOp Index) const {
    if (llvm::all_of(Index->getUsers(), testsForValue))
      return {};
    MapAttr Map = Index.getMap();
    Value Nothing = B.constant(std::numeric_limits<double>::quiet_NaN());
    if (!Encoded.contains(Index))
      return B.where(isMissing(B, Map), Nothing, B.index(Map));
    Value Number = B.index(withUnseenRow(Map));
    if (llvm::all_of(Index->getUsers(), [&](Operation *User) {
          return isOneHot(User) &&
                 widthOf(User->getOperand(1)) == Map.getTo().getSize();
        }))
      return Number;
    Value Bound = B.constant(static_cast<double>(Map.getTo().getSize()));
    return B.where(B.apply(Fn::Eq, {Number, Bound}), Nothing, Number);
  }

  Value count(Builder &B, GatherOp Gather) const {
    auto By = cast<MapAttr>(Gather.getMap().getTo().getParts()[1]);
    if (!isInput(By))
      return {};
    return B.where(isMissing(B, By), B.constant(1),
                   B.clone(*Gather)->getResult(0));
  }

  Value lookUp(Builder &B, GatherOp Gather) const {
    auto Rows = Gather.getInput().getDefiningOp<RegroupOp>();
    if (!Rows || setOf(Rows.getInput()) || !isInput(Gather.getMap()))
      return {};
    Value Table = Rows.getInput();
    if (!Learned.contains(Table))
      return B.where(isMissing(B, Gather.getMap()), B.constant(0),
                     B.clone(*Gather)->getResult(0));
    Shape OneRow(shapeOf(Table));
    OneRow.front() = 1;
    return B.lookup(B.concat({Table, B.constant(0, OneRow)}, 0),
                    withUnseenRow(Gather.getMap()));
  }

  mlir::ArrayAttr Labels;
  bool Trains;
  ValueSet Learned, MayBeUnseen, Encoded;
};

} // namespace

void gnn::defineUnseenCategories(ProgramOp Program, mlir::ArrayAttr Labels,
                                 bool Trains) {
  UnseenValues Values(Program, Labels, Trains);
  for (Operation &Op : llvm::make_early_inc_range(*Program.getBody())) {
    Builder B(&Op);
    if (Value New = Values.redefine(B, &Op))
      Values.replace(Op.getResult(0), New);
  }
}
