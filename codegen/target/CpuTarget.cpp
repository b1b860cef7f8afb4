// A task is a call on one thread, and a register is a SIMD vector.

#include "codegen/target/Target.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <numeric>

using namespace gnnc;
using namespace gnnc::codegen;
using llvm::ArrayRef;
using llvm::SmallVector;

static Tuning tuneForCpu(const Machine &M) {
  // AVX-512 has 32 registers and AVX2 has 16. The rest hold operands.
  bool Wide = M.VectorLanes == 16;
  return {.TaskWork = 1 << 17,
          .MostTasks = 1024,
          .Accumulators = Wide ? 24 : 12,
          .AccumulatorsAcross = Wide ? 4 : 2,
          .ProductUnroll = 4,
          .Lookahead = 6};
}

namespace {

class CpuTarget : public Target {
public:
  CpuTarget(const Machine &M, Code &C, mlir::ModuleOp Routines, Val Task)
      : Target(C, M.VectorLanes, tuneForCpu(M)), On(M), Routines(Routines),
        Task(Task) {}

  Layout layoutFor(int64_t Size) const override {
    // A single number is nearly always about to scale a row.
    return {Size, Lanes, 1, Size == 1 ? Lanes : 1};
  }

  Val spread(Val Scalar) override { return C.splat(Scalar, Lanes); }

  Val numbers(const Elements &Values) override {
    return C.constant(C.builder().getI32VectorAttr(Values));
  }

  Val permute(ArrayRef<Val> Registers, ArrayRef<RegisterLane> Picks) override {
    // A shuffle takes two vectors, so each further one is merged in by another.
    Val Result = Registers.front();
    Elements From(Lanes, Unused);
    for (auto [Index, Register] : llvm::enumerate(Registers)) {
      for (auto [Lane, Source] : llvm::enumerate(Picks))
        if (Source.Register == static_cast<int32_t>(Index))
          From[Lane] = Source.Lane + (Index ? Lanes : 0);
      if (Index == 0 && Registers.size() > 1)
        continue;
      Result = shuffle(Result, Register, From);
      for (auto [Lane, Source] : llvm::enumerate(From))
        Source = Source == Unused ? Unused : Lane;
    }
    return Result;
  }

  Val load(const Pointer &Row, const Elements &Wanted,
           LoadCache &Cache) override {
    Elements Sorted(Wanted);
    llvm::erase(Sorted, Unused);
    llvm::sort(Sorted);
    if (Sorted.front() == Sorted.back())
      return spread(widen(C.load(Row + Sorted.front())));

    // Cover the elements with windows, and pick each lane from its window.
    SmallVector<Val> Windows;
    SmallVector<RegisterLane> Picks(Lanes);
    for (auto *Next = Sorted.begin(); Next != Sorted.end();) {
      int32_t Start = *Next;
      Next = std::lower_bound(Next, Sorted.end(), Start + Lanes);
      for (auto [Element, Source] : llvm::zip(Wanted, Picks))
        if (Element >= Start && Element < Start + Lanes)
          Source = {static_cast<int32_t>(Windows.size()), Element - Start};
      Windows.push_back(window(Row, Start, Next[-1] - Start + 1, Cache));
    }
    return permute(Windows, Picks);
  }

  void store(const Pointer &Row, const Layout &L, int32_t First,
             ArrayRef<Val> Run, int32_t) override {
    // A tail goes in pieces of 8, 4, 2 and 1: masked stores are slow on AMD's
    // AVX2, and 16-bit elements have none there.
    Val X = narrow(Run.front(), Row.Element);
    int64_t Start = int64_t{First} * Lanes;
    int32_t Count = std::min<int64_t>(Lanes, L.Size - Start);
    for (int32_t Done = 0; Done < Count;) {
      int32_t Piece = llvm::bit_floor<uint32_t>(Count - Done);
      C.store(C.shuffle(X, X, llvm::to_vector(llvm::seq(Done, Done + Piece))),
              Row + (Start + Done));
      Done += Piece;
    }
  }

  /// A bf16 comes as an i16. LLVM would widen one that outlives its block, and
  /// round it again with a call to a library that kernels do not have.
  Val narrow(Val X, mlir::Type Element) override {
    mlir::Builder &B = C.builder();
    if (!Element.isBF16())
      return Target::narrow(X, Element);
    if (On.HasBf16 && llvm::isa<mlir::VectorType>(X.type()))
      return C.bitcast(Target::narrow(X, Element), B.getI16Type());
    // Round to nearest even, without that call.
    Val Bits = C.bitcast(X, B.getI32Type());
    Val Rounded = Bits + 0x7fff + ((Bits >> 16) & 1);
    Bits = C.select(differs(X, X), Bits | 0x400000, Rounded);
    return C.convert(Bits >> 16, B.getI16Type());
  }

  Val tileScratch(int64_t Bytes) override {
    return Bytes > MostOnStack ? Val() : C.reserve(Bytes + ScratchPadding);
  }

  Val task() override { return Task; }

