// Compiles each distinct kernel once: layers repeat, and so do programs.

#ifndef GNNC_CODEGEN_KERNELLIBRARY_H
#define GNNC_CODEGEN_KERNELLIBRARY_H

#include "codegen/backend/PtxVariants.h"
#include "codegen/kernel/Kernels.h"

namespace gnnc::codegen {

class KernelLibrary {
public:
  /// Functions are added to `Module`.
  KernelLibrary(mlir::ModuleOp Module, const Machine &On, PlanTables &Tables)
      : Module(Module), On(On), Tables(Tables) {}

  const CompiledKernel &get(gnn::KernelOp Kernel);
  const KernelVariants &variants() const { return Variants; }

private:
  using Key = std::vector<uintptr_t>;

  CompiledKernel emit(gnn::KernelOp Kernel);

  mlir::ModuleOp Module;
  const Machine &On;
  PlanTables &Tables;
  std::map<Key, CompiledKernel> Kernels;
  /// How each function is launched, by its code. Kernels on different sets,
  /// such as those of two relations or two hops, mostly come out the same.
  std::map<Key, plan::Step> Functions;
  KernelVariants Variants;
};

} // namespace gnnc::codegen

#endif
