#include "runtime/links/Copies.h"

#include "runtime/data/Schema.h"
#include "runtime/data/Times.h"
#include "runtime/graph/SetInfo.h"
#include "runtime/stream/RowBatches.h"
#include "runtime/support/Error.h"

namespace gnnc {
namespace {

std::vector<uint64_t> distinctOf(std::vector<uint64_t> Keys) {
  std::ranges::sort(Keys);
  Keys.erase(std::ranges::unique(Keys).begin(), Keys.end());
  return Keys;
}

/// The share of `Keys` that are among the sorted `Others`.
double shareAmong(const std::vector<uint64_t> &Keys,
                  const std::vector<uint64_t> &Others) {
  return static_cast<double>(std::ranges::count_if(
             Keys,
             [&](uint64_t Key) {
               return std::ranges::binary_search(Others, Key);
             })) /
         std::max(static_cast<double>(Keys.size()), 1.0);
}

/// The chance that two nodes of these pairs, drawn apart, are such a pair.
double densityOf(const std::vector<uint64_t> &Pairs, Direction Way) {
  std::vector<uint64_t> First, Second;
  for (uint64_t Pair : Pairs) {
    First.push_back(Pair >> 32);
    (Way == Direction::Either ? First : Second).push_back(Pair & UINT32_MAX);
  }
  auto Firsts = static_cast<double>(distinctOf(std::move(First)).size());
  auto Seconds = static_cast<double>(distinctOf(std::move(Second)).size());
  return static_cast<double>(Pairs.size()) /
         std::max(Firsts *
                      (Way == Direction::Either ? (Firsts + 1) / 2 : Seconds),
                  1.0);
}

/// The rows that join one pair of nodes are matched in table order. If the
/// mirror has fewer, it lacks held-out ones first; if more, those are held out
/// with any that is.
RowList matchRows(const data::Table &Scored, const std::vector<uint64_t> &Keys,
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
        return std::pair(!Trains(Edge), Edge);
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

bool mayCopyLabel(const plan::Table &Labelled, const plan::Field &Copy) {
  auto Has = [&](auto Accepts) {
    return std::ranges::any_of(Labelled.Fields, Accepts);
  };
  return Copy.Used && !Copy.Label && Copy.Kind != plan::FieldKind::Time &&
         Has([&](const plan::Field &Own) {
           return Own.Label && data::widthOf(Own) == data::widthOf(Copy);
         }) &&
         !Has([&](const plan::Field &Own) {
           return !Own.Label && Own.Name == Copy.Name;
         });
}

/// Makes the `Hidden` rows 0, or the category of the first row that is not.
template <typename T>
void blankRows(Lazy<Array<T>> &Column, size_t Width,
               const std::vector<bool> &Hidden) {
  if (Column->empty())
    return;
  Array<T> Values(Column->span());
  size_t Shown = std::ranges::find(Hidden, false) - Hidden.begin();
  for (size_t Row = 0; Row < Hidden.size(); ++Row)
    for (size_t I = 0; Hidden[Row] && I < Width; ++I)
      Values[(Row * Width) + I] =
          std::is_integral_v<T> && Shown < Hidden.size() ? Values[Shown] : T();
  Column = std::move(Values);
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

RowList orderOf(const std::vector<uint64_t> &Keys) {
  RowList Order;
  fillIdentity(Order, Keys.size());
  std::ranges::sort(Order, {},
                    [&](int32_t Row) { return std::pair(Keys[Row], Row); });
  return Order;
}

std::vector<Mirror> findMirrors(const plan::Plan &Plan,
                                const data::Dataset &Data, int Scored) {
  const data::Table &Edges = Data.Tables[Scored];
  bool OneSet = Edges.SourceTable == Edges.DestinationTable;
  Direction Way = OneSet ? Direction::Either : Direction::Forward;
  std::vector<Mirror> Found;
  for (int Table : reachedTables(Plan)) {
    const data::Table &Other = Data.Tables[Table];
    if (Table == Scored ||
        std::minmax(Other.SourceTable, Other.DestinationTable) !=
            std::minmax(Edges.SourceTable, Edges.DestinationTable))
      continue;
    std::vector<uint64_t> Keys = pairKeys(Edges, Way);
    std::vector<uint64_t> OtherKeys = pairKeys(
        Other,
        Other.SourceTable == Edges.SourceTable ? Way : Direction::Backward);
    std::vector<uint64_t> Pairs = distinctOf(Keys),
                          OtherPairs = distinctOf(OtherKeys);
    if (Pairs == OtherPairs ||
        2 * shareAmong(OtherPairs, Pairs) > 1 + densityOf(Pairs, Way))
      Found.push_back({Table, matchRows(Edges, Keys, OtherKeys)});
  }
  return Found;
}

void hideMirroredLabels(const plan::Plan &Plan, data::Dataset &Data) {
  for (int Table : reachedTables(Plan)) {
    const plan::Table &Labelled = Plan.Declared.Tables[Table];
    if (!Labelled.Judged || Labelled.Kind != plan::TableKind::Edges ||
        Labelled.Name == Plan.Declared.Scored.Table ||
        Data.Tables[Table].Splits->empty())
      continue;
    std::span<const data::Split> Splits = Data.Tables[Table].Splits->span();
    for (const auto &[Other, Originals] : findMirrors(Plan, Data, Table)) {
      std::vector<bool> Hidden;
      for (int32_t Edge : Originals)
        Hidden.push_back(Edge >= 0 && Splits[Edge] != data::Split::Train);
      for (data::Field &Copy : Data.Tables[Other].Fields) {
        if (!mayCopyLabel(Labelled,
                          *std::ranges::find(Plan.Declared.Tables[Other].Fields,
                                             Copy.Name, &plan::Field::Name)))
          continue;
        blankRows(Copy.Floats, Copy.Width, Hidden);
        blankRows(Copy.Categories, 1, Hidden);
        Data.Tables[Other].MayHideCells = true;
        note(quote(Data.Tables[Other].Name) + " mirrors " +
             quote(Labelled.Name) + ", so its field " + quote(Copy.Name) +
             ", which may repeat a label, shows only for the training edges");
      }
    }
  }
}

LinkIdentity::LinkIdentity(const plan::Plan &Plan, const data::Table &Edges,
                           std::string Time)
    : Time(std::move(Time)) {
  int Table = findTable(Plan.Declared, Edges.Name);
  for (const plan::Field &Field : Plan.Declared.Tables[Table].Fields)
    if (!Field.Label &&
        std::ranges::any_of(Plan.Maps, [&](const plan::Map &Map) {
          return Map.Kind == plan::MapKind::Field && Map.Field == Field.Name &&
                 isMadeOf(Plan, Map.From, plan::SetKind::Links);
        }))
      Categories.push_back(Field.Name);
  RowList Rows = rowsCovering(Edges, Coverage::HeldOut);
  if (Rows.empty())
    return;
  Symmetric =
      Edges.SourceTable == Edges.DestinationTable &&
      (std::ranges::any_of(Plan.Sets,
                           [&](const plan::Set &Set) {
                             return Set.Kind == plan::SetKind::Undirected &&
                                    rootTable(Plan, Set.Base) == Table;
                           }) ||
       listsBothWays(Edges));
  std::vector<uint64_t> All =
      keys(Edges, Symmetric ? Direction::Either : Direction::Forward);
  for (int32_t Row : Rows)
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
  return shareAmong(keys(Edges, Direction::Backward),
                    distinctOf(keys(Edges, Direction::Forward))) >= NearlyAll &&
         2 * densityOf(distinctOf(pairKeys(Edges, Direction::Forward)),
                       Direction::Forward) <
             1;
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
