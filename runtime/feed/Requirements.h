// The conditions that a model sets on its values with `require`.

#ifndef GNNC_RUNTIME_FEED_REQUIREMENTS_H
#define GNNC_RUNTIME_FEED_REQUIREMENTS_H

#include "runtime/feed/Runner.h"

namespace gnnc {

/// Waits for the batch that ran last. Throws an Error that names a row which
/// fails, if there is one. For a sample of parts, all ranks call it at once.
void checkRequirement(const Runner &Program, const plan::Requirement &Wanted);

/// Such as " for the node `b` of `paper`", from a global id. It is empty if
/// this part lacks the row.
std::string nameRow(const Runner &Program, SetId Set, int32_t Global);

} // namespace gnnc

#endif
