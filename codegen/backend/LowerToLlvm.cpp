#include "codegen/backend/Backend.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/Support/TargetSelect.h"

using namespace gnnc;
using namespace mlir;

void codegen::prepareBackend(MLIRContext &Context) {
  registerBuiltinDialectTranslation(Context);
  registerLLVMDialectTranslation(Context);
  registerNVVMDialectTranslation(Context);
  // Loading a dialect is not safe once other threads use the context.
  for (StringRef Name : {"nvvm", "llvm"})
    Context.getOrLoadDialect(Name);
  Context.loadDialect<cf::ControlFlowDialect>();
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
}

static LogicalResult convert(ModuleOp Module) {
  MLIRContext *Context = Module.getContext();
  LLVMTypeConverter Types(Context);
  RewritePatternSet Patterns(Context);
  populateSCFToControlFlowConversionPatterns(Patterns);
  cf::populateControlFlowToLLVMConversionPatterns(Types, Patterns);
  arith::populateArithToLLVMConversionPatterns(Types, Patterns);
  populateMathToLLVMConversionPatterns(Types, Patterns);
  ConversionConfig Config;
  Config.allowPatternRollback = false;
  return applyPartialConversion(Module, LLVMConversionTarget(*Context),
                                std::move(Patterns), Config);
}

llvm::Error codegen::lowerToLlvmDialect(ModuleOp Module) {
  if (failed(verify(Module)) || failed(convert(Module)))
    return llvm::createStringError(
        "internal error: a kernel cannot be lowered");
  return llvm::Error::success();
}
