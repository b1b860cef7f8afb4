#include "codegen/EmitPrograms.h"

#include "codegen/Formulas.h"
#include "codegen/KernelLibrary.h"
#include "codegen/Places.h"
#include "codegen/kernel/Arithmetic.h"
#include "codegen/plan/PlanKinds.h"
#include "codegen/plan/Reach.h"
#include "dialect/OpKinds.h"
#include "passes/support/Cost.h"
#include "passes/support/Rewriting.h"
#include "runtime/abi/gnnc_abi.h"

#include "llvm/ADT/MapVector.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using plan::BufferKind;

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

class ProgramPlanner {
public:
  ProgramPlanner(FunctionOp Function, KernelLibrary &Library,
                 PlanTables &Tables, bool DefersSums, plan::Program &Out)
      : Function(Function), Library(Library), Tables(Tables),
        DefersSums(DefersSums), Out(Out) {}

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
    flushSums();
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
    } else if (V.getDefiningOp<ImagesOp>()) {
      New.Kind = BufferKind::Images;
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
    if (Sums.Once != Kernel.getOnce() ||
        llvm::any_of(Kernel.getInputs(), [&](Value V) {
          auto Known = Buffers.find(storageOf(V));
          return Known != Buffers.end() &&
                 llvm::is_contained(Sums.Buffers, Known->second);
        }))
      flushSums();
    if (Kernel.getSchedule() == Schedule::Index)
      return addIndexWork(Kernel);
    const CompiledKernel &Compiled = Library.get(Kernel);
    plan::Step Launch = Compiled.Launch;
    Launch.Places = placesOf(Kernel);
    Launch.Once = Kernel.getOnce();
    Launch.Arithmetic = arithmeticOf(Kernel, Tables);
    for (const Argument &A : Compiled.Arguments)
      Launch.Buffers.push_back(bufferOf(A, Kernel));
    Launch.FlushesSubnormals = mayFlushSubnormals(Kernel);
    if (takesWholeSets(Out.Mode))
      noteReach(Kernel, Launch);
    Out.Steps.push_back(Launch);
    size_t Number = Out.Steps.size() - 1;
    addSums(Kernel, Compiled, Launch);
    if (Function.getRole() == Role::Train)
      Out.Steps[Number].Formula =
          formulaOf(Kernel, Tables, [&](Value V) { return bufferOf(V); });
  }

  /// `addIndexSteps` later adds the structure that it reads and writes.
  void addIndexWork(KernelOp Kernel) {
    Operation &Op = *llvm::find_if(
        *Kernel.getBody(), [](Operation &Each) { return isIndexWork(&Each); });
    plan::Step Step{.Places = placesOf(Kernel), .Once = Kernel.getOnce()};
    for (auto [Operand, Part] :
         llvm::zip(Op.getOperands(),
                   std::array{&Step.Reads.Values, &Step.Reads.Cells})) {
      auto Given = llvm::cast<mlir::BlockArgument>(storageOf(Operand));
      *Part = Step.Buffers.emplace_back(
          bufferOf(Kernel.getOperand(Given.getArgNumber())));
    }
    Step.Inputs = Step.Buffers.size();
    MapAttr Groups = mapOf(&Op);
    if (auto Build = llvm::dyn_cast<BuildOp>(Op)) {
      SetAttr Set = Build.getSet();
      Step.Kind = plan::StepKind::Build;
      Step.Kernel = stringifySetKind(Set.getKind());
      Step.Set = Tables.set(Set);
      Step.Reach = Build.getReach() ? Build.getReach()->convertToDouble() : 0;
      Groups = Set.getGroups()
                   ? Set.getGroups()
                   : MapAttr::of(MapKind::Destination,
                                 llvm::cast<SetAttr>(Set.getParts()[0]));
    } else {
      Step.Kind = plan::StepKind::Rank;
      Step.Kernel = "rank";
      Step.Buffers.push_back(bufferOf(Kernel.getResult(0)));
    }
    Step.Reads.Owners = bufferOf({.Own = {.Kind = BufferKind::Index,
                                          .Name = Groups.str(),
                                          .Type = plan::ElementType::I32,
                                          .Set = Tables.set(Groups.getFrom()),
                                          .Map = Tables.map(Groups)}},
                                 Kernel);
    Out.Steps.push_back(std::move(Step));
  }

  /// `placeExchanges` later keeps the fetches that are needed.
  void noteReach(KernelOp Kernel, plan::Step &Launch) {
    for (Value Operand : readInHalo(Kernel))
      Launch.Fetches.push_back(bufferOf(Operand));
    for (mlir::OpResult Result : Kernel.getResults())
      if (MapAttr Holder = holderOf(Result))
        Out.Buffers[bufferOf(Result)].HeldBy = Tables.map(Holder);
  }

  void addSums(KernelOp Kernel, const CompiledKernel &Compiled,
               const plan::Step &Launch) {
    // Each number that waits takes one for each block of its kernel.
    constexpr int64_t MostWaiting = 1 << 17;
    for (auto [A, Partial] : llvm::zip(Compiled.Arguments, Launch.Buffers)) {
      if (A.SumsInto == plan::None)
        continue;
      if (Sums.Inputs == GNNC_MOST_PARTIAL_SUMS)
        flushSums();
      Sums.Kernel = Launch.Kernel + "_sum";
      Sums.Once = Launch.Once;
      for (const std::string &Place : Launch.Places)
        if (!llvm::is_contained(Sums.Places, Place))
          Sums.Places.push_back(Place);
      Sums.Buffers.insert(Sums.Buffers.begin() + Sums.Inputs++, Partial);
      Sums.Buffers.push_back(bufferOf(Kernel.getResult(A.SumsInto)));
    }
    int64_t Waiting = 0;
    for (BufferId Partial :
         llvm::ArrayRef(Sums.Buffers).take_front(Sums.Inputs))
      Waiting += Out.Buffers[Partial].Width;
    if (!DefersSums || Waiting >= MostWaiting)
      flushSums();
  }

  void flushSums() {
    for (BufferId Partial :
         llvm::ArrayRef(Sums.Buffers).take_front(Sums.Inputs))
      Out.Buffers[Partial].LastStep = Out.Steps.size();
    if (Sums.Inputs)
      Out.Steps.push_back(std::exchange(Sums, {.Kind = Sums.Kind}));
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
  /// A GPU adds up the sums of many kernels in one launch. On the CPU they are
  /// best read while they are in a cache.
  bool DefersSums;
  plan::Program &Out;
  /// The partial sums that have yet to be added up.
  plan::Step Sums{.Kind = plan::StepKind::SumPartials};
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
    ProgramPlanner(Function, Library, Tables, On.Cuda, Programs.emplace_back())
        .run();
  }
  return {std::move(Module), Library.variants()};
}
