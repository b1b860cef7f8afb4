// Whole files, and the bundled linker.

#ifndef GNNC_CODEGEN_LINK_FILES_H
#define GNNC_CODEGEN_LINK_FILES_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"

#include <string>
#include <vector>

namespace gnnc::codegen {

/// `What` names it in an error.
llvm::Expected<std::string> readFile(const llvm::Twine &Path,
                                     llvm::StringRef What);

/// Writes it whole or not at all. `Mode` is subject to the umask.
llvm::Error writeFile(const llvm::Twine &Path, llvm::StringRef Bytes,
                      llvm::sys::fs::perms Mode);

/// The bytes of a shared object. `Arguments` is given the paths of temporary
/// files that hold `Inputs`.
llvm::Expected<std::string> linkShared(
    llvm::ArrayRef<llvm::StringRef> Inputs,
    llvm::function_ref<std::vector<std::string>(std::vector<std::string>)>
        Arguments);

} // namespace gnnc::codegen

#endif
