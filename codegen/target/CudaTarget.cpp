// A task is a sub-warp, and a register is one scalar in each of its threads.

#include "codegen/target/Target.h"
#include "codegen/target/TensorCores.h"
#include "runtime/abi/gnnc_abi.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

#include <numeric>

using namespace gnnc;
using namespace gnnc::codegen;
using llvm::ArrayRef;
using llvm::SmallVector;
namespace NVVM = mlir::NVVM;

static constexpr unsigned GlobalSpace = 1, SharedSpace = 3;
static constexpr Tuning ForCuda = {.TaskWork = 1,
                                   .MostTasks = 1 << 22,
                                   .Accumulators = 32,
                                   .AccumulatorsAcross = 4,
                                   .ProductUnroll = 4,
                                   .Lookahead = 0};

namespace {

class CudaTarget final : public Target, Warp {
public:
  CudaTarget(Code &C, const TaskThreads &Each)
      : Target(C, Each.Lanes, ForCuda), B(C.builder()), LongestRun(Each.Run),
        FixedThreads(Each.FixedThreads),
        SharedTaken(Each.SumsOverBlock ? BlockSumBytes : 0) {
    Thread = C.wrap(NVVM::ThreadIdXOp::create(B, B.getI32Type()));
    Val Threads = FixedThreads
                      ? C.i32(FixedThreads)
                      : C.wrap(NVVM::BlockDimXOp::create(B, B.getI32Type()));
    Val Number = C.wrap(NVVM::BlockIdXOp::create(B, B.getI32Type()));
    Val Blocks = C.wrap(NVVM::GridDimXOp::create(B, B.getI32Type()));
    Lane = Thread & (Lanes - 1);
    Members = C.constant(B.getI32Type(), (uint64_t{1} << Lanes) - 1)
              << (Thread & (WarpSize - Lanes));
    Block = C.convert(Number, B.getI64Type());
    // The shuffle tells `ptxas` that a warp's lanes agree, and so never part.
    Val InBlock =
        Lanes == WarpSize ? fromLane(Thread / Lanes, C.i32(0)) : Thread / Lanes;
    Task = C.convert(Number * (Threads / Lanes) + InBlock, B.getI64Type());
    Tasks = C.convert(Blocks * (Threads / Lanes), B.getI64Type());
  }

  Layout layoutFor(int64_t Size) const override {
    return Layout::onGpu(Size, Lanes, LongestRun);
  }

  Val spread(Val Scalar) override { return Scalar; }

  Val numbers(const Elements &Values) override {
    Val &Known = Numbers[Values];
    if (Known)
      return Known;
    Code::Outside AtEntry(C, C.entry());
    if ((Known = fromLaneBits(Values)))
      return Known;
    return Known = C.load(
               C.table(B.getI32TensorAttr(Values), GlobalSpace).at(Lane));
  }

  Val permute(ArrayRef<Val> Registers, ArrayRef<RegisterLane> Picks) override {
    Val Result;
    for (auto [Index, Register] : llvm::enumerate(Registers)) {
      Elements From(Lanes, Unused);
      bool Moves = false;
      for (auto [To, Source] : llvm::enumerate(Picks)) {
        if (Source.Register != static_cast<int32_t>(Index))
          continue;
        From[To] = Source.Lane;
        Moves |= Source.Lane != static_cast<int32_t>(To);
      }
      Val Part = Moves ? shuffle(Register, From) : Register;
      Result = Result ? C.select(isUsed(From), Part, Result) : Part;
    }
    return Result;
  }

  Val load(const Pointer &Row, const Elements &Wanted,
           LoadCache &Cache) override {
    int32_t Any = *llvm::max_element(Wanted);
    int32_t Run = std::gcd(Row.Alignment, LongestRun), First = Any;
    for (int32_t Element : Wanted) {
      if (Element == Unused)
        continue;
      Run = std::gcd(Run, Any - Element);
      First = std::min(First, Element);
    }
    // A shared value's size need not be a multiple of the run.
    while (Row.Readable && !Row.canRead(llvm::alignTo(Any + 1, Run)))
      Run /= 2;
    // Every register of a run comes from one load.
    Elements Starts = remap(Wanted, [&](int32_t E) { return E - E % Run; });
    Elements Key(Starts);
    Key.push_back(Run);
    Val &Loaded = Cache[{Row.Address.Ir.getAsOpaquePointer(), Key}];
    if (!Loaded) {
      // Rows differ only in a constant, so they share the lanes' offsets.
      First -= First % Run;
      Elements Steps =
          remap(Starts, [&](int32_t E) { return (E - First) / Run; });
      Loaded = C.load(Row.at(safeNumbers(Steps), Run) + First, Run);
    }
    return widen(C.extract(Loaded, Any % Run));
  }

  void store(const Pointer &Row, const Layout &L, int32_t First,
             ArrayRef<Val> Run, int32_t Writers) override {
    Elements Written = L.elementsOf(First);
    for (auto [Index, Element] : llvm::enumerate(Written))
      if (static_cast<int32_t>(Index) % L.Copies >= Writers)
        Element = Unused;
    Val Packed = narrow(C.pack(Run), Row.Element);
    auto Write = [&] {
      C.store(Packed, Row.at(Lane / L.Copies, L.Run) + int64_t{First} * Lanes);
    };
    if (llvm::is_contained(Written, Unused))
      C.when(isUsed(Written), Write);
    else
      Write();
  }

