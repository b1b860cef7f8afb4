#include "frontend/check/Arguments.h"
#include "frontend/check/Evaluate.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/ParameterNames.h"

#include <cmath>

namespace gnnc::frontend {
namespace {

using plan::InitKind;

struct Initializer {
  InitKind Kind;
  double Value;
  /// The name of the argument that gives the value, if it takes one.
  std::string_view Formal;
};

const std::map<std::string_view, Initializer> &initializers() {
  static const std::map<std::string_view, Initializer> Known = {
      {"glorot", {InitKind::Glorot, 0}},
      {"zeros", {InitKind::Constant, 0}},
      {"ones", {InitKind::Constant, 1}},
      {"normal", {InitKind::Normal, 0, "std"}},
      {"uniform", {InitKind::Uniform, 0, "bound"}}};
  return Known;
}

std::optional<Initializer> withValue(Context &Ctx, Initializer Init,
                                     const Term &Value) {
  const bool IsSpread = Init.Kind != InitKind::Constant;
  Init.Value = Value.number().value_or(NAN);
  if (std::abs(Init.Value) <= std::numeric_limits<float>::max() &&
      (!IsSpread || Init.Value >= 0))
    return Init;
  Ctx.mismatch(Value, IsSpread ? "a finite number of at least 0"
                               : "`glorot`, `zeros`, `ones`, `normal(std)`, "
                                 "`uniform(bound)` or a finite number");
  return std::nullopt;
}

std::optional<Initializer> evaluateInitializer(Context &Ctx,
                                               const ast::Expr &E) {
  const bool IsName =
      E.Kind == ast::Expr::Form::Name && !isOwnName(Ctx, E.Name);
  const bool IsCall = E.Kind == ast::Expr::Form::Call;
  const auto Known = initializers().find(E.Name.Text);
  if (IsName && Known == initializers().end() && E.Name.Text != "pi") {
    Ctx.error(E.Where, "unknown initial value " + quote(E.Name.Text))
        .offer(E.Name.Text, keysOf(initializers()), "write a number or one of");
    return std::nullopt;
  }
  if ((!IsName && !IsCall) || Known == initializers().end())
    return withValue(Ctx, {InitKind::Constant}, evaluate(Ctx, E));
  const Initializer &Init = Known->second;
  const auto Given = evaluateArguments(
      Ctx, E, Init.Formal.empty() ? Signature() : parseSignature(Init.Formal));
  if (!Given)
    return std::nullopt;
  return Given->empty() ? Init : withValue(Ctx, Init, Given->front());
}

/// With no set unless that is what the name means.
Domain findEdges(Context &Ctx, const ast::Word &Name) {
  const auto Local = Ctx.frame().Names.find(Name.Text);
  const DeclaredSet *Known = findSet(Ctx, Name);
  const Domain Found =
      Local != Ctx.frame().Names.end() && Local->second.is<Domain>()
          ? *Local->second.as<Domain>()
          : Domain{Known ? Known->Set : gnn::SetAttr()};
  return Found.isEdges() ? Found : Domain();
}

} // namespace

Term declareParameter(Context &Ctx, const ast::Stmt &S) {
  const ast::Word &Name = S.Names[0], &Owner = S.Declared.Name;
  const Span Where = Name.Where.through(S.Declared.Where);
  const bool IsShared =
      Owner.Text.empty() || (Owner.Text == "float" && !findSet(Ctx, Owner));
  const Domain Edges = IsShared ? Domain() : findEdges(Ctx, Owner);
  const gnn::MapAttr Listing =
      Edges.Set ? gnn::MapAttr::of(gnn::MapKind::Listing, Edges.Set)
                : gnn::MapAttr();
  const gnn::SetAttr Set = IsShared  ? gnn::SetAttr()
                           : Listing ? Listing.getTo()
                                     : findNodes(Ctx, Owner);
  if (Listing && Edges.Set.getKind() != gnn::SetKind::Edges) {
    Ctx.error(Owner.Where, "a parameter cannot have a row for each edge of " +
                               Edges.quoted() +
                               ", which the data does not list")
        .help("declare it on an edge set of `data`; the sets derived from that "
              "inherit it");
    return {};
  }
  const auto Dims = evaluateShape(Ctx, S.Declared);
  const auto Init = evaluateInitializer(Ctx, S.Values[0]);
  const auto [Old, IsNew] = Ctx.frame().Parameters.emplace(Name.Text, Where);
  if (!IsNew)
    reportDuplicate(Ctx.Messages, "parameter", Name.Text, Name.Where,
                    Old->second);
  if (!IsNew || !Dims || !Init || (!IsShared && !Set))
    return {};
  const mlir::Value Rows =
      shareParameter(Ctx,
                     {.Name = Ctx.frame().Prefix + Name.str(),
                      .Table = Set ? Set.str() : "",
                      .Shape = {Dims->begin(), Dims->end()},
                      .Init = Init->Kind,
                      .InitValue = Init->Value},
                     Set, Where);
  if (!Rows)
    return {};
  return {Tensor{Listing ? Ctx.builder().gather(Rows, Listing) : Rows,
                 Edges.Flipped},
          Where, Where};
}

} // namespace gnnc::frontend
