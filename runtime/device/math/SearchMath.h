// Row functions that search for edges: among points, and among other edges. A
// row takes long, so they run on all of the host's threads, and in a GPU kernel
// of their own.
//
// Points are sorted along a Z-order curve within their graph. Runs of them have
// bounding boxes, in levels, and a search skips the runs that are too far away.
// The order decides only the time. Distances are in f64, which holds the square
// of a difference of two f32 exactly, so both devices find the same edges.

#ifndef GNNC_RUNTIME_DEVICE_MATH_SEARCHMATH_H
#define GNNC_RUNTIME_DEVICE_MATH_SEARCHMATH_H

#include "runtime/device/math/EdgeMath.h"

namespace gnnc {

struct Point {
  double X, Y, Z;

  template <typename F>
  GNNC_ANY_DEVICE Point with(Point Other, F Combine) const {
    return {Combine(X, Other.X), Combine(Y, Other.Y), Combine(Z, Other.Z)};
  }
  GNNC_ANY_DEVICE Point operator+(Point P) const {
    return {X + P.X, Y + P.Y, Z + P.Z};
  }
  GNNC_ANY_DEVICE Point operator-(Point P) const {
    return {X - P.X, Y - P.Y, Z - P.Z};
  }
  GNNC_ANY_DEVICE Point operator*(double By) const {
    return {X * By, Y * By, Z * By};
  }
  GNNC_ANY_DEVICE double dot(Point P) const {
    return (X * P.X) + (Y * P.Y) + (Z * P.Z);
  }
  GNNC_ANY_DEVICE Point cross(Point P) const {
    return {(Y * P.Z) - (Z * P.Y), (Z * P.X) - (X * P.Z),
            (X * P.Y) - (Y * P.X)};
  }
  GNNC_ANY_DEVICE Point floor() const {
    return {__builtin_floor(X), __builtin_floor(Y), __builtin_floor(Z)};
  }
  GNNC_ANY_DEVICE bool isFinite() const {
    return __builtin_isfinite(X + Y + Z);
  }
};

/// A periodic cell. All that belongs to an axis with no images is 0.
struct Lattice {
  /// More of them within the radius are refused.
  static constexpr double MostImages = 1 << 15;
  static constexpr int MostAlongAxis = 1023;

  Point A, B, C;
  /// The dual vectors, which give a point's coordinates in the first three.
  Point OfA, OfB, OfC;
  /// The radius in those coordinates.
  Point Reach;

  GNNC_ANY_DEVICE Point coordinates(Point P) const {
    return {OfA.dot(P), OfB.dot(P), OfC.dot(P)};
  }
  GNNC_ANY_DEVICE Point at(Point N) const {
    return A * N.X + B * N.Y + C * N.Z;
  }
};

struct MakeLattices {
  const float *Cells;
  /// 0 if all graphs have one cell.
  int64_t Stride;
  double Radius;
  Lattice *To;
  SearchOutcome *Outcome;

  /// `Own`, or if that is 0, a vector at right angles to the other two.
  GNNC_ANY_DEVICE Point orAcross(Point Own, Point P, Point Q) const {
    if (Own.dot(Own) != 0)
      return Own;
    if (P.dot(P) != 0 && Q.dot(Q) != 0)
      return P.cross(Q);
    Point Only = P + Q;
    bool AlongX = 2 * Only.X * Only.X > Only.dot(Only);
    return Only.cross({AlongX ? 0.0 : 1.0, AlongX ? 1.0 : 0.0, 0});
  }

