#ifndef GNNC_RUNTIME_SUPPORT_INTEGERS_H
#define GNNC_RUNTIME_SUPPORT_INTEGERS_H

#include <charconv>
#include <cstdint>
#include <numeric>
#include <span>
#include <string_view>

namespace gnnc {

/// The parts of at most `Size` that `Count` things make.
constexpr int64_t divideUp(int64_t Count, int64_t Size) {
  return (Count + Size - 1) / Size;
}

constexpr int64_t productOf(std::span<const int64_t> Sizes) {
  return std::accumulate(Sizes.begin(), Sizes.end(), int64_t{1},
                         std::multiplies());
}

/// Whether all of `Text` is a number that fits `Value`.
bool parseExactly(std::string_view Text, auto &Value) {
  auto [End, Status] = std::from_chars(Text.begin(), Text.end(), Value);
  return Status == std::errc() && End == Text.end();
}

} // namespace gnnc

#endif
