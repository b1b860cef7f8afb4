// Lays source text out in the one standard way.

#ifndef GNNC_FRONTEND_FORMAT_FORMAT_H
#define GNNC_FRONTEND_FORMAT_FORMAT_H

#include "llvm/Support/raw_ostream.h"

#include <optional>
#include <string>

namespace gnnc::frontend {

struct Formatted {
  std::string Text;
  bool Changed;
};

/// Sets indentation, spaces and blank lines, and keeps tokens, comments and
/// line breaks. Prints errors to `Out`, and then returns nothing.
std::optional<Formatted> formatFile(const std::string &Path,
                                    llvm::raw_ostream &Out);

} // namespace gnnc::frontend

#endif
