#include "codegen/kernel/Tiles.h"

#include "codegen/kernel/Arithmetic.h"
#include "codegen/kernel/BlockProducts.h"
#include "codegen/kernel/Matrices.h"
#include "codegen/kernel/SparseMatrices.h"
#include "codegen/kernel/Stages.h"
#include "passes/support/Limits.h"
#include "passes/support/Products.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;

/// Slots start on a cache line, which also suits tensor cores.
static constexpr int64_t SlotAlignment = 64;

static int64_t bytesOf(mlir::Type Element) {
  return Element.getIntOrFloatBitWidth() / 8;
}

Tiles::Tiles(KernelOp Kernel, const Machine &On)
    : Cuda(On.Cuda), TensorPasses(On.TensorPasses), Walk(Kernel.getWalkAttr()) {
  auto Tiled = Kernel.getOps<TiledOpInterface>();
  InBlocks = Cuda && !Walk && !Tiled.empty();
  Padded = InBlocks && llvm::all_of(Tiled, [](Operation *Op) {
             return MatrixSizes::of(Op).M == 1;
           });
  ValueSet Between = On.Cuda ? ValueSet() : valuesBetweenStages(Kernel);
  Staged = !Between.empty();
  // The first stage whose loop can compute each value.
  llvm::DenseMap<Value, int> Ready;
  for (Operation &Op : Kernel.getBody()->without_terminator()) {
    int Stage = 0;
    for (Value Operand : Op.getOperands())
      Stage = std::max(Stage, Ready.lookup(Operand));
    Value Result = Op.getResult(0);
    if (auto Multiply = llvm::dyn_cast<ProductOp>(Op)) {
      bool Sparse = !InBlocks && skipsZeros(&Op);
      size_t Input =
          slotFor(Multiply.getInput(), Sparse ? Kernel : &Op, false, Stage);
      Products.push_back(
          {Multiply, Stage, Input, slotFor(Result, Kernel, false, -1), Sparse});
      Slots[Products.back().Result].ReadFrom = ++Stage;
      if (Slots[Input].Element.isF32() && !Walk &&
          Slots[Input].What.getDefiningOp())
        Slots[Input].ReadFrom = std::min(Slots[Input].ReadFrom, Stage);
    } else if (Staged && isAppliedAcrossEdges(Op, Walk.getFrom())) {
      auto Used = llvm::map_to_vector(Op.getOperands(), [&](Value Operand) {
        return slotFor(Operand, Kernel, false, Stage);
      });
      Used.push_back(slotFor(Result, Kernel, false, -1));
      Slots[Used.back()].ReadFrom = ++Stage;
      Functions.emplace_back(llvm::cast<ApplyOp>(Op), Used);
    } else if (Between.contains(Result)) {
      size_t Kept = slotFor(Result, Kernel, false, Stage);
      Slots[Kept].ReadFrom = ++Stage;
    } else if (Staged && llvm::isa<ReductionOpInterface>(Op) &&
               !is<trait::RowWise>(&Op) &&
               setOf(Op.getOperand(0)) == Walk.getFrom()) {
      for (Value Sum : Op.getResults())
        if (widthOf(Sum) > 2 * int64_t{On.VectorLanes})
          WideSums.push_back(widthOf(Sum));
      if (auto Softmax = llvm::dyn_cast<SoftmaxSumOp>(Op)) {
        size_t Scores = slotFor(Softmax.getScores(), Kernel, false, Stage);
        Softmaxes.emplace_back(Softmax, Scores);
        LastStage = std::max(LastStage, Slots[Scores].Stage + 1);
      }
    }
    Ready[Result] = Stage;
    LastStage = std::max(LastStage, Stage);
  }
  for (OuterSumOp Op : Kernel.getOps<OuterSumOp>()) {
    bool Sparse = !InBlocks && skipsZeros(Op);
    Operation *User = Sparse ? Kernel : Op;
    size_t Lhs = slotFor(Op.getLhs(), User, !Op.getStrict(), LastStage);
    Gradients.push_back(
        {OuterSum(Op, Sparse,
                  InBlocks ? std::optional(TensorPasses) : std::nullopt),
         Lhs, slotFor(Op.getRhs(), User, false, LastStage)});
  }
}

size_t Tiles::slotFor(Value V, Operation *User, bool Finite, int Stage) {
  V = withoutReshapes(V);
  auto Tiled = llvm::dyn_cast<TiledOpInterface>(User);
  mlir::TypeAttr Half = Tiled ? Tiled.getMultiplyInAttr() : nullptr;
  mlir::Type Element = Half ? Half.getValue() : typeOf(V).getElementType();
  for (auto [Index, S] : llvm::enumerate(Slots))
    if (S.What == V && S.Element == Element && S.Finite == Finite)
      return Index;
  int64_t Stride = Padded ? paddedInTile(widthOf(V)) : widthOf(V);
  Slots.push_back({V, Element, Finite, Stage, EdgeBytes, Stride});
  // A block has at least 16 rows, so each of its slots is aligned anyway.
  EdgeBytes +=
      llvm::alignTo(Stride * bytesOf(Element), InBlocks ? 4 : SlotAlignment);
  return Slots.size() - 1;
}

