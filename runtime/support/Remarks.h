// Where warnings and notes go, if not to standard error.

#ifndef GNNC_RUNTIME_SUPPORT_REMARKS_H
#define GNNC_RUNTIME_SUPPORT_REMARKS_H

#include <string>

namespace gnnc {

/// Takes a whole line, such as "warning: ...\n", on the thread that made it.
using RemarkHandler = void (*)(const std::string &Line);

/// Call it before there are other threads.
void handleRemarks(RemarkHandler With);

} // namespace gnnc

#endif