  GNNC_ANY_DEVICE void operator()(int64_t Graph) const {
    const float *Own = Cells + (Graph * Stride);
    Point A{Own[0], Own[1], Own[2]}, B{Own[3], Own[4], Own[5]},
        C{Own[6], Own[7], Own[8]};
    To[Graph] = {};
    if (A.dot(A) + B.dot(B) + C.dot(C) == 0)
      return;
    Point X = orAcross(A, B, C), Y = orAcross(B, C, X), Z = orAcross(C, X, Y);
    double Scale = 1 / X.dot(Y.cross(Z));
    auto DualOf = [&](Point Vector, Point Normal) {
      return Normal * (Vector.dot(Vector) == 0 ? 0 : Scale);
    };
    Lattice Cell{A,
                 B,
                 C,
                 DualOf(A, Y.cross(Z)),
                 DualOf(B, Z.cross(X)),
                 DualOf(C, X.cross(Y)),
                 {}};
    auto ReachOf = [&](Point Dual) {
      return Radius * __builtin_sqrt(Dual.dot(Dual));
    };
    Cell.Reach = {ReachOf(Cell.OfA), ReachOf(Cell.OfB), ReachOf(Cell.OfC)};
    Point Images = Cell.Reach * 2 + Point{2, 2, 2};
    if (Images.X * Images.Y * Images.Z <= Lattice::MostImages &&
        Images.X + Images.Y + Images.Z <= Lattice::MostAlongAxis)
      To[Graph] = Cell;
    else
      Outcome->BadCell = Graph;
  }
};

/// Points of any width. The boxes know only the first three coordinates.
struct Cloud {
  const float *Values;
  int64_t Width;
  GroupedRows Rows;
  /// For each graph, or null.
  const Lattice *Cells;

  GNNC_ANY_DEVICE Point pointOf(int64_t Row) const {
    const float *Own = Values + (Row * Width);
    return {Own[0], Width > 1 ? Own[1] : 0, Width > 2 ? Own[2] : 0};
  }
  /// How many lattice vectors take its cell to a row's point.
  GNNC_ANY_DEVICE Point cellsAway(int64_t Row) const {
    return Cells[Rows.Owners[Row]].coordinates(pointOf(Row)).floor();
  }
  /// What the other coordinates add to a squared distance.
  GNNC_ANY_DEVICE double beyondThree(int64_t First, int64_t Second) const {
    double Sum = 0;
    for (int64_t I = 3; I < Width; ++I) {
      double Apart = static_cast<double>(Values[(First * Width) + I]) -
                     Values[(Second * Width) + I];
      Sum += Apart * Apart;
    }
    return Sum;
  }
};

/// Puts the point at each position into its cell.
struct PlacePoints {
  Cloud From;
  Point *To;

  GNNC_ANY_DEVICE void operator()(int64_t At) const {
    int32_t Row = From.Rows.Order[At];
    Point Own = From.pointOf(Row);
    if (From.Cells)
      Own = Own - From.Cells[From.Rows.Owners[Row]].at(From.cellsAway(Row));
    To[At] = Own;
  }
};

/// Holds the finite points of a run.
struct Box {
  Point Low, High;
  int64_t FirstRow;

  GNNC_ANY_DEVICE double squaredGap(Point To) const {
    auto Larger = [](double A, double B) { return A > B ? A : B; };
    Point Gap = (Low - To).with(To - High, Larger).with({0, 0, 0}, Larger);
    return Gap.dot(Gap);
  }
};

/// A box of level 1 has 8 points, and one of each later level 4 times as many.
struct PointTree {
  Point *Points;
  Box *Boxes;
  /// The most boxes of level 1.
  int32_t Leaves, Levels;

  GNNC_ANY_DEVICE static int bitsOf(int Level) { return (2 * Level) + 1; }
  GNNC_ANY_DEVICE int64_t startOf(int Level) const {
    return (2 * int64_t{Leaves}) - ((2 * int64_t{Leaves}) >> (Level - 1)) +
           (2 * int64_t{Level});
  }
  GNNC_ANY_DEVICE Box &boxAround(int Level, int64_t At) const {
    return Boxes[startOf(Level) + (At >> bitsOf(Level))];
  }

  /// Visits the positions from `At` to `End`, but for those in a box that
  /// `IsNear` rejects.
  template <typename Test, typename F>
  GNNC_ANY_DEVICE void forNear(int64_t At, int64_t End, Test IsNear,
                               F Visit) const {
    for (int Level = Levels; At < End;) {
      bool Enters = Level == 0 || IsNear(boxAround(Level, At));
      if (Enters && Level > 1) {
        --Level;
        continue;
      }
      int64_t Next =
          Level == 0 ? End : (At | ((int64_t{1} << bitsOf(Level)) - 1)) + 1;
      for (; Enters && At < lesser(Next, End); ++At)
        Visit(At);
      At = Next;
      while (Level < Levels &&
             (At & ((int64_t{1} << bitsOf(Level + 1)) - 1)) == 0)
        ++Level;
    }
  }
};

/// Makes one box of a level.
struct BoundRun {
  PointTree Tree;
  RowColumn Order;
  int64_t Level;

