// A task takes rows. With a walk, it takes the items of a work list: it loops
// over an item's edges, reduces in registers, applies the update and stores
// once.
//
// A long row is several items, each of which saves its state as a piece. The
// same kernel merges the pieces in a later round, in order, so no task is long
// and no result depends on timing. On a GPU, the task that saves an item's last
// piece can go on to that item, which saves the later launches.

#include "codegen/kernel/BlockTotals.h"
#include "codegen/kernel/Kernels.h"
#include "codegen/kernel/Matrices.h"
#include "codegen/kernel/Reduction.h"
#include "codegen/kernel/Tiles.h"
#include "dialect/OpKinds.h"
#include "passes/support/Cost.h"
#include "passes/support/Limits.h"
#include "runtime/abi/gnnc_abi.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using llvm::isa;
using llvm::SmallVector;

/// Roughly the element operations for each row of `Set`.
static int64_t workOn(KernelOp Kernel, SetAttr Set) {
  constexpr int64_t LeastForAnOp = 16;
  int64_t Work = LeastForAnOp;
  for (Operation &Op : Kernel.getBody()->without_terminator()) {
    Value Result = Op.getResult(0);
    if ((setOf(Result) != Set && commonSet(Op.getOperands()) != Set) ||
        is<trait::NoCode>(&Op))
      continue;
    // A multiply-add in a tile is several times cheaper than an element's work.
    int64_t Products = costOf(&Op).MultiplyAdds /
                       (isTiled(&Op) && !Kernel.getWalkAttr() ? 8 : 1);
    Work += Products ? Products : std::max(widthOf(Result), LeastForAnOp);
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
        F(Request.frame()), C(F.code()), T(F.target()) {}

  CompiledKernel run() {
    plan();
    Tile.begin(F);
    F.forStrips(widthToCut(Kernel), [&] { emitTask(); });
    sumTotalsOfBlocks(F);
    return F.finish();
  }

private:
  /// The fields of a GnncWorkItem.
  struct Item {
    Val Row, Begin, End, Piece;
    /// Whether it is of round 0. Null if all items are.
    Val HasEdges;
    /// Over `complete`: where the row's graph begins, and its place in that.
    Val FirstPeer, Place;
  };
  static constexpr int64_t ItemFields = sizeof(GnncWorkItem) / sizeof(int32_t);

  void plan() {
    int64_t PrivateBytes = 0, WidestOuterSum = 0;
    for (Operation &Op : Kernel.getBody()->without_terminator()) {
      int64_t Width = widthOf(Op.getResult(0));
      if (Reduction::isSaved(&Op)) {
        SavedAt.emplace_back(&Op, SavedWidth);
        SavedWidth += Reduction::savedWidth(&Op);
        if (isa<OuterSumOp>(Op))
          WidestOuterSum = std::max(WidestOuterSum, Width);
      } else if (is<trait::SumsRows>(&Op)) {
        PrivateBytes += Width * sizeof(float);
      }
    }
    // Large tiles have to live in a buffer.
    if (int64_t Bytes =
            Tile.blockBytes(F.config().getTile() * T.tasksInBlock());
        Bytes > (T.warp() ? SharedBytes - BlockSumBytes : MostOnStack))
      PrivateBytes += Bytes;
    SharesItems = T.warp() && WidestOuterSum;
    F.planTasks(SharesItems ? T.tasksInBlock() : 1,
                workOn(Kernel, Walk ? Walk.getFrom() : Domain), PrivateBytes);
    if (Walk && Walk.isEndOfPairs() && !T.warp())
      planBlocksOfPairs();
    if (!Walk || !hasWorkOnRows())
      return;
    if (SharesItems)
      MergeTasks = llvm::bit_floor<uint64_t>(std::clamp<int64_t>(
          WidestOuterSum / panelWidth(T), T.tasksInBlock(), WarpSize));
    // Which task finishes a row would change the order of a total.
    MergesAtOnce =
        T.warp() && !Tile.sharesTiles() && !widthToCut(Kernel) && !totalsRows();
    F.planMerges(MergeTasks, MergesAtOnce);
    Merges = true;
    if (SavedWidth && !Pieces.Address)
      Pieces = F.pieces(SavedWidth);
  }

  /// Each row of a block keeps two pieces in the task's own memory.
  void planBlocksOfPairs() {
    constexpr int64_t MostRows = 32, Peers = 64, MostBytes = 128 << 10;
    int64_t RowBytes = 2 * SavedWidth * sizeof(float);
    if (2 * RowBytes > MostBytes)
      return;
    BlockRows = RowBytes ? std::min(MostBytes / RowBytes, MostRows) : MostRows;
    BlockPeers = Peers;
    if (RowBytes)
      Pieces = {F.scratch(BlockRows * RowBytes), C.builder().getF32Type()};
  }

  bool totalsRows() {
    return llvm::any_of(Kernel.getOps<TotalOp>(), [&](TotalOp Op) {
      return setOf(Op.getInput()) == Domain;
    });
  }

  bool hasWorkOnRows() {
    auto IsOnRows = [&](Value V) { return setOf(V) == Domain; };
    return llvm::any_of(F.results(), IsOnRows) || SavedWidth || totalsRows();
  }

  Val isFirstRound() { return Merges ? equal(F.round(), 0) : Val(); }

  void emitTask() {
    Scope Shared(F);
    for (TotalOp Op : Kernel.getOps<TotalOp>())
      Totals.emplace_back(Op, Reduction(F, Op));
    if (!Domain)
      C.when(equal(T.task(), 0), [&] { finishRow(Shared, {}); });
    else
      Tile.sumOverEdges(isFirstRound(), [&] {
        Walk ? loopOverItems(Shared) : loopOverRows(Shared);
      });
    for (auto &[Op, Sum] : std::exchange(Totals, {})) {
      Sum.mergePacks();
      Sum.saveForBlock(F.partialSum(Op->getResult(0)), differs(F.round(), 0));
    }
  }

  SmallVector<Value> storedOn(SetAttr Set) {
    return llvm::filter_to_vector(F.results(), [&](Value V) {
      return setOf(V) == Set && !is<trait::SumsRows>(V.getDefiningOp());
    });
  }

  /// Stores one row of each of `Values`, or with `Writers` a pack of rows.
  void store(Scope &Row, llvm::ArrayRef<Value> Values, RegisterRange Range,
             int32_t Writers = 1) {
    SmallVector<std::tuple<Value, Pointer, Layout>> Stores;
    int32_t Most = 0;
    for (Value V : Values) {
      Layout L = T.layoutFor(F.strip().heldOf(V));
      if (L.Size > WidestInRegisters && V.getDefiningOp<ProductOp>()) {
        copy(T, F.output(V).at(Row.row(), L.Size), Row.addressOf(V), L.Size);
        continue;
      }
      Stores.emplace_back(
          V, setOf(V) ? F.output(V).at(Row.row(), widthOf(V)) : F.output(V), L);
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
                      [&](int32_t R) { return Row.get(V, L.elementsOf(R)); }),
                  Writers);
  }

  /// Does the stores and the totals of one row of `Set`.
  void finishRow(Scope &Row, SetAttr Set) {
    store(Row, storedOn(Set), {});
    for (auto &[Op, Sum] : Totals)
      if (setOf(Op->getOperand(0)) == Set)
        Sum.add(Row);
  }

  /// The same, for a bundle.
  void finishEdges(Bundle &Edges, SetAttr Set, RegisterRange Range) {
    SmallVector<Value> Packed, Single;
    for (Value V : storedOn(Set))
      (Edges.isPacked(V) ? Packed : Single).push_back(V);
    for (const Bundle::Member &Edge : Edges.edges())
      store(*Edge.Values, Single, Range);
    for (const Bundle::Member &Pack : Edges.packs())
      store(*Pack.Values, Packed, Range, Edges.packSize());
    for (auto &[Op, Sum] : Totals)
      if (setOf(Op->getOperand(0)) == Set)
        Sum.add(Edges, Range);
  }

  /// Loops over this task's share of `Count` things, with the block's other
  /// tasks in step. `Body` gets the first of the block's things.
  void forShareInStep(Val Count, llvm::function_ref<void(Val)> Body) {
    C.rolledLoop(T.block() * T.tasksInBlock(), Count, F.tasks(), Body);
  }

  void loopOverRows(Scope &Shared) {
    Val Rows = F.rowCount(Domain);
    int64_t Size = F.config().getTile();
    auto Finish = [&](Bundle &Some, RegisterRange Range) {
      finishEdges(Some, Domain, Range);
    };
    auto CountOf = [&](Val Span) {
      return C.min(Rows - Span * Size, C.i64(Size));
    };
    Val Spans = (Rows + (Size - 1)) / Size;
    if (!Tile.edgeBytes() && F.config().getBundle() == 1) {
      F.forShareOf(Rows, [&](Val Index) {
        Scope Row(Shared, Index);
        finishRow(Row, Domain);
      });
    } else if (!T.warp()) {
      auto [Begin, End] = F.rangeOf(Rows, Size);
      Tile.forEdges(Shared, {Begin, End - Begin}, {Finish});
    } else if (Tile.sharesTiles()) {
      forShareInStep(Spans, [&](Val First) {
        Val Span = First + T.taskInBlock();
        Tile.forEdges(Shared, {Span * Size, CountOf(Span), CountOf(First)},
                      {Finish});
      });
    } else {
      F.forShareOf(Spans, [&](Val Span) {
        Tile.forEdges(Shared, {Span * Size, CountOf(Span)}, {Finish});
      });
    }
  }

  /// Entry 0 is the header.
  Item entryAt(Val Index) {
    Pointer Start = F.workList().at(Index, ItemFields);
    Val Whole = T.warp() ? C.load(Start, ItemFields) : Val();
    auto Field = [&](size_t Offset) {
      int64_t At = Offset / sizeof(int32_t);
      return C.convert(Whole ? C.extract(Whole, At) : C.load(Start + At),
                       C.builder().getI64Type());
    };
    Item Own{Field(offsetof(GnncWorkItem, Row)),
             Field(offsetof(GnncWorkItem, Begin)),
             Field(offsetof(GnncWorkItem, End)),
             Field(offsetof(GnncWorkItem, Piece)), isFirstRound()};
    if (Walk.isEndOfPairs()) {
      Own.FirstPeer = Own.Begin;
      Own.Place = C.i64(-1) - Own.Piece;
    }
    return Own;
  }

  void loopOverItems(Scope &Shared) {
    Val First = C.i64(1), Count = C.i64(0);
    for (int Round = 0; Round < (Merges ? GNNC_ROUNDS : 1); ++Round) {
      Val Items =
          C.convert(C.load(F.workList() + Round), C.builder().getI64Type());
      First = First + C.select(F.round() > Round, Items, C.i64(0));
      Count = C.select(equal(F.round(), Round), Items, Count);
    }
    if (T.warp()) {
      loopOverItemsOnGpu(Shared, First, Count);
      return;
    }
    if (Walk.isEndOfPairs()) {
      auto [From, To] = F.rangeOf(Count);
      C.loop(From, To, C.i64(BlockRows), [&](Val Start) {
        doBlockOfPairs(Shared, First + Start,
                       C.min(To - Start, C.i64(BlockRows)));
      });
      return;
    }
    // In round 0, tasks take equal numbers of items plus edges.
    auto WorkBefore = [&](Val Index) {
      return Index + C.select(equal(F.round(), 0) & (Index > 0),
                              entryAt(Index).End, C.i64(0));
    };
    auto ItemAt = [&](Val Work) {
      return search(C, Count, [&](Val I) { return WorkBefore(I) <= Work; });
    };
    auto [From, To] = F.rangeOf(WorkBefore(Count));
    WalkEnd = entryAt(Count).End;
    Val Begin = ItemAt(From), End = ItemAt(To);
    C.loop(First + Begin, First + End,
           [&](Val Index) { doItem(Shared, entryAt(Index), C.i64(0)); });
  }

  /// Over `complete`, all rows of a graph read the same peers. So these items
  /// take each span of them in turn, while it is in the cache.
  void doBlockOfPairs(Scope &Shared, Val First, Val Count) {
    Variable Longest = C.variable(C.i64(0));
    C.rolledLoop(First, First + Count, [&](Val Index) {
      Item Whole = entryAt(Index);
      Longest.set(C.max(Longest.get(), Whole.End - Whole.Begin));
    });
    C.rolledLoop(C.i64(0), Longest.get(), C.i64(BlockPeers), [&](Val Done) {
      C.rolledLoop(C.i64(0), Count, [&](Val I) {
        Item Whole = entryAt(First + I);
        C.when(Whole.Begin + Done < Whole.End,
               [&] { doSpanOfPeers(Shared, Whole, Done, 2 * I); });
      });
    });
  }

  /// The piece `Sum` has what the first `Done` peers gave. A later span goes to
  /// the next piece, and a second item merges the two.
  void doSpanOfPeers(Scope &Shared, const Item &Whole, Val Done, Val Sum) {
    Val Begin = Whole.Begin + Done, End = C.min(Begin + BlockPeers, Whole.End);
    Val Last = C.select(End < Whole.End, Sum, Whole.Piece);
    Val Items = Merges ? C.select(Done > 0, C.i64(2), C.i64(1)) : C.i64(1);
    C.rolledLoop(C.i64(0), Items, [&](Val Number) {
      Item Own = Whole;
      Own.HasEdges = equal(Number, 0);
      Own.Begin = C.select(Own.HasEdges, Begin, Sum);
      Own.End = C.select(Own.HasEdges, End, Sum + 2);
      Own.Piece = C.select(Number + 1 < Items, Sum + 1, Last);
      doItem(Shared, Own, C.i64(0));
    });
  }

  void loopOverItemsOnGpu(Scope &Shared, Val First, Val Count) {
    if (SharesItems) {
      // A task has some of an item's edges, and later some of its columns.
      Val Shift = C.select(F.round() > 0, C.i64(llvm::Log2_64(MergeTasks)),
                           C.i64(llvm::Log2_64(T.tasksInBlock())));
      forShareInStep(Count << Shift, [&](Val Start) {
        doItem(Shared, entryAt(First + (Start >> Shift)),
               (Start + T.taskInBlock()) & ((1 << Shift) - 1));
      });
    } else if (Tile.sharesTiles()) {
      forShareInStep(Count, [&](Val Start) {
        auto ItemOf = [&](Val Index) {
          return entryAt(First + C.min(Index, Count - 1));
        };
        Val Longest = C.i64(0);
        for (int64_t Task = 0; Task < T.tasksInBlock(); ++Task) {
          Item Other = ItemOf(Start + Task);
          Longest = C.max(Longest, Other.End - Other.Begin);
        }
        Val Index = Start + T.taskInBlock(), Live = Index < Count;
        Item Own = ItemOf(Index);
        Own.End = C.select(Live, Own.End, Own.Begin);
        // A task with no item finishes none, like all but an item's first.
        doItem(Shared, Own, C.select(Live, C.i64(0), C.i64(1)), Longest);
      });
    } else {
      F.forShareOf(Count, [&](Val Index) {
        MergesAtOnce ? doItemAndMerges(Shared, First + Index)
                     : doItem(Shared, entryAt(First + Index), C.i64(0));
      });
    }
  }

  void doItemAndMerges(Scope &Shared, Val Start) {
    auto ItemsOf = [&](int Round) {
      return C.convert(C.load(F.workList() + Round), C.builder().getI64Type());
    };
    Pointer Counters = F.counters();
    Val FirstMerge = 1 + ItemsOf(0);
    Variable Entry = C.variable(Start);
    C.repeat([&] {
      Item Own = entryAt(Entry.get());
      Own.HasEdges = Entry.get() < FirstMerge;
      doItem(Shared, Own, C.i64(0));
      Variable GoesOn = C.variable(C.constant(C.builder().getI1Type(), 0));
      C.when(F.takesAllRounds() & (Own.Piece >= 0), [&] {
        Pointer Mergers =
            F.workList().at(FirstMerge + ItemsOf(1) + ItemsOf(2), ItemFields);
        Entry.set(
            C.convert(C.load(Mergers.at(Own.Piece)), C.builder().getI64Type()));
        Item Next = entryAt(Entry.get());
        GoesOn.set(T.warp()->arrivesLast(Counters.at(Entry.get() - FirstMerge),
                                         Next.End - Next.Begin));
      });
      return GoesOn.get();
    });
  }

  Pointer savedState(Val Piece, Operation *Op) const {
    const auto *Found =
        llvm::find_if(SavedAt, [&](auto &Entry) { return Entry.first == Op; });
    return Pieces.at(Piece, SavedWidth) + Found->second;
  }

  /// Where an item leaves an outer sum: in its piece, or in the result.
  Pointer destinationOf(OuterSumOp Op, const Item &Own) {
    Pointer Sum = F.output(Op).at(Own.Row, widthOf(Op));
    Pointer Saved = savedState(Own.Piece, Op);
    return {C.select(Own.Piece < 0, Sum.Address, Saved.Address), Sum.Element,
            std::min(Sum.Alignment, Saved.Alignment)};
  }

  /// The edges of task number `Slice`, where a block shares an item.
  Tiles::Span sliceOf(const Item &Own, Val Slice) {
    Val Most =
        (Own.End - Own.Begin + (T.tasksInBlock() - 1)) / T.tasksInBlock();
    Val Begin = C.min(Own.Begin + Slice * Most, Own.End);
    return {Begin, C.min(Own.End - Begin, Most), Most};
  }

  /// `Slice` numbers the tasks that have the item, of which the first finishes
  /// it. `Longest` is that of a Tiles::Span.
  void doItem(Scope &Shared, const Item &Own, Val Slice, Val Longest = {}) {
    Scope Row(Shared, Own.Row);
    if (WalkEnd)
      Row.setEdgesAfter(WalkEnd - Own.End);
    if (Walk.isEndOfPairs())
      Row.setPeers(Own.FirstPeer, Own.Place);
    Val Count = Own.End - Own.Begin;
    std::vector<std::pair<Operation *, Reduction>> Sums;
    for (Operation *Op : llvm::make_first_range(SavedAt))
      if (!isa<OuterSumOp>(Op))
        Sums.emplace_back(Op, Reduction(F, Op));

    auto Finish = [&](Bundle &Edges, RegisterRange Range) {
      finishEdges(Edges, Walk.getFrom(), Range);
      for (auto &[Op, Sum] : Sums)
        Sum.add(Edges, Range);
    };
    auto SumOf = [&](OuterSumOp Op) { return destinationOf(Op, Own); };
    auto Weigh = [&](SoftmaxSumOp Wanted, Pointer Scores, Val Edges) {
      for (auto &[Op, Sum] : Sums)
        if (Op == Wanted)
          Sum.weigh(Scores, Edges);
    };
    auto AddEdges = [&] {
      Tile.forEdges(Row,
                    SharesItems ? sliceOf(Own, Slice)
                                : Tiles::Span{Own.Begin, Count, Longest},
                    {Finish, SumOf, Weigh});
      for (auto &[Op, Sum] : Sums) {
        Sum.mergePacks();
        if (SharesItems)
          Sum.mergeTasks(F);
      }
    };
    auto AddPieces = [&] {
      for (auto &[Op, Sum] : Sums)
        Sum.addSaved(savedState(Own.Begin, Op), SavedWidth, Count);
      for (OuterSumOp Op : Kernel.getOps<OuterSumOp>())
        if (Op.getMapAttr())
          sumRows(T, SumOf(Op), {savedState(Own.Begin, Op), SavedWidth}, Count,
                  widthOf(Op), Slice, MergeTasks);
    };
    C.when(Own.HasEdges, AddEdges, AddPieces);
    if (!Merges)
      return;

    auto SavePiece = [&] {
      for (auto &[Op, Sum] : Sums)
        Sum.save(savedState(Own.Piece, Op));
    };
    auto FinishRow = [&] {
      Row.continueHere();
      for (auto &[Op, Sum] : Sums)
        Sum.finish(Row, equal(Count, 0));
      finishRow(Row, Domain);
    };
    C.when(equal(Slice, 0),
           [&] { C.when(Own.Piece < 0, FinishRow, SavePiece); });
  }

  KernelOp Kernel;
  SetAttr Domain;
  MapAttr Walk;
  Tiles Tile;
  Frame F;
  Code &C;
  Target &T;
  std::vector<std::pair<Operation *, Reduction>> Totals;
  /// The reductions of the walk, and where a piece saves each.
  SmallVector<std::pair<Operation *, int64_t>> SavedAt;
  int64_t SavedWidth = 0;
  Pointer Pieces;
  /// On the CPU, in round 0: where the last item ends.
  Val WalkEnd;
  /// Whether a block takes each item, so as to hold its outer sums.
  bool SharesItems = false;
  /// Whether there are later rounds, and their tasks for each item.
  bool Merges = false, MergesAtOnce = false;
  int64_t MergeTasks = 1;
  /// On the CPU, over `complete`: the rows and the peers that go together.
  int64_t BlockRows = 1, BlockPeers = INT32_MAX;
};

} // namespace

CompiledKernel codegen::emitRowsKernel(const KernelRequest &Request) {
  return RowsKernel(Request).run();
}
