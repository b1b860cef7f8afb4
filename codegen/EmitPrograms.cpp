#include "codegen/EmitPrograms.h"

#include "codegen/Formulas.h"
#include "codegen/Places.h"
#include "codegen/kernel/Arithmetic.h"
#include "codegen/kernel/Kernels.h"

#include "codegen/plan/PlanKinds.h"
#include "codegen/plan/Reach.h"
#include "dialect/OpKinds.h"
#include "passes/support/Cost.h"
#include "passes/support/Rewriting.h"

#include "llvm/ADT/MapVector.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using plan::BufferKind;

/// Equal for two kernels exactly if one function serves both.
static std::vector<uintptr_t> signatureOf(KernelOp Kernel, const Machine &On) {
  std::vector<uintptr_t> Key{static_cast<uintptr_t>(Kernel.getSchedule())};
  auto Add = [&](auto Uniqued) {
    Key.push_back(reinterpret_cast<uintptr_t>(Uniqued.getAsOpaquePointer()));
  };
  Add(Kernel.getDomainAttr());
  Add(Kernel.getWalkAttr());
  Add(Kernel.getConfigAttr());
  llvm::for_each(Kernel.getOperandTypes(), Add);
  llvm::for_each(Kernel.getResultTypes(), Add);
  for (Value Operand : Kernel.getOperands())
    Key.push_back(!On.Cuda && isWorkingMemory(Operand));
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
    Cost Row = costOf(&Op);
    if (int64_t Operations = 2 * Row.MultiplyAdds + Row.Steps + Row.Fetches)
      BySet[Row.Rows] += Operations;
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
    auto [Entry, New] = Known.try_emplace(signatureOf(Kernel, On));
    if (!New)
      return Entry->second;
    llvm::StringRef Prefix =
        Kernel.getWalkAttr() ? "walk" : stringifySchedule(Kernel.getSchedule());
    return Entry->second =
               emit({Kernel, (Prefix + "_" + llvm::Twine(Known.size())).str(),
                     Module, On, Tables});
  }

  KernelVariants variants() const {
    KernelVariants All;
    for (const CompiledKernel &Each : llvm::make_second_range(Known))
      All[Each.Launch.Kernel] = Each.Launch.Variants;
    return All;
  }

private:
  CompiledKernel emit(const KernelRequest &Request) {
    switch (KernelOp(Request.Kernel).getSchedule()) {
    case Schedule::Dense:
      return On.Cuda ? callCublas(Request) : emitDenseKernel(Request);
    case Schedule::Rows:
      return emitRowsKernel(Request);
    case Schedule::Elements:
      return emitElementsKernel(Request);
    }
    fail("an unknown schedule");
  }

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
  ProgramPlanner(FunctionOp Function, KernelLibrary &Library,
                 PlanTables &Tables, plan::Program &Out)
      : Function(Function), Library(Library), Tables(Tables), Out(Out) {}

  void run() {
    Out.Role = toPlan(Function.getRole());
    Out.Mode = toPlan(Function.getMode());
    for (auto [Result, V] : Function.getReturned())
      bindDestination(Result, V);
    auto Kernels = llvm::to_vector(Function.getOps<KernelOp>());
    std::vector<int> LastSteps;
    for (KernelOp Kernel : Kernels) {
      addSteps(Kernel);
      LastSteps.push_back(Out.Steps.size() - 1);
    }
    LastSteps.push_back(Out.Steps.size());
    for (KernelOp Kernel : Kernels) {
      for (auto [Result, End] : llvm::zip(
               Kernel.getResults(), Kernel.getLiveUntilAttr().asArrayRef())) {
        plan::Buffer &Buffer = Out.Buffers[bufferOf(Result)];
        Buffer.LastStep = LastSteps[End];
        bool ReadLater = static_cast<size_t>(End) == Kernels.size() ||
                         !Kernels[End].getOnce();
        if (Kernel.getOnce() && ReadLater &&
            Buffer.Kind == BufferKind::Temporary)
          Buffer.Kind = BufferKind::Invariant;
      }
    }
    for (auto [Result, V] : Function.getReturned())
      addResult(Result, V);
  }

