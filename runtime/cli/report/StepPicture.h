#ifndef GNNC_RUNTIME_CLI_REPORT_STEPPICTURE_H
#define GNNC_RUNTIME_CLI_REPORT_STEPPICTURE_H

#include "runtime/cli/report/Run.h"

namespace gnnc::report {

/// One row for each stage, in order, beside lines from each to those that need
/// it.
std::string drawStep(std::span<const Stage> Step);

} // namespace gnnc::report

#endif
