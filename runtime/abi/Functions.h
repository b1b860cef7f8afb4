// The elementwise functions and the reducers, as Functions.def records them.
// The compiler builds on the records, and the host works out the values to fold
// constants and to follow a formula.

#ifndef GNNC_RUNTIME_ABI_FUNCTIONS_H
#define GNNC_RUNTIME_ABI_FUNCTIONS_H

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

namespace gnnc::plan {

enum class Fn : uint8_t {
#define GNNC_FUNCTION(Case, ...) Case,
#include "runtime/abi/Functions.def"
};

enum class Reducer : uint8_t {
#define GNNC_REDUCER(Case, ...) Case,
#include "runtime/abi/Functions.def"
};

struct FunctionRecord {
  enum Property : uint8_t {
    Plain = 0,
    /// Users call it by its name, with just its operands.
    Callable = 1 << 0,
    /// It takes a root or a series, and is accurate for every f32.
    Elementary = 1 << 1,
    /// It has one operand, and is 0 where that is.
    KeepsZero = 1 << 2,
    NoGradientToA = 1 << 3,
    NoGradientToB = 1 << 4,
    /// It is 0 or 1.
    Comparison = 1 << 5 | NoGradientToA | NoGradientToB,
    /// It is its first operand, and is only there to steer gradients.
    GradientMark = 1 << 6 | NoGradientToA,
  };

  Fn Case;
  std::string_view Name;
  /// Their names, with spaces between.
  std::string_view Operands;
  unsigned Properties;

  constexpr bool is(Property Wanted) const {
    return (Properties & Wanted) == Wanted;
  }
  constexpr unsigned operandCount() const {
    return std::ranges::count(Operands, ' ') + 1;
  }
};

/// A reduction starts from `Identity` and takes in each term by `Combine`. That
/// is associative and commutative, so it also merges the results for parts of a
/// group. A group with no terms gives 0, whatever the identity.
struct ReducerRecord {
  Reducer Case;
  std::string_view Name;
  double Identity;
  Fn Combine;
  /// If the result is one of the terms: whether a term beats the best so far.
  std::optional<Fn> Beats;
};

inline constexpr auto AllFunctions = [] {
  using enum FunctionRecord::Property;
  return std::to_array<FunctionRecord>({
#define GNNC_FUNCTION(Case, Name, Operands, Properties, Value)                 \
  {Fn::Case, Name, Operands, Properties},
#include "runtime/abi/Functions.def"
  });
}();

inline constexpr auto AllReducers = std::to_array<ReducerRecord>({
#define GNNC_REDUCER(Case, ...) {Reducer::Case, __VA_ARGS__},
#include "runtime/abi/Functions.def"
});

constexpr const FunctionRecord &recordOf(Fn Function) {
  return AllFunctions[static_cast<size_t>(Function)];
}

constexpr const ReducerRecord &recordOf(Reducer Kind) {
  return AllReducers[static_cast<size_t>(Kind)];
}

/// A function ignores the operands that it does not have.
using Operands = std::array<double, 3>;
using Function = double (*)(Operands);

/// Null if none has that name.
Function findFunction(std::string_view Name);

} // namespace gnnc::plan

#endif
