#include "runtime/feed/links/Copies.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Times.h"
#include "runtime/support/Error.h"

#include "runtime/data/Totals.h"
#include "runtime/device/math/SampleMath.h"
#include "runtime/support/Random.h"
#include <fmt/format.h>

namespace gnnc {
namespace {

std::vector<uint64_t> distinctOf(std::vector<uint64_t> Keys) {
  std::ranges::sort(Keys);
  Keys.erase(std::ranges::unique(Keys).begin(), Keys.end());
  return Keys;
}

double shareOf(int64_t Some, double All) {
  return static_cast<double>(Some) / std::max(All, 1.0);
}

/// How many of all ranks' distinct `Pairs` there are, among the sorted `Others`
/// if those are given.
int64_t countPairs(const data::Dataset &Data, const data::Table &Edges,
                   const std::vector<uint64_t> &Pairs,
                   const std::vector<uint64_t> *Others = nullptr) {
  return data::peersOf(Data, Edges)
      .total<int64_t>(std::ranges::count_if(Pairs, [&](uint64_t Pair) {
        return ownsPair(Data, Edges, Pair) &&
               (!Others || std::ranges::binary_search(*Others, Pair));
      }));
}

/// The chance that two nodes of these pairs, drawn apart, are such a pair.
double densityOf(const data::Dataset &Data, const data::Table &Edges,
                 const std::vector<uint64_t> &Pairs, Direction Way) {
  const data::Table &From = Data.Tables[Edges.SourceTable],
                    &To = Data.Tables[Edges.DestinationTable];
  std::vector<bool> First(From.Rows), Second(To.Rows);
  for (uint64_t Pair : Pairs) {
    First[Pair >> 32] = true;
    (Way == Direction::Either ? First : Second)[Pair & UINT32_MAX] = true;
  }
  auto Count = [&](const data::Table &Nodes, const std::vector<bool> &Marks) {
    return static_cast<double>(data::countRows(
        Data, Nodes, [&](int32_t Node) { return Marks[Node]; }));
  };
  double Firsts = Count(From, First);
  double Seconds =
      Way == Direction::Either ? (Firsts + 1) / 2 : Count(To, Second);
  return shareOf(countPairs(Data, Edges, Pairs), Firsts * Seconds);
}

/// The rows that join one pair of nodes are matched in table order. If the
/// mirror has fewer, it lacks held-out and later ones first; if more, those are
/// held out with any that is.
RowList matchRows(const data::Table &Scored, std::span<const int64_t> Times,
                  const std::vector<uint64_t> &Keys,
                  const std::vector<uint64_t> &MirrorKeys) {
  std::span<const data::Split> Splits = Scored.Splits->span();
  auto Trains = [&](int32_t Edge) {
    return Splits.empty() || Splits[Edge] == data::Split::Train;
  };
  RowList Edges = orderOf(Keys), Rows = orderOf(MirrorKeys);
  RowList Originals(Rows.size(), -1);
  auto KeyOf = [&](int32_t Edge) { return Keys[Edge]; };
  for (size_t First = 0, End = 0; First < Rows.size(); First = End) {
    uint64_t Key = MirrorKeys[Rows[First]];
    while (End < Rows.size() && MirrorKeys[Rows[End]] == Key)
      ++End;
    auto Same = std::ranges::equal_range(Edges, Key, {}, KeyOf);
    if (Same.empty())
      continue;
    if (End - First < Same.size())
      std::ranges::sort(Same, {}, [&](int32_t Edge) {
        return std::tuple(!Trains(Edge),
                          Times.empty() ? 0 : data::seenAfter(Times[Edge]),
                          Edge);
      });
    auto Held = std::ranges::find_if_not(Same, Trains);
    for (size_t I = 0; I < End - First; ++I)
      Originals[Rows[First + I]] = I < Same.size()
                                       ? Same.begin()[static_cast<int64_t>(I)]
                                   : Held != Same.end() ? *Held
                                                        : Same.back();
  }
  return Originals;
}

/// How the pairs of a table are compared with a mirror's.
Direction directionOf(const data::Table &Edges) {
  return Edges.SourceTable == Edges.DestinationTable ? Direction::Either
                                                     : Direction::Forward;
}

/// The keys that the rows of `Other` would have in `Edges`.
std::vector<uint64_t> keysIn(const data::Table &Edges,
                             const data::Table &Other) {
  return pairKeys(Other, Other.SourceTable == Edges.SourceTable
                             ? directionOf(Edges)
                             : Direction::Backward);
}

} // namespace

std::vector<uint64_t> pairKeys(const data::Table &Edges, Direction Way) {
  RowSpan Sources = asRows(Edges.Sources), Ends = asRows(Edges.Destinations);
  std::vector<uint64_t> Keys(Sources.size());
  for (size_t I = 0; I < Keys.size(); ++I) {
    int32_t From = Sources[I], To = Ends[I];
    if (Way == Direction::Backward || (Way == Direction::Either && To < From))
      std::swap(From, To);
    Keys[I] = pairKey(From, To);
  }
  return Keys;
}

bool ownsPair(const data::Dataset &Data, const data::Table &Edges,
              uint64_t Key) {
  if (!Edges.InPart)
    return true;
  const data::Table &Nodes = Data.Tables[Edges.DestinationTable];
  auto First = static_cast<int32_t>(Key >> 32),
       Second = static_cast<int32_t>(Key & UINT32_MAX);
  // Parts number the two ends in different orders.
  if (Edges.SourceTable == Edges.DestinationTable &&
      data::globalRow(Nodes, First) > data::globalRow(Nodes, Second))
    Second = First;
  return data::owns(Data, Nodes, Second);
}

RowList orderOf(const std::vector<uint64_t> &Keys) {
  RowList Order;
  fillIdentity(Order, Keys.size());
  std::ranges::sort(Order, {},
                    [&](int32_t Row) { return std::pair(Keys[Row], Row); });
  return Order;
}

Mirror matchMirror(const data::Dataset &Data, int Scored, int Table,
                   const std::string &Time) {
  const data::Table &Edges = Data.Tables[Scored];
  return {Table,
          matchRows(Edges, data::timesOf(Edges, Time), keysIn(Edges, Edges),
                    keysIn(Edges, Data.Tables[Table]))};
}

std::vector<Mirror> findMirrors(const plan::Plan &Plan,
                                const data::Dataset &Data, int Scored,
                                const std::string &Time,
                                const std::function<bool(int)> &Accepts) {
  const data::Table &Edges = Data.Tables[Scored];
  std::vector<Mirror> Found;
  for (int Table : reachedTables(Plan)) {
    const data::Table &Other = Data.Tables[Table];
    if (Table == Scored || (Accepts && !Accepts(Table)) ||
        std::minmax(Other.SourceTable, Other.DestinationTable) !=
            std::minmax(Edges.SourceTable, Edges.DestinationTable))
      continue;
    std::vector<uint64_t> Pairs = distinctOf(keysIn(Edges, Edges)),
                          OtherPairs = distinctOf(keysIn(Edges, Other));
    int64_t Own = countPairs(Data, Edges, Pairs);
    int64_t Others = countPairs(Data, Edges, OtherPairs);
    int64_t Shared = countPairs(Data, Edges, OtherPairs, &Pairs);
    if ((Shared == Own && Shared == Others) ||
        2 * shareOf(Shared, static_cast<double>(Others)) >
            1 + densityOf(Data, Edges, Pairs, directionOf(Edges)))
      Found.push_back(matchMirror(Data, Scored, Table, Time));
  }
  return Found;
}

void dateMirror(const data::Dataset &Data, data::Table &Copies,
                RowSpan Originals, const data::Table &Edges,
                const std::string &Time) {
  if (!data::timeField(Edges, Time))
    return;
  std::span<const int64_t> OriginalTimes = data::timesOf(Edges, Time);
  std::span<const int64_t> Own = data::timesOf(Copies, Time);
  Array<int64_t> Times(Originals.size());
  for (size_t Row = 0; Row < Times.size(); ++Row) {
    int64_t Latest = std::max(
        Own.empty() ? data::Always : data::seenAfter(Own[Row]),
        Originals[Row] < 0 ? data::Always
                           : data::seenAfter(OriginalTimes[Originals[Row]]));
    Times[Row] = Latest == data::Never ? data::NoTime : Latest;
  }
  Copies.Fields.insert(
      Copies.Fields.begin(),
      {.Name = Time, .Kind = plan::FieldKind::Time, .Times = std::move(Times)});
  data::agreeOnField(Data, Copies, Copies.Fields.front());
}

LinkIdentity::LinkIdentity(const plan::Plan &Plan, const data::Dataset &Data,
                           const data::Table &Edges, std::string Time)
    : Data(Data), Time(std::move(Time)) {
  int Table = findTable(Plan.Declared, Edges.Name);
  for (const plan::Field &Field : Plan.Declared.Tables[Table].Fields)
    if (!Field.Label &&
        std::ranges::any_of(Plan.Maps, [&](const plan::Map &Map) {
          return Map.Kind == plan::MapKind::Field && Map.Field == Field.Name &&
                 isMadeOf(Plan, Map.From, plan::SetKind::Links);
        }))
      Categories.push_back(Field.Name);
  AnyHeldOut =
      data::onAnyRank(data::peersOf(Data, Edges),
                      std::ranges::any_of(*Edges.Splits, data::isHeldOut));
  Symmetric =
      Edges.SourceTable == Edges.DestinationTable &&
      (std::ranges::any_of(Plan.Sets,
                           [&](const plan::Set &Set) {
                             return Set.Kind == plan::SetKind::Undirected &&
                                    rootTable(Plan, Set.Base) == Table;
                           }) ||
       (AnyHeldOut && listsBothWays(Edges)));
  listHeldOut(Edges);
}

LinkIdentity::LinkIdentity(const LinkIdentity &Whole, const data::Dataset &Data,
                           const data::Table &Edges)
    : Data(Data), Categories(Whole.Categories), Time(Whole.Time),
      Symmetric(Whole.Symmetric),
      AnyHeldOut(std::ranges::any_of(*Edges.Splits, data::isHeldOut)) {
  listHeldOut(Edges);
}

void LinkIdentity::listHeldOut(const data::Table &Edges) {
  if (!AnyHeldOut)
    return;
  std::span<const data::Split> Splits = Edges.Splits->span();
  std::vector<uint64_t> All =
      keys(Edges, Symmetric ? Direction::Either : Direction::Forward);
  for (size_t Row = 0; Row < Splits.size(); ++Row)
    if (data::isHeldOut(Splits[Row]))
      HeldOut.push_back(All[Row]);
  std::ranges::sort(HeldOut);
}

std::vector<uint64_t> LinkIdentity::keys(const data::Table &Rows,
                                         Direction Way) const {
  std::vector<uint64_t> Keys = pairKeys(Rows, Way);
  auto Include = [&](auto Values) {
    for (size_t Row = 0; Row < Values.size(); ++Row)
      Keys[Row] = Random::mix(Keys[Row]) + static_cast<uint64_t>(Values[Row]);
  };
  for (const std::string &Name : Categories)
    Include(Rows.field(Name).Categories->span());
  Include(data::timesOf(Rows, Time));
  return Keys;
}

// In a table of most pairs of nodes, reverses say nothing about the relation.
bool LinkIdentity::listsBothWays(const data::Table &Edges) const {
  constexpr double NearlyAll = 0.95;
  std::vector<uint64_t> Listed = distinctOf(keys(Edges, Direction::Forward)),
                        Reverses = keys(Edges, Direction::Backward);
  int64_t Reversed = data::countRows(Data, Edges, [&](int32_t Row) {
    return std::ranges::binary_search(Listed, Reverses[Row]);
  });
  return shareOf(Reversed, static_cast<double>(data::wholeRows(Edges))) >=
             NearlyAll &&
         2 * densityOf(Data, Edges,
                       distinctOf(pairKeys(Edges, Direction::Forward)),
                       Direction::Forward) <
             1;
}

// They join no split, so the metrics still count the rows that the data named.
void LinkIdentity::holdOutReverses(data::Table &Edges) const {
  if (!AnyHeldOut)
    return;
  Array<data::Split> Splits(Edges.Splits->span());
  for (int32_t Row : heldOutAmong(Edges))
    if (Splits[Row] == data::Split::Train)
      Splits[Row] = data::Split::None;
  int64_t Count = data::countRows(Data, Edges, [&](int32_t Row) {
    return Splits[Row] != (*Edges.Splits)[Row];
  });
  Edges.Splits = std::move(Splits);
  if (Count > 0)
    note(fmt::format(
        "{} is undirected, so {} training rows are the same edges as "
        "validation or test rows, and are held out with them",
        quote(Edges.Name), Count));
}

RowList LinkIdentity::heldOutAmong(const data::Table &Asked) const {
  std::vector<uint64_t> Keys =
      keys(Asked, Symmetric ? Direction::Either : Direction::Forward);
  RowList Rows;
  for (int32_t Row = 0; Row < Asked.Rows; ++Row)
    if (std::ranges::binary_search(HeldOut, Keys[Row]))
      Rows.push_back(Row);
  return Rows;
}

} // namespace gnnc