  GNNC_ANY_DEVICE void operator()(int64_t Number) const {
    constexpr double Far = __builtin_inf();
    auto Own = static_cast<int>(Level);
    int64_t First = Number << PointTree::bitsOf(Own),
            End = lesser((Number + 1) << PointTree::bitsOf(Own), Order.size());
    Box All{{Far, Far, Far}, {-Far, -Far, -Far}, INT32_MAX};
    for (int64_t At = First; At < End;
         At += Own == 1 ? 1 : int64_t{1} << PointTree::bitsOf(Own - 1)) {
      Box Part = Own == 1 ? Box{Tree.Points[At], Tree.Points[At], Order[At]}
                          : Tree.boxAround(Own - 1, At);
      All.FirstRow = lesser(All.FirstRow, Part.FirstRow);
      if (!Part.Low.isFinite())
        continue;
      All.Low = All.Low.with(Part.Low,
                             [](double A, double B) { return lesser(A, B); });
      All.High = All.High.with(
          Part.High, [](double A, double B) { return A > B ? A : B; });
    }
    Tree.boxAround(Own, First) = All;
  }
};

/// Gives the row at each position its place on the curve. The last level of the
/// tree has one box.
struct PlaceOnCurve {
  static constexpr int Bits = 60;
  PointTree Tree;
  const int32_t *Order;
  int64_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t At) const {
    constexpr int AxisBits = Bits / 3;
    const Box &All = Tree.boxAround(Tree.Levels, 0);
    Point Size = All.High - All.Low;
    double Longest = -lesser(-Size.X, lesser(-Size.Y, -Size.Z));
    Point Own = (Tree.Points[At] - All.Low) * (((1 << AxisBits) - 1) / Longest);
    // Puts two zeros after each bit.
    auto Spread = [&](double Coordinate) {
      uint64_t X = Own.isFinite() ? static_cast<uint32_t>(Coordinate) : 0;
      X = (X | (X << 32)) & 0x1f00000000ffff;
      X = (X | (X << 16)) & 0x1f0000ff0000ff;
      X = (X | (X << 8)) & 0x100f00f00f00f00f;
      X = (X | (X << 4)) & 0x10c30c30c30c30c3;
      return (X | (X << 2)) & 0x1249249249249249;
    };
    To[Order[At]] = static_cast<int64_t>(Spread(Own.X) | (Spread(Own.Y) << 1) |
                                         (Spread(Own.Z) << 2));
  }
};

/// Puts `Key` into the gap at `At` of a heap whose largest key is first.
GNNC_ANY_DEVICE void siftDown(int64_t *Heap, int64_t Size, int64_t At,
                              int64_t Key) {
  for (int64_t Child = (2 * At) + 1; Child < Size; Child = (2 * At) + 1) {
    if (Child + 1 < Size && Heap[Child + 1] > Heap[Child])
      ++Child;
    if (Heap[Child] <= Key)
      break;
    Heap[At] = Heap[Child];
    At = Child;
  }
  Heap[At] = Key;
}

GNNC_ANY_DEVICE void sortKeys(int64_t *Keys, int64_t Size) {
  int64_t InOrder = 1;
  while (InOrder < Size && Keys[InOrder - 1] < Keys[InOrder])
    ++InOrder;
  if (InOrder >= Size)
    return;
  for (int64_t At = Size / 2; At-- > 0;)
    siftDown(Keys, Size, At, Keys[At]);
  while (--Size > 0) {
    int64_t Last = Keys[Size];
    Keys[Size] = Keys[0];
    siftDown(Keys, Size, 0, Last);
  }
}

/// The edges into each row, in order of their sources.
struct EdgeColumns {
  const int64_t *Offsets;
  /// Scratch, for each edge.
  int64_t *Keys;
  int32_t *Sources, *Destinations;
  /// Null unless there are cells.
  float *Images;
};

// A *finder* gives a key for each edge into the row at a position. Keys are in
// the order of the edges, and `write` makes an edge's source of its key.

