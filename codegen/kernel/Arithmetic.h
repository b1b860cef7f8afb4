// The dialect's elementwise functions, on registers or on single numbers.

#ifndef GNNC_CODEGEN_KERNEL_ARITHMETIC_H
#define GNNC_CODEGEN_KERNEL_ARITHMETIC_H

#include "codegen/kernel/Frame.h"

namespace gnnc::codegen {

Val emitFunction(Target &T, gnn::Fn Function, llvm::ArrayRef<Val> In);

/// Whether a CPU may take subnormal numbers for 0 in this kernel. Matrix
/// products and attention make many, and some processors take a hundred cycles
/// over each.
bool mayFlushSubnormals(gnn::KernelOp Kernel);

/// Whether `New` replaces `Best` for a reducer that picks a term. A NaN always
/// does.
Val beats(gnn::Reducer Kind, Val New, Val Best);
/// Takes a term, or the result for other terms, into `Sum`.
Val combine(Target &T, gnn::Reducer Kind, Val Sum, Val New);

/// The part of gnncRandomBits that a row's elements share. `Id` is an i32.
Val emitRowKey(Frame &F, gnn::DrawnOpInterface Draw, Val Id);
/// The mask's value at the i32 `Element` of that row.
Val emitDraw(gnn::DrawnOpInterface Draw, Val RowKey, Val Element);
/// The global id of an edge of `complete`, as HashRows gives it.
Val emitPairId(Val OfSource, Val OfDestination);

/// The numbers of a constant, in memory.
Pointer tableOf(Target &T, gnn::ConstantOp Constant);

} // namespace gnnc::codegen

#endif
