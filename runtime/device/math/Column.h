// Lists in a device's memory, whose length perhaps only that device knows. The
// headers of this folder need no library, so they compile for a GPU too.

#ifndef GNNC_RUNTIME_DEVICE_MATH_COLUMN_H
#define GNNC_RUNTIME_DEVICE_MATH_COLUMN_H

#include "runtime/abi/Address.h"

namespace gnnc {

/// A number of rows. With no `InUse` it is `Most`. Otherwise that is its bound,
/// and the device reads the number from memory when the work runs.
struct Count {
  int64_t Most = 0;
  const int64_t *InUse = nullptr;
  int32_t Scale = 1, Extra = 0;

  GNNC_ANY_DEVICE int64_t get() const {
    return InUse ? *InUse * Scale + Extra : Most;
  }
  /// These two are for counting work, and not for the size of a column.
  Count times(int64_t Factor) const {
    return {Most * Factor, InUse, static_cast<int32_t>(Factor)};
  }
  Count plusOne() const { return {Most + 1, InUse, 1, 1}; }
};

template <typename T> struct Column {
  T *Data = nullptr;
  Count Size;

  GNNC_ANY_DEVICE T &operator[](int64_t I) const { return Data[I]; }
  GNNC_ANY_DEVICE int64_t size() const { return Size.get(); }
  operator Column<const T>() const { return {Data, Size}; }
};

/// Row numbers, in which -1 means none.
using RowColumn = Column<const int32_t>;
/// Where each of `Size` groups starts, followed by the end of the last.
using OffsetColumn = Column<const int64_t>;
using TimeColumn = Column<const int64_t>;

template <typename T> GNNC_ANY_DEVICE T lesser(T A, T B) {
  return B < A ? B : A;
}

/// The first number from `Begin` to `End` that `IsBefore` rejects, or `End`.
template <typename F>
GNNC_ANY_DEVICE int64_t firstNot(int64_t Begin, int64_t End, F IsBefore) {
  while (Begin < End) {
    int64_t Middle = (Begin + End) >> 1;
    if (IsBefore(Middle))
      Begin = Middle + 1;
    else
      End = Middle;
  }
  return Begin;
}

template <typename T>
GNNC_ANY_DEVICE int64_t lowerBound(Column<const T> Sorted, int64_t Value) {
  return firstNot(0, Sorted.size(),
                  [=](int64_t I) { return Sorted[I] < Value; });
}

} // namespace gnnc

#endif
