// Puts a shared library for inference together, with no system linker.

#ifndef GNNC_CODEGEN_LINK_LIBRARY_H
#define GNNC_CODEGEN_LINK_LIBRARY_H

#include "codegen/link/Trainer.h"

namespace gnnc::codegen {

/// "DIR/NAME.h" for "DIR/libNAME.so".
std::string headerPathOf(llvm::StringRef Path);

/// For a `Path` of "DIR/libNAME.so", writes that and DIR/NAME.h, whose
/// functions start with "gnnc_NAME_". `RuntimeFolder` holds gnnc-library.o and
/// its header.
llvm::Error writeLibrary(llvm::StringRef RuntimeFolder,
                         const TrainerParts &Parts, llvm::StringRef Path);

} // namespace gnnc::codegen

#endif
