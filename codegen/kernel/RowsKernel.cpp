// A task takes rows. With a walk, it loops over each row's items (usually its
// edges), reduces in registers, applies the update and stores once.
//
// A row with more than HubSize items is a hub. The items of all rows are cut
// into stretches of that length, each of which meets at most two hubs, and a
// first launch saves the state of each such piece. The second launch adds a
// hub's pieces in order, so no task is long and no result depends on timing.

#include "codegen/kernel/Kernels.h"
#include "codegen/kernel/Matrices.h"
#include "codegen/kernel/Reduction.h"
#include "codegen/kernel/Tiles.h"
#include "passes/support/Chains.h"
#include "passes/support/OpKinds.h"
#include "runtime/abi/gnnc_abi.h"

#include "llvm/ADT/MapVector.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using llvm::isa;
using llvm::SmallVector;

static KernelTraits traitsOf(KernelOp Kernel, const Tiles &Tile) {
  KernelTraits Traits{1, Tile.itemBytes(), Tile.usesTensorCores()};
  // Slices and contractions read a wide row a little at a time.
  for (Operation &Op : *Kernel.getBody())
    if (!isa<GatherOp, ReshapeOp, SliceOp, ContractOp, ProductOp, TransposeOp>(
            Op))
      for (Value V : llvm::concat<Value>(Op.getOperands(), Op.getResults()))
        if (!llvm::isa_and_nonnull<OuterSumOp>(V.getDefiningOp()))
          Traits.Width = std::max(Traits.Width, widthOf(V));
  return Traits;
}

/// Roughly the element operations for each row or item of `Set`.
static int64_t workOn(KernelOp Kernel, SetAttr Set) {
  constexpr int64_t LeastForAnOp = 16;
  int64_t Work = LeastForAnOp;
  for (Operation &Op : Kernel.getBody()->without_terminator()) {
    Value Result = Op.getResult(0);
    if ((setOf(Result) != Set && commonSet(Op.getOperands()) != Set) ||
        isa<ReshapeOp, ConstantOp>(Op))
      continue;
    if (auto Contract = llvm::dyn_cast<ContractOp>(Op))
      Work += multiplicationsOf(Contract);
    else if (isa<ProductOp, OuterSumOp>(Op))
      Work += widthOf(Op.getOperand(0)) * shapeOf(Result).back();
    else
      Work += std::max(widthOf(Result), LeastForAnOp);
  }
  return Work;
}

/// The last position from 0 to `Last` at which `Holds`, which it does at 0.
static Val search(Code &C, Val Last, llvm::function_ref<Val(Val)> Holds) {
  Variable Found = C.variable(C.i64(0));
  Val Unneeded = C.math(MathFn::LeadingZeros, Last);
  C.loop(Unneeded, C.i64(64), [&](Val Bit) {
    Val Next = C.min(Found.get() + (1 << (63 - Bit)), Last);
    Found.set(C.select(Holds(Next), Next, Found.get()));
  });
  return Found.get();
}

namespace {

class RowsKernel {
public:
  explicit RowsKernel(const KernelRequest &Request)
      : Kernel(Request.Kernel), Domain(Kernel.getDomainAttr()),
        Walk(Kernel.getWalkAttr()), Tile(Kernel, Request.On),
        F(Request.frame(traitsOf(Kernel, Tile))), C(F.code()), T(F.target()) {}

  CompiledKernel run() {
    plan();
    F.ifActive([&] {
      Tile.begin(F);
      F.forStrips(widthToCut(Kernel), [&] { emitTask(); });
      Tile.end(F);
    });
    return F.finish();
  }

private:
  /// A row and the range of its items.
  struct Span {
    Val Row, Begin, End;
  };

  void emitTask() {
    Scope Shared(F);
    startTotals();
    if (!Domain)
      finishRow(Shared, {});
    else if (Walk)
      walkRows(Shared);
    else
      loopOverRows(Shared);
    for (auto &[Op, Sum] : std::exchange(Totals, {}))
      Sum.save(F.partialSum(Op->getResult(0)));
  }

  void plan() {
    int64_t PrivateBytes = 0;
    for (Operation &Op : Kernel.getBody()->without_terminator()) {
      if (walkOf(&Op) && !isa<ProductOp>(Op))
        SavedAt.emplace_back(
            &Op,
            std::exchange(SavedWidth, SavedWidth + Reduction::savedWidth(&Op)));
      else if (isa<TotalOp, OuterSumOp>(Op))
        PrivateBytes += widthOf(Op.getResult(0)) * sizeof(float);
    }
    // Large tiles may have to live in a buffer.
    if (int64_t Bytes = Tile.itemBytes() * T.tuning().TileRows;
        Bytes > 48 << 10)
      PrivateBytes += T.interleavesTasks() || Bytes > 1 << 20 ? Bytes : 0;
    if (!Walk) {
      F.planTasks(Domain, 1, workOn(Kernel, Domain), PrivateBytes);
      return;
    }
    F.planTasks({Domain, Walk.getFrom()}, 1, workOn(Kernel, Walk.getFrom()),
                PrivateBytes);
    F.planHubs(SavedWidth);
    if (SavedWidth)
      Pieces = F.hubPieces(SavedWidth);
  }

