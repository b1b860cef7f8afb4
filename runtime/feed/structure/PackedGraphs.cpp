#include "runtime/feed/structure/PackedGraphs.h"

#include "runtime/support/CountingSort.h"
#include "runtime/support/Error.h"

#include <ranges>

namespace gnnc {
namespace {

/// Gives the graph of each row of a table in a graph set.
class GraphOfRow {
public:
  GraphOfRow(const data::Dataset &Data, const data::Table &Table) {
    if (Table.Kind == plan::TableKind::Edges)
      *this = GraphOfRow(Data.Tables[Table.DestinationTable],
                         asRows(Table.Destinations));
    else
      Graphs = asRows(Table.Graphs);
  }
  /// For edges that have `Ends` in the table `Nodes`.
  GraphOfRow(const data::Table &Nodes, RowSpan Ends)
      : Ends(Ends), Graphs(asRows(Nodes.Graphs)) {}

  int32_t operator()(int32_t Row) const {
    int32_t Node = Ends.empty() ? Row : Ends[Row];
    return Graphs.empty() ? Node : Graphs[Node];
  }

private:
  RowSpan Ends, Graphs;
};

bool joinsTwoGraphs(const data::Dataset &Data, const data::Table &Edges) {
  GraphOfRow From(Data.Tables[Edges.SourceTable], asRows(Edges.Sources));
  GraphOfRow To(Data, Edges);
  for (int32_t Row = 0; Row < Edges.Rows; ++Row)
    if (From(Row) != To(Row))
      return true;
  return false;
}

} // namespace

bool PackedGraphs::belongs(const data::Dataset &Data, int Table,
                           int GraphTable) {
  if (Data.Tables[Table].Kind == plan::TableKind::Edges)
    Table = Data.Tables[Table].DestinationTable;
  return Table == GraphTable || Data.Tables[Table].GraphTable == GraphTable;
}

std::string PackedGraphs::obstacle(const data::Dataset &Data, int GraphTable) {
  for (const data::Table &Table : Data.Tables) {
    if (Table.Kind != plan::TableKind::Edges)
      continue;
    bool From = belongs(Data, Table.SourceTable, GraphTable);
    bool To = belongs(Data, Table.DestinationTable, GraphTable);
    if (From != To || (From && joinsTwoGraphs(Data, Table)))
      return "the edges " + quote(Table.Name) + " leave their graph";
  }
  return {};
}

PackedGraphs::PackedGraphs(const data::Dataset &Data, int GraphTable)
    : GraphTable(GraphTable),
      GraphCount(static_cast<int32_t>(Data.Tables[GraphTable].Rows)),
      Tables(Data.Tables.size()) {
  for (int Table = 0; Table < std::ssize(Tables); ++Table) {
    Tables[Table].Held = belongs(Data, Table, GraphTable);
    if (Tables[Table].Held && Table != GraphTable)
      pack(Data, Table);
  }
}

void PackedGraphs::pack(const data::Dataset &Data, int Table) {
  const data::Table &Source = Data.Tables[Table];
  PackedTable &Packed = Tables[Table];
  GraphOfRow GraphOf(Data, Source);
  // A table in graph order, however large, needs only its counts.
  Packed.Starts.resize(size_t{1} + GraphCount);
  auto Graphs = std::views::iota(0, static_cast<int32_t>(Source.Rows)) |
                std::views::transform(GraphOf);
  countGroups(Graphs, std::span(Packed.Starts));
  if (std::ranges::is_sorted(Graphs))
    return;
  Packed.Order.resize(Source.Rows);
  sortByGroup(Graphs, std::span(Packed.Starts), Packed.Order.data());
  if (Source.Kind != plan::TableKind::Edges)
    invertRows(Packed.Order, Source.Rows, Packed.Positions);
}

} // namespace gnnc
