#ifndef GNNC_RUNTIME_CLI_PLANREPORT_H
#define GNNC_RUNTIME_CLI_PLANREPORT_H

#include "runtime/cli/CommandLine.h"
#include "runtime/model/Session.h"
#include "runtime/train/Settings.h"

namespace gnnc {

/// The rows, the memory and the steps of a run, found without allocating it.
/// A model with no loss is described as it predicts.
/// With `--search`, a placement file instead.
std::string describePlan(Session &Model, const Settings &Chosen,
                         const Arguments &Given);

} // namespace gnnc

#endif
