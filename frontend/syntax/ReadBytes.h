#ifndef GNNC_FRONTEND_SYNTAX_READBYTES_H
#define GNNC_FRONTEND_SYNTAX_READBYTES_H

#include <string>

namespace gnnc::frontend {

/// Reads a little over `Most` bytes of a source file at most, and returns why
/// it could not.
std::string readBytes(const std::string &Path, size_t Most, bool Imported,
                      std::string &Bytes);

} // namespace gnnc::frontend

#endif
