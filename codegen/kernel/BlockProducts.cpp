// In f32, each number is a TF32 plus a remainder, and three products leave out
// only that of the two remainders. Tensor cores round their sums towards zero,
// which would add up, so the main term's are kept outside them.

#include "codegen/kernel/BlockProducts.h"

#include "codegen/kernel/Arithmetic.h"

#include <numeric>

using namespace gnnc;
using namespace gnnc::codegen;
using llvm::ArrayRef;
using llvm::divideCeil;
using llvm::SmallVector;

/// A lane loads up to this many neighbouring numbers at once.
static constexpr int64_t LongestLoad = 4;

Patches Patches::ofProduct(int64_t Rows, int64_t Columns, int64_t Warps,
                           int64_t Held) {
  constexpr int64_t Crowded = 96;
  Patches Cut{Rows, Columns, Rows > 16 ? 2 : 1,
              Held > Crowded ? 2 : LongestLoad};
  // Taller patches read the weight less often, so they are narrowed first.
  while (Cut.Across > 1 && (Cut.count() < Warps || Cut.width() >= 2 * Columns))
    Cut.Across /= 2;
  Cut.Down = Cut.count() < Warps ? 1 : Cut.Down;
  return Cut;
}

Patches Patches::ofSum(int64_t Rows, int64_t Columns, int64_t Warps) {
  SmallVector<Patches> Options;
  for (int64_t Down = 1; Down <= Warps; Down *= 2) {
    int64_t Tiles = divideCeil(Columns, 8 * Warps / Down);
    for (int64_t Across = LongestLoad; Across > 0; Across /= 2)
      Options.push_back(
          {Rows, Columns, static_cast<int64_t>(divideCeil(Rows, 16 * Down)),
           Across, static_cast<int64_t>(divideCeil(Tiles, Across))});
  }
  return *llvm::min_element(Options, [](const Patches &A, const Patches &B) {
    return std::pair(A.registers(), A.height() + 2 * A.width()) <
           std::pair(B.registers(), B.height() + 2 * B.width());
  });
}

int64_t Patches::count() const {
  return divideCeil(Rows, height()) * divideCeil(Columns, width());
}

namespace {

/// The positions along one axis that a lane has: runs of neighbours.
struct Positions {
  Val First;
  SmallVector<int64_t> Starts;
  int64_t Run;
  /// The axis's size, and whether some may lie beyond it.
  int64_t Size;
  bool Overhangs;

  int64_t count() const { return std::ssize(Starts) * Run; }
  Val at(int64_t I) const { return First + (Starts[I / Run] + I % Run); }
};

using Grid = SmallVector<SmallVector<Val>>;

/// The numbers along `Inner` that one access can take.
int64_t accessLength(const Matrix &M, const Positions &Inner) {
  if (M.ColumnStride != 1)
    return 1;
  return std::gcd(std::gcd(std::gcd(Inner.Run, Inner.Size), LongestLoad),
                  std::gcd(M.Start.Alignment, M.RowStride));
}

/// By `Outer` and then by `Terms`. Beyond the last term it has zeros, and
/// beyond the other axis anything.
Grid loadGrid(Target &T, const Matrix &M, const Positions &Outer,
              const Positions &Terms) {
  Code &C = T.code();
  bool Turned = M.ColumnStride != 1;
  const Positions &Lines = Turned ? Terms : Outer,
                  &Inner = Turned ? Outer : Terms;
  Matrix Stored = Turned ? M.transposed() : M;
  int64_t Length = accessLength(Stored, Inner);
  auto Within = [&](const Positions &Axis, int64_t I, int64_t Count) {
    return Axis.Overhangs ? C.min(Axis.at(I), C.i32(Axis.Size - Count))
                          : Axis.First;
  };
  auto Offset = [](const Positions &Axis, int64_t I) {
    return Axis.Overhangs ? 0 : Axis.Starts[I / Axis.Run] + I % Axis.Run;
  };
  Grid Numbers(Outer.count(), SmallVector<Val>(Terms.count()));
  for (int64_t Line = 0; Line < Lines.count(); ++Line) {
    for (int64_t I = 0; I < Inner.count(); I += Length) {
      Pointer From =
          Stored.Start.at(Within(Lines, Line, 1) * Stored.RowStride +
                          Within(Inner, I, Length) * Stored.ColumnStride) +
          (Offset(Lines, Line) * Stored.RowStride +
           Offset(Inner, I) * Stored.ColumnStride);
      From.Alignment = Length;
      Val Loaded = T.widen(C.load(From, Length));
      for (int64_t J = I; J < I + Length; ++J) {
        Val X = C.extract(Loaded, J - I);
        int64_t Term = Turned ? Line : J;
        Numbers[Turned ? J : Line][Term] =
            Terms.Overhangs ? C.select(Terms.at(Term) < Terms.Size, X, C.f32(0))
                            : X;
      }
    }
  }
  return Numbers;
}

/// One warp's patch. A lane has two neighbouring rows of each tile.
class Patch {
public:
  Patch(Target &T, const Patches &Cut, Val Number, ArrayRef<Variable> Sums)
      : T(T), C(T.code()), Cut(Cut), Sums(Sums), Group(T.warp()->lane() >> 2),
        Member(T.warp()->lane() & 3) {
    Number = C.convert(Number, C.builder().getI32Type());
    int64_t InARow = divideCeil(Cut.Columns, Cut.width());
    FirstRow = Number / InARow * Cut.height();
    FirstColumn = Number % InARow * Cut.width();
  }

