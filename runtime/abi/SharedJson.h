// The JSON form of what both a plan and a checkpoint hold. The names are part
// of the checkpoint's format.

#ifndef GNNC_RUNTIME_ABI_SHAREDJSON_H
#define GNNC_RUNTIME_ABI_SHAREDJSON_H

#include "runtime/abi/Plan.h"

#include <nlohmann/json.hpp>

namespace gnnc::plan {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Operation, Summary, Place, Hash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setting, Key, Pattern, Value)

} // namespace gnnc::plan

#endif
