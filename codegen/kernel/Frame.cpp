#include "codegen/kernel/Frame.h"

#include "dialect/OpKinds.h"
#include "runtime/abi/gnnc_abi.h"

#include "llvm/ADT/ScopeExit.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using plan::BufferKind;

bool codegen::isWorkingMemory(Value V) {
  auto Writer = storageOf(V).getDefiningOp<KernelOp>();
  return Writer &&
         !llvm::is_contained(
             llvm::map_range(Writer->getBlock()->getTerminator()->getOperands(),
                             storageOf),
             storageOf(V));
}

bool codegen::isSummedAtOnce(mlir::OpResult Total) {
  auto Kernel = llvm::cast<KernelOp>(Total.getOwner());
  if (Kernel.getConfigAttr().getVariants().empty() || Kernel.getWalkAttr() ||
      Kernel.getSchedule() != Schedule::Rows ||
      !yielded(Total).getDefiningOp<TotalOp>())
    return false;
  llvm::SmallVector<Operation *> Users(Total.getUsers());
  for (size_t I = 0; I < Users.size(); ++I)
    if (is<trait::SharesMemory>(Users[I]))
      llvm::append_range(Users, Users[I]->getUsers());
  return Kernel.getOnce() || llvm::any_of(Users, llvm::IsaPred<KernelOp>);
}

static TaskThreads threadsOfTasks(KernelOp Kernel) {
  ConfigAttr Config = Kernel.getConfigAttr();
  TaskThreads Task{static_cast<int32_t>(Config.getLanes()),
                   static_cast<int32_t>(Config.getRun())};
  if (!Config.getVariants().empty() && Kernel.usesBlocks())
    Task.FixedThreads = Config.getVariants().front().getThreads();
  Task.SumsOverBlock = !Kernel.getOps<TotalOp>().empty();
  return Task;
}

Frame::Frame(mlir::ModuleOp Module, mlir::ModuleOp Routines,
             llvm::StringRef Name, KernelOp Kernel, const Machine &M,
             PlanTables &Tables)
    : Kernel(Kernel), Tables(Tables), Routines(Routines), C(Module, Name),
      Tasks(C.addParameter(0, C.builder().getI64Type())),
      Round(C.addParameter(1, C.builder().getI64Type())),
      T(Target::create(M, C, Routines, threadsOfTasks(Kernel))) {
  Compiled.Launch.Kernel = Name;
  Compiled.Launch.Lanes = M.Cuda ? T->lanes() : 1;
  for (auto [I, Each] : llvm::enumerate(config().getVariants()))
    Compiled.Launch.Variants.push_back(
        {I ? (Name + "_v" + llvm::Twine(I)).str() : Name.str(),
         static_cast<int>(Each.getThreads()),
         static_cast<int>(Each.getRegisters())});
  // A CPU prefetches across rows, so it needs them in order.
  if (MapAttr Walk = Kernel.getWalkAttr())
    List = Tables.list({.Map = Tables.map(Walk),
                        .ShortestItem = config().getShortestItem(),
                        .LongestItem = config().getLongestItem(),
                        .LongestFirst = M.Cuda});
}

mlir::ValueRange Frame::results() const {
  return kernel().getBody()->getTerminator()->getOperands();
}

int Frame::resultNumber(Value Yielded) const {
  mlir::ValueRange All = results();
  return llvm::find(All, Yielded) - All.begin();
}

Pointer Frame::add(Argument New, mlir::Type Element, bool Written) {
  auto &List = Compiled.Arguments;
  size_t Position = Written ? List.size() : Compiled.Launch.Inputs++;
  List.insert(List.begin() + Position, std::move(New));
  return {C.addParameter(Position, C.pointerType(T->memorySpace())), Element,
          GNNC_BUFFER_ALIGNMENT * 8 / Element.getIntOrFloatBitWidth()};
}

Pointer Frame::input(Value V) {
  int Number = llvm::cast<mlir::BlockArgument>(V).getArgNumber();
  Pointer &Known = Inputs[V];
  if (!Known.Address) {
    Value Operand = Kernel.getOperand(Number);
    Known = add({.Operand = Number}, typeOf(Operand).getElementType(), false);
    Known.Padded = !T->warp() && isWorkingMemory(Operand);
  }
  return Current.startIn(Known, V);
}