  /// `Small`, if given, takes the products with remainders.
  void add(const Multiplication &M, int Passes, ArrayRef<Variable> Small = {}) {
    C.when(
        T.warp()->hasTf32(), [&] { addTerms(M, Passes, Small); },
        [&] { addTerms(M, 0, {}); });
  }

  void store(const Matrix &Out) {
    Positions Rows = rows(), Columns = columns(Member, 2);
    int64_t Length = accessLength(Out, Columns);
    for (int64_t Row = 0; Row < Rows.count(); ++Row) {
      for (int64_t I = 0; I < Columns.count(); I += Length) {
        auto Write = [&] {
          Pointer To =
              Out.Start.at(Rows.at(Row) * Out.RowStride + Columns.at(I));
          To.Alignment = Length;
          C.store(C.pack(llvm::map_to_vector(
                      llvm::seq(I, I + Length),
                      [&](int64_t J) { return Sums[sumAt(Row, J)].get(); })),
                  To);
        };
        C.when(Rows.Overhangs || Columns.Overhangs
                   ? (Rows.at(Row) < Cut.Rows) & (Columns.at(I) < Cut.Columns)
                   : Val(),
               Write);
      }
    }
  }

private:
  /// With no passes it uses no tensor cores.
  void addTerms(const Multiplication &M, int Passes, ArrayRef<Variable> Small) {
    // A lane takes neighbouring terms where they are neighbours in memory.
    bool InRuns = M.Lhs.ColumnStride == 1;
    int64_t Depth = M.KnownDepth;
    int64_t Step =
        !Passes ? (InRuns ? std::min(LongestLoad, 64 / Cut.registers()) : 1)
        : InRuns && Depth > 8 ? 16
                              : 8;
    auto Take = [&](Val First, bool Last) {
      Positions Terms{First, {0}, Step, Depth, Last};
      if (Passes && InRuns)
        Terms = {First + Member * (Step / 4), {0}, Step / 4, Depth, Last};
      else if (Passes)
        Terms = {First + Member, {0, 4}, 1, Depth, Last};
      Passes ? addOnTensorCores(M, Terms, Passes, Small)
             : addOneByOne(M, Terms);
    };
    C.rolledLoop(C.i32(0), C.i32(Depth / Step * Step), C.i32(Step),
                 [&](Val First) { Take(First, false); });
    if (Depth % Step)
      Take(C.i32(Depth / Step * Step), true);
  }

  Positions rows() const {
    auto Starts = llvm::map_to_vector(llvm::seq(Cut.Down),
                                      [](int64_t I) { return 16 * I; });
    return {FirstRow + Group * 2, Starts, 2, Cut.Rows,
            Cut.Rows % Cut.height() != 0};
  }

  /// Column `c` of a group's tile `j` is the group's column `c * Across + j`.
  /// The lane has `Each` of a tile's.
  Positions columns(Val Lane, int64_t Each) const {
    auto Starts = llvm::map_to_vector(
        llvm::seq(Cut.Groups), [&](int64_t I) { return 8 * Cut.Across * I; });
    return {FirstColumn + Lane * (Each * Cut.Across), Starts, Each * Cut.Across,
            Cut.Columns, Cut.Columns % Cut.width() != 0};
  }

  size_t sumAt(int64_t Row, int64_t Column) const {
    return Row * 2 * Cut.Across * Cut.Groups + Column;
  }

  void addOneByOne(const Multiplication &M, const Positions &Terms) {
    Grid Left = loadGrid(T, M.Lhs, rows(), Terms);
    Grid Right = loadGrid(T, M.Rhs.transposed(), columns(Member, 2), Terms);
    for (int64_t Term = 0; Term < Terms.count(); ++Term)
      for (auto [Row, A] : llvm::enumerate(Left))
        for (auto [Column, B] : llvm::enumerate(Right)) {
          Variable Sum = Sums[sumAt(Row, Column)];
          Sum.set(Sum.get() + A[Term] * B[Term]);
        }
  }

  /// Replaces each number by its TF32, and returns the remainders.
  Grid split(Grid &Numbers, Tf32Rounding How) {
    Grid Rest = Numbers;
    for (auto [Line, Remainders] : llvm::zip(Numbers, Rest)) {
      for (auto [X, Remainder] : llvm::zip(Line, Remainders)) {
        X = T.warp()->toTf32(X, How);
        Remainder = Remainder - X;
      }
    }
    return Rest;
  }

