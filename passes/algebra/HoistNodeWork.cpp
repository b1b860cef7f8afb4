// f(a[src], b[src], W) = f(a, b, W)[src]: what depends on one end of an edge
// runs once for each node, and what depends on a category once for each
// category. Dropout on edges stays, because its mask belongs to the edge.

#include "passes/Passes.h"
#include "passes/support/Chains.h"
#include "passes/support/Rewriting.h"
#include "passes/support/Sources.h"

#include "llvm/ADT/MapVector.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::isa;

/// Brackets a sum or product so that the terms of each end stand together.
static Value regroupChain(Builder &B, ApplyOp Op, Sources &Source) {
  bool IsSum = Op.getFn() == Fn::Add || Op.getFn() == Fn::Sub;
  if (!IsSum && Op.getFn() != Fn::Mul && Op.getFn() != Fn::Div)
    return {};
  llvm::MapVector<MapAttr, Terms> Ends;
  Terms Shared, Rest;
  for (Term Next : IsSum ? addendsOf(Op) : factorsOf(Op)) {
    MapAttr Map = Source.of(Next.Operand);
    (!setOf(Next.Operand) ? Shared : Map ? Ends[Map] : Rest).push_back(Next);
  }
  // A bias joins an end that is as wide as it is.
  for (Term Next : Shared) {
    auto *Host = llvm::find_if(Ends, [&](auto &End) {
      return IsSum && shapeOf(End.second.front().Operand) == shapeOf(Op);
    });
    (Host == Ends.end() ? Rest : Host->second).push_back(Next);
  }
  if (llvm::none_of(Ends, [](auto &End) { return End.second.size() > 1; }))
    return {};

  auto Join = IsSum ? sumOf : productOf;
  for (auto &[Map, Group] : Ends) {
    // A divisor stays one, so that a sum is divided and not scaled.
    bool Inverse = llvm::all_of(Group, [](Term T) { return T.Inverse; });
    for (Term &Next : Group)
      Next.Inverse ^= Inverse;
    Rest.push_back({Join(B, Group), Inverse});
  }
  return Join(B, Rest);
}

/// Whether the op is as cheap on the edges as gathering its result would be. It
/// moves only to let a later op move.
static bool isFreeOnEdges(Operation *Op) {
  if (isa<ReshapeOp, SliceOp>(Op))
    return !Op->getOperand(0).getDefiningOp<GatherOp>();
  auto Apply = llvm::dyn_cast<ApplyOp>(Op);
  if (!Apply)
    return is<trait::View>(Op);
  int64_t Widest = 0, Narrowest = widthOf(Apply);
  for (Value Operand : Op->getOperands()) {
    Narrowest = std::min(Narrowest, widthOf(Operand));
    Widest = std::max(Widest, setOf(Operand) ? widthOf(Operand) : 0);
  }
  // Scaling a row becomes part of the multiply-add that sums it.
  return Widest < widthOf(Apply) ||
         (Apply.getFn() == Fn::Mul && Narrowest == 1 && Widest > 1);
}

/// A vocabulary can have more entries than a step has rows.
static bool isTooManyCategories(Operation *Op, MapAttr Map) {
  constexpr int64_t MostCategories = 1024;
  bool MakesMatrix =
      isa<ContractOp>(Op) && shapeOf(Op->getResult(0)).size() > 1;
  return Map.getTo().getSize() > MostCategories && !MakesMatrix;
}

void gnn::hoistNodeWork(ProgramOp Program) {
  Sources Before;
  rewriteEach(Program, [&](Builder &B, Operation *Op) -> Value {
    if (Op->getNumResults() != 1 || Before.of(Op->getResult(0)))
      return {};
    auto Apply = llvm::dyn_cast<ApplyOp>(Op);
    return Apply && isOnEdges(Apply) ? regroupChain(B, Apply, Before) : Value();
  });

  Sources Source;
  rewriteEach(Program, [&](Builder &B, Operation *Op) -> Value {
    if (!is<trait::RowWise>(Op))
      return {};
    MapAttr Map = Source.of(Op->getResult(0));
    if (!Map || isFreeOnEdges(Op) || isTooManyCategories(Op, Map))
      return {};
    return B.gather(Source.lift(B, Op->getResult(0), Map), Map);
  });
}
