#include "codegen/target/Target.h"

#include "mlir/IR/TypeUtilities.h"

using namespace gnnc::codegen;

std::unique_ptr<Target> Target::create(const Machine &M, Code &C,
                                       mlir::ModuleOp Routines,
                                       const TaskThreads &Each) {
  return M.Cuda ? createCudaTarget(C, Each) : createCpuTarget(M, C, Routines);
}

void Target::storeRow(const Pointer &Row, int64_t Size,
                      llvm::function_ref<Val(int32_t)> Get) {
  Layout L = layoutFor(Size);
  for (int32_t First = 0; First < L.registers(); First += L.Run)
    store(Row, L, First,
          llvm::map_to_vector(llvm::seq(First, First + L.Run), Get), 1);
}

Val Target::widen(Val X) {
  mlir::Builder &B = C.builder();
  mlir::Type Element = mlir::getElementTypeOrSelf(X.type());
  if (!Element.isBF16())
    return Element.isF16() ? C.convert(X, B.getF32Type()) : X;
  // A bf16 is the upper half of an f32.
  Val Bits = C.convert(C.bitcast(X, B.getI16Type()), B.getI32Type());
  return C.bitcast(Bits << 16, B.getF32Type());
}

Val Target::narrow(Val X, mlir::Type Element) {
  // Winners share a buffer with floats while a row is reduced in pieces.
  if (Element.getIntOrFloatBitWidth() == 32)
    return C.bitcast(X, Element);
  return C.convert(X, Element);
}
