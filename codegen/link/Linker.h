// The bundled lld.

#ifndef GNNC_CODEGEN_LINK_LINKER_H
#define GNNC_CODEGEN_LINK_LINKER_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace gnnc::codegen {

/// The bytes of a shared object. `Arguments` is given the paths of temporary
/// files that hold `Inputs`.
llvm::Expected<std::string> linkShared(
    llvm::ArrayRef<llvm::StringRef> Inputs,
    llvm::function_ref<std::vector<std::string>(std::vector<std::string>)>
        Arguments);

} // namespace gnnc::codegen

#endif
