#ifndef GNNC_RUNTIME_REPORT_PAGE_H
#define GNNC_RUNTIME_REPORT_PAGE_H

#include "runtime/report/Run.h"

namespace gnnc::report {

/// An HTML page that has no script and loads nothing.
std::string makePage(std::span<const Run> Runs);

} // namespace gnnc::report

#endif
