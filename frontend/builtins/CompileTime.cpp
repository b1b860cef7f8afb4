// The functions that run at compile time, and `require`, which does if it can.

#include "frontend/builtins/Builtins.h"
#include "frontend/syntax/Limits.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"

#include <cmath>

namespace gnnc::frontend {
namespace {

Term length(Context &Ctx, Arguments Given) {
  if (const auto *L = Given[0].as<List>())
    return {std::ssize(*L->Items)};
  if (Given[0].is<Tensor>())
    return {shapeOf(Given[0]).front()};
  Ctx.mismatch(Given[0], "a list");
  return {};
}

Term floorOf(Context &Ctx, Arguments Given) {
  const auto Number = toNumber(Ctx, Given[0]);
  if (!Number || Given[0].is<int64_t>())
    return Number ? Given[0] : Term();
  const double Whole = std::floor(*Number);
  return std::abs(Whole) < 0x1p63 ? Term{static_cast<int64_t>(Whole)}
                                  : Term{Whole};
}

Term append(Context &Ctx, Arguments Given) {
  const auto *L = Given[0].as<List>();
  if (!L) {
    Ctx.mismatch(Given[0], "a list");
    return {};
  }
  std::vector<Term> Items = *L->Items;
  Items.push_back(Given[1]);
  Ctx.spend(std::ssize(Items));
  return makeList(Ctx, std::move(Items));
}

/// A condition on values that only a run has.
Term requireOfRows(Context &Ctx, Arguments Given, const std::string &Text) {
  const Term &Shown = Given[2].is<Nothing>() ? Given[0] : Given[2];
  const auto Inputs = align(Ctx, {Given[0], categoryNumber(Ctx, Shown)});
  const auto Dims = Inputs ? broadcastAll(Ctx, Inputs->Terms) : std::nullopt;
  if (!Inputs || !Dims)
    return {};
  gnn::Builder &B = Ctx.builder();
  const auto Spread = [&](mlir::Value Rows) {
    return B.broadcast(Rows, Inputs->Where.Set, *Dims);
  };
  const mlir::Value Condition = Spread(Inputs->Rows[0]);
  gnn::RequireOp::create(B, Text, Condition,
                         Given[2].is<Nothing>() ? mlir::Value()
                                                : Spread(Inputs->Rows[1]));
  return {Nothing{}};
}

Term require(Context &Ctx, Arguments Given) {
  const auto *Text = Given[1].as<std::string>();
  if (!Text) {
    Ctx.mismatch(Given[1], "a message in quotes");
    return {};
  }
  if (Given[0].is<Tensor>() && Ctx.frame().InModel)
    return requireOfRows(Ctx, Given, *Text);
  const auto Condition = toNumber(Ctx, Given[0]);
  if (Condition == 0)
    Ctx.error(Ctx.Here, *Text);
  return Condition.value_or(0) != 0 ? Term{Nothing{}} : Term();
}

Term setOfValue(Context &Ctx, Arguments Given) {
  if (const Domain Where = Given[0].domain(); Where.Set)
    return {Where};
  return Given[0].is<Category>() || toShape(Ctx, Given[0]) ? Term{Nothing{}}
                                                           : Term();
}

template <gnn::MapAttr (Domain::*Which)() const>
Term endSet(Context &Ctx, Arguments Given) {
  const auto Edges = toEdges(Ctx, Given[0]);
  return Edges ? Term{Domain{std::invoke(Which, *Edges).getTo().getViewed()}}
               : Term();
}

} // namespace

Term makeList(Context &Ctx, std::vector<Term> Items) {
  List L;
  for (Term &Item : Items) {
    if (Item.is<Tuple>())
      Ctx.mismatch(std::exchange(Item, {}), "one value");
    const auto *Inner = Item.as<List>();
    L.Elements += Inner ? std::max<int64_t>(Inner->Elements, 1) : 1;
    L.Depth = std::max(L.Depth, Inner ? Inner->Depth + 1 : 1);
  }
  if (!allValid(Items))
    return {};
  if (L.Elements > limits::ListElements || L.Depth > limits::Rank) {
    Ctx.error(Ctx.Here, "a list can hold " +
                            counted(limits::ListElements, "item") +
                            ", in lists nested " +
                            std::to_string(limits::Rank) + " deep");
    return {};
  }
  L.Items = std::make_shared<std::vector<Term>>(std::move(Items));
  return {L};
}

void addCompileTimeBuiltins(BuiltinTable &Table) {
  Table["len"] = {"list", length};
  Table["append"] = {"list item", append};
  Table["floor"] = {"v", floorOf};
  Table["require"] = {"condition message shown?", require};
  Table["set_of"] = {"v", setOfValue};
  Table["source"] = {"g*", endSet<&Domain::source>};
  Table["destination"] = {"g*", endSet<&Domain::destination>};
}

} // namespace gnnc::frontend
