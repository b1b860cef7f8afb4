#include "codegen/KernelLibrary.h"

#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;

namespace {

/// Spells IR out as numbers, which are equal only if the IR is, apart from the
/// names of the symbols that it defines, and the places.
class Fingerprint {
public:
  std::vector<uintptr_t> Numbers;

  void addUniqued(auto Uniqued) {
    Numbers.push_back(
        reinterpret_cast<uintptr_t>(Uniqued.getAsOpaquePointer()));
  }

  void add(mlir::Block &Ops) {
    llvm::for_each(Ops.getArguments(), [&](Value V) { define(V); });
    for (Operation &Op : Ops)
      add(Op);
    Numbers.push_back(0);
  }

  void add(Operation &Op) {
    addUniqued(Op.getName());
    for (mlir::NamedAttribute Each : Op.getAttrDictionary()) {
      addUniqued(Each.getName());
      auto Symbol = llvm::dyn_cast<mlir::FlatSymbolRefAttr>(Each.getValue());
      if (Symbol ? Named.contains(Symbol.getAttr().getAsOpaquePointer())
                 : Each.getName() == mlir::SymbolTable::getSymbolAttrName())
        Numbers.push_back(numberOf((Symbol ? Symbol.getAttr() : Each.getValue())
                                       .getAsOpaquePointer()));
      else
        addUniqued(Each.getValue());
    }
    Numbers.push_back(Op.getNumOperands());
    for (Value Operand : Op.getOperands())
      Numbers.push_back(numberOf(Operand.getAsOpaquePointer()));
    for (mlir::Region &Inner : Op.getRegions())
      for (mlir::Block &Ops : Inner)
        add(Ops);
    llvm::for_each(Op.getResults(), [&](Value V) { define(V); });
  }

private:
  uintptr_t numberOf(const void *Thing) {
    return Named.try_emplace(Thing, Named.size()).first->second;
  }

  void define(Value V) {
    Numbers.push_back(numberOf(V.getAsOpaquePointer()));
    addUniqued(V.getType());
  }

  llvm::DenseMap<const void *, uintptr_t> Named;
};

} // namespace

/// Equal for two kernels if one launch, but for its buffers, serves both.
static std::vector<uintptr_t> signatureOf(KernelOp Kernel, const Machine &On) {
  Fingerprint Print;
  Print.addUniqued(Kernel.getScheduleAttr());
  Print.addUniqued(Kernel.getDomainAttr());
  Print.addUniqued(Kernel.getWalkAttr());
  Print.addUniqued(Kernel.getConfigAttr());
  for (Value V : llvm::concat<Value>(Kernel.getInputs(), Kernel.getResults()))
    Print.addUniqued(V.getType());
  for (Value Operand : Kernel.getOperands())
    Print.Numbers.push_back(!On.Cuda && isWorkingMemory(Operand));
  for (mlir::OpResult V : Kernel->getResults())
    Print.Numbers.push_back(isSummedAtOnce(V));
  Print.add(*Kernel.getBody());
  return std::move(Print.Numbers);
}

static CompiledKernel callCublas(const KernelRequest &Request) {
  KernelOp Kernel = Request.Kernel;
  Operation *Op = yielded(Kernel->getResult(0)).getDefiningOp();
  auto Product = llvm::dyn_cast<ProductOp>(Op);
  CompiledKernel Call;
  plan::Step &Step = Call.Launch;
  Step.Kind = Product ? plan::StepKind::Product : plan::StepKind::OuterSum;
  Step.Kernel = Request.Name;
  Step.Inputs = 2;
  Step.Set = Request.Tables.set(Kernel.getDomainAttr());
  Step.RowFactor = shapeOf(Op->getOperand(0))[0];
  Step.K = shapeOf(Op->getOperand(0))[2];
  Step.N = shapeOf(Op->getResult(0))[2];
  Step.Transposed = Product && Product.getTransposed();
  for (Value Operand : Op->getOperands()) {
    auto Argument = llvm::cast<mlir::BlockArgument>(withoutReshapes(Operand));
    Call.Arguments.push_back(
        {.Operand = static_cast<int>(Argument.getArgNumber())});
  }
  Call.Arguments.push_back({.Result = 0});
  return Call;
}

static CompiledKernel emitKernel(const KernelRequest &Request) {
  switch (KernelOp(Request.Kernel).getSchedule()) {
  case Schedule::Dense:
    return Request.On.Cuda ? callCublas(Request) : emitDenseKernel(Request);
  case Schedule::Rows:
    return emitRowsKernel(Request);
  case Schedule::Elements:
    return emitElementsKernel(Request);
  case Schedule::Index:
    fail("the runtime's own work needs no code");
  }
  fail("an unknown schedule");
}

const CompiledKernel &KernelLibrary::get(KernelOp Kernel) {
  auto [Entry, New] = Kernels.try_emplace(signatureOf(Kernel, On));
  return New ? Entry->second = emit(Kernel) : Entry->second;
}

CompiledKernel KernelLibrary::emit(KernelOp Kernel) {
  llvm::StringRef Prefix =
      Kernel.getWalkAttr() ? "walk" : stringifySchedule(Kernel.getSchedule());
  std::string Name = (Prefix + "_" + llvm::Twine(Functions.size() + 1)).str();
  mlir::OwningOpRef<mlir::ModuleOp> Own =
      mlir::ModuleOp::create(Module.getLoc());
  CompiledKernel Compiled =
      emitKernel({Kernel, Name, *Own, Module, On, Tables});

  Fingerprint Print;
  Print.addUniqued(Kernel.getConfigAttr());
  // A call of cuBLAS has no code, and keeps a name of its own.
  Print.Numbers.push_back(Own->getBody()->empty() ? Functions.size() : 0);
  Print.add(*Own->getBody());
  plan::Step &Launch = Compiled.Launch;
  auto [Same, New] = Functions.try_emplace(std::move(Print.Numbers), Launch);
  if (New) {
    Module.getBody()->getOperations().splice(Module.getBody()->end(),
                                             Own->getBody()->getOperations());
    Variants[Name] = Launch.Variants;
  }
  Launch.Kernel = Same->second.Kernel;
  Launch.Variants = Same->second.Variants;
  return Compiled;
}
