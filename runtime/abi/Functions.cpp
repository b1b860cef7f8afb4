#include "runtime/abi/Functions.h"

#include <algorithm>
#include <cmath>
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

} // namespace

Function findFunction(std::string_view Name) {
#define GNNC_OF(Expression)                                                    \
  [](Operands In) -> double {                                                  \
    [[maybe_unused]] auto [A, B, C] = In;                                      \
    return Expression;                                                         \
  }
  static const std::map<std::string_view, Function> All = {
      {"neg", GNNC_OF(-A)},
      {"abs", GNNC_OF(std::abs(A))},
      {"exp", GNNC_OF(std::exp(A))},
      {"log", GNNC_OF(std::log(A))},
      {"log1p", GNNC_OF(std::log1p(A))},
      {"sqrt", GNNC_OF(std::sqrt(A))},
      {"rsqrt", GNNC_OF(1 / std::sqrt(A))},
      {"sin", GNNC_OF(std::sin(A))},
      {"cos", GNNC_OF(std::cos(A))},
      {"tanh", GNNC_OF(std::tanh(A))},
      {"sigmoid", GNNC_OF(logistic(A))},
      {"relu", GNNC_OF(A < 0 ? 0 : A)},
      {"elu", GNNC_OF(A > 0 ? A : std::expm1(A))},
      {"gelu", GNNC_OF(gated(A, normalMass(A)))},
      {"silu", GNNC_OF(gated(A, logistic(A)))},
      {"softplus",
       GNNC_OF(std::max(A, 0.0) + std::log1p(std::exp(-std::abs(A))))},
      {"stop_gradient", GNNC_OF(A)},
      {"finite", GNNC_OF(std::isfinite(A) ? A : 0)},
      {"add", GNNC_OF(A + B)},
      {"sub", GNNC_OF(A - B)},
      {"mul", GNNC_OF(A * B)},
      {"div", GNNC_OF(A / B)},
      {"pow", GNNC_OF(raise(A, B))},
      {"maximum", GNNC_OF(A > B || std::isnan(A) ? A : B)},
      {"minimum", GNNC_OF(A < B || std::isnan(A) ? A : B)},
      {"leaky_relu", GNNC_OF(A > 0 ? A : A * B)},
      {"exp_diff", GNNC_OF(A == -INFINITY ? 0 : std::exp(A - B))},
      {"exp_sub", GNNC_OF(std::exp(A - B))},
      {"chain", GNNC_OF(chain(A, B))},
      {"lt", GNNC_OF(A < B)},
      {"le", GNNC_OF(A <= B)},
      {"gt", GNNC_OF(A > B)},
      {"ge", GNNC_OF(A >= B)},
      {"eq", GNNC_OF(A == B)},
      {"ne", GNNC_OF(A != B)},
      {"where", GNNC_OF(A != 0 ? B : C)},
      {"sigmoid_slope", GNNC_OF(logistic(A) * logistic(-A))},
      {"silu_slope",
       GNNC_OF(logistic(A) + chain(logistic(A) * logistic(-A), A))},
      {"gelu_slope", GNNC_OF(normalMass(A) + chain(normalDensity(A), A))},
      {"div_slope", GNNC_OF(-A / B / B)},
      {"base_slope", GNNC_OF(chain(B, std::pow(A, B - 1)))},
      {"exponent_slope",
       GNNC_OF(A == 0 ? 0 : chain(std::pow(A, B), std::log(A)))},
  };
#undef GNNC_OF
  auto Found = All.find(Name);
  return Found == All.end() ? nullptr : Found->second;
}

} // namespace gnnc::plan
