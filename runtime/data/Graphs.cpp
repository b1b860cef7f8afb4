#include "runtime/data/Graphs.h"

#include "runtime/data/HeldOutGraphs.h"
#include "runtime/data/Times.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"

#include <fmt/format.h>

namespace gnnc::data {

int graphSetOf(const Dataset &Data, const Table &Rows) {
  if (Rows.Kind != plan::TableKind::Edges)
    return Rows.GraphTable;
  const int AtSource = Data.Tables[Rows.SourceTable].GraphTable;
  return AtSource >= 0 ? AtSource
                       : Data.Tables[Rows.DestinationTable].GraphTable;
}

std::optional<Crossing> findCrossing(const Dataset &Data, const Table &Edges) {
  const Table &From = Data.Tables[Edges.SourceTable];
  const Table &To = Data.Tables[Edges.DestinationTable];
  if (From.GraphTable < 0 || From.GraphTable != To.GraphTable)
    return std::nullopt;
  const auto Sources = Edges.Sources->span(),
             Targets = Edges.Destinations->span();
  const auto FromGraphs = From.Graphs->span(), ToGraphs = To.Graphs->span();
  for (size_t Edge = 0; Edge < Sources.size(); ++Edge) {
    const size_t Source = rowOf(Sources[Edge]), Target = rowOf(Targets[Edge]);
    if (FromGraphs[Source] == ToGraphs[Target])
      continue;
    const Names &Graphs = *Data.Tables[From.GraphTable].Ids;
    return Crossing{
        static_cast<int64_t>(Edge),
        fmt::format("this edge joins {} in graph {} to {} in graph {}, but an "
                    "edge must stay inside one graph; a node's id must be "
                    "unique over all graphs",
                    quote((*From.Ids)[Source]),
                    quote(Graphs[rowOf(FromGraphs[Source])]),
                    quote((*To.Ids)[Target]),
                    quote(Graphs[rowOf(ToGraphs[Target])]))};
  }
  return std::nullopt;
}

/// A random-looking key for each row that its place in the file cannot change.
/// An edge shares its key with its copies and its reverse, so that no split
/// gives away another's edges.
static Array<uint64_t> splitKeys(const Dataset &Data, const Table &Rows) {
  Array<uint64_t> Keys(Rows.Rows);
  if (Rows.Kind != plan::TableKind::Edges) {
    for (size_t Row = 0; Row < Keys.size(); ++Row)
      Keys[Row] = hashBytes((*Rows.Ids)[Row]);
    return Keys;
  }
  const auto From = splitKeys(Data, Data.Tables[Rows.SourceTable]);
  const auto To = splitKeys(Data, Data.Tables[Rows.DestinationTable]);
  for (size_t Row = 0; Row < Keys.size(); ++Row) {
    const uint64_t Source = From[rowOf((*Rows.Sources)[Row])];
    const uint64_t Target = To[rowOf((*Rows.Destinations)[Row])];
    const bool Symmetric = Rows.SourceTable == Rows.DestinationTable;
    Keys[Row] = hashBytes("", Source + (Symmetric ? Target : 3 * Target));
  }
  return Keys;
}

/// The rows with the least keys are for training, and those with the greatest
/// for testing. Equal keys stay together, and a key of 0 is in no split.
/// `AreTimes` leaves no split empty, even if a few keys have most of the rows.
static Array<Split> splitByKeys(const Array<uint64_t> &Keys, bool AreTimes) {
  Array<uint64_t> Sorted;
  for (const uint64_t Key : Keys)
    if (Key != 0)
      Sorted.append(Key);
  Array<Split> Splits(Keys.size());
  if (Sorted.empty())
    return Splits;
  const size_t Tenth =
      Sorted.size() < 3 ? 0 : std::max<size_t>((Sorted.size() + 5) / 10, 1);
  const auto LargestWithout = [&](size_t Left) {
    uint64_t *Last = Sorted.end() - Left - 1;
    std::nth_element(Sorted.begin(), Last, Sorted.end());
    return *Last;
  };
  uint64_t Train = LargestWithout(2 * Tenth);
  uint64_t Validation = LargestWithout(Tenth);
  if (AreTimes && Tenth > 0) {
    std::ranges::sort(Sorted);
    const std::span<uint64_t> Distinct(Sorted.begin(),
                                       std::ranges::unique(Sorted).begin());
    const auto PlaceOf = [&](uint64_t Key, ptrdiff_t Least, ptrdiff_t Most) {
      const ptrdiff_t At =
          std::ranges::lower_bound(Distinct, Key) - Distinct.begin();
      return std::min(std::max(std::min(At, Most), Least),
                      std::ssize(Distinct) - 1);
    };
    const ptrdiff_t Last = PlaceOf(Validation, 1, std::ssize(Distinct) - 2);
    Validation = Distinct[Last];
    Train = Distinct[PlaceOf(Train, 0, Last - 1)];
  }
  std::ranges::transform(Keys, Splits.begin(), [&](uint64_t Key) {
    if (Key <= Train)
      return Key == 0 ? Split::None : Split::Train;
    return Key <= Validation ? Split::Validation : Split::Test;
  });
  return Splits;
}

/// Keys in the order of the times, with 0 for an undated row.
static Array<uint64_t> timeKeys(const Field &Column) {
  Array<uint64_t> Keys(Column.Times->size());
  std::ranges::transform(*Column.Times, Keys.begin(), [](int64_t Time) {
    return static_cast<uint64_t>(Time) - static_cast<uint64_t>(NoTime);
  });
  return Keys;
}

/// `Time` may be null.
static void makeSplit(const Dataset &Data, Table &Rows, const Field *Time) {
  if (Rows.Rows == 0)
    return;
  Array<Split> Splits =
      splitByKeys(Time != nullptr ? timeKeys(*Time) : splitKeys(Data, Rows),
                  Time != nullptr);
  note(fmt::format(
      "'{}' has no split, so an 80/10/10 split was made{}: {} train, "
      "{} val and {} test rows",
      Rows.Name, Time != nullptr ? " in the order of " + quote(Time->Name) : "",
      std::ranges::count(Splits, Split::Train),
      std::ranges::count(Splits, Split::Validation),
      std::ranges::count(Splits, Split::Test)));
  Rows.Splits = std::move(Splits);
}

/// The value of each of `Rows`, which are rows of `Owner`.
template <typename T>
static Lazy<Array<T>> gather(const Lazy<Array<NodeId>> &Rows,
                             const Lazy<Array<T>> &Owner) {
  return Lazy<Array<T>>::deferred([=] {
    Array<T> Values(Rows->size());
    std::ranges::transform(*Rows, Values.begin(),
                           [&](NodeId Row) { return (*Owner)[rowOf(Row)]; });
    return Values;
  });
}

/// Gives each row what `OfNodes` has for its node, or for an edge's end.
template <typename Function>
static auto throughNodes(const Dataset &Data, const Table &Rows,
                         Function OfNodes) {
  if (Rows.Kind != plan::TableKind::Edges)
    return OfNodes(Rows);
  const Table &From = Data.Tables[Rows.SourceTable];
  if (From.GraphTable >= 0)
    return gather(Rows.Sources, OfNodes(From));
  return gather(Rows.Destinations, OfNodes(Data.Tables[Rows.DestinationTable]));
}

Lazy<Array<NodeId>> graphsOf(const Dataset &Data, const Table &Rows) {
  return throughNodes(Data, Rows,
                      [](const Table &Nodes) { return Nodes.Graphs; });
}

static Lazy<Array<Split>> inherited(const Dataset &Data, const Table &Rows) {
  return throughNodes(Data, Rows, [&](const Table &Nodes) {
    return gather(Nodes.Graphs, Data.Tables[Nodes.GraphTable].Splits);
  });
}

static bool hidesLabels(const plan::Table &Declared) {
  return std::ranges::count(Declared.Fields, plan::Shown::TrainingRows,
                            &plan::Field::Shown) > 0;
}

void completeSplits(Dataset &Data, const plan::Model &Model,
                    const LoadOptions &Options) {
  const auto SplitFrom = [&](const Table &Rows) {
    return Rows.Name == Options.ScoredTable ? -1 : graphSetOf(Data, Rows);
  };
  for (size_t I = 0; I < Data.Tables.size() && Options.Labels; ++I) {
    Table &Rows = Data.Tables[I];
    if (!(Options.NeedSplit.contains(Rows.Name) ||
          hidesLabels(Model.Tables[I])) ||
        !Rows.Splits->empty())
      continue;
    const int Graphs = SplitFrom(Rows);
    Table &Owner = Graphs < 0 ? Rows : Data.Tables[Graphs];
    const Field *Time = timeField(Rows, Options.SplitTime);
    if (Owner.Splits->empty())
      makeSplit(Data, Time != nullptr ? Rows : Owner, Time);
  }
  holdOutGraphs(Data, Model, Options);
  for (Table &Rows : Data.Tables) {
    const int Graphs = SplitFrom(Rows);
    if (Graphs >= 0 && Rows.Splits->empty() &&
        !Data.Tables[Graphs].Splits->empty())
      Rows.Splits = inherited(Data, Rows);
  }
}

} // namespace gnnc::data
