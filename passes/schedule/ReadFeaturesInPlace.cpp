// Makes a sampled program read wide node features where the runtime keeps them,
// through an index, so that no step copies them before it aggregates them. A
// layer likewise reads edge fields in the order in which its caller has them.

#include "passes/Passes.h"
#include "passes/support/Limits.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

static Value readBySlot(Builder &B, FieldOp Field) {
  SetAttr Set = setOf(Field);
  if (!Set.getWhole() || Set.isEdges() || Field.getLabel() ||
      widthOf(Field) <= FewNumbers)
    return {};
  return B.gather(B.field(Field.getName(), Set.getWhole(), shapeOf(Field)),
                  MapAttr::of(MapKind::Slot, Set));
}

static Value readAsListed(Builder &B, FieldOp Field) {
  if (setOf(Field).getKind() != SetKind::Edges || Field.getLabel())
    return {};
  MapAttr Listing = MapAttr::of(MapKind::Listing, setOf(Field));
  return B.gather(B.field(Field.getName(), Listing.getTo(), shapeOf(Field)),
                  Listing);
}

/// One index then leads from an edge to its source's features, which a kernel
/// can prefetch.
static Value joinGathers(Builder &B, GatherOp Outer) {
  auto Inner = withoutReshapes(Outer.getInput()).getDefiningOp<GatherOp>();
  if (!Inner || Inner.getMap().getKind() != MapKind::Slot)
    return {};
  MapAttr Map = Outer.getMap();
  if (Map.getKind() == MapKind::Prefix)
    Map = MapAttr::of(MapKind::Slot, Map.getFrom());
  else if (Map.getKind() == MapKind::Source)
    Map = MapAttr::compose(Map, Inner.getMap());
  else
    return {};
  return B.reshape(B.gather(Inner.getInput(), Map), shapeOf(Outer));
}

void gnn::readFeaturesInPlace(ProgramOp Program) {
  rewriteEach(Program, [&](Builder &B, Operation *Op) -> Value {
    if (auto Field = llvm::dyn_cast<FieldOp>(Op))
      return Program.getRole() == Role::Joint ? readAsListed(B, Field)
                                              : readBySlot(B, Field);
    auto Gather = llvm::dyn_cast<GatherOp>(Op);
    return Gather ? joinGathers(B, Gather) : Value();
  });
}
