#ifndef GNNC_RUNTIME_SUPPORT_PROCESS_H
#define GNNC_RUNTIME_SUPPORT_PROCESS_H

namespace gnnc {

/// Opens /dev/null on each of descriptors 0, 1 and 2 that is closed. A file
/// would otherwise take its place, and get the messages. Call it first in
/// `main`.
void openStandardDescriptors();

} // namespace gnnc

#endif
