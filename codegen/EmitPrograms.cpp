#include "codegen/EmitPrograms.h"

#include "codegen/Formulas.h"
#include "codegen/Places.h"
#include "codegen/kernel/Arithmetic.h"
#include "codegen/kernel/Kernels.h"
#include "passes/Passes.h"
#include "passes/support/Chains.h"
#include "passes/support/OpKinds.h"
#include "passes/support/Rewriting.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using plan::BufferKind;

/// Equal for two kernels exactly if one function serves both.
static std::vector<uintptr_t> signatureOf(KernelOp Kernel) {
  std::vector<uintptr_t> Key{static_cast<uintptr_t>(Kernel.getSchedule())};
  auto Add = [&](auto Uniqued) {
    Key.push_back(reinterpret_cast<uintptr_t>(Uniqued.getAsOpaquePointer()));
  };
  Add(Kernel.getDomainAttr());
  Add(Kernel.getWalkAttr());
  Add(Kernel.getConfigAttr());
  llvm::for_each(Kernel.getOperandTypes(), Add);
  llvm::for_each(Kernel.getResultTypes(), Add);
  llvm::DenseMap<Value, size_t> Numbers;
  for (Value Argument : Kernel.getBody()->getArguments())
    Numbers.try_emplace(Argument, Numbers.size());
  for (Operation &Op : *Kernel.getBody()) {
    Add(Op.getName());
    Add(Op.getAttrDictionary());
    for (Value Operand : Op.getOperands())
      Key.push_back(Numbers.lookup(Operand));
    for (Value Result : Op.getResults()) {
      Add(Result.getType());
      Numbers.try_emplace(Result, Numbers.size());
    }
  }
  return Key;
}

static std::vector<plan::Work> arithmeticOf(KernelOp Kernel,
                                            PlanTables &Tables) {
  llvm::MapVector<SetAttr, int64_t> BySet;
  for (Operation &Op : Kernel.getBody()->without_terminator()) {
    Value Result = Op.getResult(0);
    if (llvm::isa<ProductOp, OuterSumOp>(Op))
      BySet[setOf(Op.getOperand(0))] +=
          2 * widthOf(Op.getOperand(0)) * shapeOf(Result).back();
    else if (auto Contract = llvm::dyn_cast<ContractOp>(Op))
      BySet[setOf(Result)] += 2 * multiplicationsOf(Contract);
    else if (llvm::isa<ApplyOp, MaskOp, GatherOp>(Op))
      BySet[setOf(Result)] += widthOf(Result);
    else if (walkOf(&Op) || llvm::isa<FoldOp, TotalOp>(Op))
      BySet[setOf(Op.getOperand(0))] += widthOf(Op.getOperands().back());
  }
  std::vector<plan::Work> Work;
  for (auto [Set, Operations] : BySet)
    Work.push_back({Tables.set(Set), Operations});
  return Work;
}

namespace {

/// Compiles each distinct kernel once: layers repeat, and so do programs.
class KernelLibrary {
public:
  KernelLibrary(mlir::ModuleOp Module, const Machine &On, PlanTables &Tables)
      : Module(Module), On(On), Tables(Tables) {}

  const CompiledKernel &get(KernelOp Kernel) {
    auto [Entry, New] = Known.try_emplace(signatureOf(Kernel));
    if (!New)
      return Entry->second;
    Schedule Kind = Kernel.getSchedule();
    llvm::StringRef Prefix =
        Kernel.getWalkAttr() ? "walk" : stringifySchedule(Kind);
    KernelRequest Request{Kernel,
                          (Prefix + "_" + llvm::Twine(Known.size())).str(),
                          Module, On, Tables};
    if (Kind == Schedule::Dense)
      return Entry->second =
                 On.Cuda ? callCublas(Request) : emitDenseKernel(Request);
    return Entry->second = Kind == Schedule::Rows ? emitRowsKernel(Request)
                                                  : emitElementsKernel(Request);
  }

  KernelVariants variants() const {
    KernelVariants All;
    for (const CompiledKernel &Each : llvm::make_second_range(Known))
      All[Each.Launch.Kernel] = Each.Launch.Variants;
    return All;
  }

private:
  CompiledKernel callCublas(const KernelRequest &Request) {
    KernelOp Kernel = Request.Kernel;
    Operation *Op =
        Kernel.getBody()->getTerminator()->getOperand(0).getDefiningOp();
    CompiledKernel Call;
    plan::Step &Step = Call.Launch;
    Step.Kind = llvm::isa<ProductOp>(Op) ? plan::StepKind::Product
                                         : plan::StepKind::OuterSum;
    Step.Kernel = Request.Name;
    Step.Inputs = 2;
    Step.Set = Tables.set(Kernel.getDomainAttr());
    Step.RowFactor = shapeOf(Op->getOperand(0))[0];
    Step.K = shapeOf(Op->getOperand(0))[2];
    Step.N = shapeOf(Op->getResult(0))[2];
    for (Value Operand : Op->getOperands()) {
      auto Argument = llvm::cast<mlir::BlockArgument>(withoutReshapes(Operand));
      Call.Arguments.push_back(
          {.Operand = static_cast<int>(Argument.getArgNumber())});
    }
    Call.Arguments.push_back({.Result = 0});
    return Call;
  }

