// Takes a model from the frontend's IR to the parts of a trainer, or to any
// stage on the way.

#ifndef GNNC_CODEGEN_COMPILATION_H
#define GNNC_CODEGEN_COMPILATION_H

#include "codegen/LayerOptions.h"
#include "codegen/link/Trainer.h"
#include "runtime/abi/Model.h"

#include "mlir/IR/BuiltinOps.h"

#include <string>
#include <vector>

namespace gnnc::codegen {

struct Options {
  /// "f32", "bf16" or "f16".
  std::string Precision = "f32";
  std::string Cpu = "native";
  /// Names of optional passes.
  std::vector<std::string> Disabled;
  LayerOptions Layer;
};

/// The stages that `emitStage` knows, in order, but for the passes' own names.
llvm::ArrayRef<llvm::StringLiteral> stageNames();

/// Each of these rewrites `Model`. `Starts` is told of each stage, in words.
llvm::Expected<TrainerParts>
compile(mlir::ModuleOp Model, const plan::Model &Declared,
        const Options &Settings, llvm::function_ref<void(const char *)> Starts);
llvm::Expected<std::string> emitStage(mlir::ModuleOp Model,
                                      const plan::Model &Declared,
                                      const Options &Settings,
                                      llvm::StringRef Stage);
/// `Files` hold the model's source.
llvm::Expected<std::string> emitInterface(mlir::ModuleOp Model,
                                          const plan::Model &Declared,
                                          const Options &Settings,
                                          llvm::ArrayRef<std::string> Files);
/// Leaves the kernels as one target will run them.
llvm::Error fuseFor(bool Cuda, mlir::ModuleOp Model, const Options &Settings);

} // namespace gnnc::codegen

#endif