  unsigned memorySpace() const override { return GlobalSpace; }

  Val tileScratch(int64_t Bytes) override {
    if (SharedTaken + Bytes > SharedBytes)
      return {};
    SharedTaken += llvm::alignTo(Bytes, 64);
    return C.reserve(Bytes, SharedSpace);
  }

  void synchronize() override {
    if (Lanes > 1)
      NVVM::SyncWarpOp::create(B, Members.Ir);
  }
  void synchronizeBlock() override { NVVM::Barrier0Op::create(B); }
  Warp *warp() override { return this; }

  Val task() override { return Task; }
  Val tasks(Val) override { return Tasks; }
  Val block() override { return Block; }
  int64_t tasksInBlock() const override { return FixedThreads / Lanes; }

  void exportKernel() override {
    auto Kernel = llvm::cast<mlir::LLVM::LLVMFuncOp>(C.function());
    Kernel->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(),
                    B.getUnitAttr());
    if (Kernel.getNumArguments() - 2 > GNNC_MOST_DIRECT_BUFFERS)
      passBuffersInTable(Kernel);
  }

  Val lane() override { return Lane; }

  Val fromLane(Val X, Val From) override {
    return shuffle(X, NVVM::ShflKind::idx, From, Lanes);
  }

  Val ballot(Val Condition) override {
    return C.wrap(NVVM::VoteSyncOp::create(B, B.getI32Type(), Members.Ir,
                                           Condition.Ir,
                                           NVVM::VoteSyncKind::ballot));
  }

  /// This only ticks a profiler's counter, but `ptxas` moves nothing across it.
  /// It does move loads across a warp's barrier.
  void pinLoads() override {
    NVVM::PMEventOp::create(B, B.getI16IntegerAttr(1), mlir::IntegerAttr());
  }

  void sumOverBlock(ArrayRef<Variable> Registers) override {
    int64_t Together = BlockSumBytes / sizeof(float) / FixedThreads;
    Pointer Own = shares().at(Thread);
    for (size_t First = 0; First < Registers.size(); First += Together) {
      auto Some = Registers.drop_front(First).take_front(Together);
      for (auto [Index, Register] : llvm::enumerate(Some)) {
        Val Sum = Register.get();
        for (int32_t Distance = Lanes; Distance < WarpSize; Distance *= 2)
          Sum = Sum +
                shuffle(Sum, NVVM::ShflKind::bfly, C.i32(Distance), WarpSize);
        C.store(Sum, Own + Index * FixedThreads);
      }
      synchronizeBlock();
      C.when(Thread < Lanes, [&] {
        for (auto [Index, Register] : llvm::enumerate(Some)) {
          Pointer Row = Own + Index * FixedThreads;
          Val Sum = C.load(Row);
          for (int32_t At = WarpSize; At < FixedThreads; At += WarpSize)
            Sum = Sum + C.load(Row + At);
          Register.set(Sum);
        }
      });
      synchronizeBlock();
    }
  }

  Val arrivesLast(const Pointer &Counter, Val Count) override {
    Variable IsLast = C.variable(C.i32(0));
    synchronize();
    C.when(equal(Lane, 0), [&] { IsLast.set(arrive(Counter, Count)); });
    synchronize();
    return differs(fromLane(IsLast.get(), C.i32(0)), 0);
  }

  Val blockArrivesLast(const Pointer &Counter, Val Count) override {
    Pointer IsLast{shares().Address, B.getI32Type()};
    synchronizeBlock();
    C.when(equal(Thread, 0), [&] { C.store(arrive(Counter, Count), IsLast); });
    synchronizeBlock();
    return differs(C.load(IsLast), 0);
  }

  SmallVector<Val> multiplyTf32(ArrayRef<Val> Sums, ArrayRef<Val> Lhs,
                                ArrayRef<Val> Rhs) override {
    return emitTf32Product(C, Sums, Lhs, Rhs);
  }
  Val toTf32(Val X, Tf32Rounding How) override { return emitTf32(C, X, How); }

  Val hasTf32() override { return emitTf32Switch(C); }

  void multiplyOnTensorCores(const Multiplication &M) override {
    emitWmma(C, M);
  }
  void storeFragments(const Multiplication &M) override { storeWmma(C, M); }

private:
  Pointer shares() {
    if (!Shares.Address)
      Shares = {C.reserve(BlockSumBytes, SharedSpace), B.getF32Type()};
    return Shares;
  }

  /// For one thread, between two barriers, which extend its fences to the
  /// others. Returns an i32.
  Val arrive(const Pointer &Counter, Val Count) {
    C.fence();
    Val IsLast =
        equal(C.countUp(Counter) + 1, C.convert(Count, B.getI32Type()));
    C.when(IsLast, [&] {
      C.store(C.i32(0), Counter);
      C.fence();
    });
    return C.select(IsLast, C.i32(1), C.i32(0));
  }

