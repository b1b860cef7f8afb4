#include "runtime/data/formats/Formulas.h"

#include <algorithm>
#include <array>

namespace gnnc::data {

/// Whether it is like -5, -.5 or -1.5e-3.
static bool isNegativeNumber(std::string_view Text) {
  auto Take = [&](std::string_view Any, size_t Most) {
    const size_t Count =
        std::min({Text.find_first_not_of(Any), Text.size(), Most});
    Text.remove_prefix(Count);
    return Count > 0;
  };
  auto TakeDigits = [&] { return Take("0123456789", Text.size()); };
  if (!Take("-", 1))
    return false;
  const bool Whole = TakeDigits();
  const bool Fraction = Take(".", 1) && TakeDigits();
  if (Take("eE", 1)) {
    Take("+-", 1);
    if (!TakeDigits())
      return false;
  }
  return (Whole || Fraction) && Text.empty();
}

bool needsEscape(std::string_view Text) {
  // East Asian spreadsheets also take the full-width signs.
  static constexpr std::array<std::string_view, 10> Starts = {
      "=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠"};
  auto Skip = [&](std::string_view Any) {
    Text.remove_prefix(std::min(Text.find_first_not_of(Any), Text.size()));
  };
  Skip({&FormulaEscape, 1});
  Skip(" \n");
  return std::ranges::any_of(
             Starts,
             [&](std::string_view Start) { return Text.starts_with(Start); }) &&
         !isNegativeNumber(Text);
}

} // namespace gnnc::data