  mlir::ModuleOp Module;
  const Machine &On;
  PlanTables &Tables;
  std::map<std::vector<uintptr_t>, CompiledKernel> Known;
};

class ProgramPlanner {
public:
  ProgramPlanner(KernelLibrary &Library, PlanTables &Tables, plan::Program &Out)
      : Library(Library), Tables(Tables), Out(Out) {}

  void run(ProgramOp Program) {
    Trains = hasResult(Program, ResultKind::Loss);
    for (ResultOp Result : Program.getOps<ResultOp>())
      bindDestination(Result);
    auto Kernels = llvm::to_vector(Program.getOps<KernelOp>());
    std::vector<int> LastSteps;
    for (KernelOp Kernel : Kernels) {
      addSteps(Kernel);
      LastSteps.push_back(Out.Steps.size() - 1);
    }
    LastSteps.push_back(Out.Steps.size());
    for (KernelOp Kernel : Kernels) {
      auto Ends = Kernel->getAttrOfType<mlir::DenseI64ArrayAttr>(LiveUntilAttr);
      for (auto [Result, End] :
           llvm::zip(Kernel.getResults(), Ends.asArrayRef())) {
        plan::Buffer &Buffer = Out.Buffers[bufferOf(Result)];
        Buffer.LastStep = LastSteps[End];
        bool ReadLater = static_cast<size_t>(End) == Kernels.size() ||
                         !Kernels[End].getOnce();
        if (Kernel.getOnce() && ReadLater &&
            Buffer.Kind == BufferKind::Temporary)
          Buffer.Kind = BufferKind::Invariant;
      }
    }
    for (ResultOp Result : Program.getOps<ResultOp>())
      addResult(Result);
  }

private:
  int add(plan::Buffer New) {
    New.FirstStep = New.LastStep = Out.Steps.size();
    Out.Buffers.push_back(std::move(New));
    return Out.Buffers.size() - 1;
  }

  /// Kernels write gradients and statistics straight to where they belong.
  void bindDestination(ResultOp Result) {
    ResultKind Kind = Result.getKind();
    if (Kind != ResultKind::Gradient && Kind != ResultKind::NextStatistic)
      return;
    plan::Buffer New =
        Tables.buffer(Kind == ResultKind::Gradient ? BufferKind::Gradient
                                                   : BufferKind::NextStatistic,
                      typeOf(Result.getValue()));
    New.Name = Result.getName();
    New.Place = placeOf(Result.getLoc());
    Buffers[storageOf(Result.getValue())] = add(New);
  }

  void describeComputed(Value Yielded, plan::Buffer &New) {
    New.Name = nameOf(Yielded.getLoc());
    New.Place = placeOf(Yielded.getLoc());
    auto Total = Yielded.getDefiningOp<TotalOp>();
    auto Kind = Total ? Total->getAttrOfType<mlir::StringAttr>(AcrossRanksAttr)
                      : mlir::StringAttr();
    if (!Kind)
      return;
    New.AcrossRanks =
        Kind == "loss" ? plan::RankSum::Always : plan::RankSum::IfDivided;
    New.SummedSet = Tables.set(setOf(Total.getInput()));
  }

  plan::Buffer describe(mlir::OpResult V) {
    plan::Buffer New = Tables.buffer(BufferKind::Temporary, typeOf(V));
    auto Name = [&](BufferKind Kind, llvm::StringRef Text) {
      New.Kind = Kind;
      New.Name = Text;
    };
    llvm::TypeSwitch<Operation *>(V.getOwner())
        .Case([&](FieldOp Op) { Name(BufferKind::Field, Op.getName()); })
        .Case<ParamOp, StatisticOp>(
            [&](auto Op) { Name(BufferKind::Parameter, Op.getName()); })
        .Case([&](CountOp Op) {
          Name(Op.getUnsampled() ? BufferKind::Degree : BufferKind::Count,
               Op.getMap().str());
          New.Map = Tables.map(Op.getMap());
        })
        .Case([&](InputOp Op) {
          constexpr BufferKind Kinds[] = {BufferKind::TrainMask,
                                          BufferKind::LossScale,
                                          BufferKind::RankShare};
          Name(Kinds[static_cast<size_t>(Op.getKind())],
               stringifyInputKind(Op.getKind()));
        })
        .Case([&](KernelOp) { describeComputed(yielded(V), New); });
    return New;
  }

  int bufferOf(Value V) {
    V = storageOf(V);
    if (!Buffers.contains(V))
      Buffers[V] = add(describe(llvm::cast<mlir::OpResult>(V)));
    return Buffers[V];
  }

