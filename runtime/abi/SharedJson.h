// The JSON form of what both a plan and a checkpoint hold. The names are part
// of the checkpoint's format.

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

} // namespace gnnc::plan

#endif
