#include "importer/partition/PartMaker.h"

#include "runtime/data/SparseRows.h"
#include "runtime/data/Totals.h"
#include "runtime/support/Hash.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

namespace gnnc::importer {
namespace {

constexpr int MarksInAWord = 64;

/// Nothing, if `All` is empty.
template <typename T>
Array<T> takeRows(const Array<T> &All, std::span<const int32_t> Rows,
                  size_t Width = 1) {
  auto Taken = Array<T>::ofRows(All.empty() ? 0 : Rows.size(), Width);
  if (Width == 1)
    for (size_t I = 0; I < Taken.size(); ++I)
      Taken[I] = All[Rows[I]];
  else
    for (size_t I = 0; I * Width < Taken.size(); ++I)
      std::copy_n(&All[Rows[I] * Width], Width, &Taken[I * Width]);
  return Taken;
}

data::SparseRows takeSparseRows(const data::SparseRows &All,
                                std::span<const int32_t> Rows) {
  Array<int64_t> Offsets(1);
  Array<int32_t> Columns;
  Array<float> Values;
  for (const int32_t Row : Rows) {
    const int64_t First = (*All.Offsets)[Row];
    const int64_t Count = (*All.Offsets)[Row + 1] - First;
    Columns.append(All.Columns->span().subspan(First, Count));
    Values.append(All.Values->span().subspan(First, Count));
    Offsets.append(std::ssize(Values));
  }
  return {std::move(Offsets), std::move(Columns), std::move(Values)};
}

data::Field takeField(const data::Field &All, std::span<const int32_t> Rows) {
  data::Field Taken = All;
  if (All.Sparse)
    data::setSparse(Taken, takeSparseRows(*All.Sparse, Rows));
  else
    Taken.Floats = takeRows(*All.Floats, Rows, All.Width);
  Taken.Rest = takeRows(*All.Rest, Rows, All.Width);
  Taken.Categories = takeRows(*All.Categories, Rows);
  Taken.Times = takeRows(*All.Times, Rows);
  return Taken;
}

data::Names takeIds(const data::Names &All, std::span<const int32_t> Rows) {
  if (All.areRowNumbers())
    return data::Names::rowNumbers(Rows.size());
  data::Names Taken;
  for (const int32_t Row : Rows)
    Taken.append(All.packed(Row));
  return Taken;
}

/// Fills all but the links to other tables, given `Part.InPart`.
void takeTable(const data::Table &All, data::Table &Part) {
  const std::span<const int32_t> Rows = Part.InPart->Global->span();
  Part.Rows = std::ssize(Rows);
  Part.Ids = takeIds(*All.Ids, Rows);
  Part.Splits = takeRows(*All.Splits, Rows);
  for (const data::Field &Column : All.Fields)
    Part.Fields.push_back(takeField(Column, Rows.first(data::floatRows(Part))));
}

} // namespace

PartMaker::PartMaker(const data::Dataset &Whole, const Assignment &Chosen)
    : Whole(Whole), Chosen(Chosen),
      Hash(hashBytes(std::to_string(Chosen.Parts), Whole.StoreHash)),
      Held(Whole.Tables.size()), Marks(Held.size()), Local(Held.size()) {
  for (size_t I = 0; I < Held.size(); ++I) {
    const data::Table &Rows = Whole.Tables[I];
    if (Rows.Kind == plan::TableKind::Edges) {
      Held[I] = dealEdges(Rows);
      continue;
    }
    Hash = hashBytes(bytesOf(Chosen.Owners[I]->span()), Hash);
    Marks[I] = Array<uint64_t>::pinned((Rows.Rows / MarksInAWord) + 1);
    Local[I] = Array<int32_t>::pinned(Rows.Rows);
  }
}

PartMaker::HeldEdges PartMaker::dealEdges(const data::Table &Edges) const {
  const auto ForEach = [&](const auto &Use) {
    const Array<data::NodeId> &Sources = *Edges.Sources;
    const Array<data::NodeId> &Destinations = *Edges.Destinations;
    const Array<Owner> &From = *Chosen.Owners[Edges.SourceTable];
    const Array<Owner> &To = *Chosen.Owners[Edges.DestinationTable];
    // Fetching a batch first keeps the cache misses away from the branches.
    constexpr int64_t Batch = 1024;
    std::array<std::pair<Owner, Owner>, Batch> Ends;
    for (int64_t First = 0; First < Edges.Rows; First += Batch) {
      const int64_t Count = std::min(Batch, Edges.Rows - First);
      for (int64_t I = 0; I < Count; ++I)
        Ends[I] = {From[data::rowOf(Sources[First + I])],
                   To[data::rowOf(Destinations[First + I])]};
      for (int64_t I = 0; I < Count; ++I)
        Use(static_cast<int32_t>(First + I), Ends[I].first, Ends[I].second);
    }
  };
  HeldEdges Result{std::vector<int64_t>(Chosen.Parts + 1),
                   std::vector<int64_t>(Chosen.Parts)};
  std::vector<int64_t> &Offsets = Result.Offsets;
  ForEach([&](int32_t, Owner From, Owner To) {
    ++Result.Owned[To];
    ++Offsets[To + 1];
    Offsets[From + 1] += From == To ? 0 : 1;
  });
  std::partial_sum(Offsets.begin(), Offsets.end(), Offsets.begin());
  Result.Rows.resize(Offsets.back());
  std::vector<int64_t> Cursors = Offsets;
  ForEach([&](int32_t Edge, Owner From, Owner To) {
    Result.Rows[Cursors[To]++] = Edge;
    if (From != To)
      Result.Rows[Cursors[From]++] = Edge;
  });
  return Result;
}

/// The ends of those rows, which become part of the halo if they are not owned.
Array<data::NodeId> PartMaker::markEnds(const Array<data::NodeId> &Ends,
                                        std::span<const int32_t> Rows,
                                        int Table) {
  Array<data::NodeId> Taken = takeRows(Ends, Rows);
  uint64_t *Words = Marks[Table].data();
  for (const data::NodeId End : Taken)
    Words[data::rowOf(End) / MarksInAWord] |=
        uint64_t{1} << (data::rowOf(End) % MarksInAWord);
  return Taken;
}

/// Uses up the table's marks.
data::Shard PartMaker::numberNodes(size_t Table, int Number) {
  const Array<Owner> &Owners = *Chosen.Owners[Table];
  Array<int32_t> Global;
  const auto Add = [&](size_t Row) {
    Local[Table][Row] = static_cast<int32_t>(Global.size());
    Global.append(static_cast<int32_t>(Row));
  };
  for (size_t Row = 0; Row < Owners.size(); ++Row)
    if (Owners[Row] == Number)
      Add(Row);
  const int64_t Owned = std::ssize(Global);
  for (size_t Word = 0; Word < Marks[Table].size(); ++Word)
    for (uint64_t &Bits = Marks[Table][Word]; Bits != 0; Bits &= Bits - 1)
      if (const size_t Row = (Word * MarksInAWord) + std::countr_zero(Bits);
          Owners[Row] != Number)
        Add(Row);
  return {.Owned = Owned,
          .WholeRows = std::ssize(Owners),
          .Global = std::move(Global),
          .Owners = Chosen.Owners[Table]};
}

Array<data::NodeId> PartMaker::renumber(Array<data::NodeId> Ends,
                                        int Table) const {
  const int32_t *Numbers = Local[Table].data();
  for (data::NodeId &End : Ends)
    End = static_cast<data::NodeId>(Numbers[data::rowOf(End)]);
  return Ends;
}

data::Dataset PartMaker::make(int Number) {
  data::Dataset Part{.Part = data::PartOfCut{Number, Chosen.Parts, Hash},
                     .StoreHash = Whole.StoreHash};
  for (const data::Table &All : Whole.Tables)
    Part.Tables.push_back({.Name = All.Name,
                           .Kind = All.Kind,
                           .GraphTable = All.GraphTable,
                           .SourceTable = All.SourceTable,
                           .DestinationTable = All.DestinationTable});

  // Edges bring nodes into the halo, and then nodes bring their graphs.
  const size_t Count = Whole.Tables.size();
  std::vector<Array<data::NodeId>> Sources(Count), Destinations(Count),
      Graphs(Count);
  for (size_t I = 0; I < Count; ++I) {
    const data::Table &All = Whole.Tables[I];
    if (All.Kind != plan::TableKind::Edges)
      continue;
    const std::vector<int64_t> &Offsets = Held[I].Offsets;
    const auto Rows =
        std::as_const(Held[I].Rows)
            .span()
            .subspan(Offsets[Number], Offsets[Number + 1] - Offsets[Number]);
    Sources[I] = markEnds(*All.Sources, Rows, All.SourceTable);
    Destinations[I] = markEnds(*All.Destinations, Rows, All.DestinationTable);
    Part.Tables[I].InPart = data::Shard{.Owned = Held[I].Owned[Number],
                                        .WholeRows = All.Rows,
                                        .Global = Array<int32_t>(Rows)};
  }
  for (size_t I = 0; I < Count; ++I) {
    if (const data::Table &All = Whole.Tables[I]; All.GraphTable >= 0) {
      Part.Tables[I].InPart = numberNodes(I, Number);
      Graphs[I] = markEnds(*All.Graphs, Part.Tables[I].InPart->Global->span(),
                           All.GraphTable);
    }
  }
  for (size_t I = 0; I < Count; ++I)
    if (!Part.Tables[I].InPart)
      Part.Tables[I].InPart = numberNodes(I, Number);

  for (size_t I = 0; I < Count; ++I) {
    data::Table &Rows = Part.Tables[I];
    takeTable(Whole.Tables[I], Rows);
    if (Rows.GraphTable >= 0)
      Rows.Graphs = renumber(std::move(Graphs[I]), Rows.GraphTable);
    if (Rows.Kind != plan::TableKind::Edges)
      continue;
    Rows.Sources = renumber(std::move(Sources[I]), Rows.SourceTable);
    Rows.Destinations =
        renumber(std::move(Destinations[I]), Rows.DestinationTable);
  }
  return Part;
}

} // namespace gnnc::importer
