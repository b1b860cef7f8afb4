#include "runtime/data/load/Folds.h"

#include "runtime/data/Graphs.h"
#include "runtime/data/Totals.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"

#include <fmt/format.h>

namespace gnnc::data {
namespace {

[[noreturn]] void refuseFolds(const std::string &Why) {
  throw Error("cannot make folds: " + Why);
}

/// The position of the table from which the rows of every loss get their split.
int findFoldedTable(const Dataset &Data, const LoadOptions &Options) {
  std::set<int> Owners;
  for (int I = 0; I < std::ssize(Data.Tables); ++I) {
    const Table &Rows = Data.Tables[I];
    if (!Options.NeedSplit.contains(Rows.Name))
      continue;
    const int Graphs =
        Rows.Name == Options.ScoredTable ? -1 : graphSetOf(Data, Rows);
    // A split within graphs is folded as it is, unless the graphs have one too.
    const bool IsOwn = Graphs < 0 || (hasSplit(Data, Rows) &&
                                      !hasSplit(Data, Data.Tables[Graphs]));
    Owners.insert(IsOwn ? I : Graphs);
  }
  if (Owners.empty())
    refuseFolds("the model has no loss on the rows of a set");
  if (Owners.size() > 1)
    refuseFolds(fmt::format("the losses are on {} and on {}, whose rows are "
                            "split apart from each other",
                            quote(Data.Tables[*Owners.begin()].Name),
                            quote(Data.Tables[*Owners.rbegin()].Name)));
  return *Owners.begin();
}

void checkFoldable(const Dataset &Data, const plan::Model &Model,
                   const LoadOptions &Options, int Folded) {
  const std::string Name = quote(Data.Tables[Folded].Name);
  if (!Options.SplitTime.empty())
    refuseFolds("under the time bound " + quote(Options.SplitTime) +
                ", a fold would train on rows that are later than its test "
                "rows; use --seeds alone, or --time none");
  if (const std::string &Time = Model.Tables[Folded].Origin.SplitTime;
      !Time.empty())
    refuseFolds(Name + " is split by " + quote(Time) +
                ", and a fold would train on rows that are later than its "
                "held-out rows; use --seeds alone, or remove that split");
  for (const Table &Rows : Data.Tables)
    if (graphSetOf(Data, Rows) == Folded && hasSplit(Data, Rows))
      refuseFolds(quote(Rows.Name) +
                  " has a split of its own, which would "
                  "not follow its graphs in " +
                  Name + "; remove one of them");
}

/// A row, or the edges that join two nodes, as it is dealt to a fold.
struct FoldItem {
  uint64_t Class, Key;

  auto operator<=>(const FoldItem &) const = default;
};

/// The first label that is a category, or null. Edges that share a key may
/// differ in theirs.
const Field *classLabel(const plan::Table &Declared, const Table &Rows) {
  for (const plan::Field &Each : Declared.Fields)
    if (Each.Label && Each.Kind == plan::FieldKind::Category &&
        Rows.Kind != plan::TableKind::Edges)
      return Rows.findField(Each.Name);
  return nullptr;
}

/// The same on every part, however that numbers the names.
uint64_t classAt(const Field *Label, int32_t Row) {
  if (Label == nullptr)
    return 0;
  const int32_t Value = (*Label->Categories)[Row];
  return Value >= 0 && Value < std::ssize(Label->CategoryNames)
             ? hashBytes(Label->CategoryNames[Value])
             : static_cast<uint64_t>(Value);
}

/// Each key with its fold, counted from 0, in the order of the keys. Classes
/// are dealt one after another, so that each fold gets its share of each.
std::vector<std::pair<uint64_t, int>> dealItems(std::vector<FoldItem> Items,
                                                int Folds) {
  std::ranges::sort(Items);
  Items.erase(std::ranges::unique(Items).begin(), Items.end());
  std::vector<std::pair<uint64_t, int>> Dealt;
  Dealt.reserve(Items.size());
  for (const FoldItem &Each : Items)
    Dealt.emplace_back(Each.Key, static_cast<int>(Dealt.size() % Folds));
  std::ranges::sort(Dealt);
  return Dealt;
}

} // namespace

void splitAsFold(Dataset &Data, const plan::Model &Model,
                 const LoadOptions &Options, Fold Wanted) {
  const int Folded = findFoldedTable(Data, Options);
  checkFoldable(Data, Model, Options, Folded);
  Table &Rows = Data.Tables[Folded];
  Array<Split> Splits(Rows.Rows);
  if (hasSplit(Data, Rows))
    std::ranges::copy(*Rows.Splits, Splits.begin());
  else
    std::ranges::fill(Splits, Split::Train);
  const auto Count = [&](Split Part) {
    return countValue<Split>(Data, Rows, Splits.span(), Part);
  };
  const auto IsDealt = [&](int32_t Row) {
    return Splits[Row] == Split::Train || Splits[Row] == Split::Validation;
  };
  const bool HasTest = Count(Split::Test) > 0;
  if (!HasTest && Wanted.Count < 3)
    refuseFolds(quote(Rows.Name) + " has no test rows, so it needs at least 3 "
                                   "folds: to test, to validate and to train");

  const Array<uint64_t> Keys = splitKeys(Data, Rows);
  const Field *Label = classLabel(Model.Tables[Folded], Rows);
  std::vector<FoldItem> Own;
  for (int32_t Row = 0; Row < Rows.Rows; ++Row)
    if (IsDealt(Row) && owns(Data, Rows, Row))
      Own.push_back({classAt(Label, Row), Keys[Row]});
  const auto Dealt =
      dealItems(peersOf(Data, Rows).gather<FoldItem>(Own), Wanted.Count);
  if (std::ssize(Dealt) < Wanted.Count)
    refuseFolds(fmt::format("{} has {} rows to share among {} folds",
                            quote(Rows.Name), Dealt.size(), Wanted.Count));

  const int Test = HasTest ? -1 : Wanted.Number - 1;
  const int Validation =
      HasTest ? Wanted.Number - 1 : Wanted.Number % Wanted.Count;
  for (int32_t Row = 0; Row < Rows.Rows; ++Row) {
    if (!IsDealt(Row))
      continue;
    const int Its =
        std::ranges::lower_bound(Dealt, std::pair(Keys[Row], 0))->second;
    if (Its == Test)
      Splits[Row] = Split::Test;
    else
      Splits[Row] = Its == Validation ? Split::Validation : Split::Train;
  }
  const std::array Counts{Count(Split::Train), Count(Split::Validation),
                          Count(Split::Test)};
  note(fmt::format("fold {} of {} has {} train, {} val and {} test rows{}",
                   Wanted.spelled(), quote(Rows.Name), Counts[0], Counts[1],
                   Counts[2], HasTest ? "; the test rows are the data's" : ""));
  Rows.Splits = std::move(Splits);
}

} // namespace gnnc::data
