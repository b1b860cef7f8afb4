// Row functions that give the rows of a set their fields, categories and times.

#ifndef GNNC_RUNTIME_DEVICE_MATH_VALUEMATH_H
#define GNNC_RUNTIME_DEVICE_MATH_VALUEMATH_H

#include "runtime/abi/TimeFunction.h"
#include "runtime/device/math/Column.h"

namespace gnnc {

/// The time of an undated row.
inline constexpr int64_t Undated = INT64_MIN;

/// A category outside `Bound`, or one that `Trained` does not mark if it is not
/// null, goes to `Unseen`.
struct TakeCategories {
  const int32_t *Values, *Rows;
  const uint8_t *Trained;
  int32_t Bound, Unseen, *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    int32_t Value = Rows[I] < 0 ? -1 : Values[Rows[I]];
    bool Stays = Value >= 0 && Value < Bound && (!Trained || Trained[Value]);
    To[I] = Stays || Rows[I] < 0 ? Value : Unseen;
  }
};

/// Gives 0 for row -1, and for all if there are no `Values`.
struct TakeBytes {
  const uint8_t *Values;
  const int32_t *Rows;
  int32_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    To[I] = Values && Rows[I] >= 0 ? Values[Rows[I]] : 0;
  }
};

/// 1 where a value is `Wanted`, else 0.
struct MarkEqual {
  const int32_t *Values;
  int32_t Wanted;
  float *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    To[I] = Values[I] == Wanted ? 1 : 0;
  }
};

/// 1 for each of `Rows` that a map sends to itself, else 0.
struct MarkFixedPoints {
  const int32_t *Map, *Rows;
  float *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    To[I] = Map[Rows[I]] == Rows[I] ? 1 : 0;
  }
};

/// The distance of two times may need all 64 bits, and is rounded only once.
GNNC_ANY_DEVICE float timeBetween(int64_t From, int64_t To, bool Dates) {
  constexpr double MicrosecondsInSecond = 1e6;
  uint64_t Distance = static_cast<uint64_t>(To) - static_cast<uint64_t>(From);
  Distance = To < From ? -Distance : Distance;
  float Size = Dates ? static_cast<float>(static_cast<double>(Distance) /
                                          MicrosecondsInSecond)
                     : static_cast<float>(Distance);
  return To < From ? -Size : Size;
}

GNNC_ANY_DEVICE int64_t floorDivide(int64_t A, int64_t B) {
  return A / B - (A % B < 0);
}

/// In UTC. A GPU has no <chrono>. Years are counted from March, so that a leap
/// day comes last in its year, its four years and its four centuries.
GNNC_ANY_DEVICE int64_t calendarPart(plan::TimeFunction Part,
                                     int64_t Microseconds) {
  constexpr int64_t Centuries4 = 146097, Century = 36524, Years4 = 1461,
                    Year = 365;
  constexpr int64_t DaysTo1970 = 719468, Thursday = 3;
  int64_t Hours = floorDivide(Microseconds, 3'600'000'000),
          Day = floorDivide(Hours, 24);
  if (Part == plan::TimeFunction::Hour)
    return Hours - 24 * Day;
  if (Part == plan::TimeFunction::Weekday)
    return Day + Thursday - 7 * floorDivide(Day + Thursday, 7);
  Day += DaysTo1970;
  auto Remove = [&](int64_t Length, int64_t Most) {
    int64_t Whole = lesser(floorDivide(Day, Length), Most);
    Day -= Whole * Length;
    return Whole;
  };
  int64_t Years = 400 * Remove(Centuries4, INT64_MAX);
  Years += 100 * Remove(Century, 3);
  Years += 4 * Remove(Years4, 24);
  Years += Remove(Year, 3);
  // From March on, every five months have 153 days.
  int64_t Month = (5 * Day + 2) / 153;
  if (Part == plan::TimeFunction::Day)
    return Day - (153 * Month + 2) / 5 + 1;
  return Part == plan::TimeFunction::Month ? (Month + 2) % 12 + 1
                                           : Years + Month / 10;
}

/// An age is the seed's time minus the row's. A calendar part's two are one.
struct ApplyToTimes {
  plan::TimeFunction Function;
  bool Dates;
  const int64_t *First, *Second;
  float *To;

  GNNC_ANY_DEVICE float apply(int64_t A, int64_t B) const {
    using enum plan::TimeFunction;
    switch (Function) {
    case Age:
    case Minus:
      return timeBetween(B, A, Dates);
    case Year:
    case Month:
    case Day:
    case Weekday:
    case Hour:
      return static_cast<float>(calendarPart(Function, A));
    case Less:
      return A < B;
    case LessOrEqual:
      return A <= B;
    case Greater:
      return A > B;
    case GreaterOrEqual:
      return A >= B;
    case Equal:
      return A == B;
    case Unequal:
      break;
    }
    return A != B;
  }

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    To[I] = First[I] == Undated || Second[I] == Undated
                ? 0
                : apply(First[I], Second[I]);
  }
};

} // namespace gnnc

#endif
