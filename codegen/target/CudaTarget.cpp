// A task is a sub-warp, and a register is one scalar in each of its threads.

#include "codegen/target/Target.h"
#include "codegen/target/TensorCores.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

#include <numbers>
#include <numeric>

using namespace gnnc;
using namespace gnnc::codegen;
using llvm::ArrayRef;
using llvm::SmallVector;
namespace NVVM = mlir::NVVM;

static constexpr int32_t WarpSize = 32;
/// Four f32 make the widest load, of 16 bytes.
static constexpr int32_t LongestRun = 4;
static constexpr unsigned GlobalSpace = 1, SharedSpace = 3;
/// Every card gives a block this much without being asked.
static constexpr int64_t SharedBytes = 48 << 10;

/// Enough lanes to take a row in one access each, and no more: narrow rows
/// share a warp instead of leaving it idle.
static int32_t chooseLanes(const KernelTraits &Traits) {
  if (Traits.TileRowBytes)
    return WarpSize;
  int64_t Accesses = Traits.Width / std::gcd(Traits.Width, LongestRun);
  return std::min<int64_t>(llvm::bit_ceil<uint64_t>(Accesses), WarpSize);
}

static Tuning tuneForCuda(const KernelTraits &Traits) {
  constexpr int32_t MostWarps = 4;
  int64_t RowBytes = std::max<int64_t>(Traits.TileRowBytes, 1);
  int64_t Rows =
      Traits.TensorCores || 16 * RowBytes <= SharedBytes / 2 ? 16 : 8;
  int64_t Warps = SharedBytes / (Rows * RowBytes);
  return {.TaskWork = 1,
          .MostTasks = 1 << 22,
          // Each block of a tiled product fetches the whole weight.
          .LeastGrain = Traits.TileRowBytes ? 32 * Rows : 1,
          .MostSummingTasks = 4096,
          .HubSize = 512,
          .TileRows = Rows,
          .Accumulators = 32,
          .AccumulatorsAcross = LongestRun,
          .ProductUnroll = LongestRun,
          .Lookahead = 0,
          .BlockSize = WarpSize *
                       static_cast<int32_t>(
                           Warps < 1 || Warps > MostWarps ? MostWarps : Warps)};
}

/// The threads that a multiprocessor must have room for; 512 leave each 128
/// registers. ptxas would spend more on a tiled product of narrow rows, which
/// does not need them. Left to choose, it spills a few to fit one more block.
static int32_t leastResidentThreads(const KernelTraits &Traits) {
  bool IsNarrow = Traits.Width <= LongestRun * WarpSize;
  return Traits.TileRowBytes && !Traits.TensorCores && IsNarrow ? 512 : 1;
}

namespace {

class CudaTarget : public Target {
public:
  CudaTarget(Code &C, const KernelTraits &Traits)
      : Target(C, chooseLanes(Traits), tuneForCuda(Traits)), B(C.builder()),
        LeastBlocks(
            llvm::divideCeil(leastResidentThreads(Traits), Tune.BlockSize)) {
    Thread = C.wrap(NVVM::ThreadIdXOp::create(B, B.getI32Type()));
    Val Block = C.wrap(NVVM::BlockIdXOp::create(B, B.getI32Type()));
    Lane = Thread & (Lanes - 1);
    Members = C.constant(B.getI32Type(), (uint64_t{1} << Lanes) - 1)
              << (Thread & (WarpSize - Lanes));
    Task = C.convert(Block * (Tune.BlockSize / Lanes) + Thread / Lanes,
                     B.getI64Type());
  }

  Layout layoutFor(int64_t Size) const override {
    // A short row is spread out, so that a number for each head is already in
    // the lanes that hold that head.
    if (Size <= Lanes)
      return {Size, Lanes, 1,
              Lanes / static_cast<int32_t>(llvm::bit_ceil<uint64_t>(Size))};
    int32_t Run = LongestRun;
    while (Size % Run || Size <= Run / 2 * Lanes)
      Run /= 2;
    return {Size, Lanes, Run, 1};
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

  Val permute(ArrayRef<Val> Registers, ArrayRef<Place> Places) override {
    Val Result;
    for (auto [Index, Register] : llvm::enumerate(Registers)) {
      Elements From(Lanes, Unused);
      bool Moves = false;
      for (auto [To, Source] : llvm::enumerate(Places)) {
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
             ArrayRef<Val> Run) override {
    Elements Writers = L.elementsOf(First);
    for (auto [Index, Element] : llvm::enumerate(Writers))
      Element = Index % L.Copies ? Unused : Element;
    Val Packed = narrow(C.pack(Run), Row.Element);
    auto Write = [&] {
      C.store(Packed, Row.at(Lane / L.Copies, L.Run) + int64_t{First} * Lanes);
    };
    if (llvm::is_contained(Writers, Unused))
      C.when(isUsed(Writers), Write);
    else
      Write();
  }

  Val exp(Val X) override {
    return C.math(MathFn::Exp2, X * std::numbers::log2e);
  }

  unsigned memorySpace() const override { return GlobalSpace; }

  Val tileScratch(int64_t Bytes) override {
    int64_t ForBlock = Bytes * (Tune.BlockSize / Lanes);
    if (ForBlock > SharedBytes)
      return {};
    Pointer All{C.reserve(ForBlock, SharedSpace), B.getI8Type()};
    return All.at(Thread / Lanes, Bytes).Address;
  }

  void synchronize() override {
    if (Lanes > 1)
      NVVM::SyncWarpOp::create(B, Members.Ir);
  }

  void multiplyOnTensorCores(const Multiplication &M) override {
    emitWmma(C, M);
  }

  Val task() override { return Task; }

  /// Neighbouring sub-warps then read neighbouring rows, which coalesces.
  bool interleavesTasks() const override { return true; }

  void exportKernel() override {
    C.function()->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(),
                          B.getUnitAttr());
    C.function()->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                          B.getDenseI32ArrayAttr({Tune.BlockSize, 1, 1}));
    C.function()->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                          B.getI32IntegerAttr(LeastBlocks));
  }

private:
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

  Val shuffle(Val X, const Elements &From) {
    // The upper byte keeps a shuffle within its own sub-warp.
    Val Width =
        C.constant(B.getI32Type(), (WarpSize - Lanes) << 8 | (WarpSize - 1));
    return C.wrap(NVVM::ShflOp::create(B, X.type(), Members.Ir, X.Ir,
                                       numbers(From).Ir, Width.Ir,
                                       NVVM::ShflKind::idx, mlir::UnitAttr()));
  }

  mlir::ImplicitLocOpBuilder &B;
  int32_t LeastBlocks;
  Val Thread, Lane, Members, Task;
  std::map<Elements, Val> Numbers, SafeNumbers;
};

} // namespace

std::unique_ptr<Target> codegen::createCudaTarget(Code &C,
                                                  const KernelTraits &Traits) {
  C.builder().getContext()->loadDialect<NVVM::NVVMDialect>();
  return std::make_unique<CudaTarget>(C, Traits);
}
