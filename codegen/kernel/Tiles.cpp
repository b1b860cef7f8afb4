#include "codegen/kernel/Tiles.h"

#include "codegen/kernel/Arithmetic.h"
#include "codegen/kernel/Matrices.h"
#include "codegen/kernel/SparseMatrices.h"
#include "codegen/kernel/Stages.h"
#include "passes/Passes.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;

/// Slots start on a cache line, which also suits tensor cores.
static constexpr int64_t SlotAlignment = 64;

/// The largest outer sum that is gathered on the stack.
static constexpr int64_t MostTurned = 256 * 256;

static int64_t bytesOf(mlir::Type Element) {
  return Element.getIntOrFloatBitWidth() / 8;
}

/// Whether a product's or outer sum's operand is mostly zeros, and one vector.
static bool maySkipZeros(Value V) {
  return shapeOf(V)[0] * shapeOf(V)[1] == 1 && isMostlyZero(V);
}

Tiles::Tiles(KernelOp Kernel, const Machine &On) : Walk(Kernel.getWalkAttr()) {
  ValueSet Between = On.Cuda ? ValueSet() : valuesBetweenStages(Kernel);
  Staged = !Between.empty();
  // The first stage whose loop can compute each value.
  llvm::DenseMap<Value, int> Ready;
  for (Operation &Op : Kernel.getBody()->without_terminator()) {
    int Stage = 0;
    for (Value Operand : Op.getOperands())
      Stage = std::max(Stage, Ready.lookup(Operand));
    Value Result = Op.getResult(0);
    if (llvm::isa<ProductOp>(Op)) {
      size_t Input = slotFor(Op.getOperand(0), &Op, false, Stage);
      Products.push_back({&Op, Stage, Input, slotFor(Result, Kernel, false, -1),
                          !On.Cuda && maySkipZeros(Op.getOperand(0))});
      Slots[Products.back().Second].ReadFrom = ++Stage;
    } else if (Staged && isAppliedAcrossItems(Op, Walk.getFrom())) {
      auto Used = llvm::map_to_vector(Op.getOperands(), [&](Value Operand) {
        return slotFor(Operand, Kernel, false, Stage);
      });
      Used.push_back(slotFor(Result, Kernel, false, -1));
      Slots[Used.back()].ReadFrom = ++Stage;
      Functions.emplace_back(llvm::cast<ApplyOp>(Op), Used);
    } else if (Between.contains(Result)) {
      size_t Kept = slotFor(Result, Kernel, false, Stage);
      Slots[Kept].ReadFrom = ++Stage;
    } else if (Staged &&
               llvm::isa<ReduceOp, ExtremumOp, SoftmaxSumOp, TotalOp>(Op) &&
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
    size_t Lhs = slotFor(Op.getLhs(), Op, true, LastStage);
    OuterSums.push_back(
        {Op, LastStage, Lhs, slotFor(Op.getRhs(), Op, false, LastStage),
         !On.Cuda && !Op.getMapAttr() && widthOf(Op) <= MostTurned &&
             maySkipZeros(Op.getRhs())});
  }
}

size_t Tiles::slotFor(Value V, Operation *User, bool Finite, int Stage) {
  V = withoutReshapes(V);
  auto Half = User->getAttrOfType<mlir::TypeAttr>(MultiplyInAttr);
  mlir::Type Element = Half ? Half.getValue() : typeOf(V).getElementType();
  for (auto [Index, S] : llvm::enumerate(Slots))
    if (S.What == V && S.Element == Element && S.Finite == Finite)
      return Index;
  Slots.push_back({V, Element, Finite, Stage, ItemBytes});
  ItemBytes += llvm::alignTo(widthOf(V) * bytesOf(Element), SlotAlignment);
  return Slots.size() - 1;
}

bool Tiles::usesTensorCores() const {
  return llvm::any_of(Slots, [](const Slot &S) { return !S.Element.isF32(); });
}

void Tiles::begin(Frame &F) {
  T = &F.target();
  if (ItemBytes)
    Scratch = F.scratch(ItemBytes * T->tuning().TileRows);
  for (Work &W : OuterSums) {
    if (!W.Sparse)
      continue;
    int64_t Size = widthOf(W.Op->getResult(0));
    W.Turned = {T->tileScratch(Size * sizeof(float)), Slots[W.Second].Element,
                T->lanes()};
    clear(*T, W.Turned, Size);
  }
}

void Tiles::end(Frame &F) {
  Code &C = F.code();
  for (const Work &W : OuterSums) {
    if (!W.Sparse)
      continue;
    Value Result = W.Op->getResult(0);
    int64_t K = shapeOf(Result)[1], N = shapeOf(Result)[2];
    C.loop(C.i64(0), C.i64(K), [&](Val Row) {
      C.loop(C.i64(0), C.i64(N), [&](Val Column) {
        Pointer Sum = F.partialSum(Result).at(Row, N).at(Column);
        C.store(C.load(Sum) + C.load(W.Turned.at(Column, K).at(Row)), Sum);
      });
    });
  }
}

Pointer Tiles::addressOf(size_t Index) const {
  const Slot &S = Slots[Index];
  int64_t Size = bytesOf(S.Element);
  return Pointer{Scratch, S.Element, SlotAlignment / Size} +
         S.ByteOffset * T->tuning().TileRows / Size;
}

/// One block of a slot whose items are `[M, B, K]`, with M rows for each item.
Matrix Tiles::matrixOf(size_t Index, ShapeRef Dims, Val Block) const {
  return {addressOf(Index).at(Block, Dims[2]), Dims[1] * Dims[2]};
}

void Tiles::fill(Scope &Item, Val Row, int Stage) {

  for (auto [Index, S] : llvm::enumerate(Slots))
    if (S.ReadFrom <= Stage)
      Item.define(S.What, addressOf(Index).at(Row, widthOf(S.What)));
  for (auto [Index, S] : llvm::enumerate(Slots)) {
    if (S.Stage != Stage)
      continue;
    Layout L = T->layoutFor(widthOf(S.What));
    T->storeRow(addressOf(Index).at(Row, L.Size), L.Size, [&](int32_t R) {
      Val X = Item.get(S.What, L.elementsOf(R));
      return S.Finite ? emitFunction(*T, Fn::Finite, X) : X;
    });
  }
}

void Tiles::multiply(const Multiplication &M, const Work &W) {
  if (W.Op->hasAttr(MultiplyInAttr))
    T->multiplyOnTensorCores(M);
  else if (W.Sparse)
    multiplySparseLhs(*T, M);
  else
    emitMultiplication(*T, M);
}

/// Multiplies `Count` items from `First` on, or one item if `Count` is null.
void Tiles::multiplyTile(const Work &W, Val First, Val Count, Pointer Weight) {
  Code &C = T->code();
  ShapeRef In = shapeOf(W.Op->getOperand(0)), Out = shapeOf(W.Op->getResult(0));
  C.loop(C.i64(0), C.i64(In[1]), [&](Val Block) {
    Val FirstBlock = First * (In[0] * In[1]) + Block;
    multiply({.Out = matrixOf(W.Second, Out, FirstBlock),
              .Lhs = matrixOf(W.First, In, FirstBlock),
              .Rhs = {Weight.at(Block, In[2] * Out[2]), Out[2]},
              .Rows = Count ? Count * In[0] : C.i64(In[0]),
              .Depth = C.i64(In[2]),
              .Columns = Out[2],
              .KnownRows = Count ? 0 : In[0],
              .KnownDepth = In[2]},
             W);
  });
}

void Tiles::addOuterProducts(const Work &W, Val Count, Pointer Sum) {
  Code &C = T->code();
  ShapeRef In = shapeOf(W.Op->getOperand(0)),
           Out = shapeOf(W.Op->getOperand(1));
  if (W.Sparse) {
    addSparseOuterProducts(*T, W.Turned, matrixOf(W.Second, Out, C.i64(0)),
                           matrixOf(W.First, In, C.i64(0)), Count);
    return;
  }
  // Tensor cores sum over whole tiles.
  if (W.Op->hasAttr(MultiplyInAttr)) {
    C.loop(Count, C.i64(T->tuning().TileRows), [&](Val Row) {
      for (size_t Index : {W.First, W.Second}) {
        int64_t Width = widthOf(Slots[Index].What);
        clear(*T, addressOf(Index).at(Row, Width), Width);
      }
    });
    T->synchronize();
  }
  C.loop(C.i64(0), C.i64(In[1]), [&](Val Block) {
    multiply({.Out = {Sum.at(Block, In[2] * Out[2]), Out[2]},
              .Lhs = matrixOf(W.First, In, Block).transposed(),
              .Rhs = matrixOf(W.Second, Out, Block),
              .Rows = C.i64(In[2]),
              .Depth = Count * In[0],
              .Columns = Out[2],
              .Accumulate = true,
              .KnownRows = In[2]},
             W);
  });
}

void Tiles::multiplyStage(Scope &Owner, Val Start, Val Count, int Stage,
                          const Callbacks &Do) {
  Code &C = T->code();
  for (const Work &W : Products) {
    if (W.Stage != Stage)
      continue;
    auto Op = llvm::cast<ProductOp>(W.Op);
    MapAttr Map = Op.getMapAttr();
    if (!Map || Map == Walk)
      multiplyTile(W, C.i64(0), Count, Owner.addressOf(Op.getWeight()));
    else
      C.loop(C.i64(0), Count, [&](Val Row) {
        multiplyTile(
            W, Row, Val(),
            Do.Make(Start + Row)->through(Map).addressOf(Op.getWeight()));
      });
    T->synchronize();
  }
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
void Tiles::finishTile(Val Start, Val Count, const Callbacks &Do) {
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
    T->code().loop(T->code().i64(0), Count, [&](Val Row) {
      std::unique_ptr<Scope> Item = Do.Make(Start + Row);
      fill(*Item, Row, LastStage);
      Do.Finish(*Item, {I * Step, I + 1 < Loops ? (I + 1) * Step : INT32_MAX},
                Row);
    });
  T->synchronize();
}

void Tiles::forItems(Scope &Owner, Val Begin, Val End, const Callbacks &Do) {
  Code &C = T->code();
  if (!ItemBytes) {
    C.loop(Begin, End,
           [&](Val Position) { Do.Finish(*Do.Make(Position), {}, {}); });
    return;
  }
  // The gathered rows of a staged tile should stay in the first cache.
  constexpr int64_t MostStaged = 32;
  Val Most = C.i64(Staged ? std::min(T->tuning().TileRows, MostStaged)
                          : T->tuning().TileRows);
  C.loop(Begin, End, Most, [&](Val Start) {
    Val Count = C.min(End - Start, Most);
    for (int Stage = 0; Stage < LastStage; ++Stage) {
      C.loop(C.i64(0), Count,
             [&](Val Row) { fill(*Do.Make(Start + Row), Row, Stage); });
      T->synchronize();
      multiplyStage(Owner, Start, Count, Stage, Do);
      applyStage(Count, Stage);
    }
    for (auto [Op, Scores] : Softmaxes)
      Do.Weigh(Op, addressOf(Scores), Count);
    finishTile(Start, Count, Do);
    for (const Work &W : OuterSums) {
      addOuterProducts(W, Count, Do.SumOf(llvm::cast<OuterSumOp>(W.Op)));
      T->synchronize();
    }
  });
}
