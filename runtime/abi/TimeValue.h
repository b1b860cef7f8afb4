// Floats that the runtime works out from times, in 64 bits. A program reads
// each as a field whose name says how, so no kernel ever holds a time.

#ifndef GNNC_RUNTIME_ABI_TIMEVALUE_H
#define GNNC_RUNTIME_ABI_TIMEVALUE_H

#include "runtime/abi/TimeFunction.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gnnc::plan {

/// The function's name or operator in the language.
std::string_view spellingOf(TimeFunction Function);
std::optional<TimeFunction> timeFunctionSpelled(std::string_view Text);

enum class TimeOwner : uint8_t { Own, Source, Destination };

/// A time field of the row's own table, or of the nodes at an end.
struct TimeOperand {
  std::string Field;
  TimeOwner Owner = TimeOwner::Own;
  /// Whose end: 0 for the table's edge that the row comes from, 1 for its edge
  /// in a set that is derived from that table or scores it, and so on. These
  /// differ if an edge is turned round or corrupted.
  int Depth = 0;
};

struct TimeValue {
  TimeFunction Function = TimeFunction::Age;
  std::vector<TimeOperand> Operands;
};

/// Such as `(age at)` or `(- at since[dst0])`. No program can declare one.
std::string fieldNameOf(const TimeValue &Value);
/// Nothing for any other field.
std::optional<TimeValue> timeValueNamed(std::string_view FieldName);

} // namespace gnnc::plan

#endif
