#include "runtime/infer/metrics/Scores.h"

#include <array>
#include <charconv>
#include <cmath>

namespace gnnc {
namespace {

std::string formatNumber(double Value) {
  if (!std::isfinite(Value))
    return "null";
  // The shortest form of 100000 is 1e+05, which readers take for a real.
  if (std::abs(Value) < 1e15 && Value == std::trunc(Value))
    return std::to_string(static_cast<long long>(Value));
  std::array<char, 32> Digits{};
  return {Digits.data(),
          std::to_chars(Digits.begin(), Digits.end(), Value).ptr};
}

} // namespace

std::optional<double> Scores::find(std::string_view Name) const {
  for (const Entry &Each : Entries)
    if (Each.Name == Name)
      return Each.Value;
  return std::nullopt;
}

std::string Scores::toJson() const {
  std::string Text;
  for (const Entry &Each : Entries)
    Text += (Text.empty() ? "\"" : ", \"") + Each.Name +
            "\": " + formatNumber(Each.Value);
  return "{" + Text + "}";
}

} // namespace gnnc
