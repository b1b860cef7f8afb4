#include "codegen/backend/Backend.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace llvm;

static Expected<std::unique_ptr<TargetMachine>>
machineFor(const Processor &For) {
  Triple Name(For.Triple);
  std::string Problem;
  const Target *Found = TargetRegistry::lookupTarget(Name, Problem);
  if (!Found)
    return createStringError(Problem);
  std::string Features = join(
      map_range(For.Features, [](const std::string &F) { return "+" + F; }),
      ",");
  // A CPU's own name would bring in features that the runtime does not check.
  return std::unique_ptr<TargetMachine>(
      Found->createTargetMachine(Name, Name.isX86() ? "x86-64" : For.Name,
                                 Features, TargetOptions(), Reloc::PIC_));
}

/// Kernels arrive vectorised and blocked, so a short list of clean-ups does all
/// that -O2 would, in a fraction of the time.
static Error optimize(Module &M, TargetMachine &Machine) {
  // On a GPU, hoisting a weight out of a loop would take the registers that
  // keep many warps in flight. The emitter has hoisted what is worth it.
  std::string Hoist = M.getTargetTriple().isX86() ? ",licm" : "";
  std::string Pipeline =
      "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
      "loop-mssa(loop-rotate" +
      Hoist + "),early-cse<memssa>,adce,simplifycfg),function-attrs";
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Calls;
  ModuleAnalysisManager Modules;
  PassBuilder Builder(&Machine);
  Builder.registerModuleAnalyses(Modules);
  Builder.registerCGSCCAnalyses(Calls);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerLoopAnalyses(Loops);
  Builder.crossRegisterProxies(Loops, Functions, Calls, Modules);
  ModulePassManager Passes;
  if (Error Problem = Builder.parsePassPipeline(Passes, Pipeline))
    return Problem;
  Passes.run(M, Modules);
  return Error::success();
}

Expected<std::string> codegen::generateCode(mlir::ModuleOp Kernels,
                                            const Processor &For,
                                            CodeFormat Format) {
  auto Machine = machineFor(For);
  if (!Machine)
    return Machine.takeError();
  LLVMContext Context;
  std::unique_ptr<Module> M =
      mlir::translateModuleToLLVMIR(Kernels, Context, "kernels");
  if (!M)
    return createStringError("internal error: a kernel cannot be translated");
  M->setTargetTriple((*Machine)->getTargetTriple());
  M->setDataLayout((*Machine)->createDataLayout());
  for (Function &F : *M) {
    F.setDoesNotThrow();
    if (M->getTargetTriple().isX86() && !F.isDeclaration()) {
      F.addFnAttr("tune-cpu", For.Name);
      F.addFnAttr("prefer-vector-width", "512");
    }
  }
  if (Error Problem = optimize(*M, **Machine))
    return Problem;

  SmallString<0> Bytes;
  raw_svector_ostream Out(Bytes);
  legacy::PassManager Passes;
  if (Format == CodeFormat::LlvmIr)
    Out << *M;
  else if ((*Machine)->addPassesToEmitFile(Passes, Out, nullptr,
                                           Format == CodeFormat::Object
                                               ? CodeGenFileType::ObjectFile
                                               : CodeGenFileType::AssemblyFile))
    return createStringError("LLVM cannot generate code for " + For.Triple);
  Passes.run(*M);
  return std::string(Bytes);
}
