#include "codegen/kernel/Matrices.h"

#include <cmath>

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

/// For each of a multiplication's fetches, the next address.
using Cursors = llvm::ArrayRef<Variable>;

static void fetchSome(Code &C, const Multiplication &M, Cursors Next,
                      int64_t Elements) {
  constexpr int64_t LineBytes = 64, MostLines = 32;
  for (auto [Fetch, Cursor] : llvm::zip(M.Fetches, Next)) {
    auto Lines =
        static_cast<int64_t>(std::ceil(Fetch.Bytes * Elements / LineBytes));
    Pointer Start{Cursor.get(), C.builder().getI8Type()};
    for (int64_t I = 0; I < std::min(Lines, MostLines); ++I)
      C.prefetch(Start + I * LineBytes);
    Cursor.set((Start + std::min(Lines, MostLines) * LineBytes).Address);
  }
}

/// One block of `Height` rows, for the columns that `L` lays out.
static void multiplyBlock(Target &T, const Multiplication &M, Val Row,
                          int64_t Height, const Layout &L, bool Full,
                          Cursors Next = {}) {
  Code &C = T.code();
  if (Full)
    fetchSome(C, M, Next, Height * L.Size);
  int32_t Across = L.registers();
  Pointer Out = M.Out.Start.at(Row, M.Out.RowStride);
  Pointer Lhs = M.Lhs.Start.at(Row, M.Lhs.RowStride);
  SmallVector<Variable> Sums(M.Held);
  LoadCache Before;
  for (int64_t I = 0; M.Held.empty() && I < Height; ++I) {
    Pointer Line = Out + I * M.Out.RowStride;
    for (int32_t R = 0; R < Across; ++R)
      Sums.push_back(C.variable(M.Accumulate && T.warp()
                                    ? T.load(Line, L.elementsOf(R), Before)
                                    : T.spread(C.f32(0))));
  }

  auto AddTerms = [&](Val Step, int64_t Unroll, int64_t Readable) {
    LoadCache Loads;
    Pointer Left = Lhs.at(Step, Unroll * M.Lhs.ColumnStride);
    Pointer Right = M.Rhs.Start.at(Step, Unroll * M.Rhs.RowStride);
    for (int64_t K = 0; K < Unroll; ++K) {
      Pointer Line = Right + K * M.Rhs.RowStride;
      Line.Readable = Readable;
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
  bool Divides = (M.KnownDepth ? M.KnownDepth : M.Unit) % Unroll == 0;
  if (T.warp() ? !Divides || M.Held.size() > 64 : !Full)
    Unroll = 1;
  // A CPU's masked load takes the place of a multiply-add. So the unrolled loop
  // reads on into the next rows, and leaves the last ones to the other loop.
  constexpr int64_t LeastDepth = 16;
  int64_t Whole = int64_t{Across} * T.lanes(), LastRows = 0;
  if (!T.warp() && Unroll > 1 && !M.Rhs.Start.Padded &&
      (!M.KnownDepth || M.KnownDepth >= LeastDepth) &&
      !llvm::isPowerOf2_64(L.Size % T.lanes()))
    LastRows = llvm::divideCeil(Whole - L.Size, M.Rhs.RowStride);
  Val Steps =
      (LastRows ? C.max(M.Depth - LastRows, C.i64(0)) : M.Depth) / Unroll;
  C.rolledLoop(C.i64(0), Steps,
               [&](Val Step) { AddTerms(Step, Unroll, LastRows ? Whole : 0); });
  if (Unroll > 1 && (!Divides || LastRows))
    C.loop(Steps * Unroll, M.Depth, [&](Val Step) { AddTerms(Step, 1, 0); });

  // A CPU adds the old sum last, which rounds less and waits for no memory.
  for (int64_t I = 0; M.Held.empty() && I < Height; ++I) {
    Pointer Line = Out + I * M.Out.RowStride;
    T.storeRow(Line, L.Size, [&](int32_t R) {
      Val Sum = Sums[I * Across + R].get();
      // If a wide store takes the sums themselves, ptxas copies them into its
      // registers in every pass of the loop.
      if (T.warp())
        return Sum + C.f32(0);
      return M.Accumulate ? Sum + T.load(Line, L.elementsOf(R), Before) : Sum;
    });
  }
}

static void multiplyColumns(Target &T, const Multiplication &M, int64_t Size,
                            Cursors Next) {
  // Past this, the loads of the left side are the limit.
  constexpr int64_t MostRows = 12;
  Code &C = T.code();
  Layout L = T.layoutFor(Size);
  int64_t Height = T.tuning().Accumulators / L.registers();
  Height = T.warp() ? std::min<int64_t>(llvm::bit_floor<uint64_t>(Height),
                                        M.MostRows)
                    : std::min(Height, MostRows);
  if (M.KnownRows) {
    forBlocks(C, M.KnownRows, Height, [&](Val I, int64_t Unit, int64_t Rows) {
      multiplyBlock(T, M, I * Unit, Rows, L, Rows == Height, Next);
    });
    return;
  }
  Val Done = C.i64(0);
  SmallVector<int64_t> Heights{Height, 2, 1};
  if (M.Unit > 1)
    Heights = {Height, M.Unit};
  Heights.erase(llvm::unique(Heights), Heights.end());
  for (int64_t Rows : Heights) {
    Val End = Done + (M.Rows - Done) / Rows * Rows;
    C.loop(Done, End, C.i64(Rows), [&](Val Row) {
      multiplyBlock(T, M, Row, Rows, L, Rows == Height, Next);
    });
    Done = End;
  }
}

static void multiplyPanels(Target &T, const Multiplication &M) {
  auto Next =
      llvm::map_to_vector(M.Fetches, [&](const Multiplication::Fetch &Each) {
        return T.code().variable(Each.Start);
      });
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
              multiplyColumns(T, Part, Size, Next);
            });
}

