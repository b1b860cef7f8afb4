#include "codegen/kernel/Configure.h"

#include "codegen/kernel/Reduction.h"
#include "codegen/kernel/RunValues.h"
#include "codegen/kernel/Tiles.h"
#include "passes/support/Limits.h"
#include "passes/support/Rewriting.h"

#include "mlir/IR/Verifier.h"

#include <numeric>

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using llvm::isa;

static int64_t ceilPowerOf2(int64_t N) { return llvm::bit_ceil<uint64_t>(N); }

/// The f32 that a piece of a long row saves.
static int64_t stateOf(KernelOp Kernel) {
  int64_t Width = 0;
  for (Operation &Op : *Kernel.getBody())
    if (Reduction::isSaved(&Op))
      Width += Reduction::savedWidth(&Op);
  return Width;
}

static ConfigAttr configureForCpu(KernelOp Kernel, const Machine &On) {
  // A tile stays within a small L2 cache, which a walk shares with its gathers.
  constexpr int64_t MostRows = 48;
  int64_t TileBytes = Kernel.getWalkAttr() ? 128 << 10 : 384 << 10;
  // The rounding error of a sum grows with the terms in an item.
  constexpr int64_t UsualItem = 512;
  int64_t Bytes = Kernel.getSchedule() == Schedule::Rows
                      ? Tiles(Kernel, On).edgeBytes()
                      : 0;
  int64_t Tile =
      Bytes ? std::clamp<int64_t>(TileBytes / Bytes, 1, MostRows) : 1;
  // This keeps the pieces within a few bytes an edge, or for an outer sum
  // within one row.
  int64_t ForAnEdge = Kernel.getOps<OuterSumOp>().empty() ? 4 : 64;
  int64_t Item =
      Kernel.getWalkAttr()
          ? std::max(UsualItem, ceilPowerOf2(stateOf(Kernel)) / ForAnEdge)
          : 0;
  return ConfigAttr::get(Kernel.getContext(), On.VectorLanes, 1, Tile, Item,
                         Item, 1, 1, {});
}

namespace {

class CudaConfigurer {
public:
  CudaConfigurer(KernelOp Kernel, const Machine &On)
      : Kernel(Kernel), On(On), Walk(Kernel.getWalkAttr()),
        Edges(Walk ? Walk.getFrom() : Kernel.getDomainAttr()) {}

  ConfigAttr run() {
    if (Kernel.getSchedule() == Schedule::Rows) {
      Tiles Tiled(Kernel, On);
      IsTiled = Tiled.edgeBytes() > 0;
      Stages = Tiled.stages();
      chooseLanes();
      if (IsTiled)
        chooseTile(Tiled);
      chooseBundle();
    } else if (int64_t Terms = termsAcrossLanes(
                   withoutReshapes(yielded(Kernel->getResult(0)))
                       .getDefiningOp());
               Terms && Kernel.getSchedule() == Schedule::Elements) {
      Lanes = std::min<int64_t>(llvm::bit_floor<uint64_t>(Terms), WarpSize);
    }
    if (Walk)
      chooseItems();
    return ConfigAttr::get(Kernel.getContext(), Lanes, Run, Tile, ShortestItem,
                           LongestItem, Bundle, Pack, variants());
  }

private:
  /// The widest value that is held whole. Slices and contractions read a wide
  /// row a little at a time.
  int64_t widestHeld() {
    int64_t Width = 1;
    for (Operation &Op : *Kernel.getBody())
      if (!is<trait::ReadsPiecemeal>(&Op))
        for (Value V : llvm::concat<Value>(Op.getOperands(), Op.getResults()))
          if (!llvm::isa_and_nonnull<OuterSumOp>(V.getDefiningOp()))
            Width = std::max(Width, widthOf(V));
    return Width;
  }

  bool readsWideHalves() {
    return llvm::any_of(Kernel.getInputs(), [](Value V) {
      return setOf(V) && widthOf(V) >= 64 && widthOf(V) % 8 == 0 &&
             typeOf(V).getElementType().getIntOrFloatBitWidth() == 16;
    });
  }