  /// The second launch carries on from the sums of the first.
  void startTotals() {
    Val Resumes = equal(F.phase(), GnncPhaseAfterHubs);
    for (TotalOp Op : Kernel.getOps<TotalOp>()) {
      Reduction &Sum = Totals.emplace_back(Op, Reduction(F, Op)).second;
      if (Walk)
        C.when(Resumes, [&] { Sum.addSaved(F.partialSum(Op)); });
    }
    for (OuterSumOp Op : Kernel.getOps<OuterSumOp>())
      if (!Op.getMapAttr())
        C.when(Resumes ^ 1, [&] { clear(T, F.partialSum(Op), widthOf(Op)); });
    T.synchronize();
  }

  /// Does the totals and the stores of one row of `Set`.
  void finishRow(Scope &Row, SetAttr Set, RegisterRange Range = {}) {
    SmallVector<std::tuple<Value, Pointer, Layout>> Stores;
    int32_t Most = 0;
    for (Value V : F.results()) {
      if (setOf(V) != Set ||
          llvm::isa_and_nonnull<TotalOp, OuterSumOp>(V.getDefiningOp()))
        continue;
      Layout L = T.layoutFor(F.strip().heldOf(V));
      Stores.emplace_back(
          V, Set ? F.output(V).at(Row.row(), widthOf(V)) : F.output(V), L);
      Most = std::max(Most, L.registers());
      if (Range.contains(0))
        Row.prefetchStore(F.output(V), widthOf(V));
    }
    // Results that share work then share it while it is still in registers.
    for (int32_t First = 0; First < Most; ++First)
      for (auto &[V, To, L] : Stores)
        if (Range.contains(First) && First < L.registers() &&
            First % L.Run == 0)
          T.store(To, L, First,
                  llvm::map_to_vector(
                      llvm::seq(First, First + L.Run),
                      [&](int32_t R) { return Row.get(V, L.elementsOf(R)); }));
    for (auto &[Op, Sum] : Totals)
      if (setOf(Op->getOperand(0)) == Set)
        Sum.add(Row, Range);
  }

  void loopOverRows(Scope &Shared) {
    Val Rows = F.rowCount(Domain);
    if (!Tile.itemBytes()) {
      F.forShareOf(Rows, [&](Val Index) {
        Scope Row(Shared, Index);
        finishRow(Row, Domain);
      });
      return;
    }
    auto [Begin, End] = F.rangeOf(Rows, T.tuning().TileRows);
    Tile.forItems(
        Shared, Begin, End,
        {.Make =
             [&](Val Index) { return std::make_unique<Scope>(Shared, Index); },
         .Finish = [&](Scope &Row, RegisterRange Range,
                       Val) { finishRow(Row, Domain, Range); },
         .SumOf = [&](OuterSumOp Op) { return F.partialSum(Op); }});
  }

  Val startOf(Val Row) { return C.load(F.offsets(Walk).at(Row)); }

  void walkRows(Scope &Shared) {
    Val Rows = F.rowCount(Domain), Items = startOf(Rows);
    Val InPieces = equal(F.phase(), GnncPhaseHubPieces);
    Val PieceCount = (Items + (F.hubSize() - 1)) / F.hubSize() * 2;

    auto Visit = [&](Val Index) {
      walkOne(Shared, Index, InPieces, Rows, Items);
    };
    if (T.interleavesTasks()) {
      F.forShareOf(C.select(InPieces, PieceCount, Rows), Visit);
      return;
    }
    // Tasks take equal numbers of rows plus items.
    auto [FirstPiece, EndPiece] = F.rangeOf(PieceCount);
    auto [From, To] = F.rangeOf(Rows + Items);
    auto RowAt = [&](Val Work) {
      return search(C, Rows,
                    [&](Val Row) { return startOf(Row) + Row <= Work; });
    };
    Val FirstRow = RowAt(From), EndRow = RowAt(To);
    C.loop(C.select(InPieces, FirstPiece, FirstRow),
           C.select(InPieces, EndPiece, EndRow), Visit);
  }

