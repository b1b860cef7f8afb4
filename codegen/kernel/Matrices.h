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

/// Asks for `Count` elements in the course of `Results` of a product's.
inline Multiplication::Fetch fetchOf(const Pointer &Start, int64_t Count,
                                     int64_t Results) {
  return {Start.Address,
          static_cast<double>(Count * Start.Element.getIntOrFloatBitWidth()) /
              8 / Results};
}

/// Multiplies with a block of the result held in registers, so each loaded
/// number is used several times.
void emitMultiplication(Target &T, const Multiplication &M);

/// Loops over `Count` rows of `Registers` each. `Load` loads one, and returns
/// the function that uses it. A GPU loads several before it uses any, and tells
/// that function whether the row is before the end; a CPU gives it null.
void forRowsInFlight(
    Target &T, Val Count, int64_t Registers,
    llvm::function_ref<std::function<void(Val Live)>(Val Row)> Load);

/// Sets `To` to the sum, in order, of `Count` rows. Of `Tasks` that share the
/// columns, this is number `Task`.
void sumRows(Target &T, const Pointer &To, const Matrix &From, Val Count,
             int64_t Columns, Val Task, int64_t Tasks);

void clear(Target &T, const Pointer &To, int64_t Size);
void addInto(Target &T, const Pointer &To, const Pointer &From, int64_t Size,
             Val Factor = {});
/// Converts to the type of `To`, after `Change` if that is given.
void copy(Target &T, const Pointer &To, const Pointer &From, int64_t Size,
          llvm::function_ref<Val(Val)> Change = nullptr);

} // namespace gnnc::codegen

#endif
