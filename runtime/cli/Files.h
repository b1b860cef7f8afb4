#ifndef GNNC_RUNTIME_CLI_FILES_H
#define GNNC_RUNTIME_CLI_FILES_H

#include "runtime/abi/Plan.h"
#include "runtime/cli/CommandLine.h"

namespace gnnc {

/// Each throws an Error if the command would replace a file that it reads, or
/// write one twice.
void checkFiles(const Arguments &Given, const plan::Plan &Plan);
void checkReportFiles(const Arguments &Given);

} // namespace gnnc

#endif
