// The edge sets that are built while a model runs, and what is known of their
// edges.

#include "dialect/OpKinds.h"
#include "frontend/builtins/Builtins.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/ScoredPairs.h"
#include "frontend/terms/Sets.h"

#include <cmath>

namespace gnnc::frontend {
namespace {

using gnn::MapAttr;
using gnn::SetAttr;
using gnn::SetKind;

/// Each reading of a field is an op of its own.
bool isSameValue(mlir::Value A, mlir::Value B) {
  auto First = A.getDefiningOp<gnn::FieldOp>(),
       Second = B.getDefiningOp<gnn::FieldOp>();
  if (First && Second)
    return First.getName() == Second.getName() && A.getType() == B.getType();
  auto Left = A.getDefiningOp<gnn::ReshapeOp>(),
       Right = B.getDefiningOp<gnn::ReshapeOp>();
  return A == B ||
         (Left && Right && isSameValue(Left.getInput(), Right.getInput()));
}

/// The same values give the same set.
SetAttr buildFrom(Context &Ctx, SetKind Kind, mlir::Attribute From,
                  mlir::ValueRange Inputs, std::optional<double> Reach = {}) {
  for (int64_t Number = 1; Ctx.spend(); ++Number) {
    const SetAttr Set = SetAttr::built(Kind, From, Number);
    gnn::BuildOp Known = Ctx.Builds.lookup(Set);
    if (!Known)
      return build(Ctx, Set, Inputs, Reach);
    if (llvm::equal(Known.getInputs(), Inputs, isSameValue) &&
        (!Reach || Known.getReachAttr().getValueAsDouble() == *Reach))
      return Set;
  }
  return {};
}

Term edgesOf(SetAttr Set, bool Flipped = false) {
  return Set ? Term{Domain{Set, Flipped}} : Term();
}

Term complete(Context &Ctx, Arguments Given) {
  const auto *Nodes = Given[0].as<Domain>();
  if (!Nodes || Nodes->isEdges()) {
    Ctx.mismatch(Given[0], "a node set");
    return {};
  }
  return edgesOf(
      build(Ctx, SetAttr::built(SetKind::Complete, groupsOf(Ctx, Nodes->Set))));
}

Term toPoints(Context &Ctx, const Term &Given) {
  Term Points = toTensor(Ctx, Given);
  if (Points.domain().Set && !Points.domain().isEdges())
    return Points;
  Ctx.mismatch(Points, "a value for each node, such as its position");
  return {};
}

Term search(Context &Ctx, SetKind Kind, const Term &Points, double Reach,
            mlir::Value Cells = {}) {
  llvm::SmallVector<mlir::Value> Inputs{Points.rows()};
  if (Cells)
    Inputs.push_back(Cells);
  return edgesOf(
      buildFrom(Ctx, Kind, groupsOf(Ctx, Points.domain().Set), Inputs, Reach));
}

mlir::Value toCells(Context &Ctx, const Term &Given, const Term &Points) {
  const Term Cells = toTensor(Ctx, Given);
  const SetAttr Graphs = groupsOf(Ctx, Points.domain().Set).getTo();
  if (shapeOf(Points) != gnn::ShapeRef{3})
    Ctx.mismatch(Points, "positions of shape [3], since there is a cell");
  else if (Cells && shapeOf(Cells) != gnn::ShapeRef{3, 3})
    Ctx.mismatch(Cells,
                 "a cell of shape [3, 3], with a lattice vector in each row");
  else if (Cells.domain().Set && Cells.domain().Set != Graphs)
    Ctx.mismatch(Cells,
                 gnn::isRange(Graphs)
                     ? "a shared cell, since the points lie in no graph set"
                     : "a cell for each row of " + quote(Graphs.str()));
  else
    return Cells.rows();
  return {};
}

Term radius(Context &Ctx, Arguments Given) {
  const Term Points = toPoints(Ctx, Given[0]);
  const auto Reach = toNumber(Ctx, Given[1]);
  if (!Points || !Reach)
    return {};
  if (const auto Rounded = static_cast<float>(*Reach);
      !(Rounded > 0) || std::isinf(Rounded)) {
    Diagnostic &D = Ctx.mismatch(Given[1], "a finite radius above 0");
    if (*Reach > 0 && std::isinf(Rounded))
      D.help("`complete(nodes)` has all pairs");
    return {};
  }
  if (Given[2].is<Nothing>())
    return search(Ctx, SetKind::Radius, Points, *Reach);
  const mlir::Value Cells = toCells(Ctx, Given[2], Points);
  return Cells ? search(Ctx, SetKind::Radius, Points, *Reach, Cells) : Term();
}

Term knn(Context &Ctx, Arguments Given) {
  const Term Points = toPoints(Ctx, Given[0]);
  const auto Count = toSize(Ctx, Given[1]);
  if (!Points || !Count)
    return {};
  return search(Ctx, SetKind::Nearest, Points,
                static_cast<double>(std::min<int64_t>(*Count, INT32_MAX)));
}

/// Edges that carry messages, and that one more set can be derived from.
std::optional<Domain> toBase(Context &Ctx, const Term &Given,
                             std::string_view What) {
  const auto Edges = toEdges(Ctx, Given);
  return Edges && carriesMessages(Ctx, *Edges, What) &&
                 canDerive(Ctx, Edges->Set)
             ? Edges
             : std::nullopt;
}

/// `Given`, with a row for each of `Edges`.
mlir::Value forEachEdge(Context &Ctx, const Term &Given, Domain Edges) {
  const Term Value = toTensor(Ctx, categoryNumber(Ctx, Given));
  const Term Moved = Value ? moveTo(Ctx, Value, Edges) : Value;
  return Moved
             ? Ctx.builder().broadcast(Moved.rows(), Edges.Set, shapeOf(Moved))
             : mlir::Value();
}

Term keep(Context &Ctx, Arguments Given) {
  const auto Edges = toBase(Ctx, Given[0], "`keep`");
  const mlir::Value Flags =
      Edges ? forEachEdge(Ctx, Given[1], *Edges) : mlir::Value();
  if (!Flags)
    return {};
  if (gnn::widthOf(Flags) != 1) {
    Ctx.mismatch(Given[1], "one number for each edge");
    return {};
  }
  return edgesOf(buildFrom(Ctx, SetKind::Kept, Edges->Set,
                           Ctx.builder().reshape(Flags, {1})),
                 Edges->Flipped);
}

/// The turns of the reverse are the reverse of the turns.
Term turns(Context &Ctx, Arguments Given) {
  const auto Edges = toBase(Ctx, Given[0], "`turns`");
  if (!Edges)
    return {};
  if (Edges->Set.getSourceSet() != Edges->Set.getDestinationSet()) {
    Ctx.mismatch(Given[0], "edges with one node set at both ends");
    return {};
  }
  return edgesOf(build(Ctx, SetAttr::built(SetKind::Turns, Edges->Set)),
                 Edges->Flipped);
}

/// The lattice vectors that move each source, for edges derived from `Root`.
mlir::Value imagesOf(Context &Ctx, Domain Edges, SetAttr Root) {
  gnn::Builder &B = Ctx.builder();
  mlir::Value Images = gnn::ImagesOp::create(B, B.rows(Root, {3}));
  if (const MapAttr Origin = originMap(Edges.Set, Root)) {
    Images = B.gather(Images, Origin);
    if (Origin.isPartial())
      Images = B.where(B.apply(gnn::Fn::Ge, {B.index(Origin), B.constant(0)}),
                       Images, B.constant(0));
  }
  return Edges.Flipped ? B.apply(gnn::Fn::Neg, Images) : Images;
}

Term displacement(Context &Ctx, Arguments Given) {
  const auto Edges = toEdges(Ctx, Given[0]);
  if (!Edges)
    return {};
  SetAttr Root = Edges->Set;
  bool Turns = false;
  for (; Root.getBase(); Root = Root.getBase())
    Turns |= Root.getKind() == SetKind::Undirected;
  if (Root.getKind() != SetKind::Radius && Root.getKind() != SetKind::Nearest) {
    Ctx.mismatch(Given[0], "edges from `radius` or `knn`")
        .help("on other edges, write `pos[src] - pos[dst]`");
    return {};
  }
  const mlir::ValueRange Inputs = Ctx.Builds.lookup(Root).getInputs();
  gnn::Builder &B = Ctx.builder();
  const mlir::Value Source = B.gather(Inputs[0], Edges->source());
  mlir::Value Apart = B.sub(Source, B.gather(Inputs[0], Edges->destination()));
  if (Inputs.size() == 1)
    return {Tensor{Apart, Edges->Flipped}};
  if (Turns) {
    Ctx.error(Given[0].At, "the reverses that `undirected` adds to periodic "
                           "edges have no image")
        .help("`radius` already has the reverse of every edge");
    return {};
  }
  const mlir::Value Cells = B.gather(
      Inputs[1], MapAttr::compose(Edges->destination(), Root.getGroups()));
  Apart = B.add(Apart, B.matmul(imagesOf(Ctx, *Edges, Root), Cells));
  return {Tensor{Apart, Edges->Flipped}};
}

Term rank(Context &Ctx, Arguments Given) {
  // Each is a sort of its own.
  constexpr int64_t MostNumbers = 16;
  const auto Edges = currentEdges(Ctx, "`rank`");
  const mlir::Value Scores = Edges && carriesMessages(Ctx, *Edges, "`rank`")
                                 ? forEachEdge(Ctx, Given[0], *Edges)
                                 : mlir::Value();
  if (!Scores)
    return {};
  const int64_t Width = gnn::widthOf(Scores);
  if (Width > MostNumbers) {
    Ctx.mismatch(Given[0], "at most " + counted(MostNumbers, "number") +
                               " for each edge");
    return {};
  }
  gnn::Builder &B = Ctx.builder();
  llvm::SmallVector<mlir::Value> Ranks;
  for (int64_t I = 0; I < Width; ++I) {
    const mlir::Value One = B.slice(B.reshape(Scores, {Width}), 0, I, I + 1);
    Ranks.push_back(
        gnn::RankOp::create(B, One.getType(), One, Edges->destination()));
  }
  return {Tensor{B.reshape(B.concat(Ranks, 0), gnn::shapeOf(Scores)),
                 Edges->Flipped}};
}

} // namespace

void addBuiltSetBuiltins(BuiltinTable &Table) {
  Table["complete"] = {"nodes*", complete};
  Table["radius"] = {"v r cell=", radius};
  Table["knn"] = {"v k", knn};
  Table["keep"] = {"g* c", keep};
  Table["turns"] = {"g*", turns};
  Table["displacement"] = {"g*", displacement};
  Table["rank"] = {"m", rank};
}

} // namespace gnnc::frontend
