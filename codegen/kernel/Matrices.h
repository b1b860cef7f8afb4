// Loops over blocks of memory: matrix products, clearing, adding and copying.

#ifndef GNNC_CODEGEN_KERNEL_MATRICES_H
#define GNNC_CODEGEN_KERNEL_MATRICES_H

#include "codegen/target/Target.h"

namespace gnnc::codegen {

/// Calls `Body(Index, Unit, Size)` for blocks that start at `Index * Unit`:
/// whole ones in a loop, and then the rest.
void forBlocks(Code &C, int64_t Size, int64_t Block,
               llvm::function_ref<void(Val, int64_t, int64_t)> Body);

/// The columns that emitMultiplication takes at a time.
int64_t panelWidth(const Target &T);

/// Multiplies with a block of the result held in registers, so each loaded
/// number is used several times.
void emitMultiplication(Target &T, const Multiplication &M);

void clear(Target &T, const Pointer &To, int64_t Size);
void addInto(Target &T, const Pointer &To, const Pointer &From, int64_t Size,
             Val Factor = {});
/// Converts to the type of `To`, after `Change` if that is given.
void copy(Target &T, const Pointer &To, const Pointer &From, int64_t Size,
          llvm::function_ref<Val(Val)> Change = nullptr);

} // namespace gnnc::codegen

#endif
