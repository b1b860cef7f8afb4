#include "runtime/abi/TimeValue.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace gnnc::plan {
namespace {

constexpr std::array<std::string_view, 13> TimeSpellings{
    "age", "year", "month", "day", "weekday", "hour", "-",
    "<",   "<=",   ">",     ">=",  "==",      "!="};

TimeOperand timeOperandNamed(std::string_view Text) {
  const size_t Bracket = std::min(Text.find('['), Text.size());
  TimeOperand Operand{std::string(Text.substr(0, Bracket))};
  Text.remove_prefix(Bracket);
  if (Text.empty())
    return Operand;
  Operand.Owner =
      Text.starts_with("[src") ? TimeOwner::Source : TimeOwner::Destination;
  Text.remove_prefix(std::string_view("[src").size());
  std::from_chars(Text.begin(), Text.end(), Operand.Depth);
  return Operand;
}

} // namespace

std::string_view spellingOf(TimeFunction Function) {
  return TimeSpellings[static_cast<size_t>(Function)];
}

std::optional<TimeFunction> timeFunctionSpelled(std::string_view Text) {
  const auto *Found = std::ranges::find(TimeSpellings, Text);
  if (Found == TimeSpellings.end())
    return std::nullopt;
  return static_cast<TimeFunction>(Found - TimeSpellings.begin());
}

std::string fieldNameOf(const TimeValue &Value) {
  std::string Name = "(";
  Name += spellingOf(Value.Function);
  for (const auto &[Field, Owner, Depth] : Value.Operands) {
    Name += " " + Field;
    if (Owner != TimeOwner::Own)
      Name += (Owner == TimeOwner::Source ? "[src" : "[dst") +
              std::to_string(Depth) + "]";
  }
  return Name + ")";
}

std::optional<TimeValue> timeValueNamed(std::string_view FieldName) {
  size_t Space = FieldName.find(' ');
  if (!FieldName.starts_with('(') || Space == std::string_view::npos)
    return std::nullopt;
  const auto Function = timeFunctionSpelled(FieldName.substr(1, Space - 1));
  if (!Function)
    return std::nullopt;
  TimeValue Value{*Function, {}};
  FieldName.remove_suffix(1);
  while (Space != std::string_view::npos) {
    FieldName.remove_prefix(Space + 1);
    Space = FieldName.find(' ');
    Value.Operands.push_back(timeOperandNamed(FieldName.substr(0, Space)));
  }
  return Value;
}

} // namespace gnnc::plan