  /// Piece 2s is of the row that holds the first item of stretch s, and piece
  /// 2s + 1 of the row that holds its last, if that is another row.
  void walkOne(Scope &Shared, Val Index, Val InPieces, Val Rows, Val Items) {
    Val First = Index / 2 * F.hubSize(), Odd = differs(Index & 1, 0);
    Val Last = C.min(First + F.hubSize(), Items);
    Variable Found = C.variable(Index);
    C.when(InPieces, [&] {
      Val Item = C.select(Odd, Last - 1, First);
      Found.set(search(C, Rows, [&](Val Row) { return startOf(Row) <= Item; }));
    });
    Val Row = Found.get();
    Span Whole{Row, startOf(Row), startOf(Row + 1)};
    Val IsHub = Whole.End - Whole.Begin > F.hubSize();
    Val IsPiece = IsHub & equal(Odd, Whole.Begin > First);
    C.when((InPieces ^ 1) | IsPiece, [&] {
      Span Own{Row, C.select(InPieces, C.max(Whole.Begin, First), Whole.Begin),
               C.select(InPieces, C.min(Whole.End, Last),
                        C.select(IsHub, Whole.Begin, Whole.End))};
      reduceRow(Shared, Own, Whole, IsHub, InPieces, Index);
    });
  }

  Pointer savedState(Val Piece, Operation *Op) const {
    const auto *Found =
        llvm::find_if(SavedAt, [&](auto &Entry) { return Entry.first == Op; });
    return Pieces.at(Piece, SavedWidth) + Found->second;
  }

  void reduceRow(Scope &Shared, const Span &Own, const Span &Whole, Val IsHub,
                 Val InPieces, Val Piece) {
    Scope Row(Shared, Own.Row);
    std::vector<std::pair<Operation *, Reduction>> InRegisters;
    llvm::MapVector<Operation *, Pointer> InMemory;
    for (Operation *Op : llvm::make_first_range(SavedAt)) {
      if (!isa<OuterSumOp>(Op)) {
        InRegisters.emplace_back(Op, Reduction(F, Op));
        continue;
      }
      Value Result = Op->getResult(0);
      Pointer Sum = F.output(Result).at(Own.Row, widthOf(Result));
      Pointer Saved = savedState(Piece, Op);
      Sum.Address = C.select(InPieces, Saved.Address, Sum.Address);
      Sum.Alignment = std::min(Sum.Alignment, Saved.Alignment);
      clear(T, InMemory[Op] = Sum, widthOf(Result));
    }

    auto Make = [&](Val Position) {
      return std::make_unique<Scope>(Row, Walk, Position);
    };
    auto Finish = [&](Scope &Item, RegisterRange Range, Val Place) {
      finishRow(Item, Walk.getFrom(), Range);
      for (auto &[Op, Sum] : InRegisters)
        Sum.add(Item, Range, Place);
    };
    auto SumOf = [&](OuterSumOp Op) {
      return Op.getMapAttr() ? InMemory[Op] : F.partialSum(Op);
    };
    auto Weigh = [&](SoftmaxSumOp Wanted, Pointer Scores, Val Count) {
      for (auto &[Op, Sum] : InRegisters)
        if (Op == Wanted)
          Sum.weigh(Scores, Count);
    };
    Tile.forItems(Row, Own.Begin, Own.End, {Make, Finish, SumOf, Weigh});

    auto SavePiece = [&] {
      for (auto &[Op, Sum] : InRegisters)
        Sum.save(savedState(Piece, Op));
    };
    C.when(InPieces, SavePiece, [&] {
      forPiecesOf(Whole, IsHub, [&](Val Saved) {
        for (auto &[Op, Sum] : InRegisters)
          Sum.addSaved(savedState(Saved, Op));
        for (auto &[Op, Sum] : InMemory)
          addInto(T, Sum, savedState(Saved, Op), widthOf(Op->getResult(0)));
      });
      Row.continueHere();
      for (auto &[Op, Sum] : InRegisters)
        Sum.finish(Row, equal(Whole.Begin, Whole.End));
      finishRow(Row, Domain);
    });
  }

  void forPiecesOf(const Span &Whole, Val IsHub,
                   llvm::function_ref<void(Val)> Body) {
    int64_t Size = F.hubSize();
    C.when(IsHub, [&] {
      C.loop(Whole.Begin / Size, (Whole.End + (Size - 1)) / Size,
             [&](Val Stretch) {
               Body(Stretch * 2 +
                    C.select(Whole.Begin > Stretch * Size, C.i64(1), C.i64(0)));
             });
    });
  }

  KernelOp Kernel;
  SetAttr Domain;
  MapAttr Walk;
  Tiles Tile;
  Frame F;
  Code &C;
  Target &T;
  std::vector<std::pair<Operation *, Reduction>> Totals;
  /// The reductions of the walk, and where a piece of a hub saves each.
  SmallVector<std::pair<Operation *, int64_t>> SavedAt;
  int64_t SavedWidth = 0;
  Pointer Pieces;
};

} // namespace

CompiledKernel codegen::emitRowsKernel(const KernelRequest &Request) {
  return RowsKernel(Request).run();
}