  /// Enough lanes to take a row in one 16-byte access each, and no more: narrow
  /// rows share a warp instead of leaving it idle.
  void chooseLanes() {
    // A walk's lanes also load an index each.
    constexpr int64_t LeastForAWalk = 8;
    int64_t Width = widestHeld();
    Run = !IsTiled && readsWideHalves() ? 8 : 4;
    Lanes = IsTiled ? WarpSize : ceilPowerOf2(Width / std::gcd(Width, Run));
    // A row of a few numbers leaves the lanes to a pack.
    if (Walk)
      Lanes = std::max(Lanes,
                       LeastForAWalk * (Width <= 4 ? ceilPowerOf2(Width) : 1));
    Lanes = std::min<int64_t>(Lanes, WarpSize);
  }

  /// The largest tiles that fit in shared memory. A block that shares its outer
  /// sums would rather keep its warps, which hold them.
  void chooseTile(Tiles &Tiled) {
    using Choices = llvm::SmallVector<std::pair<int64_t, int64_t>>;
    Choices RowsAndWarps = {{16, 4}, {8, 4}, {8, 2}, {4, 2}};
    // Eight warps can hold a sum that is too large for four.
    if (Tiled.multipliesInBlocks())
      RowsAndWarps = Tiled.summedWidth() > MostHeldByFourWarps
                         ? Choices{{4, 8}, {2, 8}}
                         : Choices{{8, 4}, {4, 4}};
    else if (Tiled.usesTensorCores())
      RowsAndWarps = {{16, 4}, {16, 2}, {16, 1}};
    else if (Tiled.sharesTiles())
      RowsAndWarps[2] = {4, 4};
    const auto *Found = llvm::find_if(RowsAndWarps, [&](auto Choice) {
      return Tiled.blockBytes(Choice.first * Choice.second) <=
             SharedBytes - BlockSumBytes;
    });
    auto [Rows, Warps] = Found == RowsAndWarps.end() ? RowsAndWarps[0] : *Found;
    Tile = Rows;
    Threads = Warps * WarpSize;
    Held = Tiled.holdSums(Warps);
  }

  /// The widths of the values that have a row for each edge.
  llvm::SmallVector<int64_t> edgeWidths() {
    llvm::SmallVector<int64_t> Widths;
    for (Operation &Op : Kernel.getBody()->without_terminator())
      for (Value V : llvm::concat<Value>(Op.getOperands(), Op.getResults()))
        if (setOf(V) == Edges)
          Widths.push_back(widthOf(V));
    return Widths;
  }

  void chooseBundle() {
    bool Gathers = Lanes == WarpSize && Edges && Edges.isEdges() &&
                   !Kernel.getOps<GatherOp>().empty();
    if (!Walk && !IsTiled && !Gathers)
      return;
    Loaded = loadedRegisters(Kernel, Lanes);
    llvm::SmallVector<int64_t> Widths = edgeWidths();
    int64_t Widest = Widths.empty() ? 1 : *llvm::max_element(Widths);
    int64_t Live = std::max<int64_t>(
        Loaded,
        llvm::divideCeil(widthToCut(Kernel) ? Strip::FullSize : Widest, Lanes));
    Bundle = Live <= 6 && !Held ? 8 : Live <= 24 ? 4 : Live <= 32 ? 2 : 1;
    if (Walk && Widest * 8 <= Lanes && Kernel.getOps<ExtremumOp>().empty())
      Bundle = Lanes;
    Bundle = std::min({Bundle, Lanes, IsTiled ? Tile : Lanes});
    // Each stage has a copy of its code for each edge, and beside its product a
    // wait for memory counts for less.
    if (IsTiled && (!Walk || Stages > 3))
      Bundle = std::min<int64_t>(Bundle, Stages > 3 ? 2 : 4);
    if (!Walk) {
      Tile = std::max(Tile, Bundle);
      return;
    }
    // A pack keeps all of its edges' values in registers at once.
    if (Held > 64)
      return;
    // The widest narrow value sets the pack, unless that leaves only two edges.
    for (int64_t Least : {2, 4}) {
      int64_t Narrow = 0;
      for (int64_t Width : Widths)
        Narrow = Width * Least <= Lanes ? std::max(Narrow, Width) : Narrow;
      if (Narrow)
        Pack = std::min(Bundle, Lanes / ceilPowerOf2(Narrow));
    }
  }

