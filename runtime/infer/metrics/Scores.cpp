#include "runtime/infer/metrics/Scores.h"

#include "runtime/abi/Model.h"

#include <cmath>
#include <fmt/format.h>

namespace gnnc {

std::optional<double> Scores::find(std::string_view Name) const {
  const Entry *Found = plan::findNamed(Entries, Name);
  return Found ? std::optional(Found->Value) : std::nullopt;
}

std::string Scores::toJson() const {
  std::string Text;
  for (const Entry &Each : Entries)
    Text += fmt::format("{}\"{}\": {}", Text.empty() ? "" : ", ", Each.Name,
                        std::isfinite(Each.Value) ? fmt::to_string(Each.Value)
                                                  : "null");
  return "{" + Text + "}";
}

} // namespace gnnc