struct WithinRadius {
  static constexpr int AxisBits = 10, ImageBits = 3 * AxisBits,
                       Middle = 1 << (AxisBits - 1);
  Cloud From;
  PointTree Tree;
  double Squared;

  GNNC_ANY_DEVICE int32_t rowAt(int64_t At) const {
    return From.Rows.Order[At];
  }

  template <typename F>
  GNNC_ANY_DEVICE void forEdges(int64_t At, F Visit) const {
    int32_t Row = rowAt(At);
    Point Own = Tree.Points[At], Low{}, High{};
    if (!Own.isFinite())
      return;
    const Lattice *Cell =
        From.Cells ? From.Cells + From.Rows.Owners[Row] : nullptr;
    if (Cell && Cell->Reach.dot(Cell->Reach) > 0) {
      Low = (Cell->coordinates(Own) - Cell->Reach).floor();
      High = (Cell->coordinates(Own) + Cell->Reach).floor();
    }
    // A point so far away that f64 cannot place it in its cell has no edges.
    if (Low.dot(Low) + High.dot(High) >= 2.0 * Middle * Middle)
      return;
    for (Point N = Low; N.X <= High.X; ++N.X)
      for (N.Y = Low.Y; N.Y <= High.Y; ++N.Y)
        for (N.Z = Low.Z; N.Z <= High.Z; ++N.Z) {
          Point Query = Cell ? Own - Cell->at(N) : Own;
          auto Code = [](double Step) {
            return static_cast<int32_t>(Step) + Middle;
          };
          int32_t Image = (Code(N.X) << (2 * AxisBits)) |
                          (Code(N.Y) << AxisBits) | Code(N.Z);
          int64_t Itself = N.dot(N) == 0 ? At : -1;
          Tree.forNear(
              From.Rows.begin(Row), From.Rows.end(Row),
              [&](const Box &Run) { return Run.squaredGap(Query) < Squared; },
              [&](int64_t Other) {
                Point Apart = Tree.Points[Other] - Query;
                double Sum = Apart.dot(Apart);
                if (Sum < Squared && Other != Itself &&
                    Sum + From.beyondThree(Row, rowAt(Other)) < Squared)
                  Visit((int64_t{rowAt(Other)} << ImageBits) | Image);
              });
        }
  }

  GNNC_ANY_DEVICE void write(int32_t Row, int64_t Edge,
                             const EdgeColumns &To) const {
    int64_t Key = To.Keys[Edge];
    int32_t Source = To.Sources[Edge] = static_cast<int32_t>(Key >> ImageBits);
    if (!To.Images)
      return;
    Point Wraps = From.cellsAway(Row) - From.cellsAway(Source);
    auto Put = [&](int Axis, double More) {
      auto Code = static_cast<int32_t>(Key >> ((2 - Axis) * AxisBits)) &
                  ((2 * Middle) - 1);
      To.Images[(3 * Edge) + Axis] = static_cast<float>(Code - Middle + More);
    };
    Put(0, Wraps.X);
    Put(1, Wraps.Y);
    Put(2, Wraps.Z);
  }
};

/// Its rows are edges, and so are their sources.
struct TurnsInto {
  const int32_t *Sources, *Destinations;
  const int64_t *Offsets;

  GNNC_ANY_DEVICE static int32_t rowAt(int64_t At) {
    return static_cast<int32_t>(At);
  }
  template <typename F>
  GNNC_ANY_DEVICE void forEdges(int64_t At, F Visit) const {
    for (int64_t Before = Offsets[Sources[At]];
         Before < Offsets[Sources[At] + 1]; ++Before)
      if (Sources[Before] != Destinations[At])
        Visit(Before);
  }
  GNNC_ANY_DEVICE static void write(int32_t, int64_t Edge,
                                    const EdgeColumns &To) {
    To.Sources[Edge] = static_cast<int32_t>(To.Keys[Edge]);
  }
};

/// Counts the edges of each row, or with a `Stride` those of a sample.
template <typename Finder> struct CountEdges {
  Finder Edges;
  Count Rows;
  int64_t Stride;
  EdgeSample Sample;
  int64_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    int64_t At = Stride ? (I * Stride) + (Stride / 2) : I, Found = 0;
    if (At < Rows.get() && !Sample.isTooMany())
      Edges.forEdges(At, [&](int64_t) { ++Found; });
    To[Stride ? I : Edges.rowAt(At)] = Found;
  }
};