Pointer Frame::output(Value Yielded) {
  int Number = resultNumber(Yielded);
  Pointer &Known = Outputs[Yielded];
  if (!Known.Address)
    Known = add({.Result = Number},
                typeOf(Kernel.getResult(Number)).getElementType(), true);
  return Current.startIn(Known, Yielded);
}

Pointer Frame::forEachBlock(llvm::StringRef Name, int64_t Width, int SumsInto) {
  return add({.Own = {.Name = Name.str(), .Extent = Blocks, .Width = Width},
              .SumsInto = SumsInto},
             C.builder().getF32Type(), true);
}

Pointer Frame::partialSums(Value Yielded) {
  Pointer &Known = Partials[Yielded];
  if (!Known.Address) {
    int Number = resultNumber(Yielded);
    Known = forEachBlock("partial sums", widthOf(Yielded),
                         isSummedAtOnce(Kernel->getResult(Number)) ? plan::None
                                                                   : Number);
    Compiled.Arguments.back().Own.IsPartialSum = true;
  }
  return Known;
}

Pointer Frame::partialSum(Value Yielded) {
  return partialSums(Yielded).at(T->block(), widthOf(Yielded));
}

Pointer Frame::pieces(int64_t Width) {
  return add(
      {.Own = {.Name = "pieces of long rows", .List = List, .Width = Width}},
      C.builder().getF32Type(), true);
}

Val Frame::scratch(int64_t Bytes) {
  if (Val Fast = T->tileScratch(Bytes))
    return Fast;
  Bytes += T->warp() ? 0 : ScratchPadding;
  int64_t Width = llvm::alignTo(Bytes, GNNC_BUFFER_ALIGNMENT) / sizeof(float);
  return forEachBlock("tiles", Width).at(T->block(), Width).Address;
}

Pointer Frame::structure(BufferKind Kind, SetAttr Set, MapAttr Map,
                         MapAttr Order, mlir::Type Element) {
  plan::Buffer Own{.Kind = Kind,
                   .Name = Map   ? Map.str()
                           : Set ? Set.str()
                                 : "random key",
                   .Type = Element.isInteger(64) ? plan::ElementType::I64
                                                 : plan::ElementType::I32,
                   .Set = Tables.set(Set),
                   .Width = Kind == BufferKind::RandomKey ? 2 : 1,
                   .Map = Tables.map(Map),
                   .Order = Tables.map(Order)};
  if (Kind == BufferKind::WorkList) {
    Own.List = List;
    Own.Width = sizeof(GnncWorkItem) / sizeof(int32_t);
  }
  Pointer &Known = Structures[{Kind, Own.Set, Own.Map, Own.Order}];
  if (!Known.Address)
    Known = add({.Own = Own}, Element, false);
  return Known;
}

Pointer Frame::indices(MapAttr Map, MapAttr Order) {
  return structure(BufferKind::Index, Map.getFrom(), Map,
                   Order && !Order.isSorted() ? Order : MapAttr(),
                   C.builder().getI32Type());
}

Pointer Frame::offsets(MapAttr Map) {
  return structure(BufferKind::Offsets, Map.getTo(), Map, {},
                   C.builder().getI64Type());
}

Pointer Frame::workList() {
  return structure(BufferKind::WorkList, {}, Kernel.getWalkAttr(), {},
                   C.builder().getI32Type());
}

Pointer Frame::randomKey() {
  return structure(BufferKind::RandomKey, {}, {}, {}, C.builder().getI32Type());
}

Val Frame::rowCount(SetAttr Set) {
  if (!Set || Set.getKind() == SetKind::Range)
    return C.i64(Set ? Set.getSize() : 1);
  return C.load(
      structure(BufferKind::RowCount, Set, {}, {}, C.builder().getI64Type()));
}

Val Frame::toRow(Val Index, MapAttr Map) {
  if (Map.isPartial())
    Index = C.max(Index, C.constant(Index.type(), 0));
  return C.convert(Index, C.builder().getI64Type());
}

static constexpr int64_t MostPrivateBytes = 32 << 20;

