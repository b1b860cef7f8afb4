// Writes the function for a kernel op, by its schedule.

#ifndef GNNC_CODEGEN_KERNEL_KERNELS_H
#define GNNC_CODEGEN_KERNEL_KERNELS_H

#include "codegen/kernel/Frame.h"

namespace gnnc::codegen {

struct KernelRequest {
  gnn::KernelOp Kernel;
  /// The function's name, and the module that it is added to. Routines that
  /// kernels share go to the second.
  std::string Name;
  mlir::ModuleOp Module, Routines;
  const Machine &On;
  PlanTables &Tables;

  Frame frame() const { return {Module, Routines, Name, Kernel, On, Tables}; }
};

CompiledKernel emitRowsKernel(const KernelRequest &Request);
CompiledKernel emitElementsKernel(const KernelRequest &Request);
/// For the CPU. On CUDA, the runtime calls cuBLAS.
CompiledKernel emitDenseKernel(const KernelRequest &Request);

} // namespace gnnc::codegen

#endif
