#ifndef GNNC_RUNTIME_CLI_COMMANDS_H
#define GNNC_RUNTIME_CLI_COMMANDS_H

#include "runtime/cli/CommandLine.h"
#include "runtime/cli/TrainerFile.h"

namespace gnnc {

/// Returns the text for standard output.
std::string runCommand(const TrainerFile &File, const Arguments &Given);

} // namespace gnnc

#endif
