// When rows can be seen under a time bound.

#ifndef GNNC_RUNTIME_DATA_TIMES_H
#define GNNC_RUNTIME_DATA_TIMES_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

/// Before every row's time, after every row's, and when an undated row is seen.
inline constexpr int64_t Always = NoTime + 1;
inline constexpr int64_t Never = std::numeric_limits<int64_t>::max();
inline constexpr int64_t Now = Never - 1;

/// Seeds that are later than this see a row with that time.
constexpr int64_t seenAfter(int64_t Time) {
  return Time == NoTime ? Never : Time;
}

/// The field that dates a table's rows under the bound `Bound`: its only time,
/// or the one of that name. Null if there is none, or if `Bound` is empty.
const Field *timeField(const Table &Rows, std::string_view Bound);

/// That field's values, or none.
std::span<const int64_t> timesOf(const Table &Rows, std::string_view Bound);

/// For each row, the latest `seenAfter` of itself and, for an edge, its ends.
/// Empty if none of them has a time.
std::vector<int64_t> latestTimes(const Dataset &Data, const Table &Rows,
                                 std::string_view Bound);

/// Whether any row, of any part, has a time in this field.
inline bool hasTimes(const Field &Column) {
  return Column.LatestOfAll != NoTime ||
         std::ranges::count(*Column.Times, NoTime) < std::ssize(*Column.Times);
}

/// Whether the times are microseconds since 1970. Otherwise all are integers in
/// a unit of their own.
bool holdsDates(const Dataset &Data);

} // namespace gnnc::data

#endif
