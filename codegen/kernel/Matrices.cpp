#include "codegen/kernel/Matrices.h"

using namespace gnnc;
using namespace gnnc::codegen;
using llvm::function_ref;
using llvm::SmallVector;

void codegen::forBlocks(Code &C, int64_t Size, int64_t Block,
                        function_ref<void(Val, int64_t, int64_t)> Body) {
  if (Size >= Block)
    C.rolledLoop(C.i64(0), C.i64(Size / Block),
                 [&](Val I) { Body(I, Block, Block); });
  if (Size % Block)
    Body(C.i64(Size / Block), Block, Size % Block);
}

int64_t codegen::panelWidth(const Target &T) {
  return int64_t{T.tuning().AccumulatorsAcross} * T.lanes();
}

/// One block of `Height` rows, for the columns that `L` lays out.
static void multiplyBlock(Target &T, const Multiplication &M, Val Row,
                          int64_t Height, const Layout &L, bool Full) {
  if (Full && M.BeforeBlock)
    M.BeforeBlock(Height * L.Size);
  Code &C = T.code();
  int32_t Across = L.registers();
  Pointer Out = M.Out.Start.at(Row, M.Out.RowStride);
  Pointer Lhs = M.Lhs.Start.at(Row, M.Lhs.RowStride);
  SmallVector<Variable> Sums;
  LoadCache Before;
  for (int64_t I = 0; I < Height; ++I) {
    Pointer Line = Out + I * M.Out.RowStride;
    for (int32_t R = 0; R < Across; ++R)
      Sums.push_back(C.variable(M.Accumulate
                                    ? T.load(Line, L.elementsOf(R), Before)
                                    : T.spread(C.f32(0))));
  }

  auto AddTerms = [&](Val Step, int64_t Unroll) {
    LoadCache Loads;
    Pointer Left = Lhs.at(Step, Unroll * M.Lhs.ColumnStride);
    Pointer Right = M.Rhs.Start.at(Step, Unroll * M.Rhs.RowStride);
    for (int64_t K = 0; K < Unroll; ++K) {
      Pointer Line = Right + K * M.Rhs.RowStride;
      auto Columns = llvm::map_to_vector(llvm::seq(Across), [&](int32_t R) {
        return T.load(Line, L.elementsOf(R), Loads);
      });
      for (int64_t I = 0; I < Height; ++I) {
        int32_t At = I * M.Lhs.RowStride + K * M.Lhs.ColumnStride;
        Val Factor = T.load(Left, Elements(T.lanes(), At), Loads);
        for (int32_t R = 0; R < Across; ++R) {
          Variable Sum = Sums[I * Across + R];
          Sum.set(Sum.get() + Factor * Columns[R]);
        }
      }
    }
  };
  // A GPU unrolls for the sake of wide loads, and a CPU to spare the loop's own
  // instructions, which only its full blocks are worth.
  int64_t Unroll = T.tuning().ProductUnroll;
  bool Divides = M.KnownDepth && M.KnownDepth % Unroll == 0;
  if (T.interleavesTasks() ? !Divides : !Full)
    Unroll = 1;
  C.rolledLoop(C.i64(0), M.Depth / Unroll,
               [&](Val Step) { AddTerms(Step, Unroll); });
  if (Unroll > 1 && !Divides)
    C.loop(M.Depth / Unroll * Unroll, M.Depth,
           [&](Val Step) { AddTerms(Step, 1); });

  for (int64_t I = 0; I < Height; ++I)
    T.storeRow(Out + I * M.Out.RowStride, L.Size,
               [&](int32_t R) { return Sums[I * Across + R].get(); });
}

static void multiplyColumns(Target &T, const Multiplication &M, int64_t Size) {
  // Past this, the loads of the left side are the limit.
  constexpr int64_t MostRows = 12;
  Code &C = T.code();
  Layout L = T.layoutFor(Size);
  int64_t Height = std::min<int64_t>(T.tuning().Accumulators / L.registers(),
                                     T.interleavesTasks() ? 8 : MostRows);
  if (M.KnownRows) {
    forBlocks(C, M.KnownRows, Height, [&](Val I, int64_t Unit, int64_t Rows) {
      multiplyBlock(T, M, I * Unit, Rows, L, Rows == Height);
    });
    return;
  }
  Val Done = C.i64(0);
  for (int64_t Rows : {Height, int64_t{2}, int64_t{1}}) {
    Val End = Done + (M.Rows - Done) / Rows * Rows;
    C.loop(Done, End, C.i64(Rows),
           [&](Val Row) { multiplyBlock(T, M, Row, Rows, L, Rows == Height); });
    Done = End;
  }
}

void codegen::emitMultiplication(Target &T, const Multiplication &M) {
  forBlocks(T.code(), M.Columns, panelWidth(T),
            [&](Val Block, int64_t Unit, int64_t Size) {
              Multiplication Part = M;
              Part.Out.Start = M.Out.Start.at(Block, Unit);
              Part.Rhs.Start = M.Rhs.Start.at(Block, Unit);
              if (M.Panel.Address) {
                T.code().loop(T.code().i64(0), M.Depth, [&](Val K) {
                  copy(T, M.Panel.at(K, Unit),
                       Part.Rhs.Start.at(K, M.Rhs.RowStride), Size);
                });
                Part.Rhs = {M.Panel, Unit};
              }
              multiplyColumns(T, Part, Size);
            });
}

/// Sets each register of `To` from the same register of each of `From`.
static void mapMemory(Target &T, const Pointer &To,
                      llvm::ArrayRef<Pointer> From, int64_t Size,
                      function_ref<Val(llvm::ArrayRef<Val>)> Make) {
  forBlocks(T.code(), Size, 4 * T.lanes(),
            [&](Val Block, int64_t Unit, int64_t Count) {
              auto Starts = llvm::map_to_vector(
                  From, [&](const Pointer &P) { return P.at(Block, Unit); });
              LoadCache Loads;
              T.storeRow(To.at(Block, Unit), Count, [&](int32_t R) {
                return Make(llvm::map_to_vector(Starts, [&](const Pointer &P) {
                  return T.load(P, T.layoutFor(Count).elementsOf(R), Loads);
                }));
              });
            });
}

void codegen::clear(Target &T, const Pointer &To, int64_t Size) {
  mapMemory(T, To, {}, Size, [&](auto) { return T.spread(T.code().f32(0)); });
}

void codegen::addInto(Target &T, const Pointer &To, const Pointer &From,
                      int64_t Size, Val Factor) {
  mapMemory(T, To, {To, From}, Size,
            [&](auto In) { return In[0] + (Factor ? Factor * In[1] : In[1]); });
}

void codegen::copy(Target &T, const Pointer &To, const Pointer &From,
                   int64_t Size, function_ref<Val(Val)> Change) {
  mapMemory(T, To, From, Size,
            [&](auto In) { return Change ? Change(In[0]) : In[0]; });
}
