#include "frontend/terms/ScoredPairs.h"

#include "frontend/terms/Sets.h"

#include "mlir/IR/IRMapping.h"

namespace gnnc::frontend {
namespace {

class PairCopier {
public:
  PairCopier(Context &Ctx, gnn::SetAttr Pairs) : Ctx(Ctx), Pairs(Pairs) {}

  /// Both give null for what depends on other edges.
  gnn::MapAttr copy(gnn::MapAttr Map) const {
    using gnn::MapAttr;
    using enum gnn::MapKind;
    if (Map.getKind() == Field)
      return MapAttr::field(Map.getName(), Pairs, Map.getTo().getSize());
    if (Map.getKind() == Source || Map.getKind() == Destination)
      return MapAttr::compose(MapAttr::of(Positive, Pairs),
                              MapAttr::of(Map.getKind(), Pairs));
    if (Map.getKind() != Compose)
      return {};
    const MapAttr First = copy(llvm::cast<MapAttr>(Map.getParts()[0]));
    return First
               ? MapAttr::compose(First, llvm::cast<MapAttr>(Map.getParts()[1]))
               : First;
  }

  mlir::Value copy(mlir::Value Root) {
    llvm::SmallVector<mlir::Value> Pending{Root};
    while (!Pending.empty() && Ctx.spend()) {
      const mlir::Value V = Pending.back();
      const size_t Before = Pending.size();
      for (const mlir::Value Operand : V.getDefiningOp()->getOperands())
        if (gnn::setOf(Operand) == Pairs.getScored() &&
            !Copies.contains(Operand))
          Pending.push_back(Operand);
      if (Pending.size() > Before)
        continue;
      if (!Copies.contains(V) && !copyOne(*V.getDefiningOp()))
        return {};
      Pending.pop_back();
    }
    return Copies.lookupOrNull(Root);
  }

private:
  bool copyOne(mlir::Operation &Op) {
    auto Map = gnn::mapOf(&Op);
    if (gnn::is<gnn::trait::Normalises>(&Op) || (Map && !(Map = copy(Map))))
      return false;
    gnn::Builder &B = Ctx.builder();
    mlir::Operation *Copy = B.clone(Op, Copies);
    if (Map)
      llvm::cast<gnn::MappedOpInterface>(Copy).setMapAttr(Map);
    Copy->getResult(0).setType(B.rows(Pairs, gnn::shapeOf(Op.getResult(0))));
    return true;
  }

  Context &Ctx;
  gnn::SetAttr Pairs;
  mlir::IRMapping Copies;
};

} // namespace

Term moveToPairs(Context &Ctx, const Term &T, Domain To) {
  if (T.is<Instant>())
    return pull(Ctx, T, {}, To);
  PairCopier Copier(Ctx, To.Set);
  if (T.is<Tensor>()) {
    if (const mlir::Value Rows = Copier.copy(T.rows()))
      return T.with(Tensor{Rows, To.Flipped});
  } else {
    Category Moved = *T.as<Category>();
    Moved.Flipped = To.Flipped;
    if (Moved.Map)
      Moved.Map = Copier.copy(Moved.Map);
    else
      Moved.Number = Copier.copy(Moved.Number);
    if (Moved.Map || Moved.Number)
      return T.with(Moved);
  }
  Ctx.error(T.At, Ctx.mention(T) + " has no value on " + To.quoted() +
                      ", because it depends on other edges")
      .help("a held-out edge has only its own fields and its two ends");
  return {};
}

bool carriesMessages(Context &Ctx, Domain Edges, std::string_view What) {
  if (!Edges.Set.getScored())
    return true;
  Ctx.error(Ctx.Here, std::string(What) + " needs edges that carry messages, " +
                          "but " + Edges.quoted() + " are only scored")
      .help("use " + quote(Edges.Set.getScored().str()) +
            ", or give `axis = k` to work within each row");
  return false;
}

} // namespace gnnc::frontend
