// Runs single passes on gnn IR, for tests.

#include "passes/Passes.h"
#include "passes/Pipeline.h"
#include "runtime/support/Process.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

using namespace gnnc::gnn;

namespace {

class NamedPass
    : public mlir::PassWrapper<NamedPass, mlir::OperationPass<mlir::ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NamedPass)

  explicit NamedPass(const PassInfo &Info) : Info(Info) {}

  llvm::StringRef getArgument() const override { return Info.Name; }
  llvm::StringRef getDescription() const override { return Info.Summary; }
  void runOnOperation() override { Info.Run(getOperation()); }

private:
  const PassInfo &Info;
};

template <bool TensorCores> void assignBf16(mlir::ModuleOp Module) {
  for (FunctionOp Function : Module.getOps<FunctionOp>())
    assignPrecision(Function, mlir::BFloat16Type::get(Module.getContext()),
                    TensorCores);
}

template <void (*Pass)(FunctionOp)> void onFunctions(mlir::ModuleOp Module) {
  llvm::for_each(llvm::to_vector(Module.getOps<FunctionOp>()), Pass);
}

constexpr PassInfo TargetPasses[] = {
    {"assign-precision", "Keep activations in bf16", false, assignBf16<false>},
    {"assign-precision-for-tensor-cores", "Also multiply in bf16", false,
     assignBf16<true>},
    {"split-backward", "Cut a joint function into forward and backward", false,
     onFunctions<splitBackward>},
    {"plan-buffers", "Record how long each result lives", false,
     onFunctions<planBuffers>},
};

} // namespace

int main(int Argc, char **Argv) {
  gnnc::openStandardDescriptors();
  llvm::SmallVector<const PassInfo *> Passes(pipeline());
  llvm::append_range(Passes, llvm::make_pointer_range(TargetPasses));
  for (const PassInfo *Info : Passes)
    mlir::registerPass([Info] { return std::make_unique<NamedPass>(*Info); });
  mlir::DialectRegistry Registry;
  Registry.insert<GnnDialect>();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(Argc, Argv, "gnn dialect optimiser\n", Registry));
}