  /// Each address is loaded where it is used, so that none holds a register.
  void passBuffersInTable(mlir::LLVM::LLVMFuncOp Kernel) {
    unsigned Buffers = Kernel.getNumArguments() - 2;
    mlir::Type Address = C.pointerType(GlobalSpace);
    Pointer Table{C.addParameter(Buffers, Address), Address};
    for (unsigned I = 0; I < Buffers; ++I) {
      for (mlir::OpOperand &Use :
           llvm::make_early_inc_range(C.entry()->getArgument(I).getUses())) {
        Code::Before Here(C, Use.getOwner());
        Use.set(C.load(Table + I).Ir);
      }
    }
    C.entry()->eraseArguments(0, Buffers);
    Kernel.removeArgAttrsAttr();
    Kernel.setFunctionType(mlir::LLVM::LLVMFunctionType::get(
        Kernel.getFunctionType().getReturnType(),
        llvm::to_vector(C.entry()->getArgumentTypes())));
  }

  /// The numbers as a sum of the lane's bits times constants, if they are one.
  /// Strides, repeats and butterflies all are.
  Val fromLaneBits(const Elements &Values) {
    int32_t Bits = llvm::Log2_32(Lanes);
    SmallVector<int32_t> Weights(Bits, 0);
    for (int32_t Bit = 0; Bit < Bits; ++Bit) {
      // A bit that no two used lanes differ in continues the stride below it.
      Weights[Bit] = Bit ? 2 * Weights[Bit - 1] : 0;
      for (int32_t L = 0; L < Lanes; ++L)
        if ((L >> Bit & 1) && Values[L] != Unused &&
            Values[L ^ 1 << Bit] != Unused)
          Weights[Bit] = Values[L] - Values[L ^ 1 << Bit];
    }
    std::optional<int64_t> Base;
    for (int32_t L = 0; L < Lanes; ++L) {
      int64_t Rest = Values[L];
      for (int32_t Bit = 0; Bit < Bits; ++Bit)
        Rest -= int64_t{L >> Bit & 1} * Weights[Bit];
      if (Values[L] != Unused &&
          std::exchange(Base, Rest).value_or(Rest) != Rest)
        return {};
    }
    Val Sum = C.constant(B.getI32Type(), Base.value_or(0));
    for (int32_t Low = 0, High = 1; Low < Bits; Low = High++) {
      while (High < Bits && Weights[High] == 2 * Weights[High - 1])
        ++High;
      Sum = Sum + ((Lane >> Low) & ((1 << (High - Low)) - 1)) * Weights[Low];
    }
    return Sum;
  }

  /// The numbers, with 0 in the unused lanes.
  Val safeNumbers(const Elements &Values) {
    if (!llvm::is_contained(Values, Unused))
      return numbers(Values);
    Val &Known = SafeNumbers[Values];
    Code::Outside AtEntry(C, C.entry());
    if (!Known)
      Known = C.select(isUsed(Values), numbers(Values),
                       C.constant(B.getI32Type(), 0));
    return Known;
  }

  Val isUsed(const Elements &Values) {
    uint32_t Mask = 0;
    for (auto [Index, Value] : llvm::enumerate(Values))
      Mask |= static_cast<uint32_t>(Value != Unused) << Index;
    if (llvm::isMask_32(Mask))
      return Lane < llvm::popcount(Mask);
    return differs((1 << Lane) & Mask, 0);
  }

  /// Among groups of `Group` lanes: the task's, or the whole warp's.
  Val shuffle(Val X, NVVM::ShflKind Kind, Val Where, int32_t Group) {
    // The upper byte keeps a shuffle within its group.
    Val Width = C.i32((WarpSize - Group) << 8 | (WarpSize - 1));
    Val Mask = Group == WarpSize ? C.i32(-1) : Members;
    return C.wrap(NVVM::ShflOp::create(B, X.type(), Mask.Ir, X.Ir, Where.Ir,
                                       Width.Ir, Kind, mlir::UnitAttr()));
  }

  Val shuffle(Val X, const Elements &From) {
    // A butterfly needs no register for its lanes' numbers.
    llvm::SmallDenseSet<int32_t> Flips;
    for (auto [To, Source] : llvm::enumerate(From))
      if (Source != Unused)
        Flips.insert(Source ^ static_cast<int32_t>(To));
    if (Flips.size() == 1)
      return shuffle(X, NVVM::ShflKind::bfly, C.i32(*Flips.begin()), Lanes);
    return fromLane(X, numbers(From));
  }

  mlir::ImplicitLocOpBuilder &B;
  int32_t LongestRun, FixedThreads;
  Val Thread, Lane, Members, Block, Task, Tasks;
  int64_t SharedTaken;
  Pointer Shares;
  std::map<Elements, Val> Numbers, SafeNumbers;
};

} // namespace

std::unique_ptr<Target> codegen::createCudaTarget(Code &C,
                                                  const TaskThreads &Each) {
  C.builder().getContext()->loadDialect<NVVM::NVVMDialect>();
  return std::make_unique<CudaTarget>(C, Each);
}
