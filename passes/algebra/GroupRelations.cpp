// A product with a matrix that each edge's category picks is done once for each
// distinct combination of a node and a category. These are sorted by category,
// so each matrix meets its rows together:
//
//   sum(m @ W[rel])  sums m for each (destination, rel), multiplies, sums
//   again; h[src] @ W[rel]  multiplies for each (source, rel), and gathers.

#include "passes/Passes.h"
#include "passes/support/Chains.h"
#include "passes/support/Rewriting.h"
#include "passes/support/Sources.h"

using namespace gnnc;
using namespace gnnc::gnn;

/// Whether every row that counts has a value. Only labels have empty cells, and
/// the loss drops those rows.
static bool isTotal(MapAttr Map) {
  if (Map.getKind() != MapKind::Compose)
    return Map.getKind() == MapKind::Field || !Map.isPartial();
  return llvm::all_of(Map.getParts(), [](mlir::Attribute Part) {
    return isTotal(llvm::cast<MapAttr>(Part));
  });
}

/// Moves the product's weight to the combinations that `End` forms with its
/// category, and returns that set, or null.
static SetAttr moveToCombinations(Builder &B, LinearMap &Product, MapAttr End) {
  auto Picked = Product.Weight.getDefiningOp<GatherOp>();
  if (!isTotal(End) || !isTotal(Picked.getMap()))
    return {};
  SetAttr Both = SetAttr::combinations(End, Picked.getMap());
  Product.Weight = B.gather(Picked.getInput(),
                            MapAttr::of(MapKind::CombinationSecond, Both));
  return Both;
}

static Value groupByDestination(Builder &B, Operation *Op) {
  auto Sum = llvm::dyn_cast<ReduceOp>(Op);
  if (!Sum || Sum.getKind() != Reducer::Sum || !isOnEdges(Sum.getInput()) ||
      !Sum.getInput().hasOneUse())
    return {};
  auto Product = LinearMap::withPickedWeight(Sum.getInput());
  SetAttr Both =
      Product ? moveToCombinations(B, *Product, Sum.getMap()) : SetAttr();
  if (!Both)
    return {};
  Value Summed = B.reduce(Reducer::Sum, Product->Input,
                          MapAttr::of(MapKind::CombinationOf, Both));
  return B.reduce(Reducer::Sum, (*Product)(B, Summed),
                  MapAttr::of(MapKind::CombinationFirst, Both));
}

static Value groupBySource(Builder &B, Operation *Op, Sources &Source) {
  if (Op->getNumResults() != 1 || !isOnEdges(Op->getResult(0)))
    return {};
  Source.of(Op->getResult(0));
  auto Product = LinearMap::withPickedWeight(Op->getResult(0));
  MapAttr End = Product ? Source.of(Product->Input) : MapAttr();
  SetAttr Both = End ? moveToCombinations(B, *Product, End) : SetAttr();
  if (!Both)
    return {};
  Value Rows = B.gather(Source.lift(B, Product->Input, End),
                        MapAttr::of(MapKind::CombinationFirst, Both));
  return B.gather((*Product)(B, Rows),
                  MapAttr::of(MapKind::CombinationOf, Both));
}

void gnn::groupRelations(ProgramOp Program) {
  rewriteEach(Program, groupByDestination);
  Sources Source;
  rewriteEach(Program, [&](Builder &B, Operation *Op) {
    return groupBySource(B, Op, Source);
  });
}
