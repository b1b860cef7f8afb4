#include "runtime/train/Schedule.h"

#include <cmath>
#include <numbers>

namespace gnnc {

double Schedule::factorAt(int64_t Epoch, int64_t Epochs) const {
  auto Ratio = [](int64_t Part, int64_t Whole) {
    return static_cast<double>(Part) / static_cast<double>(Whole);
  };
  switch (Kind) {
  case Form::Cosine:
    if (Epoch < Span)
      return Ratio(Epoch + 1, Span);
    return (1 +
            std::cos(std::numbers::pi * Ratio(Epoch - Span, Epochs - Span))) /
           2;
  case Form::Step: {
    int64_t Steps = Epoch / Span;
    return std::pow(Factor, Steps);
  }
  case Form::Plateau:
    return std::pow(Factor, Cuts);
  case Form::Constant:
    break;
  }
  return 1;
}

void Schedule::observe(bool Improved, int64_t Elapsed) {
  if (Kind != Form::Plateau)
    return;
  Stalled = Improved ? 0 : Stalled + Elapsed;
  if (Stalled > Span) {
    Stalled = 0;
    ++Cuts;
  }
}

} // namespace gnnc