bool Tiles::usesTensorCores() const {
  return llvm::any_of(Slots, [](const Slot &S) { return !S.Element.isF32(); });
}

int64_t Tiles::summedWidth() const {
  int64_t Width = 0;
  for (const Gradient &G : Gradients)
    Width += widthOf(G.Sum.op());
  return Width;
}

int64_t Tiles::blockBytes(int64_t Edges) const {
  int64_t Bytes = Edges * EdgeBytes;
  // On a GPU, a sum that is too large for registers is so for shared memory.
  for (const Gradient &G : Gradients)
    Bytes += Cuda ? 0 : llvm::alignTo(G.Sum.scratchBytes(), SlotAlignment);
  return Bytes;
}

int64_t Tiles::holdSums(int64_t Tasks) {
  // A little over half of what a thread can have.
  constexpr int64_t MostHeld = 144;
  int64_t Free = MostHeld;
  for (Gradient &G : Gradients)
    G.Sum.takeRegisters(Tasks, Free);
  return MostHeld - Free;
}

void Tiles::begin(Frame &Kernel) {
  F = &Kernel;
  T = &F->target();
  TileRows = F->config().getTile();
  if (!EdgeBytes)
    return;
  Scratch = F->scratch(EdgeBytes * TileRows * T->tasksInBlock());
  if (Cuda)
    Held = holdSums(T->tasksInBlock());
}

void Tiles::sumOverEdges(Val HasEdges, llvm::function_ref<void()> Body) {
  for (Gradient &G : Gradients)
    if (G.Sum.isOverAllEdges())
      G.Sum.start(*F, F->partialSum(G.Sum.op()), HasEdges);
  Body();
  for (Gradient &G : Gradients)
    if (G.Sum.isOverAllEdges())
      T->code().when(HasEdges, [&] { G.Sum.finish(); });
}

Matrix Tiles::blockTiles(size_t Index) const {
  const Slot &S = Slots[Index];
  int64_t Size = bytesOf(S.Element);
  return {Pointer{Scratch, S.Element, SlotAlignment / Size, 0,
                  /*Padded=*/!Cuda} +
              S.ByteOffset * TileRows * T->tasksInBlock() / Size,
          S.Stride};
}

Pointer Tiles::addressOf(size_t Index) const {
  Matrix All = blockTiles(Index);
  return T->tasksInBlock() == 1
             ? All.Start
             : All.Start.at(T->taskInBlock(), TileRows * All.RowStride);
}

/// One block of a slot whose edges are `[M, B, K]`, with M rows for each edge
/// from `First` on.
Matrix Tiles::matrixOf(size_t Index, ShapeRef Dims, Val First,
                       Val Block) const {
  int64_t Stride = Slots[Index].Stride;
  Pointer Start =
      InBlocks ? blockTiles(Index).Start : addressOf(Index).at(First, Stride);
  return {Dims[1] > 1 ? Start.at(Block, Dims[2]) : Start, Stride / Dims[0]};
}

void Tiles::synchronize() {
  InBlocks ? T->synchronizeBlock() : T->synchronize();
}

bool Tiles::readsOnlyTiles(int Stage) const {
  llvm::SetVector<Value> Needed;
  for (const Slot &S : Slots)
    if (S.Stage == Stage)
      Needed.insert(S.What);
  for (Operation &Op : *F->kernel().getBody())
    if (Stage == LastStage && !isTiled(&Op) &&
        (is<trait::CombinesGroups>(&Op) || llvm::isa<TotalOp, YieldOp>(Op)))
      Needed.insert_range(Op.getOperands());
  SetAttr Edges = Walk ? Walk.getFrom() : F->kernel().getDomainAttr();
  for (size_t I = 0; I < Needed.size(); ++I) {
    Value V = Needed[I];
    Operation *Op = V.getDefiningOp();
    if (setOf(V) != Edges || llvm::any_of(Slots, [&](const Slot &S) {
          return S.What == V && S.ReadFrom <= Stage;
        }))
      continue;
    if (!Op || (mapOf(Op) && mapOf(Op) != Walk))
      return false;
    Needed.insert_range(Op->getOperands());
  }
  // Packs leave sums in lanes that a single edge would count twice.
  return Stage < LastStage || F->config().getPack() == 1;
}