/// All that the code of a multiplication depends on.
static std::string nameOf(const Multiplication &M) {
  std::string Name = "multiply";
  llvm::raw_string_ostream Out(Name);
  for (const Matrix &Each : {M.Out, M.Lhs, M.Rhs})
    Out << '_' << Each.Start.Element << 'x' << Each.RowStride << 'x'
        << Each.ColumnStride << 'a'
        << std::min<int64_t>(Each.Start.Alignment, 16) << 'p'
        << Each.Start.Padded;
  for (int64_t Number :
       {M.KnownRows, M.KnownDepth, M.Columns, M.Unit, int64_t{M.Accumulate},
        int64_t{static_cast<bool>(M.Panel.Address)}})
    Out << '_' << Number;
  for (const Multiplication::Fetch &Each : M.Fetches)
    Out << 'f' << llvm::bit_cast<uint64_t>(Each.Bytes);
  return Name;
}

/// The values that it has only at run time.
static SmallVector<Val *> argumentsOf(Multiplication &M) {
  SmallVector<Val *> All{&M.Out.Start.Address, &M.Lhs.Start.Address,
                         &M.Rhs.Start.Address, &M.Rows, &M.Depth};
  if (M.Panel.Address)
    All.push_back(&M.Panel.Address);
  for (Multiplication::Fetch &Each : M.Fetches)
    All.push_back(&Each.Start);
  return All;
}

void codegen::emitMultiplication(Target &T, const Multiplication &M) {
  if (!M.Held.empty())
    return multiplyBlock(T, M, T.code().i64(0), M.KnownRows,
                         T.layoutFor(M.Columns), true);
  Multiplication Own = M;
  T.callRoutine(
      nameOf(M),
      llvm::map_to_vector(argumentsOf(Own), [](Val *X) { return *X; }),
      [&](Target &Inner, llvm::ArrayRef<Val> Given) {
        for (auto [Argument, X] : llvm::zip(argumentsOf(Own), Given))
          *Argument = X;
        if (M.KnownDepth)
          Own.Depth = Inner.code().i64(M.KnownDepth);
        multiplyPanels(Inner, Own);
      });
}

void codegen::forRowsInFlight(
    Target &T, Val Count, int64_t Registers,
    function_ref<std::function<void(Val)>(Val)> Load) {
  constexpr int64_t MostRows = 8, MostRegisters = 48;
  Code &C = T.code();
  int64_t Rows = T.warp() ? llvm::bit_floor<uint64_t>(std::clamp<int64_t>(
                                MostRegisters / Registers, 1, MostRows))
                          : 1;
  auto Number = [&](int64_t N) { return C.constant(Count.type(), N); };
  C.rolledLoop(Number(0), Count, Number(Rows), [&](Val First) {
    auto Uses = llvm::map_to_vector(llvm::seq(Rows), [&](int64_t I) {
      return Load(I ? C.min(First + I, Count - 1) : First);
    });
    for (auto [I, Use] : llvm::enumerate(Uses))
      Use(I ? Count - First > I : Val());
  });
}

void codegen::sumRows(Target &T, const Pointer &To, const Matrix &From,
                      Val Count, int64_t Columns, Val Task, int64_t Tasks) {
  Code &C = T.code();
  int64_t Unit = panelWidth(T);
  auto SumPanel = [&](Val Panel, int64_t Size) {
    Layout L = T.layoutFor(Size);
    auto Sums = llvm::map_to_vector(llvm::seq(L.registers()), [&](int32_t) {
      return C.variable(T.spread(C.f32(0)));
    });
    forRowsInFlight(T, Count, L.registers(), [&](Val Row) {
      Pointer Start = From.Start.at(Row, From.RowStride).at(Panel, Unit);
      LoadCache Loads;
      auto Terms =
          llvm::map_to_vector(llvm::seq(L.registers()), [&](int32_t R) {
            return T.load(Start, L.elementsOf(R), Loads);
          });
      return [&, Terms](Val Live) {
        for (auto [Sum, Term] : llvm::zip(Sums, Terms))
          Sum.set(Sum.get() + (Live ? C.select(Live, Term, C.f32(0)) : Term));
      };
    });
    T.storeRow(To.at(Panel, Unit), Size,
               [&](int32_t R) { return Sums[R].get(); });
  };
  C.rolledLoop(Task, C.i64(Columns / Unit), C.i64(Tasks),
               [&](Val Panel) { SumPanel(Panel, Unit); });
  if (Columns % Unit)
    C.when(equal(Task, 0),
           [&] { SumPanel(C.i64(Columns / Unit), Columns % Unit); });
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