void Frame::limitCpuTasks(plan::Extent &Count, int64_t Work,
                          int64_t PrivateBytes) {
  constexpr int64_t MostSummingTasks = 128;
  MapAttr Walk = Kernel.getWalkAttr();
  // A walk counts its edges too, and a row has several.
  if (Walk) {
    Count.Sets.push_back(Tables.set(Walk.getFrom()));
    Count.Grain = std::max<int64_t>(Count.Grain, 8);
  }
  // Clearing and merging a task's sums should be a small part of its work.
  if (PrivateBytes) {
    Count.Grain = std::max<int64_t>(Count.Grain,
                                    32 * PrivateBytes / Work + (Walk ? 64 : 8));
    Count.Limit = std::clamp<int64_t>(MostPrivateBytes / PrivateBytes, 1,
                                      MostSummingTasks);
  }
}

void Frame::limitCudaTasks(plan::Extent &Count, int64_t PrivateBytes) {
  // Enough blocks to fill a large card, and for a walk, whose items differ, to
  // fill it several times. Each adds a row to the partial sums.
  constexpr int64_t ToFill = MostSummingBlocks, ToBalance = 4224,
                    UsualBytes = 4 << 20;
  if (Kernel.getWalkAttr()) {
    Count.Sets.clear();
    Count.List = List;
  } else {
    Count.Grain = config().getTile();
  }
  if (!PrivateBytes)
    return;
  int64_t Most = std::clamp(UsualBytes / PrivateBytes,
                            ToFill / (Kernel.getWalkAttr() ? 2 : 4),
                            Kernel.getWalkAttr() ? ToBalance : ToFill);
  Count.Limit =
      T->tasksInBlock() *
      std::clamp<int64_t>(2 * MostPrivateBytes / PrivateBytes, 1, Most);
}

void Frame::planTasks(int64_t Scale, int64_t Work, int64_t PrivateBytes) {
  plan::Extent Count{.Scale = Scale,
                     .Grain = std::max<int64_t>(T->tuning().TaskWork / Work, 1),
                     .Limit = T->tuning().MostTasks};
  if (SetAttr Domain = Kernel.getDomainAttr())
    Count.Sets = {Tables.set(Domain)};
  else
    Count.Constant = Scale;
  if (T->warp())
    limitCudaTasks(Count, PrivateBytes);
  else
    limitCpuTasks(Count, Work, PrivateBytes);
  Blocks = Compiled.Launch.Tasks = Tables.extent(Count);
  if (T->tasksInBlock() > 1) {
    Count.Grain *= T->tasksInBlock();
    Count.Limit = llvm::divideCeil(Count.Limit, T->tasksInBlock());
    Blocks = Tables.extent(Count);
  }
}

void Frame::planTasks(int64_t Count) {
  Blocks = Compiled.Launch.Tasks =
      Tables.extent({.Constant = Count, .Limit = Count});
}

void Frame::planMerges(int64_t TasksForEach, bool AtOnce) {
  Compiled.Launch.MergesAtOnce = AtOnce;
  Compiled.Launch.List = List;
  Compiled.Launch.MergeTasks = TasksForEach;
}

void Frame::forStrips(int64_t Width, llvm::function_ref<void()> Body) {
  if (!Width) {
    Body();
    return;
  }
  llvm::scope_exit Restore([&] { Current = {}; });
  Val Whole = C.i64(Width / Strip::FullSize);
  C.loop(C.i64(0), Whole, [&](Val Index) {
    Current = {Width, Strip::FullSize, Index};
    Body();
  });
  Current = {Width, Width % Strip::FullSize, Whole};
  if (Current.Size)
    Body();
}

std::pair<Val, Val> Frame::rangeOf(Val Count, int64_t Unit) {
  Val Units = (Count + (Unit - 1)) / Unit;
  auto Start = [&](Val Task) {
    return C.min(Units * Task / tasks() * Unit, Count);
  };
  return {Start(T->task()), Start(T->task() + 1)};
}

void Frame::forShareOf(Val Count, llvm::function_ref<void(Val)> Body) {
  // Neighbouring sub-warps then read neighbouring rows, which coalesces.
  if (T->warp()) {
    C.rolledLoop(T->task(), Count, tasks(), Body);
    return;
  }
  auto [Begin, End] = rangeOf(Count);
  C.loop(Begin, End, Body);
}

CompiledKernel Frame::finish() {
  C.finish();
  T->exportKernel();
  return std::move(Compiled);
}