  void
  callRoutine(llvm::StringRef Name, ArrayRef<Val> Arguments,
              llvm::function_ref<void(Target &, ArrayRef<Val>)> Body) override {
    auto Routine = Routines.lookupSymbol<mlir::LLVM::LLVMFuncOp>(Name);
    if (!Routine) {
      Code Own(Routines, Name);
      SmallVector<Val> Parameters;
      for (Val Given : Arguments)
        Parameters.push_back(Own.addParameter(Parameters.size(), Given.type()));
      CpuTarget Inner(On, Own, Routines, {});
      Body(Inner, Parameters);
      Own.finish();
      Routine = llvm::cast<mlir::LLVM::LLVMFuncOp>(Own.function());
      Routine.setLinkage(mlir::LLVM::Linkage::Internal);
    }
    mlir::LLVM::CallOp::create(
        C.builder(), Routine,
        llvm::map_to_vector(Arguments, [](Val X) { return X.Ir; }));
  }

  /// Adds the GnncKernel that unpacks the arguments.
  void exportKernel() override {
    auto Body = llvm::cast<mlir::LLVM::LLVMFuncOp>(C.function());
    std::string Name = Body.getName().str();
    Body.setSymName(Name + "_body");
    Body.setLinkage(mlir::LLVM::Linkage::Internal);
    Body.setNoInline(true);

    Code Entry(Body->getParentOfType<mlir::ModuleOp>(), Name);
    Val Packed = Entry.addParameter(0, Entry.pointerType());
    SmallVector<mlir::Value> Arguments;
    for (auto [I, Type] : llvm::enumerate(Body.getArgumentTypes().drop_back()))
      Arguments.push_back(Entry.load(Pointer{Packed, Type} + I).Ir);
    Arguments.push_back(Entry.addParameter(1, Task.type()).Ir);
    mlir::LLVM::CallOp::create(Entry.builder(), Body, Arguments);
    Entry.finish();
  }

private:
  /// Unused lanes keep what `First` has there, which is no work and no poison.
  Val shuffle(Val First, Val Second, Elements From) {
    bool Moves = false;
    for (auto [Lane, Source] : llvm::enumerate(From)) {
      Source = Source == Unused ? Lane : Source;
      Moves |= Source != static_cast<int32_t>(Lane);
    }
    return Moves ? C.shuffle(First, Second, From) : First;
  }

  /// A vector of `Size` that starts with all of `Short`.
  Val extend(Val Short, int32_t Size) {
    int32_t Count = llvm::cast<mlir::VectorType>(Short.type()).getNumElements();
    if (Count == Size)
      return Short;
    Elements From(Size, Count);
    std::iota(From.begin(), From.begin() + Count, 0);
    return C.shuffle(Short, C.constant(Short.type(), 0), From);
  }

  /// A vector of `Size` that starts with `Count` elements from `Start` on. It
  /// reads nothing after those, where the buffer may end.
  Val loadTail(const Pointer &Row, int32_t Start, int32_t Count, int32_t Size) {
    if (llvm::isPowerOf2_32(Count))
      return extend(C.load(Row + Start, Count), Size);
    // Only AVX-512 has masks for 16-bit elements.
    if (Row.Element.getIntOrFloatBitWidth() == 32 || Lanes == 16) {
      SmallVector<bool> Mask(Size, false);
      std::fill_n(Mask.begin(), Count, true);
      return C.loadMasked(Row + Start,
                          C.constant(C.builder().getBoolVectorAttr(Mask)));
    }
    Elements From(Size);
    if (Start + Count >= Size) {
      // The load ends where the tail does, and is shifted down.
      std::iota(From.begin(), From.end(), Size - Count);
      Val Last = C.load(Row + (Start + Count - Size), Size);
      return C.shuffle(Last, C.constant(Last.type(), 0), From);
    }
    // Two halves that overlap.
    int32_t Half = Size / 2;
    for (int32_t Lane = 0; Lane < Size; ++Lane)
      From[Lane] = Lane < Half ? Lane : std::min(Lane + Size - Count, Size - 1);
    Val Low = C.load(Row + Start, Half);
    return C.shuffle(Low, C.load(Row + (Start + Count - Half), Half), From);
  }

  /// At least `Count` elements from `Start` on, in the low lanes. A short load
  /// is less likely to touch a second cache line.
  Val window(const Pointer &Row, int32_t Start, int32_t Count,
             LoadCache &Cache) {
    int32_t Size = std::max<int32_t>(llvm::bit_ceil<uint32_t>(Count), 4);
    // Windows that start at one element then share a load.
    Count = Row.canRead(Start + Size)
                ? Size
                : std::max<int64_t>(Count, Row.Readable - Start);
    Val &Known = Cache[{Row.Address.Ir.getAsOpaquePointer(), {Start, Count}}];
    if (Known)
      return Known;
    // LLVM would move 16-bit floats one by one where it has no such vectors.
    Pointer Bits = Row;
    if (Count < Size && Row.Element.getIntOrFloatBitWidth() == 16)
      Bits.Element = C.builder().getI16Type();
    Val Loaded = loadTail(Bits, Start, Count, Size);
    if (Bits.Element != Row.Element)
      Loaded = C.bitcast(Loaded, Row.Element);
    return Known = extend(widen(Loaded), Lanes);
  }

  const Machine &On;
  mlir::ModuleOp Routines;
  Val Task;
};

} // namespace

std::unique_ptr<Target> codegen::createCpuTarget(const Machine &M, Code &C,
                                                 mlir::ModuleOp Routines) {
  return std::make_unique<CpuTarget>(
      M, C, Routines,
      C.addParameter(C.entry()->getNumArguments(), C.builder().getI64Type()));
}