  int bufferOf(const Argument &A, KernelOp Kernel) {
    if (A.Operand != plan::None)
      return bufferOf(Kernel.getOperand(A.Operand));
    if (A.Result != plan::None)
      return bufferOf(Kernel.getResult(A.Result));
    if (A.Own.Kind == BufferKind::Temporary)
      return add(A.Own);
    auto [Entry, New] = Structures.try_emplace(
        {A.Own.Kind, A.Own.Set, A.Own.Map, A.Own.Order, A.Own.List});
    return New ? Entry->second = add(A.Own) : Entry->second;
  }

  void addSteps(KernelOp Kernel) {
    const CompiledKernel &Compiled = Library.get(Kernel);
    plan::Step Launch = Compiled.Launch;
    Launch.Places = placesOf(Kernel);
    Launch.Once = Kernel.getOnce();
    Launch.Arithmetic = arithmeticOf(Kernel, Tables);
    for (const Argument &A : Compiled.Arguments)
      Launch.Buffers.push_back(bufferOf(A, Kernel));
    Launch.FlushesSubnormals = mayFlushSubnormals(Kernel);
    Out.Steps.push_back(Launch);
    size_t Number = Out.Steps.size() - 1;
    addSums(Kernel, Compiled, Launch);
    if (Trains)
      Out.Steps[Number].Formula =
          formulaOf(Kernel, Tables, [&](Value V) { return bufferOf(V); });
  }

  /// One step adds up all of a kernel's partial sums.
  void addSums(KernelOp Kernel, const CompiledKernel &Compiled,
               const plan::Step &Launch) {
    plan::Step Sums{.Kind = plan::StepKind::SumPartials,
                    .Kernel = Launch.Kernel + "_sum",
                    .Places = Launch.Places,
                    .Once = Launch.Once};
    for (auto [A, Partial] : llvm::zip(Compiled.Arguments, Launch.Buffers)) {
      if (A.SumsInto == plan::None)
        continue;
      Out.Buffers[Partial].LastStep = Out.Steps.size();
      Sums.Tasks = A.Own.Extent;
      Sums.Buffers.insert(Sums.Buffers.begin() + Sums.Inputs++, Partial);
      Sums.Buffers.push_back(bufferOf(Kernel.getResult(A.SumsInto)));
    }
    if (Sums.Inputs)
      Out.Steps.push_back(std::move(Sums));
  }

  void addResult(ResultOp Result) {
    static_assert(static_cast<int>(ResultKind::Output) ==
                      static_cast<int>(plan::ResultKind::Output),
                  "the two lists start alike");
    Value V = Result.getValue();
    if (Result.getKind() == ResultKind::Failures)
      Out.Requirements.push_back({Result.getName().str(),
                                  placeWithCall(Result.getLoc()), bufferOf(V)});
    if (Result.getKind() == ResultKind::Witness) {
      Out.Requirements.back().Witness = bufferOf(V);
      Out.Requirements.back().Set = Tables.set(setOf(V));
    }
    if (Result.getKind() > ResultKind::Output)
      return;
    Out.Results.push_back({static_cast<plan::ResultKind>(Result.getKind()),
                           Result.getName().str(), bufferOf(V),
                           Tables.set(setOf(V)), shapeOf(V).vec()});
  }

  KernelLibrary &Library;
  PlanTables &Tables;
  plan::Program &Out;
  bool Trains = false;
  llvm::DenseMap<Value, int> Buffers;
  std::map<std::tuple<BufferKind, int, int, int, int>, int> Structures;
};

} // namespace

EmittedKernels codegen::emitPrograms(mlir::ModuleOp Fused, const Machine &On,
                                     PlanTables &Tables,
                                     plan::Programs &Programs) {
  Code::loadDialects(*Fused.getContext());
  mlir::OwningOpRef<mlir::ModuleOp> Module =
      mlir::ModuleOp::create(mlir::UnknownLoc::get(Fused.getContext()));
  KernelLibrary Library(*Module, On, Tables);
  for (ProgramOp Program : Fused.getOps<ProgramOp>()) {
    plan::Program &Out = Programs.emplace_back();
    llvm::StringRef Name = Program.getName();
    if (Name.consume_front("sampled_"))
      Out.Mode = plan::Mode::Sampled;
    else if (Name.consume_front("sparse_"))
      Out.Mode = plan::Mode::Sparse;
    Out.Role = llvm::StringSwitch<plan::Role>(Name)
                   .Case("train", plan::Role::Train)
                   .Case("evaluate", plan::Role::Evaluate)
                   .Case("predict", plan::Role::Predict)
                   .Case("predict_in_training", plan::Role::PredictInTraining)
                   .Case("score", plan::Role::Score)
                   .Case("factors", plan::Role::Factors);
    ProgramPlanner(Library, Tables, Out).run(Program);
  }
  return {std::move(Module), Library.variants()};
}
