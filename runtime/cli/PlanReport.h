#ifndef GNNC_RUNTIME_CLI_PLANREPORT_H
#define GNNC_RUNTIME_CLI_PLANREPORT_H

#include "runtime/model/Session.h"
#include "runtime/train/Settings.h"

namespace gnnc {

/// The rows, the memory and the steps of a run, found without allocating it.
/// A model with no loss is described as it predicts.
/// `Format` is "dot", "json", or anything else for text. `TraceFile` may be
/// empty.
std::string describePlan(Session &Model, const Settings &Chosen,
                         const std::string &Format,
                         const std::filesystem::path &TraceFile);

} // namespace gnnc

#endif
