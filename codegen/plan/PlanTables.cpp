#include "codegen/plan/PlanTables.h"

#include "codegen/plan/PlanKinds.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using llvm::cast;

static plan::ElementType elementTypeOf(mlir::Type Element) {
  if (Element.isInteger())
    return plan::ElementType::I32;
  if (Element.isF32())
    return plan::ElementType::F32;
  return Element.isF16() ? plan::ElementType::F16 : plan::ElementType::BF16;
}

SetId PlanTables::set(SetAttr Set) {
  if (!Set)
    return plan::None;
  Set = Set.getViewed();
  if (auto Found = Sets.find(Set); Found != Sets.end())
    return Found->second;
  if (Set.isBuilt()) {
    plan::SetRecipe Recipe{recipeFor(Set.getKind()), set(Set.getSourceSet()),
                           set(Set.getDestinationSet()),
                           set(llvm::dyn_cast<SetAttr>(Set.getParts()[0])),
                           map(Set.getGroups())};
    return Sets[Set] = Plan.Sets.add({.Name = Set.str(),
                                      .Kind = plan::SetKind::Built,
                                      .Recipe = Recipe});
  }
  plan::Set New{.Name = Set.str(), .Kind = toPlan(Set.getKind())};
  if (Set.getWhole())
    New.Hop = Set.getKind() == SetKind::SeedEdges ? -1 : Set.getHop();
  else
    New.Size = Set.getSize();
  New.Reversed = Set.getKind() == SetKind::SampledReverse;
  if (New.Kind == plan::SetKind::Table || New.Kind == plan::SetKind::Listed) {
    auto &Tables = Plan.Declared.Tables;
    New.Table = llvm::find_if(Tables,
                              [&](const plan::Table &Table) {
                                return Table.Name == New.Name;
                              }) -
                Tables.begin();
  } else if (New.Kind == plan::SetKind::Combinations) {
    New.First = map(cast<MapAttr>(Set.getParts()[0]));
    New.Second = map(cast<MapAttr>(Set.getParts()[1]));
  } else if (New.Kind == plan::SetKind::Nonzeros) {
    New.Base = set(Set.getDestinationSet());
    New.Field = Set.getName();
  } else if (New.Kind != plan::SetKind::Range) {
    New.Base = set(cast<SetAttr>(Set.getParts()[0]));
  }
  return Sets[Set] = Plan.Sets.add(New);
}

MapId PlanTables::map(MapAttr Map) {
  if (!Map)
    return plan::None;
  if (auto Found = Maps.find(Map); Found != Maps.end())
    return Found->second;
  plan::Map New{Map.str(), toPlan(Map.getKind()), set(Map.getFrom()),
                set(Map.getTo()), Map.getName().str()};
  if (Map.getKind() == MapKind::Compose) {
    New.First = map(cast<MapAttr>(Map.getParts()[0]));
    New.Second = map(cast<MapAttr>(Map.getParts()[1]));
  }
  return Maps[Map] = Plan.Maps.add(New);
}

int PlanTables::list(const plan::WorkList &Cuts) {
  if (!llvm::is_contained(Plan.Lists, Cuts))
    Plan.Lists.push_back(Cuts);
  return llvm::find(Plan.Lists, Cuts) - Plan.Lists.begin();
}

int PlanTables::extent(plan::Extent Count) {
  Plan.Extents.push_back(std::move(Count));
  return Plan.Extents.size() - 1;
}

plan::Buffer PlanTables::buffer(plan::BufferKind Kind, RowsType Type) {
  return {.Kind = Kind,
          .Type = elementTypeOf(Type.getElementType()),
          .Set = set(Type.getSet()),
          .Width = Type.getWidth()};
}
