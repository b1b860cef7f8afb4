#include "runtime/feed/links/LinkData.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Shards.h"
#include "runtime/data/Times.h"
#include "runtime/data/Totals.h"
#include "runtime/data/Views.h"
#include "runtime/feed/RowBatches.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc {

static RowList numberEndGroups(const data::Table &Edges) {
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
      Identity(Plan, Data, All, Time) {
  thin([&] { return findMirrors(Plan, Data, Table, Time); });
  for (const auto &[Which, Entry] : Thinned)
    if (int64_t Lost =
            data::wholeRows(Entry.Whole) - data::wholeRows(Data.Tables[Which]);
        Lost > 0 && Which != Table)
      note(fmt::format("{} mirrors {}, so {} of its rows are held out too",
                       quote(Entry.Whole.Name), quote(All.Name), Lost));
}

LinkData::LinkData(const LinkData &Whole, data::Dataset &Some)
    : Plan(Whole.Plan), Data(Some), Time(Whole.Time), Table(Whole.Table),
      All(Data.Tables[Table]), Identity(Whole.Identity, Data, All) {
  thin([&] {
    std::vector<Mirror> Mirrors;
    for (int Which : Whole.hiddenTables())
      if (Which != Table)
        Mirrors.push_back(matchMirror(Data, Table, Which, Time));
    return Mirrors;
  });
}

void LinkData::thin(const std::function<std::vector<Mirror>()> &FindMirrors) {
  prepareListing();
  Thinned[Table] = {All, All, Lazy<RowList>::deferred([this] {
                      return numberEndGroups(training());
                    })};
  if (Identity.isSymmetric())
    Identity.holdOutReverses(All);
  Data.Tables[Table] = All;
  std::vector<Mirror> Mirrors = FindMirrors();
  bool IsSplit = data::hasSplit(Data, All);
  RowList Kept =
      rowsCovering(All, IsSplit ? Coverage::Training : Coverage::Everything);
  if (IsSplit)
    Data.Tables[Table] = data::selectEdges(Data, All, Kept);
  for (const Mirror &Each : Mirrors)
    thinMirror(Each, Kept);
}

LinkData::LinkData(const LinkData &Part, data::Dataset &Whole,
                   data::Table Edges)
    : Plan(Part.Plan), Data(Whole), Time(Part.Time), Table(Part.Table),
      All(std::move(Edges)), Identity(Part.Identity) {
  prepareListing();
}

void LinkData::prepareListing() {
  for (bool Source : {false, true})
    groupStandIns(Source);
  SortedPairs = decltype(SortedPairs)::deferred([this] {
    std::span<const int64_t> Times = timesOf(training());
    std::vector<DatedEnds> Pairs;
    for (uint64_t Key : pairKeys(training(), Direction::Forward))
      Pairs.push_back(
          {Key, Times.empty() ? 0 : data::seenAfter(Times[Pairs.size()])});
    std::ranges::sort(Pairs, {}, [](DatedEnds Each) {
      return std::pair(Each.Key, Each.Time);
    });
    return Pairs;
  });
}

void LinkData::thinMirror(const Mirror &Copy, RowSpan TrainingRows) {
  data::Table &Rows = Data.Tables[Copy.Table];
  ThinnedTable &Entry = Thinned[Copy.Table] = {Rows, Rows};
  dateMirror(Data, Entry.Whole, Copy.Originals, All, Time);
  RowList PositionOfEdge, Positions, Kept;
  invertRows(TrainingRows, All.Rows, PositionOfEdge);
  gatherRows(PositionOfEdge, Copy.Originals, Positions);
  for (int32_t Row = 0; Row < Rows.Rows; ++Row)
    if (Copy.Originals[Row] < 0 || Positions[Row] >= 0)
      Kept.push_back(Row);
  Rows = data::selectEdges(Data, Entry.Whole, Kept);
  gatherRows(Positions, Kept, Kept);
  Entry.EndGroups =
      Lazy<RowList>::deferred([this, Originals = std::move(Kept)] {
        RowList Numbers;
        gatherRows(endGroups(Table), Originals, Numbers);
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

void LinkData::groupStandIns(bool Source) {
  const data::Table &Nodes = Data.Tables[endTable(Source)];
  std::span<const int64_t> Times = timesOf(Nodes);
  auto &[Groups, Seen] = AtEnd[Source];
  if (Nodes.GraphTable >= 0)
    Groups.sort(asRows(Nodes.Graphs), Data.Tables[Nodes.GraphTable].Rows);
  else if (!Times.empty())
    Groups.sort(RowList(Nodes.Rows), 1);
  if (Times.empty())
    return;
  for (size_t End = 1; End < Groups.Offsets.size(); ++End)
    std::ranges::sort(Groups.Order.begin() + Groups.Offsets[End - 1],
                      Groups.Order.begin() + Groups.Offsets[End], {},
                      [&](int32_t Node) {
                        return std::pair(data::seenAfter(Times[Node]), Node);
                      });
  for (int32_t Node : Groups.Order)
    Seen.push_back(data::seenAfter(Times[Node]));
}

StandIns LinkData::standIns(Indexer &Ops, bool Source) const {
  const data::Table &Nodes = Data.Tables[endTable(Source)];
  const auto &[Groups, Times] = AtEnd[Source];
  return {Nodes.Rows, Ops.table(asRows(Nodes.Graphs)).Data,
          Ops.table(Groups.Offsets).Data, Ops.table(Groups.Order).Data,
          Ops.table(Times).Data};
}

LinkColumns LinkData::list(Indexer &Ops, const data::Table &From,
                           RowColumn Rows, int64_t Negatives,
                           const Random *Draws) const {
  Count Size = Rows.Size.times(Negatives + 1);
  LinkColumns Links(Ops, From, Size.InUse ? Ops.store(Size) : Count{Size.Most});
  Ops.forEach(Rows.Size,
              ListLinks{Rows.Data, Ops.table(asRows(From.Sources)).Data,
                        Ops.table(asRows(From.Destinations)).Data,
                        Ops.table(timesOf(From)).Data, Draws, Negatives,
                        options().CorruptSource, options().CorruptDestination,
                        standIns(Ops, true), standIns(Ops, false),
                        options().Filter && Negatives > 0
                            ? Ops.table(*SortedPairs)
                            : Column<const DatedEnds>(),
                        Links});
  return Links;
}

void LinkData::selectEach(const data::Table &Edges, Structure &Whole) const {
  Indexer &Ops = Whole.indexer();
  const Random Unused;
  const LinkColumns Links =
      list(Ops, Edges, Ops.enumerate({Edges.Rows}), 0, &Unused);
  if (Edges.InPart)
    std::ranges::copy(*Edges.InPart->Global, Links.Ids);
  Whole.selectLinks(Links);
}

} // namespace gnnc
