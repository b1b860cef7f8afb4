// Loops over blocks of memory: matrix products, clearing, adding and copying.

#ifndef GNNC_CODEGEN_KERNEL_MATRICES_H
#define GNNC_CODEGEN_KERNEL_MATRICES_H

#include "codegen/target/Target.h"

namespace gnnc::codegen {

/// Multiplies with a block of the result held in registers, so each loaded
/// number is used several times.
void emitMultiplication(Target &T, const Multiplication &M);

void clear(Target &T, const Pointer &To, int64_t Size);
void addInto(Target &T, const Pointer &To, const Pointer &From, int64_t Size);
/// Converts to the type of `To`, after `Change` if that is given.
void copy(Target &T, const Pointer &To, const Pointer &From, int64_t Size,
          llvm::function_ref<Val(Val)> Change = nullptr);

} // namespace gnnc::codegen

#endif
