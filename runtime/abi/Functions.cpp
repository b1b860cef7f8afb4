#include "runtime/abi/Functions.h"

#include <map>
#include <numbers>

namespace gnnc::plan {
namespace {

/// A product that is 0 where `Factor` is, even if `Other` is not finite.
double chain(double Factor, double Other) {
  return Factor == 0 ? 0 : Factor * Other;
}

/// The gate closes faster than `X` falls.
double gated(double X, double Gate) { return X == -INFINITY ? -0.0 : X * Gate; }

double logistic(double X) { return 1 / (1 + std::exp(-X)); }

double normalMass(double X) { return std::erfc(-X / std::numbers::sqrt2) / 2; }

double normalDensity(double X) {
  return std::exp(-X * X / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

/// As the compiler does, takes a root for an exponent of a half.
double raise(double Base, double Exponent) {
  return std::abs(Exponent) == 0.5 ? std::pow(std::sqrt(Base), 2 * Exponent)
                                   : std::pow(Base, Exponent);
}

constexpr bool isWellFormed(const FunctionRecord &Each) {
  return Each.operandCount() <= Operands().size() &&
         std::ranges::count(AllFunctions, Each.Name, &FunctionRecord::Name) ==
             1 &&
         (!Each.is(FunctionRecord::KeepsZero) || Each.operandCount() == 1);
}
static_assert(std::ranges::all_of(AllFunctions, isWellFormed));

constexpr bool hasFittingFunctions(const ReducerRecord &Each) {
  return recordOf(Each.Combine).operandCount() == 2 &&
         (!Each.Beats || recordOf(*Each.Beats).is(FunctionRecord::Comparison));
}
static_assert(std::ranges::all_of(AllReducers, hasFittingFunctions));

} // namespace

Function findFunction(std::string_view Name) {
  static const std::map<std::string_view, Function> All = {
#define GNNC_FUNCTION(Case, Name, Names, Properties, Value)                    \
  {Name, [](Operands In) -> double {                                           \
     [[maybe_unused]] auto [A, B, C] = In;                                     \
     return Value;                                                             \
   }},
#include "runtime/abi/Functions.def"
  };
  auto Found = All.find(Name);
  return Found == All.end() ? nullptr : Found->second;
}

} // namespace gnnc::plan
