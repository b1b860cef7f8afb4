// `radius` and `knn`. SearchMath.h describes the search.

#include "runtime/engine/FindEdges.h"

namespace gnnc {

/// The levels that it takes for one box to have that many points.
static int levelsFor(int64_t Points) {
  int Levels = 1;
  while (int64_t{1} << PointTree::bitsOf(Levels) < Points)
    ++Levels;
  return Levels;
}

static void fillTree(Indexer &Ops, const Cloud &From, Count Size,
                     const PointTree &Tree) {
  Ops.search(Size, PlacePoints{From, Tree.Points});
  for (int Level = 1; Level <= Tree.Levels; ++Level)
    Ops.search({(Size.Most >> PointTree::bitsOf(Level)) + 1},
               BoundRun{Tree, {From.Rows.Order, Size}, Level});
}

/// This may change the order of `From`.
static PointTree plantTree(Indexer &Ops, const Groups &In, Cloud &From) {
  // Up to these sizes of a graph, boxes and sorting cost more than they save.
  constexpr int64_t MostUnboxed = 64, MostUnsorted = 256;
  PointTree Tree{
      Ops.make<Point>(In.Size).Data, nullptr,
      static_cast<int32_t>((In.Size.Most >> PointTree::bitsOf(1)) + 1),
      levelsFor(In.Size.Most)};
  Tree.Boxes = Ops.make<Box>({Tree.startOf(Tree.Levels + 2)}).Data;
  if (In.Largest > MostUnsorted) {
    fillTree(Ops, From, In.Size, Tree);
    int64_t *Places = Ops.make<int64_t>(In.Size).Data;
    Ops.search(In.Size, PlaceOnCurve{Tree, From.Rows.Order, Places});
    RowColumn Sorted = Ops.sortBy(In.order(), Places, PlaceOnCurve::Bits);
    From.Rows.Order = Ops.sortBy(Sorted, In.Rows.Owners, In.Number).Data;
  }
  Tree.Levels = In.Largest <= MostUnboxed
                    ? 0
                    : std::min(Tree.Levels, levelsFor(In.Largest / 4));
  fillTree(Ops, From, In.Size, Tree);
  return Tree;
}

BuiltEdges nearestOf(Indexer &Ops, const Points &Of, int64_t Wanted) {
  // Up to here it is faster to compare with all points, in vectors.
  constexpr int64_t MostCompared = 4096;
  const Groups &In = Of.In;
  Column<int64_t> Offsets = Ops.make<int64_t>(In.Size);
  Ops.forEach(In.Size, CountPeers{In.Rows, 1, Wanted, Offsets.Data});
  Count Size =
      Ops.scan(Offsets, std::min(In.Size.Most * Wanted, In.mostPairs()));
  EdgeColumns To = newEdgeColumns(Ops, Offsets.Data, Size);
  Cloud From{Of.Values, Of.Width, In.Rows, nullptr};
  if (Of.Width <= 3 && In.Largest > MostCompared) {
    PointTree Tree = plantTree(Ops, In, From);
    Ops.search(In.Size, FindNearest{From.Rows, Tree, To});
  } else {
    // An odd number of cache lines keeps the columns out of each other's way.
    constexpr int64_t Line = 16;
    int64_t Stride = (((In.Size.Most / Line) + 1) | 1) * Line;
    float *Columns =
        Ops.make<float>({(Stride * Of.Width) + CompareAll::Padding}).Data;
    Ops.search(In.Size, TransposePoints{From, Stride, Columns});
    Ops.search(In.Size, CompareAll{From, Columns, Stride, To});
  }
  return {Size, To.Offsets, To.Sources, To.Destinations};
}

static WithinRadius finderOf(Indexer &Ops, const Points &Of, double Radius,
                             SearchOutcome *Outcome) {
  // Then a point that was written as `Radius` away is not nearer than that.
  Radius = static_cast<float>(Radius);
  Cloud From{Of.Values, Of.Width, Of.In.Rows, nullptr};
  if (Of.Cells) {
    Lattice *Cells = Ops.make<Lattice>(Of.In.Number).Data;
    Ops.search(Of.In.Number, MakeLattices{Of.Cells, Of.SharesCell ? 0 : 9,
                                          Radius, Cells, Outcome});
    From.Cells = Cells;
  }
  PointTree Tree = plantTree(Ops, Of.In, From);
  return {From, Tree, Radius * Radius};
}

BuiltEdges withinRadius(Indexer &Ops, const Points &Of, double Radius,
                        const EdgeRoom &Room) {
  SearchOutcome *Outcome = newOutcome(Ops);
  return findEdges(Ops, Of.In.Size, finderOf(Ops, Of, Radius, Outcome),
                   static_cast<double>(Of.In.Largest) *
                       (Of.Cells ? Lattice::MostImages : 1),
                   Room, Outcome, /*WithImages=*/Of.Cells != nullptr);
}

SearchOutcome estimateWithinRadius(Indexer &Ops, const Points &Of,
                                   double Radius) {
  // Each of them may have to look at its whole graph.
  constexpr int64_t LeastRows = 256, MostRows = 4096, Distances = 1 << 28;
  int64_t Rows =
      std::clamp(Distances / (Of.In.Largest + 1), LeastRows, MostRows);
  int64_t Stride = (Of.In.Size.Most / Rows) + 1;
  SearchOutcome Outcome;
  WithinRadius Edges = finderOf(Ops, Of, Radius, &Outcome);
  Outcome.Edges = sampleEdges(Ops, Of.In.Size, Edges, Stride).Most * Stride;
  Outcome.GaveUp = Stride > 1 ? 1 : 0;
  return Outcome;
}

} // namespace gnnc
