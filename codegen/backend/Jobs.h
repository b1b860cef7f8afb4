// Shares LLVM's work among the machine's cores.

#ifndef GNNC_CODEGEN_BACKEND_JOBS_H
#define GNNC_CODEGEN_BACKEND_JOBS_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/ThreadPool.h"

#include <mutex>

namespace gnnc::codegen {

class Jobs {
public:
  Jobs();

  void start(std::function<llvm::Error()> Work);
  /// Waits for all, and returns their errors.
  llvm::Error finish();

private:
  std::mutex Guard;
  std::string Problems;
  llvm::DefaultThreadPool Pool;
};

/// Moves the kernels of `Whole`, each with its data, into modules of about one
/// size. How it cuts them does not depend on the machine.
std::vector<mlir::OwningOpRef<mlir::ModuleOp>>
cutIntoPieces(mlir::ModuleOp Whole);

/// One module from the PTX of such pieces.
std::string joinPtx(llvm::ArrayRef<std::string> Pieces);

} // namespace gnnc::codegen

#endif