private:
  BufferId add(plan::Buffer New) {
    New.FirstStep = New.LastStep = Out.Steps.size();
    return Out.Buffers.add(std::move(New));
  }

  /// Kernels write such results as gradients straight to where they belong.
  void bindDestination(ResultAttr Result, Value V) {
    std::optional<BufferKind> Kind = destinationOf(Result.getKind());
    if (!Kind)
      return;
    ensure(!Buffers.contains(storageOf(V)), "a value has one destination");
    plan::Buffer New = Tables.buffer(*Kind, typeOf(V));
    describeComputed(yielded(llvm::cast<mlir::OpResult>(storageOf(V))), New);
    New.Name = Result.getName();
    New.Place = placeOf(Result.getPlace());
    Buffers[storageOf(V)] = add(New);
  }

  void describeComputed(Value Yielded, plan::Buffer &New) {
    New.Name = nameOf(Yielded.getLoc());
    New.Place = placeOf(Yielded.getLoc());
    auto Total = Yielded.getDefiningOp<TotalOp>();
    if (std::optional<RankSum> Kind =
            Total ? Total.getAcrossRanks() : std::nullopt) {
      New.AcrossRanks = toPlan(*Kind);
      New.SummedSet =
          Tables.set(Total.getDividedAs().value_or(setOf(Total.getInput())));
    }
    if (auto Picks = Yielded.getDefiningOp<ExtremumOp>();
        Picks && Yielded == Picks.getWinner())
      New.NumbersRowsOf = Tables.set(Picks.getMap().getFrom());
  }

  plan::Buffer describe(Value V) {
    plan::Buffer New = Tables.buffer(BufferKind::Temporary, typeOf(V));
    if (auto Given = llvm::dyn_cast<mlir::BlockArgument>(V)) {
      New.Kind = toPlan(Function.describe(Given).getKind());
      New.Name = Function.describe(Given).getName();
    } else if (auto Count = V.getDefiningOp<CountOp>()) {
      New.Kind = Count.getUnsampled() ? BufferKind::Degree : BufferKind::Count;
      New.Name = Count.getMap().str();
      New.Map = Tables.map(Count.getMap());
    } else {
      describeComputed(yielded(llvm::cast<mlir::OpResult>(V)), New);
    }
    return New;
  }

  BufferId bufferOf(Value V) {
    V = storageOf(V);
    if (!Buffers.contains(V))
      Buffers[V] = add(describe(V));
    return Buffers[V];
  }

  BufferId bufferOf(const Argument &A, KernelOp Kernel) {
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
    if (Function.getMode() == Mode::Whole)
      noteReach(Kernel, Launch);
    Out.Steps.push_back(Launch);
    size_t Number = Out.Steps.size() - 1;
    addSums(Kernel, Compiled, Launch);
    if (Function.getRole() == Role::Train)
      Out.Steps[Number].Formula =
          formulaOf(Kernel, Tables, [&](Value V) { return bufferOf(V); });
  }

  /// `placeExchanges` later keeps the fetches that are needed.
  void noteReach(KernelOp Kernel, plan::Step &Launch) {
    for (Value Operand : readInHalo(Kernel))
      Launch.Fetches.push_back(bufferOf(Operand));
    for (mlir::OpResult Result : Kernel.getResults())
      if (MapAttr Holder = holderOf(Result))
        Out.Buffers[bufferOf(Result)].HeldBy = Tables.map(Holder);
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

  void addResult(ResultAttr Result, Value V) {
    if (Result.getKind() == ResultKind::Failures)
      Out.Requirements.push_back({Result.getName().str(),
                                  placeWithCall(Result.getPlace()),
                                  bufferOf(V)});
    if (Result.getKind() == ResultKind::Witness) {
      ensure(!Out.Requirements.empty(), "a witness follows its failures");
      Out.Requirements.back().Witness = bufferOf(V);
      Out.Requirements.back().Set = Tables.set(setOf(V));
    }
    if (std::optional<plan::ResultKind> Kind = listedAs(Result.getKind()))
      Out.Results.push_back({*Kind, Result.getName().str(), bufferOf(V),
                             Tables.set(setOf(V)), shapeOf(V).vec()});
  }

  FunctionOp Function;
  KernelLibrary &Library;
  PlanTables &Tables;
  plan::Program &Out;
  llvm::DenseMap<Value, BufferId> Buffers;
  std::map<std::tuple<BufferKind, SetId, MapId, MapId, int>, BufferId>
      Structures;
};

} // namespace

EmittedKernels codegen::emitPrograms(mlir::ModuleOp Fused, const Machine &On,
                                     PlanTables &Tables,
                                     plan::Programs &Programs) {
  Code::loadDialects(*Fused.getContext());
  mlir::OwningOpRef<mlir::ModuleOp> Module =
      mlir::ModuleOp::create(mlir::UnknownLoc::get(Fused.getContext()));
  KernelLibrary Library(*Module, On, Tables);
  llvm::SmallDenseSet<std::pair<Role, Mode>> Seen;
  for (FunctionOp Function : Fused.getOps<FunctionOp>()) {
    ensure(Seen.insert({Function.getRole(), Function.getMode()}).second,
           "a module has one function for each role and mode");
    ProgramPlanner(Function, Library, Tables, Programs.emplace_back()).run();
  }
  return {std::move(Module), Library.variants()};
}
