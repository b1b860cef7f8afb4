// Replaces a program by a function of kernels. Roots.cpp and Groups.cpp decide;
// this file changes the IR.

#include "dialect/OpKinds.h"
#include "passes/Passes.h"
#include "passes/schedule/Groups.h"
#include "passes/support/Rewriting.h"

#include "mlir/IR/IRMapping.h"

using namespace gnnc;
using namespace gnnc::gnn;

namespace {

class KernelMaker {
public:
  explicit KernelMaker(ProgramOp Program)
      : Plan(formGroups(Program)), B(Program), Inputs(Plan.Groups.size()),
        Outputs(Plan.Groups.size()) {

    auto Results = llvm::to_vector(Program.getOps<ResultOp>());
    for (size_t I = 0; I < Plan.Groups.size(); ++I)
      findInputs(I);
    for (ResultOp Result : Results)
      requireInMemory(Result.getValue());

    Function = B.function(Program.getRole(), Program.getMode(),
                          Program.getSeedsAttr(), Program.getTitleAttr());
    for (bool Once : {true, false})
      for (auto [I, G] : llvm::enumerate(Plan.Groups))
        if (G.Once == Once &&
            (!Outputs[I].empty() || llvm::isa<BuildOp>(G.Ops.back())))
          makeKernel(I);
    Function.setReturned(llvm::map_to_vector(Results, [&](ResultOp Result) {
      Value V = inMemory(Result.getValue());
      return std::pair(ResultAttr::get(B.getContext(), Result.getKind(),
                                       Result.getName(), V.getType(),
                                       Result.getLoc()),
                       V);
    }));
    Program.erase();
  }

private:
  void findInputs(size_t Index) {
    auto &Ops = Plan.Groups[Index].Ops;
    auto Sorted = Ops.takeVector();
    llvm::sort(Sorted, [](Operation *A, Operation *C) {
      return A->isBeforeInBlock(C);
    });
    Ops.insert_range(Sorted);
    for (Operation *Op : Ops)
      for (Value Operand : Op->getOperands())
        if (!Ops.contains(Operand.getDefiningOp()) &&
            Inputs[Index].insert(Operand))
          requireInMemory(Operand);
  }

  void requireInMemory(Value V) {
    V = storageOf(V);
    if (!is<trait::Memory>(V.getDefiningOp()))
      Outputs[Plan.Owners.at(V.getDefiningOp())].insert(V);
  }

  /// A kernel's result, an argument, or else an op that names memory.
  Value inMemory(Value V) {
    if (Value Known = InMemory.lookupOrNull(V))
      return Known;
    Operation *Op = V.getDefiningOp();
    if (auto Argument = llvm::dyn_cast<ArgumentOpInterface>(Op)) {
      InMemory.map(V, Function.addArgument(Argument.getArgument(), V.getType(),
                                           V.getLoc()));
    } else {
      for (Value Operand : Op->getOperands())
        inMemory(Operand);
      B.clone(*Op, InMemory)->removeAttr(OnceAttr);
    }
    return InMemory.lookup(V);
  }

  void makeKernel(size_t Index) {
    const Group &G = Plan.Groups[Index];
    llvm::ArrayRef<Value> Stored = Outputs[Index].getArrayRef();
    auto Operands = llvm::map_to_vector(Inputs[Index],
                                        [&](Value V) { return inMemory(V); });
    B.setLoc(Stored.empty() ? G.Ops.back()->getLoc() : Stored.front().getLoc());
    KernelOp Kernel =
        B.kernel(G.Kind, mlir::ValueRange(Stored).getTypes(), Operands,
                 G.Domain, G.Walk, G.Once, G.ApartBecause);
    InMemory.map(Stored, Kernel.getResults());

    mlir::OpBuilder::InsertionGuard Guard(B);
    mlir::Block *Body = B.createBlock(&Kernel.getRegion());
    mlir::IRMapping Inside;
    for (Value Input : Inputs[Index])
      Inside.map(Input, Body->addArgument(Input.getType(), Input.getLoc()));
    for (Operation *Op : G.Ops)
      for (Operation *Copy = B.clone(*Op, Inside);
           llvm::StringRef Decided : {OnceAttr, FlatAttr})
        Copy->removeAttr(Decided);
    YieldOp::create(B, llvm::map_to_vector(
                           Stored, [&](Value V) { return Inside.lookup(V); }));
  }

  Grouping Plan;
  Builder B;
  FunctionOp Function;
  std::vector<llvm::SetVector<Value>> Inputs, Outputs;
  mlir::IRMapping InMemory;
};

} // namespace

void gnn::fuseKernels(ProgramOp Program) { KernelMaker Make(Program); }
