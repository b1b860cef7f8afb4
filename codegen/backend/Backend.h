// From the emitted MLIR to machine code and PTX, through LLVM.

#ifndef GNNC_CODEGEN_BACKEND_BACKEND_H
#define GNNC_CODEGEN_BACKEND_BACKEND_H

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace mlir {
class MLIRContext;
class ModuleOp;
} // namespace mlir

namespace gnnc::codegen {

/// What LLVM generates code for.
struct Processor {
  std::string Triple, Name;
  /// In LLVM's spelling, with no sign.
  std::vector<std::string> Features;

  bool has(llvm::StringRef Feature) const;
};

/// `Name` is one of LLVM's x86-64 CPUs, or "native". Only features that the
/// runtime can check for are used.
llvm::Expected<Processor> findCpu(llvm::StringRef Name);
Processor findGpu(int ComputeCapability);

/// Call once before any of the functions below, which may then run in parallel.
void prepareBackend(mlir::MLIRContext &Context);

/// Rewrites `Module` in the llvm and nvvm dialects.
llvm::Error lowerToLlvmDialect(mlir::ModuleOp Module);

enum class CodeFormat : uint8_t { LlvmIr, Assembly, Object };

/// A GPU's assembly is PTX.
llvm::Expected<std::string>
generateCode(mlir::ModuleOp Module, const Processor &For, CodeFormat Format);

} // namespace gnnc::codegen

#endif
