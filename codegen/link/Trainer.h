// Puts a trainer together with no compiler, toolkit or system linker.

#ifndef GNNC_CODEGEN_LINK_TRAINER_H
#define GNNC_CODEGEN_LINK_TRAINER_H

#include "llvm/Support/Error.h"

#include <string>

namespace gnnc::codegen {

/// What a model adds to the runtime.
struct TrainerParts {
  std::string Plan, HostObject, Ptx;
};

/// Adds the parts, and then the trailer that says where in `Bytes` they are.
llvm::Error appendSections(std::string &Bytes, const TrainerParts &Parts);

/// Writes the executable at `Runtime` and then the parts to `Path`, whole or
/// not at all. A layer has no `Runtime`.
llvm::Error writeTrainer(llvm::StringRef Runtime, const TrainerParts &Parts,
                         llvm::StringRef Path);

} // namespace gnnc::codegen

#endif