  void addOnTensorCores(const Multiplication &M, const Positions &Terms,
                        int Passes, ArrayRef<Variable> Small) {
    Grid Right = loadGrid(T, M.Rhs.transposed(), columns(Group, 1), Terms);
    Grid RightRest =
        split(Right, Passes == 1 ? Tf32Rounding::Nearest : Tf32Rounding::Near);
    // A tile of rows at a time, which spares registers.
    for (int64_t Row = 0; Row < 2 * Cut.Down; Row += 2) {
      Positions Pair = rows();
      Pair.Starts = {Pair.Starts[Row / 2]};
      Grid Left = loadGrid(T, M.Lhs, Pair, Terms),
           LeftRest = split(Left, Passes == 1 ? Tf32Rounding::Nearest
                                              : Tf32Rounding::Cut);
      for (int64_t Tile = 0; Tile < std::ssize(Right); ++Tile) {
        auto Multiply = [&](SmallVector<Val> Sum, const Grid &A,
                            const Grid &B) {
          for (int64_t K = 0; K < Terms.count(); K += 2)
            Sum = T.warp()->multiplyTf32(
                Sum, {A[0][K], A[1][K], A[0][K + 1], A[1][K + 1]},
                {B[Tile][K], B[Tile][K + 1]});
          return Sum;
        };
        auto WithRemainders = [&](SmallVector<Val> Sum) {
          return Multiply(Multiply(std::move(Sum), LeftRest, Right), Left,
                          RightRest);
        };
        int64_t Column = Tile / Cut.Across * 2 * Cut.Across + Tile % Cut.Across;
        std::array Own{sumAt(Row, Column), sumAt(Row, Column + Cut.Across),
                       sumAt(Row + 1, Column),
                       sumAt(Row + 1, Column + Cut.Across)};
        auto Update = [&](ArrayRef<Variable> All, auto Change) {
          SmallVector<Val> Old =
              llvm::map_to_vector(Own, [&](size_t I) { return All[I].get(); });
          for (auto [I, New] : llvm::zip(Own, Change(Old)))
            All[I].set(New);
        };
        if (!Small.empty())
          Update(Small, WithRemainders);
        Update(Sums, [&](SmallVector<Val> Old) {
          if (Passes == 1)
            return Multiply(Old, Left, Right);
          SmallVector<Val> New(Old.size(), C.f32(0));
          New =
              Multiply(Small.empty() ? WithRemainders(New) : New, Left, Right);
          for (auto [Sum, Term] : llvm::zip(Old, New))
            Sum = Sum + Term;
          return Old;
        });
      }
    }
  }

  Target &T;
  Code &C;
  Patches Cut;
  ArrayRef<Variable> Sums;
  /// Lane `4 * Group + Member`.
  Val Group, Member, FirstRow, FirstColumn;
};

} // namespace

void codegen::multiplyInBlock(Target &T, const Multiplication &M, int Passes,
                              int64_t Held) {
  Code &C = T.code();
  Patches Cut =
      Patches::ofProduct(M.KnownRows, M.Columns, T.tasksInBlock(), Held);
  C.rolledLoop(T.taskInBlock(), C.i64(Cut.count()), C.i64(T.tasksInBlock()),
               [&](Val Number) {
                 auto Zeros = [&](int64_t Count) {
                   return llvm::map_to_vector(llvm::seq(Count), [&](int64_t) {
                     return C.variable(C.f32(0));
                   });
                 };
                 auto Sums = Zeros(Cut.registers()),
                      Small = Zeros(Passes > 1 ? Cut.registers() : 0);
                 Patch Own(T, Cut, Number, Sums);
                 Own.add(M, Passes, Small);
                 // An infinity's remainder is NaN, and the main term has the
                 // right result.
                 for (auto [Sum, Rest] : llvm::zip(Sums, Small))
                   Sum.set(Sum.get() +
                           emitFunction(T, gnn::Fn::Finite, Rest.get()));
                 Own.store(M.Out);
               });
}

static void withHeldPatch(Target &T, const Multiplication &M,
                          llvm::function_ref<void(Patch &)> Use) {
  Patches Cut = Patches::ofSum(M.KnownRows, M.Columns, T.tasksInBlock());
  T.code().when(Cut.count() < T.tasksInBlock() ? T.taskInBlock() < Cut.count()
                                               : Val(),
                [&] {
                  Patch Own(T, Cut, T.taskInBlock(), M.Held);
                  Use(Own);
                });
}

void codegen::addInBlock(Target &T, const Multiplication &M, int Passes) {
  withHeldPatch(T, M, [&](Patch &Own) { Own.add(M, Passes); });
}

void codegen::storeFromBlock(Target &T, const Multiplication &M) {
  withHeldPatch(T, M, [&](Patch &Own) { Own.store(M.Out); });
}
