#include "runtime/abi/Formula.h"
#include "runtime/abi/SharedJson.h"

#include <nlohmann/json.hpp>

#include <bit>

namespace gnnc::plan {

int64_t Access::operator()(int64_t Number) const {
  int64_t Result = Offset;
  for (size_t Axis = Dims.size(); Axis-- > 0; Number /= Dims[Axis])
    Result += Number % Dims[Axis] * Strides[Axis];
  return Result;
}

namespace {

auto fieldsOf(auto &Value) {
  using Type = std::remove_cvref_t<decltype(Value)>;
  if constexpr (std::same_as<Type, Access>)
    return std::tie(Value.Dims, Value.Strides, Value.Offset);
  else if constexpr (std::same_as<Type, Operand>)
    return std::tie(Value.Node, Value.ForElement, Value.ForTerm);
  else
    return std::tie(Value.Kind, Value.Set, Value.Width, Value.Place,
                    Value.IsGradient, Value.Source, Value.Function,
                    Value.Reducer, Value.Terms, Value.Operands);
}

} // namespace

template <typename T>
concept FormulaPart = std::same_as<T, Access> || std::same_as<T, Operand> ||
                      std::same_as<T, Node>;

// Fields go by position, since their names would be most of the text. JSON has
// no infinity, so numbers go as their bits.
// NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
template <FormulaPart T>
static void to_json(nlohmann::json &Json, const T &Value) {
  Json = fieldsOf(Value);
  if constexpr (std::same_as<T, Node>)
    for (double Number : Value.Numbers)
      Json.push_back(std::bit_cast<uint64_t>(Number));
}

template <FormulaPart T>
static void from_json(const nlohmann::json &Json, T &Value) {
  size_t Next = 0;
  std::apply([&](auto &...Field) { (Json.at(Next++).get_to(Field), ...); },
             fieldsOf(Value));
  if constexpr (std::same_as<T, Node>)
    for (; Next < Json.size(); ++Next)
      Value.Numbers.push_back(
          std::bit_cast<double>(Json[Next].get<uint64_t>()));
}
// NOLINTEND(readability-identifier-naming)

std::string encodeFormula(const Formula &Of) {
  return jsonText(nlohmann::json::array({Of.Nodes, Of.Results}));
}

Formula decodeFormula(std::string_view Text) {
  nlohmann::json Json = nlohmann::json::parse(Text);
  Formula Decoded;
  Json.at(0).get_to(Decoded.Nodes);
  Json.at(1).get_to(Decoded.Results);
  return Decoded;
}

} // namespace gnnc::plan
