#ifndef GNNC_RUNTIME_ABI_TIMEFUNCTION_H
#define GNNC_RUNTIME_ABI_TIMEFUNCTION_H

#include "runtime/abi/Address.h"

namespace gnnc::plan {

/// All give 0 if an operand is empty. Those from `Minus` on take two.
enum class TimeFunction : uint8_t {
  Age,
  Year,
  Month,
  Day,
  Weekday,
  Hour,
  Minus,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
  Equal,
  Unequal
};

constexpr bool isCalendarPart(TimeFunction Function) {
  return Function >= TimeFunction::Year && Function <= TimeFunction::Hour;
}

} // namespace gnnc::plan

#endif
