// The names of the views that the runtime derives for a model's encoders. No
// program can declare one.

#ifndef GNNC_RUNTIME_ABI_ENCODEDVIEWS_H
#define GNNC_RUNTIME_ABI_ENCODEDVIEWS_H

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>

namespace gnnc::plan {

// Each follows the name of a field, or of a label's view.

/// 1 where the cell was empty, else 0.
inline constexpr const char *MissingSuffix = " (missing)";
/// The numbers less their centre, which is subtracted in 64 bits.
inline constexpr const char *CentredSuffix = " (centred)";
/// The same of sign(x) * log(1 + |x|).
inline constexpr const char *LogSuffix = " (log)";
/// For each graph, the sum of its nodes' references.
inline constexpr const char *ReferenceSuffix = " (reference)";
/// Starts the suffix of each plan::Shift.
inline constexpr const char *ShiftOpening = " (as ";

/// Otherwise 32 bits lose under 1e-6 of a number that is near the constant.
inline bool isLargeShift(std::span<const double> By) {
  return std::ranges::any_of(By, [](double N) { return std::abs(N) > 16; });
}

/// The field or view that `Name` is derived from, or else `Name`.
inline std::string_view encodedFrom(std::string_view Name) {
  for (const std::string_view Suffix :
       {MissingSuffix, CentredSuffix, LogSuffix, ReferenceSuffix})
    if (Name.ends_with(Suffix))
      return Name.substr(0, Name.size() - Suffix.size());
  return Name.substr(0, Name.find(ShiftOpening));
}

} // namespace gnnc::plan

#endif
