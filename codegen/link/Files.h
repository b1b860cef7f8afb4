// Reads and writes whole files.

#ifndef GNNC_CODEGEN_LINK_FILES_H
#define GNNC_CODEGEN_LINK_FILES_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"

#include <string>

namespace gnnc::codegen {

/// `What` names it in an error.
llvm::Expected<std::string> readFile(const llvm::Twine &Path,
                                     llvm::StringRef What);

/// Writes it whole or not at all, and keeps a link that leads to it. `Mode` is
/// subject to the umask.
llvm::Error writeFile(const llvm::Twine &Path, llvm::StringRef Bytes,
                      llvm::sys::fs::perms Mode);

} // namespace gnnc::codegen

#endif
