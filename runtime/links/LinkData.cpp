#include "runtime/links/LinkData.h"

#include "runtime/data/Times.h"
#include "runtime/data/Views.h"
#include "runtime/graph/SetInfo.h"
#include "runtime/stream/RowBatches.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc {

static RowList numberTwins(const data::Table &Edges) {
  std::vector<uint64_t> Keys = pairKeys(
      Edges, Edges.SourceTable == Edges.DestinationTable ? Direction::Either
                                                         : Direction::Forward);
  RowList Order = orderOf(Keys), Numbers(Keys.size());
  for (size_t I = 0; I < Order.size(); ++I)
    Numbers[Order[I]] = I > 0 && Keys[Order[I]] == Keys[Order[I - 1]]
                            ? Numbers[Order[I - 1]]
                            : static_cast<int32_t>(I);
  return Numbers;
}

LinkData::LinkData(const plan::Plan &Plan, data::Dataset &Data,
                   std::string Bound)
    : Plan(Plan), Data(Data), Time(std::move(Bound)),
      Table(findTable(Plan.Declared, options().Table)), All(Data.Tables[Table]),
      Identity(Plan, All, Time),
      AtEnd{{Data, Data.Tables[endTable(false)], Time},
            {Data, Data.Tables[endTable(true)], Time}} {
  Thinned[Table] = {All, All, Lazy<RowList>::deferred([this] {
                      return numberTwins(training());
                    })};
  if (Identity.isSymmetric())
    Identity.holdOutReverses(All);
  Data.Tables[Table] = All;
  std::vector<Mirror> Mirrors = findMirrors(Plan, Data, Table, Time);
  RowList Kept = rowsCovering(All, All.Splits->empty() ? Coverage::Everything
                                                       : Coverage::Training);
  if (!All.Splits->empty())
    Data.Tables[Table] = data::selectEdges(Data, All, Kept);
  for (const Mirror &Each : Mirrors)
    thinMirror(Each, Kept);
  SortedPairs = decltype(SortedPairs)::deferred([this] {
    std::span<const int64_t> Times = timesOf(training());
    std::vector<std::pair<uint64_t, int64_t>> Pairs;
    for (uint64_t Key : pairKeys(training(), Direction::Forward))
      Pairs.emplace_back(
          Key, Times.empty() ? 0 : data::seenAfter(Times[Pairs.size()]));
    std::ranges::sort(Pairs);
    return Pairs;
  });
}

void LinkData::thinMirror(const Mirror &Copy, RowSpan TrainingRows) {
  data::Table &Rows = Data.Tables[Copy.Table];
  ThinnedTable &Entry = Thinned[Copy.Table] = {Rows, Rows};
  if (std::span<const int64_t> Times = timesOf(All); !Times.empty())
    dateMirror(Entry.Whole, Copy.Originals, Times, Time);
  RowList PlaceOfEdge, Places, Kept;
  invertRows(TrainingRows, All.Rows, PlaceOfEdge);
  gatherRows(PlaceOfEdge, Copy.Originals, Places);
  for (int32_t Row = 0; Row < Rows.Rows; ++Row)
    if (Copy.Originals[Row] < 0 || Places[Row] >= 0)
      Kept.push_back(Row);
  if (std::ssize(Kept) < Rows.Rows)
    note(fmt::format("{} mirrors {}, so {} of its rows are held out too",
                     quote(Rows.Name), quote(All.Name),
                     Rows.Rows - std::ssize(Kept)));
  Rows = data::selectEdges(Data, Entry.Whole, Kept);
  gatherRows(Places, Kept, Kept);
  Entry.Twins = Lazy<RowList>::deferred([this, Originals = std::move(Kept)] {
    RowList Numbers;
    gatherRows(twins(Table), Originals, Numbers);
    return Numbers;
  });
}

const data::Table &LinkData::asLoaded(int Which) const {
  auto Found = Thinned.find(Which);
  return Found == Thinned.end() ? Data.Tables[Which] : Found->second.Loaded;
}

std::vector<data::Table *> LinkData::copiesOf(int Which) {
  std::vector<data::Table *> Kept;
  if (auto Found = Thinned.find(Which); Found != Thinned.end())
    Kept = {&Found->second.Loaded, &Found->second.Whole};
  if (Which == Table)
    Kept.push_back(&All);
  return Kept;
}

std::span<const int64_t> LinkData::timesOf(const data::Table &Links) const {
  return data::timesOf(Links, Time);
}

bool LinkData::holdsOutAny(const data::Table &Links) const {
  return !Identity.heldOutAmong(Links).empty();
}

void LinkData::useEveryEdge() {
  for (const auto &[Which, Entry] : Thinned)
    Data.Tables[Which] = Entry.Whole;
  data::showLabels(Plan.Declared.Tables[Table], Data.Tables[Table]);
}

std::vector<int> LinkData::hiddenTables() const {
  std::vector<int> Tables;
  for (const auto &Entry : Thinned)
    Tables.push_back(Entry.first);
  return Tables;
}

bool LinkData::isTrainingEdge(int32_t Source, int32_t Destination,
                              int64_t By) const {
  uint64_t Key = pairKey(Source, Destination);
  auto First =
      std::ranges::lower_bound(*SortedPairs, std::pair(Key, INT64_MIN));
  return First != SortedPairs->end() && First->first == Key &&
         First->second <= By;
}

void LinkData::list(const data::Table &From, RowSpan Rows, int64_t Negatives,
                    Random Draws, LinkRows &Out) const {
  // A node may be linked to every candidate, and then no draw is a negative.
  constexpr int MostTries = 64;
  const plan::Links &Options = options();
  RowSpan Sources = asRows(From.Sources), Ends = asRows(From.Destinations);
  std::span<const int64_t> Times = timesOf(From);
  Out.From = &From;
  Out.clear();
  for (int32_t Row : Rows) {
    size_t Positive = Out.size();
    int64_t FirstId = Row * (Negatives + 1),
            At = Times.empty() ? 0 : Times[Row];
    Out.add(Sources[Row], Ends[Row], Row, Positive, FirstId);
    Random Own = Draws.of(Row);
    for (int64_t Copy = 1; Copy <= Negatives; ++Copy) {
      int32_t Source = 0, End = 0, Tries = 0;
      do {
        bool AtSource = Options.CorruptSource &&
                        (!Options.CorruptDestination || Own.below(2) == 0);
        Source = AtSource ? standIns(true).draw(Sources[Row], At, Own)
                          : Sources[Row];
        End = AtSource ? Ends[Row] : standIns(false).draw(Ends[Row], At, Own);
      } while (Options.Filter && ++Tries < MostTries &&
               isTrainingEdge(Source, End, At));
      Out.add(Source, End, Row, Positive, FirstId + Copy);
    }
  }
}

} // namespace gnnc
