#include "codegen/plan/Reach.h"

#include "dialect/OpKinds.h"

#include "llvm/ADT/SetVector.h"

using namespace gnnc;
using namespace gnnc::gnn;

using Path = llvm::SmallVector<MapAttr, 2>;

static MapAttr partOfCombination(SetAttr Both) {
  return llvm::cast<MapAttr>(Both.getParts()[0]);
}

static bool hasOwners(SetAttr Set) {
  if (Set && Set.getKind() == SetKind::Combinations)
    return hasOwners(partOfCombination(Set).getTo());
  return Set && !isRange(Set);
}

/// The plain maps that a map is made of. A combination lies where its first
/// part does, so it stands for that.
static void appendPath(MapAttr Map, Path &Out) {
  if (Map.getKind() == MapKind::Compose) {
    for (mlir::Attribute Part : Map.getParts())
      appendPath(llvm::cast<MapAttr>(Part), Out);
  } else if (Map.getKind() == MapKind::CombinationOf) {
    appendPath(partOfCombination(Map.getTo()), Out);
  } else if (Map.getKind() != MapKind::CombinationFirst &&
             Map.getKind() != MapKind::Identity) {
    Out.push_back(Map);
  }
}

/// Whether a row and its image have one owner. A graph is never cut.
static bool keepsOwner(MapAttr Map) {
  SetKind From = Map.getFrom().getKind();
  return Map.getKind() == MapKind::Destination || From == SetKind::Members ||
         (Map.getKind() == MapKind::Origin && From != SetKind::Undirected);
}

namespace {

/// Some rows of a set, as a rank meets them.
struct Visited {
  /// The rank owns the rows that this leads to from them.
  Path ToOwned;
  /// Or else nothing is known of them.
  bool IsKnown = true;

  /// A walk into rows that all ranks have takes only owned ones.
  static Visited itemsOf(MapAttr Walk) {
    Visited Items;
    if (Walk && hasOwners(Walk.getTo()))
      appendPath(Walk, Items.ToOwned);
    while (!Items.ToOwned.empty() && keepsOwner(Items.ToOwned.back()))
      Items.ToOwned.pop_back();
    return Items;
  }

  Visited through(MapAttr Map) const {
    Visited Next = *this;
    Path Steps;
    appendPath(Map, Steps);
    for (MapAttr Step : Steps) {
      if (Next.ToOwned.empty() ? !keepsOwner(Step) : Next.ToOwned[0] != Step)
        return {{}, false};
      if (!Next.ToOwned.empty())
        Next.ToOwned.erase(Next.ToOwned.begin());
    }
    return Next;
  }

  MapAttr asMap() const {
    MapAttr Whole;
    for (MapAttr Step : ToOwned)
      Whole = Whole ? MapAttr::compose(Whole, Step) : Step;
    return Whole;
  }
};

} // namespace

/// The rows of `Set` that a kernel loops over.
static Visited loopOf(KernelOp Kernel, SetAttr Set) {
  MapAttr Walk = Kernel.getWalkAttr();
  return Walk && Set == Walk.getFrom() ? Visited::itemsOf(Walk) : Visited();
}

MapAttr codegen::holderOf(mlir::OpResult Result) {
  return loopOf(llvm::cast<KernelOp>(Result.getOwner()), setOf(Result)).asMap();
}

llvm::SmallVector<Value> codegen::readInHalo(KernelOp Kernel) {
  llvm::SetVector<Value> Found;
  llvm::DenseSet<std::tuple<Value, MapAttr, char>> Seen;
  llvm::SmallVector<std::pair<Value, Visited>> Pending;
  for (Value Yielded : Kernel.getBody()->getTerminator()->getOperands())
    Pending.emplace_back(Yielded, loopOf(Kernel, setOf(Yielded)));
  while (!Pending.empty()) {
    auto [V, Rows] = Pending.pop_back_val();
    if (!Seen.insert({V, Rows.asMap(), Rows.IsKnown}).second)
      continue;
    if (auto Argument = llvm::dyn_cast<mlir::BlockArgument>(V)) {
      Value Stored = storageOf(Kernel.getOperand(Argument.getArgNumber()));
      MapAttr Holder = Stored.getDefiningOp<KernelOp>()
                           ? holderOf(llvm::cast<mlir::OpResult>(Stored))
                           : MapAttr();
      if (hasOwners(setOf(V)) && (!Rows.IsKnown || Rows.asMap() != Holder))
        Found.insert(Stored);
      continue;
    }
    Operation *Op = V.getDefiningOp();
    for (Value Operand : Op->getOperands()) {
      if (MapAttr Walk = walkOf(Op))
        Pending.emplace_back(Operand, Visited::itemsOf(Walk));
      else if (is<trait::SumsRows>(Op))
        Pending.emplace_back(Operand, loopOf(Kernel, setOf(Operand)));
      else if (is<trait::ReadsThroughMap>(Op) && hasOwners(setOf(Operand)))
        Pending.emplace_back(Operand, Rows.through(mapOf(Op)));
      else
        Pending.emplace_back(Operand, Rows);
    }
  }
  return Found.takeVector();
}
