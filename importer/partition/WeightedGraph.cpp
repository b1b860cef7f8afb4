#include "importer/partition/WeightedGraph.h"

#include "runtime/data/Grouping.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

namespace gnnc::importer {
namespace {

/// An edge table as one of its ends sees it.
struct EdgeSide {
  int Near, Far;
  std::span<const data::NodeId> NearEnds, FarEnds;
  Array<int64_t> Offsets;
};

class GraphBuilder {
public:
  GraphBuilder(const data::Dataset &Data, const VertexNumbers &Vertices)
      : Data(Data), Vertices(Vertices) {}

  WeightedGraph run() {
    Graph.Offsets.resize(size_t{1} + Vertices.count());
    for (int I = 0; I < std::ssize(Data.Tables); ++I) {
      if (Data.Tables[I].Kind == plan::TableKind::Edges)
        addEdges(Data.Tables[I]);
      else
        addNodes(I);
    }
    std::erase_if(Graph.Loads, [](const Array<int64_t> &Load) {
      return totalOf(Load) == 0;
    });
    placeArcs();
    return std::move(Graph);
  }

private:
  // Every further load costs METIS some quality, so the node and graph sets
  // after the first few share one for their training rows.
  static constexpr size_t RowLoad = 0, EdgeLoad = 1, TrainingEdgeLoad = 2,
                          FirstSetLoad = 3, LastSetLoad = 6;

  Array<int64_t> &load(size_t Which) {
    Graph.Loads.resize(std::max(Graph.Loads.size(), Which + 1));
    Graph.Loads[Which].resize(Vertices.count());
    return Graph.Loads[Which];
  }

  static bool trains(const data::Table &Rows) {
    return std::ranges::find(*Rows.Splits, data::Split::Train) !=
           Rows.Splits->end();
  }

  void addNodes(int Table) {
    const data::Table &Rows = Data.Tables[Table];
    Array<int64_t> &All = load(RowLoad);
    for (int64_t Row = 0; Row < Rows.Rows; ++Row)
      ++All[Vertices.of(Table, Row)];
    if (!trains(Rows))
      return;
    Array<int64_t> &Training = load(std::min(NextSetLoad++, LastSetLoad));
    const auto Splits = Rows.Splits->span();
    for (int64_t Row = 0; Row < Rows.Rows; ++Row)
      Training[Vertices.of(Table, Row)] += Splits[Row] == data::Split::Train;
  }

  /// Adds the size of each row's group to its vertex's total.
  void addGroups(std::span<int64_t> Totals, int Table,
                 const Array<int64_t> &Offsets) const {
    for (int64_t Row = 0; Row + 1 < std::ssize(Offsets); ++Row)
      Totals[Vertices.of(Table, Row)] += Offsets[Row + 1] - Offsets[Row];
  }

  Array<int64_t> offsetsOf(std::span<const data::NodeId> Ends,
                           int Table) const {
    return data::groupOffsets(Ends, Data.Tables[Table].Rows);
  }

  void addEdges(const data::Table &Edges) {
    const int From = Edges.SourceTable, To = Edges.DestinationTable;
    const auto Sources = Edges.Sources->span();
    const auto Destinations = Edges.Destinations->span();
    Array<int64_t> Incoming = offsetsOf(Destinations, To);
    addGroups(load(EdgeLoad).span(), To, Incoming);
    if (trains(Edges)) {
      const auto Splits = Edges.Splits->span();
      Array<data::NodeId> Training;
      for (size_t Edge = 0; Edge < Splits.size(); ++Edge)
        if (Splits[Edge] == data::Split::Train)
          Training.append(Destinations[Edge]);
      addGroups(load(TrainingEdgeLoad).span(), To,
                offsetsOf(Training.span(), To));
    }
    // No edge joins two graphs of one set.
    if (const int Graphs = Data.Tables[From].GraphTable;
        Graphs >= 0 && Graphs == Data.Tables[To].GraphTable)
      return;
    Sides.push_back({To, From, Destinations, Sources, std::move(Incoming)});
    Sides.push_back(
        {From, To, Sources, Destinations, offsetsOf(Sources, From)});
  }

  void placeArcs() {
    Array<int64_t> &Offsets = Graph.Offsets;
    for (const EdgeSide &Side : Sides)
      addGroups(Offsets.span().subspan(1), Side.Near, Side.Offsets);
    std::partial_sum(Offsets.begin(), Offsets.end(), Offsets.begin());
    Graph.Ends.resize(Offsets[Vertices.count()]);
    Array<int64_t> Cursors(std::as_const(Offsets).span());
    for (const EdgeSide &Side : Sides) {
      const Array<data::NodeId> Others = data::groupNeighbours(
          Side.NearEnds, Side.Offsets.span(), Side.FarEnds);
      for (int64_t Row = 0; Row + 1 < std::ssize(Side.Offsets); ++Row) {
        int64_t &Cursor = Cursors[Vertices.of(Side.Near, Row)];
        for (int64_t I = Side.Offsets[Row]; I < Side.Offsets[Row + 1]; ++I)
          Graph.Ends[Cursor++] = Vertices.of(Side.Far, data::rowOf(Others[I]));
      }
    }
  }

  const data::Dataset &Data;
  const VertexNumbers &Vertices;
  WeightedGraph Graph;
  std::vector<EdgeSide> Sides;
  size_t NextSetLoad = FirstSetLoad;
};

} // namespace

int64_t totalOf(const Array<int64_t> &Load) {
  return std::accumulate(Load.begin(), Load.end(), int64_t{0});
}

VertexNumbers::VertexNumbers(const data::Dataset &Data)
    : Tables(Data.Tables.size()) {
  for (size_t I = 0; I < Tables.size(); ++I) {
    const data::Table &Rows = Data.Tables[I];
    if (Rows.Kind == plan::TableKind::Edges || Rows.GraphTable >= 0)
      continue;
    Tables[I].First = Count;
    if (Rows.Rows >= INT32_MAX - Count)
      throw Error(fmt::format("the store has {} or more nodes and graphs in "
                              "all, which is too many to cut without --by",
                              INT32_MAX));
    Count += static_cast<int32_t>(Rows.Rows);
  }
  for (size_t I = 0; I < Tables.size(); ++I)
    if (const data::Table &Rows = Data.Tables[I]; Rows.GraphTable >= 0)
      Tables[I] = {Tables[Rows.GraphTable].First, Rows.Graphs->span()};
}

WeightedGraph graphToCut(const data::Dataset &Data,
                         const VertexNumbers &Vertices) {
  return GraphBuilder(Data, Vertices).run();
}

} // namespace gnnc::importer
