#include "runtime/data/formats/Formulas.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace gnnc::data {

/// Whether it is like -5, -.5 or -1.5e-3.
static bool isNegativeNumber(std::string_view Text) {
  double Value = 0;
  return Text.starts_with('-') &&
         Text.find_first_not_of("+-.0123456789eE") == Text.npos &&
         std::from_chars(Text.begin(), Text.end(), Value).ptr == Text.end();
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