void Tiles::fill(Bundle &Edges, int Stage) {
  for (const Bundle::Member &Each :
       llvm::concat<const Bundle::Member>(Edges.edges(), Edges.packs()))
    for (auto [Index, S] : llvm::enumerate(Slots))
      if (S.ReadFrom <= Stage)
        Each.Values->define(S.What, addressOf(Index).at(Each.InTile, S.Stride));
  for (const Bundle::Member &Edge : Edges.edges()) {
    for (auto [Index, S] : llvm::enumerate(Slots)) {
      if (S.Stage != Stage)
        continue;
      Layout L = T->layoutFor(widthOf(S.What));
      Pointer To = addressOf(Index).at(Edge.InTile, S.Stride);
      auto Change = [&](Val X) {
        return S.Finite ? emitFunction(*T, Fn::Finite, X) : X;
      };
      if (L.Size > WidestInRegisters)
        copy(*T, To, Edge.Values->addressOf(S.What), L.Size, Change);
      else
        T->storeRow(To, L.Size, [&](int32_t R) {
          return Change(Edge.Values->get(S.What, L.elementsOf(R)));
        });
    }
  }
}

/// The products share out the fetching of the next tile's rows, and of this
/// tile's results, which the loops between them would otherwise wait for.
llvm::SmallVector<Multiplication::Fetch, 4> Tiles::fetchesFor(const Product &P,
                                                              Val First) {
  constexpr int64_t LeastWidth = 32;
  llvm::SmallVector<Multiplication::Fetch, 4> Own;
  size_t Number = 0;
  auto Offer = [&](Value V, bool IsResult) {
    if (setOf(V) != F->kernel().getDomainAttr() || widthOf(V) < LeastWidth)
      return;
    if (&Products[Number++ % Products.size()] == &P)
      Own.push_back(fetchOf(IsResult
                                ? F->output(V).at(First, widthOf(V))
                                : F->input(V).at(First + TileRows, widthOf(V)),
                            widthOf(V), widthOf(P.Op->getResult(0))));
  };
  for (Value V : F->results())
    Offer(V, true);
  for (Value V : F->kernel().getBody()->getArguments())
    Offer(V, false);
  return Own;
}

/// Multiplies `Count` edges from `First` on, or one edge if `Count` is null.
void Tiles::multiplyTile(const Product &P, Val First, Val Count, Pointer Weight,
                         Val TileStart) {
  Code &C = T->code();
  ShapeRef In = shapeOf(P.Op->getOperand(0)), Out = shapeOf(P.Op->getResult(0));
  // A GPU rounds the rows up, and nothing reads the results of the extra ones.
  int64_t Unit = Cuda && !P.Sparse ? T->tuning().ProductUnroll : 1;
  Val Rows = Count ? (Count * In[0] + (Unit - 1)) / Unit * Unit : C.i64(In[0]);
  C.loop(C.i64(0), C.i64(In[1]), [&](Val Block) {
    Multiplication M{
        .Out = matrixOf(P.Result, Out, First, Block),
        .Lhs = matrixOf(P.Input, In, First, Block),
        .Rhs = {Weight.at(Block, In[2] * Out[2]), Out[2]},
        .Rows = Rows,
        .Depth = C.i64(In[2]),
        .Columns = Out[2],
        .KnownRows = Count ? 0 : In[0],
        .KnownDepth = In[2],
        .Unit = Unit,
        .MostRows = std::min<int64_t>(
            llvm::bit_floor<uint64_t>(TileRows * In[0]), FragmentSide)};
    if (!Cuda && !Walk && Count && In[1] == 1)
      M.Fetches = fetchesFor(P, TileStart);
    if (ProductOp(P.Op).getTransposed()) {
      ensure(InBlocks, "only a block's product transposes its weight");
      M.Rhs = Matrix{M.Rhs.Start, In[2]}.transposed();
    }
    if (InBlocks) {
      M.KnownRows = TileRows * T->tasksInBlock() * In[0];
      multiplyInBlock(*T, M, TensorPasses, Held);
    } else if (P.Sparse) {
      multiplySparseLhs(*T, M);
    } else if (ProductOp(P.Op).getMultiplyInAttr()) {
      T->warp()->multiplyOnTensorCores(M);
    } else {
      emitMultiplication(*T, M);
    }
  });
}

void Tiles::multiplyStage(Scope &Owner, const Span &Tile, int Stage) {
  Code &C = T->code();
  for (Product &P : Products) {
    if (P.Stage != Stage)
      continue;
    MapAttr Map = P.Op.getMapAttr();
    if (!Map || Map == Walk)
      multiplyTile(P, C.i64(0), Tile.Count, Owner.addressOf(P.Op.getWeight()),
                   Tile.Begin);
    else
      C.loop(C.i64(0), Tile.Count, [&](Val Row) {
        multiplyTile(P, Row, Val(),
                     Bundle::scopeAt(*F, Owner, Tile.Begin + Row)
                         ->through(Map)
                         .addressOf(P.Op.getWeight()),
                     Tile.Begin);
      });
  }
  synchronize();
}

