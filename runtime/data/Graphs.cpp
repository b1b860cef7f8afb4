#include "runtime/data/Graphs.h"

#include "runtime/data/HeldOutGraphs.h"
#include "runtime/data/Times.h"
#include "runtime/data/Totals.h"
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

Array<uint64_t> splitKeys(const Dataset &Data, const Table &Rows) {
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

namespace {

/// Finds keys by their order among those of all ranks, which keep their own.
/// All ranks make the same calls.
class KeyOrder {
public:
  /// Leaves out the keys of 0.
  KeyOrder(const Dataset &Data, const Table &Rows, const Array<uint64_t> &Keys)
      : Peers(peersOf(Data, Rows)) {
    for (int32_t Row = 0; Row < Rows.Rows; ++Row)
      if (Keys[Row] != 0 && owns(Data, Rows, Row))
        Own.append(Keys[Row]);
    Count = Peers.total(Own.size());
  }

  size_t size() const { return Count; }

  /// The key with `Before` others before it, which is found a byte at a time.
  uint64_t at(size_t Before) {
    constexpr size_t Digits = 256;
    std::span<uint64_t> Left = Own.span();
    uint64_t Found = 0;
    for (int Shift = 56; Shift >= 0; Shift -= 8) {
      const auto DigitOf = [=](uint64_t Key) {
        return (Key >> Shift) % Digits;
      };
      std::array<size_t, Digits> Counts{}, Totals{};
      for (const uint64_t Key : Left)
        ++Counts[DigitOf(Key)];
      for (size_t I = 0; const size_t Each : Peers.gather<size_t>(Counts))
        Totals[I++ % Digits] += Each;
      size_t Digit = 0;
      for (; Totals[Digit] <= Before; ++Digit)
        Before -= Totals[Digit];
      std::ranges::partition(
          Left, [&](uint64_t Key) { return DigitOf(Key) == Digit; });
      Left = Left.first(Counts[Digit]);
      Found |= Digit << Shift;
    }
    return Found;
  }

  /// The nearest other key on that side, or `Key` if there is none.
  uint64_t below(uint64_t Key) { return nearest(Key, 0); }
  uint64_t above(uint64_t Key) { return nearest(Key, UINT64_MAX); }

private:
  /// To flip every bit reverses the order.
  uint64_t nearest(uint64_t Key, uint64_t Flip) {
    // One more than the best so far, or 0.
    uint64_t Best = 0;
    for (const uint64_t Other : Own)
      if ((Other ^ Flip) < (Key ^ Flip))
        Best = std::max(Best, (Other ^ Flip) + 1);
    Best = greatestOfAll(Peers, Best);
    return Best == 0 ? Key : (Best - 1) ^ Flip;
  }

  Channel &Peers;
  Array<uint64_t> Own;
  size_t Count = 0;
};

} // namespace

/// The rows with the least keys are for training, and those with the greatest
/// for testing. Equal keys stay together, and a key of 0 is in no split.
/// `AreTimes` leaves no split empty, even if a few keys have most of the rows.
static Array<Split> splitByKeys(const Dataset &Data, const Table &Rows,
                                const Array<uint64_t> &Keys, bool AreTimes) {
  KeyOrder Sorted(Data, Rows, Keys);
  Array<Split> Splits(Keys.size());
  if (Sorted.size() == 0)
    return Splits;
  const size_t Last = Sorted.size() - 1;
  const size_t Tenth =
      Sorted.size() < 3 ? 0 : std::max<size_t>((Sorted.size() + 5) / 10, 1);
  uint64_t Train = Sorted.at(Last - (2 * Tenth));
  uint64_t Validation = Sorted.at(Last - Tenth);
  if (AreTimes && Tenth > 0) {
    Validation = std::min(Validation, Sorted.below(Sorted.at(Last)));
    Validation = std::max(Validation, Sorted.above(Sorted.at(0)));
    Train = std::min(Train, Sorted.below(Validation));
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
  if (wholeRows(Rows) == 0)
    return;
  Array<Split> Splits = splitByKeys(
      Data, Rows, Time != nullptr ? timeKeys(*Time) : splitKeys(Data, Rows),
      Time != nullptr);
  std::array<int64_t, 3> Counts{};
  for (size_t I = 0; I < Counts.size(); ++I)
    Counts[I] =
        countValue<Split>(Data, Rows, Splits.span(), static_cast<Split>(I + 1));
  note(fmt::format(
      "'{}' has no split, so an 80/10/10 split was made{}: {} train, "
      "{} val and {} test rows",
      Rows.Name, Time != nullptr ? " in the order of " + quote(Time->Name) : "",
      Counts[0], Counts[1], Counts[2]));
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
        hasSplit(Data, Rows))
      continue;
    const int Graphs = SplitFrom(Rows);
    Table &Owner = Graphs < 0 ? Rows : Data.Tables[Graphs];
    const Field *Time = timeField(Rows, Options.SplitTime);
    if (!hasSplit(Data, Owner))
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
