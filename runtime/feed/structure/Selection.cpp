#include "runtime/feed/structure/Selection.h"

namespace gnnc {

Selection::Selection(const data::Dataset &Data)
    : Data(&Data), Tables(Data.Tables.size()) {}

void Selection::selectGraphs(const PackedGraphs &From, RowSpan Chosen) {
  Packed = &From;
  Graphs.assign(Chosen.begin(), Chosen.end());
  ++Version;
}

int64_t Selection::rows(int Table) {
  if (Tables[Table].Thinned)
    return std::ssize(Tables[Table].Kept);
  return isWhole(Table) ? Data->Tables[Table].Rows : graphStarts(Table).back();
}

RowSpan Selection::graphStarts(int Table) {
  return Tables[Table].Starts.get(Version, [&](RowList &Out) {
    Out.resize(Graphs.size() + 1);
    for (size_t I = 0; I < Graphs.size(); ++I)
      Out[I + 1] = Out[I] + Packed->size(Table, Graphs[I]);
  });
}

RowSpan Selection::ids(int Table) {
  if (Tables[Table].Thinned)
    return Tables[Table].Kept;
  return Tables[Table].Ids.get(Version, [&](RowList &Out) {
    if (isWhole(Table))
      return fillIdentity(Out, rows(Table));
    Out.resize(rows(Table));
    int32_t *Next = Out.data();
    for (int32_t Graph : Graphs) {
      int32_t End = Packed->start(Table, Graph + 1);
      for (int32_t Position = Packed->start(Table, Graph); Position < End;
           ++Position)
        *Next++ = Packed->rowAt(Table, Position);
    }
  });
}

RowSpan Selection::sources(int Table) {
  const data::Table &Edges = Data->Tables[Table];
  return renumber(Table, asRows(Edges.Sources), Edges.SourceTable,
                  Tables[Table].Sources);
}

RowSpan Selection::destinations(int Table) {
  const data::Table &Edges = Data->Tables[Table];
  return renumber(Table, asRows(Edges.Destinations), Edges.DestinationTable,
                  Tables[Table].Destinations);
}

RowSpan Selection::graphs(int Table) {
  const data::Table &Nodes = Data->Tables[Table];
  return renumber(Table, asRows(Nodes.Graphs), Nodes.GraphTable,
                  Tables[Table].Graphs);
}

RowSpan Selection::renumber(int Table, RowSpan Ends, int EndTable,
                            Memo<RowList> &Saved) {
  if (isWhole(Table))
    return Ends;
  return Saved.get(Version, [&](RowList &Out) {
    gatherRows(Ends, ids(Table), Out);
    if (Tables[Table].Thinned)
      return;
    RowSpan Starts = graphStarts(Table);
    RowSpan EndStarts = graphStarts(EndTable);
    for (size_t I = 0; I < Graphs.size(); ++I) {
      int32_t Shift = EndStarts[I] - Packed->start(EndTable, Graphs[I]);
      for (int32_t Row = Starts[I]; Row < Starts[I + 1]; ++Row)
        Out[Row] = Packed->positionOf(EndTable, Out[Row]) + Shift;
    }
  });
}

} // namespace gnnc
