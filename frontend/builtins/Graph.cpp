// Edge sets, and the functions over incoming edges or along an axis.

#include "frontend/builtins/Builtins.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/ScoredPairs.h"
#include "frontend/terms/Sets.h"

namespace gnnc::frontend {
namespace {

using gnn::MapAttr;
using gnn::MapKind;
using gnn::Reducer;
using gnn::SetAttr;
using gnn::SetKind;

Term reverse(Context &Ctx, Arguments Given) {
  const auto Edges = toEdges(Ctx, Given[0]);
  return Edges ? Term{Domain{Edges->Set, !Edges->Flipped}} : Term();
}

/// These derivations commute with `reverse`.
Term derive(Context &Ctx, SetKind Kind, const Term &Base) {
  const auto Edges = toEdges(Ctx, Base);
  if (!Edges ||
      !carriesMessages(Ctx, *Edges, quote(gnn::stringifySetKind(Kind))))
    return {};
  const SetAttr Source = Edges->source().getTo();
  const SetAttr Destination = Edges->destination().getTo();
  if (Source != Destination) {
    Ctx.error(Base.At, quote(gnn::stringifySetKind(Kind)) +
                           " needs one node set at both ends, but " +
                           Edges->quoted() + " goes from " +
                           quote(Source.str()) + " to " +
                           quote(Destination.str()))
        .help("`reverse(g)` gives the edges that lead back");
    return {};
  }
  // A second `self_loops` has the same edges, but replaces the loops' values.
  const SetKind Own = Edges->Set.getKind();
  if ((Own == Kind && Kind != SetKind::SelfLoops) ||
      (Kind == SetKind::Undirected &&
       (Own == SetKind::Radius || Own == SetKind::Complete)))
    return Base;
  if (!canDerive(Ctx, Edges->Set))
    return {};
  return {
      Domain{build(Ctx, SetAttr::derived(Kind, Edges->Set)), Edges->Flipped}};
}

Term members(Context &Ctx, Arguments Given) {
  const auto *Nodes = Given[0].as<Domain>();
  if (!Nodes || Nodes->isEdges()) {
    Ctx.mismatch(Given[0], "a node set");
    return {};
  }
  const ast::Set &Syntax = *Ctx.Sets.at(Nodes->Set.getName()).Syntax;
  if (Syntax.Graphs.Text.empty()) {
    Ctx.error(Given[0].At, Nodes->quoted() + " belongs to no graph set")
        .note(Syntax.Name.Where, "it is declared here")
        .help("`members` takes a set that is declared as `nodes atom in mol`");
    return {};
  }
  const SetAttr Graphs = findGraphs(Ctx, Syntax);
  return Graphs ? Term{Domain{SetAttr::members(Nodes->Set, Graphs)}} : Term();
}

Term degree(Context &Ctx, Arguments Given) {
  const auto Edges = toEdges(Ctx, Given[0]);
  if (!Edges || !carriesMessages(Ctx, *Edges, "`degree`"))
    return {};
  return reduced(Ctx, Ctx.builder().count(Edges->destination(), true), *Edges);
}

/// The set that `on_loops` gives its value on.
std::optional<Domain> loopedSet(Context &Ctx, const Term &Value,
                                const Term &Fill) {
  if (Ctx.frame().Over.is<Nothing>()) {
    const Domain Own = Value.domain(), Other = Fill.domain();
    if (Other.isEdges() && Other.Set != Own.Set)
      return Other;
    if (Own.isEdges()) {
      const Term Looped = derive(Ctx, SetKind::SelfLoops, Value.with(Own));
      return toEdges(Ctx, Looped);
    }
  }
  return currentEdges(Ctx, "`on_loops` of this value");
}

Term onLoops(Context &Ctx, Arguments Given) {
  const Term Value =
      Given[0].is<Category>() ? Given[0] : toTensor(Ctx, Given[0]);
  const auto Edges = Value ? loopedSet(Ctx, Value, Given[1]) : std::nullopt;
  if (!Edges)
    return {};
  const SetAttr From = Value.domain().Set;
  const SetAttr Looped = addsLoops(Edges->Set, {});
  if (!Looped || (From && !derivesFrom(Edges->Set, From)))
    return moveTo(Ctx, Value, *Edges);

  const MapAttr Origin = originMap(Edges->Set, Looped.getBase());
  const Term Moved =
      From ? pull(Ctx, Value, originMap(Edges->Set, From), *Edges) : Value;
  // Both ends of a loop are one node, so a node value needs no index.
  const bool PerNode = Given[1].domain().Set == Edges->reducedTo().Set;
  const Term Fill =
      PerNode ? pull(Ctx, Given[1], Edges->destination(), *Edges) : Given[1];
  gnn::Builder &B = Ctx.builder();
  const mlir::Value IsOriginal =
      B.apply(gnn::Fn::Ge, {B.index(Origin), B.constant(0)});
  return applyWhere(
      Ctx, {Value.with(Tensor{IsOriginal, Edges->Flipped}), Moved, Fill});
}

using AlongAxis =
    std::function<mlir::Value(gnn::Builder &, mlir::Value, int64_t)>;
using OverEdges =
    std::function<mlir::Value(gnn::Builder &, mlir::Value, MapAttr)>;

Term combine(Context &Ctx, std::string_view Name, Arguments Given,
             const AlongAxis &Along, const OverEdges &Over) {
  const Term Value = toTensor(Ctx, Given[0]);
  if (!Value)
    return {};
  if (!Given[2].is<Nothing>()) {
    if (Given[1].is<Nothing>())
      return combineSet(Ctx, Name, Value, Given[2]);
    Ctx.error(Ctx.Here, quote(Name) + " takes `axis` or `over`, not both")
        .help("call it twice");
    return {};
  }
  if (!Given[1].is<Nothing>()) {
    const auto Axis = toAxis(Ctx, Given[1], Value);
    return Axis ? withRows(Value, Along(Ctx.builder(), Value.rows(), *Axis))
                : Term();
  }
  const auto Edges = currentEdges(Ctx, quote(Name) + " with no `axis = k`");
  if (!Edges || !carriesMessages(Ctx, *Edges, quote(Name)))
    return {};
  const Term Message = moveTo(Ctx, Value, *Edges);
  if (!Message)
    return {};
  const mlir::Value Rows =
      Over(Ctx.builder(), Message.rows(), Edges->destination());
  return gnn::setOf(Rows) == Edges->Set ? Term{Tensor{Rows, Edges->Flipped}}
                                        : reduced(Ctx, Rows, *Edges);
}

Builtin combiner(std::string_view Name, const AlongAxis &Along,
                 const OverEdges &Over) {
  return {"v axis= over=*", [=](Context &Ctx, Arguments Given) {
            return combine(Ctx, Name, Given, Along, Over);
          }};
}

Builtin reducer(Reducer Kind) {
  return combiner(
      recordOf(Kind).Name,
      [Kind](gnn::Builder &B, mlir::Value V, int64_t Axis) {
        return B.fold(Kind, V, Axis);
      },
      [Kind](gnn::Builder &B, mlir::Value V, MapAttr Map) {
        return B.reduce(Kind, V, Map);
      });
}

mlir::Value meanAlong(gnn::Builder &B, mlir::Value V, int64_t Axis) {
  const mlir::Value Sum = B.fold(Reducer::Sum, V, Axis);
  return B.div(Sum, B.constant(static_cast<double>(gnn::shapeOf(V)[Axis])));
}

Term countBy(Context &Ctx, const Term &Class, Domain Edges) {
  if (const MapAttr Map = Class.as<Category>()->Map) {
    gnn::Builder &B = Ctx.builder();
    const MapAttr Alike =
        MapAttr::of(MapKind::CombinationOf,
                    SetAttr::combinations(Edges.destination(), Map));
    return {Tensor{B.gather(B.count(Alike), Alike), Edges.Flipped}};
  }
  const mlir::Value Hot = oneHot(Ctx, Class).rows();
  if (!Hot)
    return {};
  gnn::Builder &B = Ctx.builder();
  const mlir::Value Counts = B.gather(
      B.reduce(Reducer::Sum, Hot, Edges.destination()), Edges.destination());
  const int64_t Last = std::ssize(gnn::shapeOf(Hot)) - 1;
  return {
      Tensor{B.fold(Reducer::Sum, B.mul(Counts, Hot), Last), Edges.Flipped}};
}

Term count(Context &Ctx, Arguments Given) {
  const auto Edges = currentEdges(Ctx, "`count`");
  if (!Edges || !carriesMessages(Ctx, *Edges, "`count`"))
    return {};
  if (Given[0].is<Nothing>())
    return reduced(Ctx, Ctx.builder().count(Edges->destination()), *Edges);
  if (!toCategory(Ctx, Given[0]))
    return {};
  const Term Class = moveTo(Ctx, Given[0], *Edges);
  return Class ? countBy(Ctx, Class, *Edges) : Term();
}

} // namespace

void addGraphBuiltins(BuiltinTable &Table) {
  for (const SetKind Kind :
       {SetKind::Undirected, SetKind::WithoutLoops, SetKind::SelfLoops})
    Table[gnn::stringifySetKind(Kind)] = {
        "g*", [Kind](Context &Ctx, Arguments Given) {
          return derive(Ctx, Kind, Given[0]);
        }};
  Table["reverse"] = {"g*", reverse};
  Table["members"] = {"nodes*", members};
  Table["degree"] = {"g*", degree};
  Table["on_loops"] = {"v fill", onLoops};
  Table["count"] = {"by=", count};
  for (const plan::ReducerRecord &Each : plan::AllReducers)
    Table[Each.Name] = reducer(Each.Case);
  Table["mean"] = combiner("mean", meanAlong,
                           [](gnn::Builder &B, mlir::Value V, MapAttr Map) {
                             return B.mean(V, Map);
                           });
  Table["softmax"] = combiner(
      "softmax",
      [](gnn::Builder &B, mlir::Value V, int64_t Axis) {
        return B.softmaxAlong(V, Axis);
      },
      [](gnn::Builder &B, mlir::Value V, MapAttr Map) {
        return B.softmax(V, Map);
      });
  // The pass `stabilize` sees to it that no weight is rounded on the way.
  Table["log_softmax"] = combiner(
      "log_softmax",
      [](gnn::Builder &B, mlir::Value V, int64_t Axis) {
        return B.apply(gnn::Fn::Log, B.softmaxAlong(V, Axis));
      },
      [](gnn::Builder &B, mlir::Value V, MapAttr Map) {
        return B.apply(gnn::Fn::Log, B.softmax(V, Map));
      });
}

} // namespace gnnc::frontend