void Tiles::applyStage(Val Count, int Stage) {
  Code &C = T->code();
  for (auto &[Op, Used] : Functions) {
    if (Slots[Used.back()].ReadFrom != Stage + 1)
      continue;
    C.loop(C.i64(0), (Count * widthOf(Op) + (T->lanes() - 1)) / T->lanes(),
           [&](Val I) {
             auto In =
                 llvm::map_to_vector(llvm::drop_end(Used), [&](size_t Index) {
                   return C.load(addressOf(Index).at(I, T->lanes()),
                                 T->lanes());
                 });
             C.store(emitFunction(*T, Op.getFn(), In),
                     addressOf(Used.back()).at(I, T->lanes()));
           });
  }
}

/// Wide sums take several loops, each for as many columns as stay in registers.
void Tiles::finishTile(Scope &Owner, const Span &Tile, const Callbacks &Do) {
  constexpr size_t LeastRegisters = 4, MostLoops = 8;
  size_t Registers =
      WideSums.empty()
          ? 1
          : llvm::divideCeil(*llvm::max_element(WideSums), T->lanes());
  size_t Fitting = llvm::bit_floor(T->tuning().Accumulators /
                                   std::max<size_t>(WideSums.size(), 1));
  int32_t Step = std::max(
      {Fitting, LeastRegisters, llvm::PowerOf2Ceil(Registers) / MostLoops});
  int32_t Loops = llvm::divideCeil(Registers, Step);
  for (int32_t I = 0; I < Loops; ++I)
    Bundle::forEach(
        *F, Owner, Tile.Begin, Tile.Count,
        [&](Bundle &Edges) {
          fill(Edges, LastStage);
          Do.Finish(Edges,
                    {I * Step, I + 1 < Loops ? (I + 1) * Step : INT32_MAX});
        },
        readsOnlyTiles(LastStage));
  T->synchronize();
}

void Tiles::addOuterProducts(Gradient &G, const Span &Tile) {
  Code &C = T->code();
  if (!Cuda) {
    G.Sum.add(blockTiles(G.Lhs), blockTiles(G.Rhs), Tile.Count);
    return;
  }
  Val Rows = G.Sum.rowsRead(Tile.Longest);
  C.rolledLoop(Tile.Count, Rows, [&](Val Row) {
    for (size_t Index : {G.Lhs, G.Rhs}) {
      const Slot &S = Slots[Index];
      clear(*T, addressOf(Index).at(Row, S.Stride), widthOf(S.What));
    }
  });
  T->synchronizeBlock();
  G.Sum.add(blockTiles(G.Lhs), blockTiles(G.Rhs), Rows);
  T->synchronizeBlock();
}

void Tiles::runTile(Scope &Owner, const Span &Tile, const Callbacks &Do) {
  for (int Stage = 0; Stage < LastStage; ++Stage) {
    Bundle::forEach(
        *F, Owner, Tile.Begin, Tile.Count,
        [&](Bundle &Edges) { fill(Edges, Stage); }, readsOnlyTiles(Stage));
    synchronize();
    multiplyStage(Owner, Tile, Stage);
    applyStage(Tile.Count, Stage);
  }
  for (auto [Op, Scores] : Softmaxes)
    Do.Weigh(Op, addressOf(Scores), Tile.Count);
  finishTile(Owner, Tile, Do);
  for (Gradient &G : Gradients)
    addOuterProducts(G, Tile);
}

void Tiles::forEdges(Scope &Owner, const Span &Edges, const Callbacks &Do) {
  Code &C = T->code();
  if (!EdgeBytes) {
    Bundle::forEach(*F, Owner, Edges.Begin, Edges.Count,
                    [&](Bundle &Some) { Do.Finish(Some, {}); });
    return;
  }
  for (Gradient &G : Gradients)
    if (!G.Sum.isOverAllEdges())
      G.Sum.start(*F, Do.SumOf(G.Sum.op()));
  // The gathered rows of a staged tile should stay in the first cache.
  constexpr int64_t MostStaged = 32;
  Val Most = C.i64(Staged ? std::min(TileRows, MostStaged) : TileRows);
  Val Longest = Edges.Longest ? Edges.Longest : Edges.Count;
  C.loop(C.i64(0), Longest, Most, [&](Val Done) {
    Val Count = C.min(Edges.Count - Done, Most);
    runTile(Owner,
            {Edges.Begin + Done, Edges.Longest ? C.max(Count, C.i64(0)) : Count,
             C.min(Longest - Done, Most)},
            Do);
  });
  for (Gradient &G : Gradients)
    if (!G.Sum.isOverAllEdges())
      G.Sum.finish();
}
