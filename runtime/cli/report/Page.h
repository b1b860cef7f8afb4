#ifndef GNNC_RUNTIME_CLI_REPORT_PAGE_H
#define GNNC_RUNTIME_CLI_REPORT_PAGE_H

#include "runtime/cli/report/Run.h"

namespace gnnc::report {

/// An HTML page that has no script and loads nothing.
std::string makePage(std::span<const Run> Runs);

} // namespace gnnc::report

#endif
