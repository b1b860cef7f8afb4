// The metrics that are taken as a loss is. Their operands are a value and its
// weight, and their results each row's weighted sum and its weight.

#ifndef GNNC_RUNTIME_ABI_MEANS_H
#define GNNC_RUNTIME_ABI_MEANS_H

#include <string_view>

namespace gnnc::plan {

// These are a metric's `Function`.

inline constexpr std::string_view NamedLoss = "loss";
/// An expression, with `better = lower`, `better = higher` or neither.
inline constexpr std::string_view FallingMean = "falling_mean",
                                  RisingMean = "rising_mean",
                                  PlainMean = "mean";

constexpr bool isMean(std::string_view Function) {
  return Function == NamedLoss || Function == FallingMean ||
         Function == RisingMean || Function == PlainMean;
}

} // namespace gnnc::plan

#endif
