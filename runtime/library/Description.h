#ifndef GNNC_RUNTIME_LIBRARY_DESCRIPTION_H
#define GNNC_RUNTIME_LIBRARY_DESCRIPTION_H

#include "runtime/abi/Plan.h"

namespace gnnc {

/// The sets, fields and outputs of a model, as the JSON of docs/c-api.md.
/// `Dates` says that its times count microseconds since 1970.
std::string describeInterface(const plan::Plan &Plan, bool Dates);

} // namespace gnnc

#endif
