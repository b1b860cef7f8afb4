// Ages, calendar parts, and the differences and comparisons of times. Each
// becomes a field that the runtime works out, so no pass can take one apart.

#include "dialect/Fields.h"
#include "frontend/builtins/Builtins.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"
#include "runtime/abi/TimeValue.h"

namespace gnnc::frontend {
namespace {

using plan::TimeFunction;
using plan::TimeOwner;

plan::TimeOperand timeOperand(const Instant &Time) {
  if (!Time.End)
    return {Time.Field};
  int Depth = 0;
  for (gnn::SetAttr Set = Time.End.getFrom(); Set.getBase() || Set.getScored();
       Set = Set.getScored() ? Set.getScored() : Set.getBase())
    ++Depth;
  return {Time.Field,
          Time.End.getKind() == gnn::MapKind::Source ? TimeOwner::Source
                                                     : TimeOwner::Destination,
          Depth};
}

mlir::Value fieldFromTimes(Context &Ctx, const plan::TimeValue &Value,
                           gnn::SetAttr Set) {
  gnn::Builder &B = Ctx.builder();
  const mlir::Value Rows = B.field(plan::fieldNameOf(Value), Set, {1});
  auto Field = Rows.getDefiningOp<gnn::FieldOp>();
  Field.setFromTimes(true);
  for (const plan::TimeOperand &Each : Value.Operands) {
    if (!Set.getScored() || Each.Depth <= 0)
      continue;
    if (Each.Owner == TimeOwner::Source)
      Field.setReadsSrc(true);
    else
      Field.setReadsDst(true);
  }
  return Rows;
}

/// Works a value out on the rows that own the time `T`, and moves it as `T` was
/// moved.
Term workOutOnOwner(Context &Ctx, const plan::TimeValue &Value, const Term &T) {
  const Instant &Time = *T.as<Instant>();
  mlir::Value Rows = fieldFromTimes(Ctx, Value, Time.Owner);
  if (Time.End)
    Rows = Ctx.builder().gather(Rows, Time.End);
  return moveTo(Ctx, T.with(Tensor{Rows}), Time.Where);
}

/// With `Categories`, the result is also a category of that size.
Builtin functionOfTime(TimeFunction Function, int64_t Categories = 0) {
  return {
      "t", [=](Context &Ctx, Arguments Given) -> Term {
        const auto *Time = Given[0].as<Instant>();
        if (!Time) {
          Ctx.mismatch(Given[0], "a time").help("declare the field as `time`");
          return {};
        }
        Term Value = workOutOnOwner(Ctx, {Function, {{Time->Field}}}, Given[0]);
        if (!Value || Categories == 0)
          return Value;
        return {Category{.Size = Categories,
                         .Number = Value.rows(),
                         .Flipped = Time->Where.Flipped,
                         .IsQuantity = true}};
      }};
}

} // namespace

Term applyToTimes(Context &Ctx, std::string_view Operator, const Term &A,
                  const Term &B) {
  const auto Function = plan::timeFunctionSpelled(Operator);
  if (!Function)
    return toTensor(Ctx, A);
  const std::array Both{A, B};
  const Term *Best = mostDerived(Ctx, Both);
  if (!Best)
    return {};
  const Domain Where = Best->domain();
  const Term Left = moveTo(Ctx, A, Where);
  const Term Right = Left ? moveTo(Ctx, B, Where) : Left;
  if (!Right)
    return {};
  const Instant &First = *Left.as<Instant>(), &Second = *Right.as<Instant>();
  if (First.End == Second.End)
    return workOutOnOwner(Ctx, {*Function, {{First.Field}, {Second.Field}}},
                          Left);
  const plan::TimeValue Value{*Function,
                              {timeOperand(First), timeOperand(Second)}};
  return {Tensor{fieldFromTimes(Ctx, Value, Where.Set), Where.Flipped}};
}

void addTimeBuiltins(BuiltinTable &Table) {
  Table["age"] = functionOfTime(TimeFunction::Age);
  Table["year"] = functionOfTime(TimeFunction::Year);
  // These two count from 1, and an empty time gives 0.
  Table["month"] = functionOfTime(TimeFunction::Month, 13);
  Table["day"] = functionOfTime(TimeFunction::Day, 32);
  Table["weekday"] = functionOfTime(TimeFunction::Weekday, 7);
  Table["hour"] = functionOfTime(TimeFunction::Hour, 24);
}

} // namespace gnnc::frontend
