// What the runtime's JSON files share. The names of fields are part of the
// checkpoint's format.

#ifndef GNNC_RUNTIME_ABI_SHAREDJSON_H
#define GNNC_RUNTIME_ABI_SHAREDJSON_H

#include "runtime/abi/Plan.h"

#include <nlohmann/json.hpp>

namespace gnnc::plan {

// NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
template <typename T> void to_json(nlohmann::json &Json, Id<T> Value) {
  Json = Value.Number;
}
template <typename T> void from_json(const nlohmann::json &Json, Id<T> &Value) {
  Json.get_to(Value.Number);
}
// NOLINTEND(readability-identifier-naming)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Operation, Summary, Place, Hash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setting, Key, Pattern, Value)

/// Replaces what is not UTF-8, as a file's name may be.
std::string jsonText(const auto &Json, int Indent = -1) {
  return Json.dump(Indent, ' ', false,
                   nlohmann::json::error_handler_t::replace);
}

} // namespace gnnc::plan

#endif
