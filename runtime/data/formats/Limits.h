// The documented limits on input. Each sits well above real use.

#ifndef GNNC_RUNTIME_DATA_FORMATS_LIMITS_H
#define GNNC_RUNTIME_DATA_FORMATS_LIMITS_H

#include "runtime/support/Error.h"

#include <cstdint>
#include <limits>

namespace gnnc::data {

inline constexpr size_t MaxLineBytes = size_t{16} << 20U;
inline constexpr size_t MaxColumns = size_t{1} << 18U;
inline constexpr int64_t MaxRows = std::numeric_limits<int32_t>::max();
/// The numbers in one row of a field.
inline constexpr int64_t MaxWidth = int64_t{1} << 22U;
/// A gzip file may unpack to this much, or else to `MaxPackingRatio` times its
/// size.
inline constexpr uint64_t FreelyUnpackedBytes = uint64_t{256} << 20U;
inline constexpr uint64_t MaxPackingRatio = 500;

class LimitError : public Error {
public:
  using Error::Error;
};

} // namespace gnnc::data

#endif
