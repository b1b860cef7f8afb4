// The names of the views that the runtime derives for a model's encoders. No
// program can declare one.

#ifndef GNNC_RUNTIME_ABI_ENCODEDVIEWS_H
#define GNNC_RUNTIME_ABI_ENCODEDVIEWS_H

#include <string_view>

namespace gnnc::plan {

// Each follows the name of a field, or of a label's view.

/// 1 where the cell was empty, else 0.
inline constexpr const char *MissingSuffix = " (missing)";
/// The numbers less their centre, which is subtracted in 64 bits.
inline constexpr const char *CentredSuffix = " (centred)";
/// The same of sign(x) * log(1 + |x|).
inline constexpr const char *LogSuffix = " (log)";

/// The field or view that `Name` is derived from, or else `Name`.
inline std::string_view encodedFrom(std::string_view Name) {
  for (const std::string_view Suffix :
       {MissingSuffix, CentredSuffix, LogSuffix})
    if (Name.ends_with(Suffix))
      return Name.substr(0, Name.size() - Suffix.size());
  return Name;
}

} // namespace gnnc::plan

#endif
