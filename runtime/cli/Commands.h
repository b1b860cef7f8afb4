#ifndef GNNC_RUNTIME_CLI_COMMANDS_H
#define GNNC_RUNTIME_CLI_COMMANDS_H

#include "runtime/cli/CommandLine.h"

namespace gnnc {

/// Returns the text for standard output. With several ranks, only the first has
/// any, and one that fails ends the job itself.
std::string runCommand(Arguments Given);

} // namespace gnnc

#endif