template <typename Finder> struct ListEdges {
  Finder Edges;
  EdgeColumns To;

  GNNC_ANY_DEVICE void operator()(int64_t At) const {
    int32_t Row = Edges.rowAt(At);
    int64_t Begin = To.Offsets[Row], End = To.Offsets[Row + 1], Next = Begin;
    if (Begin == End)
      return;
    Edges.forEdges(At, [&](int64_t Key) {
      if (Next < End)
        To.Keys[Next++] = Key;
    });
    sortKeys(To.Keys + Begin, End - Begin);
    for (int64_t Edge = Begin; Edge < End; ++Edge) {
      To.Destinations[Edge] = Row;
      Edges.write(Row, Edge, To);
    }
  }
};

/// Orders candidates by their squared distance, with NaN as infinity, and then
/// by their number, which is the low word.
GNNC_ANY_DEVICE int64_t nearnessKey(float Squared, int64_t Number) {
  constexpr float Far = __builtin_inff();
  return (int64_t{__builtin_bit_cast(int32_t, Squared < Far ? Squared : Far)}
          << 32) |
         Number;
}

/// The nearest neighbours of the point at a position, in up to three
/// dimensions.
struct FindNearest {
  GroupedRows Rows;
  PointTree Tree;
  EdgeColumns To;

  GNNC_ANY_DEVICE void operator()(int64_t At) const {
    int32_t Row = Rows.Order[At];
    int64_t First = To.Offsets[Row], Size = To.Offsets[Row + 1] - First;
    int64_t *Heap = To.Keys + First, End = Rows.end(Row);
    if (Size == 0)
      return;
    Point Own = Tree.Points[At];
    auto KeyOf = [&](int64_t Other) {
      Point Apart = Tree.Points[Other] - Own;
      return nearnessKey(static_cast<float>(Apart.dot(Apart)),
                         Rows.Order[Other]);
    };
    // Its neighbours on the curve give the first bound.
    int64_t Start =
        lesser(-lesser(-Rows.begin(Row), (Size / 2) - At), End - Size - 1);
    for (int64_t I = Size; I-- > 0;)
      siftDown(Heap, Size, I, KeyOf(Start + I + (Start + I >= At)));
    int64_t Worst = Heap[0];
    Tree.forNear(
        Rows.begin(Row), End,
        [&](const Box &Run) {
          double Gap = Own.isFinite() ? Run.squaredGap(Own) : __builtin_inf();
          return nearnessKey(static_cast<float>(Gap), Run.FirstRow) < Worst;
        },
        [&](int64_t Other) {
          if (int64_t Key = KeyOf(Other);
              Key < Worst && (Other < Start || Other > Start + Size)) {
            siftDown(Heap, Size, 0, Key);
            Worst = Heap[0];
          }
        });
    for (int64_t I = 0; I < Size; ++I)
      Heap[I] &= INT32_MAX;
    sortKeys(Heap, Size);
    for (int64_t I = 0; I < Size; ++I) {
      To.Sources[First + I] = static_cast<int32_t>(Heap[I]);
      To.Destinations[First + I] = Row;
    }
  }
};

/// Writes the coordinates of the point at each position, a column for each.
struct TransposePoints {
  Cloud From;
  int64_t Stride;
  float *To;

  GNNC_ANY_DEVICE void operator()(int64_t At) const {
    const float *Own = From.Values + (From.Rows.Order[At] * From.Width);
    for (int64_t I = 0; I < From.Width; ++I)
      To[(I * Stride) + At] = Own[I];
  }
};

/// The nearest neighbours of the point at a position, from its distances to all
/// of its graph. Each device has its own code for this. Both add up the squares
/// in order, with f32 fused multiply-adds.
struct CompareAll {
  /// They may read this many floats past a column's last.
  static constexpr int64_t Padding = 128;
  Cloud From;
  const float *Columns;
  int64_t Stride;
  EdgeColumns To;
};

} // namespace gnnc

#endif
