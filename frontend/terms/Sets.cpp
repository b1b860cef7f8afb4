#include "frontend/terms/Sets.h"

#include "frontend/syntax/Limits.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/ScoredPairs.h"

namespace gnnc::frontend {

using gnn::MapAttr;
using gnn::SetAttr;
using gnn::SetKind;

namespace {

std::string inside(Domain Edges) {
  return ", inside " + quote("over " + Edges.str()) + ",";
}

/// How a node value gets onto edges, or nothing if it is at neither end.
std::string routeToEdges(Context &Ctx, const Term &T, Domain Edges) {
  const bool AtSource = Edges.source().getTo().getViewed() == T.domain().Set;
  const bool AtDestination = Edges.reducedTo().Set == T.domain().Set;
  if (!AtSource && !AtDestination)
    return "";
  const std::string V = Ctx.sample(T);
  const auto *Over = Ctx.frame().Over.as<Domain>();
  return "write " + (AtSource ? quote(V + "[src]") : "") +
         (AtSource && AtDestination ? " or " : "") +
         (AtDestination ? quote(V + "[dst]") : "") +
         (Over && derivesFrom(Over->Set, Edges.Set) ? "" : inside(Edges)) +
         " to have its value on each edge";
}

/// How an edge value gets onto nodes, or nothing if they are at neither end.
std::string routeToNodes(Context &Ctx, const Term &T, SetAttr Nodes) {
  for (const bool Turn : {false, true}) {
    const Domain Edges{T.domain().Set, T.domain().Flipped != Turn};
    if (Edges.destination().getTo() == Nodes)
      return "a reducer such as " + quote("sum(" + Ctx.sample(T) + ")") +
             inside(Edges) + " gives a value for each node";
  }
  return "";
}

std::string routeBetweenNodes(Context &Ctx, const Term &T, SetAttr To) {
  const SetAttr From = T.domain().Set;
  for (const auto &[Name, Known] : Ctx.Sets) {
    if (!Known.Set)
      continue;
    SetAttr Edges = Known.Set;
    if (const SetAttr Graphs = findGraphs(Ctx, *Known.Syntax))
      Edges = SetAttr::members(Known.Set, Graphs);
    for (const Domain Way : {Domain{Edges, false}, Domain{Edges, true}})
      if (Way.isEdges() && Way.source().getTo() == From &&
          Way.destination().getTo() == To)
        return quote("sum(" + Ctx.sample(T) + "[src])") + inside(Way) +
               " gives a value on " + quote(To.str());
  }
  return "";
}

std::string route(Context &Ctx, const Term &T, Domain To) {
  const bool OnEdges = T.domain().isEdges();
  if (OnEdges && To.isEdges() && To.reducedTo().Set != T.domain().Set)
    return "an edge value can be used over its own set and the sets derived "
           "from it; between others, reduce it to the nodes and index that";
  if (To.isEdges())
    return routeToEdges(Ctx, T, To);
  return OnEdges ? routeToNodes(Ctx, T, To.Set)
                 : routeBetweenNodes(Ctx, T, To.Set);
}

} // namespace

const Term *mostDerived(Context &Ctx, llvm::ArrayRef<Term> Terms) {
  const auto *Over = Ctx.frame().Over.as<Domain>();
  const Term *Best = &Terms.front();
  for (const Term &T : Terms.drop_front()) {
    const Domain Old = Best->domain(), New = T.domain();
    if (New.Set == Old.Set) {
      if (New.Flipped == (Over && Over->Set == New.Set ? Over->Flipped : true))
        Best = &T;
    } else if (!Old.Set || derivesFrom(New.Set, Old.Set)) {
      Best = &T;
    } else if (New.Set && !derivesFrom(Old.Set, New.Set)) {
      Diagnostic &D = conflict(Ctx,
                               "cannot combine a value on " + Old.quoted() +
                                   " with a value on " + New.quoted(),
                               *Best, T);
      // The usual mistake is a node value in a message.
      if (Old.isEdges() == (Over != nullptr))
        addRoute(Ctx, D, T, Old);
      else
        addRoute(Ctx, D, *Best, New);
      return nullptr;
    }
  }
  return Best;
}

SetAttr findGraphs(Context &Ctx, const ast::Set &Nodes) {
  const auto Known = Ctx.Sets.find(Nodes.Graphs.Text);
  if (Known == Ctx.Sets.end() || Known->second.Syntax->Keyword.Text != "graphs")
    return {};
  return Known->second.Set;
}

MapAttr groupsOf(Context &Ctx, SetAttr Set) {
  if (Set.isEdges()) {
    const MapAttr Into = MapAttr::of(gnn::MapKind::Destination, Set);
    if (Into.getTo().getKind() == SetKind::Graphs)
      return Into;
    if (const MapAttr OfNodes = groupsOf(Ctx, Into.getTo());
        OfNodes.getKind() == gnn::MapKind::Graph)
      return MapAttr::compose(Into, OfNodes);
  } else if (Set.getKind() == SetKind::Nodes) {
    if (const SetAttr Graphs =
            findGraphs(Ctx, *Ctx.Sets.at(Set.getName()).Syntax))
      return MapAttr::graph(Set, Graphs);
  }
  return MapAttr::of(gnn::MapKind::All, Set);
}

bool canDerive(Context &Ctx, SetAttr From) {
  int Depth = 0;
  for (; From; ++Depth)
    From = From.getBase() ? From.getBase()
           : From.isEdges() && From.getDestinationSet().getViewed().isEdges()
               ? From.getDestinationSet().getViewed()
               : SetAttr();
  if (Depth > limits::Derivations)
    Ctx.error(Ctx.Here, "an edge set can be derived " +
                            counted(limits::Derivations, "time") + " at most")
        .help("derive it once, before the loop");
  return Depth <= limits::Derivations;
}

SetAttr build(Context &Ctx, SetAttr Set, mlir::ValueRange Inputs,
              std::optional<double> Reach) {
  if (Set.isBuilt() && !Ctx.Builds.contains(Set)) {
    gnn::Builder &B = Ctx.builder();
    Ctx.Builds[Set] = gnn::BuildOp::create(
        B, Set, Inputs, Reach ? B.getF64FloatAttr(*Reach) : mlir::FloatAttr());
  }
  return Set;
}

Term reduced(Context &Ctx, mlir::Value Rows, Domain Edges) {
  const Domain To = Edges.reducedTo();
  return {Tensor{Ctx.builder().view(Rows, To.Set), To.Flipped}};
}

bool derivesFrom(SetAttr Set, SetAttr Ancestor) {
  for (; Set; Set = Set.getScored() ? Set.getScored() : Set.getBase())
    if (Set == Ancestor)
      return true;
  return false;
}

SetAttr addsLoops(SetAttr Set, SetAttr Ancestor) {
  for (; Set != Ancestor && Set.getKind() != SetKind::WithoutLoops;
       Set = Set.getBase())
    if (Set.getKind() == SetKind::SelfLoops)
      return Set;
  return {};
}

MapAttr originMap(SetAttr Set, SetAttr Ancestor) {
  MapAttr Map;
  for (; Set != Ancestor; Set = Set.getBase()) {
    const MapAttr Step = MapAttr::of(gnn::MapKind::Origin, Set);
    Map = Map ? MapAttr::compose(Map, Step) : Step;
  }
  return Map;
}

Term pull(Context &Ctx, const Term &T, MapAttr Map, Domain To) {
  const auto Gather = [&](mlir::Value Rows) {
    gnn::Builder &B = Ctx.builder();
    return Map ? B.gather(gnn::setOf(Rows) ? B.view(Rows, Map.getTo()) : Rows,
                          Map)
               : Rows;
  };
  if (T.is<Instant>() && To.Set.isBuilt()) {
    Ctx.error(T.At, "a time cannot move onto " + To.quoted() +
                        ", which is built while the model runs")
        .help("make a number of it first, as `age(t)` and `a - b` do");
    return {};
  }
  if (T.is<Tensor>())
    return T.with(Tensor{Gather(T.rows()), To.Flipped});
  if (const auto *Time = T.as<Instant>())
    return T.with(Instant{Time->Field, Time->Owner, To,
                          Time->Where.isEdges() ? Time->End : Map});
  Category C = *T.as<Category>();
  // A map cannot lead through a view of edges as nodes.
  if (C.Map && Map && Map.getTo() != C.Map.getFrom())
    C.Number = Ctx.builder().index(std::exchange(C.Map, {}));
  if (!C.Map)
    C.Number = Gather(C.Number);
  else if (Map)
    C.Map = MapAttr::compose(Map, C.Map);
  C.Flipped = To.Flipped;
  return T.with(C);
}

void addRoute(Context &Ctx, Diagnostic &D, const Term &T, Domain To) {
  std::string Cure = route(Ctx, T, To);
  D.help(Cure.empty() ? "values move between sets only along edges, by "
                        "`v[src]`, `v[dst]` and the reducers"
                      : std::move(Cure));
}

Term moveTo(Context &Ctx, const Term &T, Domain To) {
  const Domain From = T.domain();
  if (!From.Set)
    return T;
  if (!derivesFrom(To.Set, From.Set)) {
    addRoute(Ctx, Ctx.mismatch(T, "a value on " + To.quoted()), T, To);
    return {};
  }
  if (To.Set.getScored() == From.Set)
    return moveToPairs(Ctx, T, To);
  if (const SetAttr Set = addsLoops(To.Set, From.Set)) {
    Diagnostic &D =
        Ctx.error(T.At, Ctx.mention(T) + " has no value on the loops that " +
                            quote(Set.str()) + " adds");
    Ctx.explain(D, T);
    D.help("write " + quote("on_loops(" + Ctx.sample(T) + ", fill)") +
           " to say what they carry");
    return {};
  }
  return pull(Ctx, T, originMap(To.Set, From.Set), To);
}

std::optional<Aligned> align(Context &Ctx, llvm::ArrayRef<Term> Terms) {
  Aligned Result;
  for (const Term &T : Terms)
    Result.Terms.push_back(toTensor(Ctx, T));
  const Term *Best =
      allValid(Result.Terms) ? mostDerived(Ctx, Result.Terms) : nullptr;
  if (!Best)
    return std::nullopt;
  Result.Where = Best->domain();
  for (Term &T : Result.Terms) {
    T = moveTo(Ctx, T, Result.Where);
    Result.Rows.push_back(T.rows());
  }
  return allValid(Result.Terms) ? std::optional(Result) : std::nullopt;
}

std::optional<Domain> currentEdges(Context &Ctx, std::string_view What) {
  const Term &Over = Ctx.frame().Over;
  if (const auto *Edges = Over.as<Domain>())
    return *Edges;
  if (!Over)
    return std::nullopt;
  Diagnostic &D =
      Ctx.error(Ctx.Here, std::string(What) + " needs an `over` block");
  if (llvm::any_of(Ctx.Frames,
                   [](const Frame &F) { return F.Over.is<Domain>(); }))
    D.help("a called layer does not inherit its caller's `over`; pass the "
           "edge set as an argument");
  else
    D.help("name the edge set: `over g { ... }`");
  return std::nullopt;
}

} // namespace gnnc::frontend
