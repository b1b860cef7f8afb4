// Products on tensor cores. Those of 16-bit operands go through `wmma`, which
// every card from V100 on has. Those in TF32 need sm_80, and go through `mma`,
// whose registers have a known layout.

#ifndef GNNC_CODEGEN_TARGET_TENSORCORES_H
#define GNNC_CODEGEN_TARGET_TENSORCORES_H

#include "codegen/target/Target.h"

namespace gnnc::codegen {

/// A whole warp multiplies, in blocks of 16 x 16 x 16. Sizes are rounded up to
/// 16, so the memory must be there, and the padding along the depth must be 0.
void emitWmma(Code &C, const Multiplication &M);
/// See Warp::storeFragments.
void storeWmma(Code &C, const Multiplication &M);

/// See Warp::multiplyTf32.
llvm::SmallVector<Val> emitTf32Product(Code &C, llvm::ArrayRef<Val> Sums,
                                       llvm::ArrayRef<Val> Lhs,
                                       llvm::ArrayRef<Val> Rhs);
Val emitTf32(Code &C, Val X, Tf32Rounding How);
Val emitTf32Switch(Code &C);

} // namespace gnnc::codegen

#endif
