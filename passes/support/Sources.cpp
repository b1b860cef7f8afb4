#include "passes/support/Sources.h"

#include "passes/support/Rewriting.h"

using namespace gnnc::gnn;

static MapAttr stepOf(MapAttr Map, unsigned Step) {
  if (Map.getKind() != MapKind::Compose)
    return {};
  return llvm::cast<MapAttr>(Map.getParts()[Step]);
}

/// A value that is lifted onto edges would be stored for each of them, and one
/// that is lifted out of a sample would be computed for rows that nobody needs.
static bool leadsToFewerRows(MapAttr Map) {
  SetAttr To = Map.getTo();
  return !To.isEdges() && Map.getKind() != MapKind::Prefix &&
         (!Map.getFrom().getWhole() || To.getWhole() || isRange(To));
}

/// The map that serves for both, or null.
static MapAttr meet(MapAttr A, MapAttr C) {
  if (!A || !C || A == C)
    return A == C ? A : MapAttr();
  auto First = [](MapAttr Map) {
    return stepOf(Map, 0) ? stepOf(Map, 0) : Map;
  };
  return First(A) == First(C) && leadsToFewerRows(First(A)) ? First(A)
                                                            : MapAttr();
}

MapAttr Sources::of(Value V) {
  if (auto Found = Known.find(V); Found != Known.end())
    return Found->second;
  Operation *Op = V.getDefiningOp();
  MapAttr Map;
  if (auto Gather = llvm::dyn_cast<GatherOp>(Op)) {
    Map = Gather.getMap();
  } else if (auto Index = llvm::dyn_cast<IndexOp>(Op)) {
    Map = stepOf(Index.getMap(), 0);
  } else if (is<trait::RowWise>(Op)) {
    bool First = true;
    for (Value Operand : Op->getOperands())
      if (setOf(Operand))
        Map =
            std::exchange(First, false) ? of(Operand) : meet(Map, of(Operand));
  }
  return Known[V] = Map && leadsToFewerRows(Map) ? Map : MapAttr();
}

Value Sources::lift(Builder &B, Value Root, MapAttr Map) {
  llvm::DenseMap<Value, Value> Lifted;
  auto Lift = [&](auto &Self, Value V) -> Value {
    if (!setOf(V))
      return V;
    if (Value Done = Lifted.lookup(V))
      return Done;
    Operation *Op = V.getDefiningOp();
    Value Result;
    if (auto Gather = llvm::dyn_cast<GatherOp>(Op))
      Result = Gather.getMap() == Map
                   ? Gather.getInput()
                   : B.gather(Gather.getInput(), stepOf(Gather.getMap(), 1));
    else if (auto Index = llvm::dyn_cast<IndexOp>(Op))
      Result = B.index(stepOf(Index.getMap(), 1));
    else
      Result =
          repeatOn(B, Op, llvm::map_to_vector(Op->getOperands(), [&](Value X) {
                     return Self(Self, X);
                   }));
    return Lifted[V] = Result;
  };
  return Lift(Lift, Root);
}