  void chooseItems() {
    constexpr int64_t Shortest = 16, Longest = 64;
    // Pieces should cost no more than a row of 64 numbers for each edge.
    int64_t State = stateOf(Kernel);
    LongestItem = std::max(Longest, ceilPowerOf2(State) / 64);
    // An item that writes a whole weight is worth making long.
    bool Costly = State > 1024;
    // Pieces are f32, so they weigh twice as much beside rows of 16 bits.
    ShortestItem = Costly ? LongestItem : Shortest * Run / 4;
  }

  /// The registers that hold a walk's rows, sums and small weights.
  int64_t countedRegisters() {
    constexpr int64_t ForIndexes = 32;
    int64_t Count = ForIndexes + Loaded * std::min<int64_t>(Bundle, 8);
    auto RegistersOf = [&](Value V) {
      return llvm::divideCeil(widthOf(V), Lanes);
    };
    for (Operation &Op : Kernel.getBody()->without_terminator()) {
      if (walkOf(&Op) || isa<TotalOp>(Op))
        // A merge has a piece beside each sum.
        for (Value Sum : Op.getResults())
          Count += 2 * RegistersOf(Sum);
      // An outer product on edges is wider than all that was loaded for it.
      else if (isa<ApplyOp, ContractOp>(Op) &&
               setOf(Op.getResult(0)) == Edges &&
               llvm::all_of(Op.getOperands(), [&](Value V) {
                 return widthOf(V) < widthOf(Op.getResult(0));
               }))
        Count += Bundle * RegistersOf(Op.getResult(0));
      else if (isa<GatherOp>(Op) && mapOf(&Op) == Walk)
        Count += RegistersOf(Op.getResult(0));
    }
    for (Value V : Kernel.getBody()->getArguments())
      Count += setOf(V) ? 0 : RegistersOf(V);
    return Count;
  }

  /// The first lets `ptxas` take what it likes. Only a card can tell whether
  /// more warps with fewer registers, or smaller blocks, are faster.
  llvm::SmallVector<VariantAttr> variants() {
    constexpr int64_t MostRegisters = 255;
    auto Make = [&](int64_t Size, int64_t Registers) {
      return VariantAttr::get(Kernel.getContext(), Size, Registers);
    };
    llvm::SmallVector<VariantAttr> All{Make(Threads, MostRegisters)};
    if (!Walk)
      return All;
    // Temporaries, and a product's block, come on top of what is counted.
    int64_t Needed = countedRegisters() * 3 / 2;
    if (IsTiled)
      Needed = std::max<int64_t>(Needed + 16, 136) + Held;
    // Each of these lets an SM hold one more block than the next.
    constexpr std::array Budgets{96, 128, 168};
    if (const auto *Budget = llvm::lower_bound(Budgets, Needed);
        Budget != Budgets.end())
      All.push_back(Make(Threads, *Budget));
    if (!Kernel.usesBlocks())
      All.push_back(Make(Threads / 2, MostRegisters));
    return All;
  }

  KernelOp Kernel;
  const Machine &On;
  MapAttr Walk;
  /// What the inner loop goes over.
  SetAttr Edges;
  bool IsTiled = false;
  int Stages = 1;
  int64_t Lanes = 1, Run = 4, Tile = 1, ShortestItem = 0, LongestItem = 0,
          Bundle = 1, Pack = 1, Threads = 128;
  /// Registers: those loaded for each edge, and those that hold outer sums.
  int64_t Loaded = 0, Held = 0;
};

} // namespace

mlir::LogicalResult codegen::configureKernels(mlir::ModuleOp Fused,
                                              const Machine &On) {
  Fused.walk([&](KernelOp Kernel) {
    if (Kernel.getSchedule() == Schedule::Index)
      return;
    Kernel.setConfigAttr(On.Cuda ? CudaConfigurer(Kernel, On).run()
                                 : configureForCpu(Kernel, On));
  });
  return mlir::verify(Fused);
}
