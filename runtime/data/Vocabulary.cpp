#include "runtime/data/Vocabulary.h"

#include "runtime/data/Totals.h"

#include <ranges>

namespace gnnc::data {
namespace {

/// Gives names the free numbers of a list, in order.
class Numbering {
public:
  explicit Numbering(std::vector<std::string> &All) : All(All) {}

  int32_t add(std::string Name, int32_t Reserved) {
    while (Next == Reserved || (Next < std::ssize(All) && !All[Next].empty()))
      ++Next;
    All.resize(std::max<size_t>(All.size(), Next + 1));
    All[Next] = std::move(Name);
    return Next;
  }

private:
  std::vector<std::string> &All;
  int32_t Next = 0;
};

void renumber(Channel &Peers, Field &Column, const plan::Field &Declared,
              const Vocabulary *Known, const RowFilter &Learned) {
  std::vector<std::string> Given = std::exchange(
      Column.CategoryNames, Known ? Known->Names : std::vector<std::string>());
  if (Given.empty() && Column.FilledRows.empty())
    return;
  const int32_t Empty = emptyCategory(Column.CategoryNames, Declared);
  Array<int32_t> Values(Column.Categories->span());
  for (const int32_t Row : Column.FilledRows)
    Values[Row] = NoCategory;
  std::vector<uint8_t> IsLearned(Given.size());
  for (int64_t Row = 0; Learned && Row < std::ssize(Values); ++Row)
    if (Values[Row] != NoCategory && Learned(Row))
      IsLearned[Values[Row]] = true;
  if (Learned && !Given.empty())
    uniteFlags(Peers, IsLearned);

  std::vector<int32_t> Final =
      findEach(Names(Given), Names(Column.CategoryNames));
  Numbering Free(Column.CategoryNames);
  // Only a first training run lets a name share the number of empty cells.
  for (const bool First : {true, false})
    for (size_t I = 0; I < Given.size(); ++I)
      if (Final[I] == NoCategory && (IsLearned[I] != 0) == First)
        Final[I] =
            Free.add(std::move(Given[I]), First && !Known ? NoCategory : Empty);
  if (Column.FilledRows.empty() &&
      std::ranges::equal(Final, std::views::iota(0, int32_t(Final.size()))))
    return;
  for (int32_t &Value : Values)
    Value = Value == NoCategory ? NoCategory : Final[Value];
  for (const int32_t Row : std::exchange(Column.FilledRows, {}))
    Values[Row] = Empty;
  Column.Categories = std::move(Values);
}

std::vector<uint8_t> trainedIn(const Vocabulary &Known,
                               const plan::Field &Declared) {
  if (!Known.Trained.empty())
    return Known.Trained;
  std::vector<uint8_t> Trained(Declared.Categories, Known.Names.empty());
  std::fill_n(Trained.begin(), std::min(Trained.size(), Known.Names.size()),
              true);
  if (Declared.Fill)
    Trained[static_cast<size_t>(*Declared.Fill)] = true;
  return Trained;
}

} // namespace

int32_t emptyCategory(std::span<const std::string> Names,
                      const plan::Field &Declared) {
  const auto Last = std::find(Names.rbegin(), Names.rend(), "");
  return Last == Names.rend()
             ? static_cast<int32_t>(Declared.Fill.value_or(NoCategory))
             : static_cast<int32_t>(Names.rend() - Last - 1);
}

void numberCategories(Channel &Peers, Field &Column,
                      const plan::Field &Declared, const Vocabulary *Known,
                      const RowFilter &Learned) {
  if (!Column.CategoryNames.empty() || (Known && !Known->Names.empty()))
    renumber(Peers, Column, Declared, Known, Learned);
  Column.Trained = Known ? trainedIn(*Known, Declared) : std::vector<uint8_t>();
  Column.Trained.resize(Declared.Categories);
  if (!Learned)
    return;
  const std::span<const int32_t> Values = Column.Categories->span();
  for (int64_t Row = 0; Row < std::ssize(Values); ++Row)
    if (const auto Value = static_cast<size_t>(Values[Row]);
        Value < Column.Trained.size() && !Column.Trained[Value] && Learned(Row))
      Column.Trained[Value] = true;
  uniteFlags(Peers, Column.Trained);
  // The number of empty cells may lie past the last name.
  for (size_t I = Column.CategoryNames.size();
       !Column.CategoryNames.empty() && I < Column.Trained.size(); ++I)
    if (Column.Trained[I])
      Column.CategoryNames.resize(I + 1);
}

void numberLike(Table &Further, const Table &Own, const plan::Table &Declared) {
  Channel Alone;
  for (Field &Each : Further.Fields) {
    if (Each.Kind != plan::FieldKind::Category)
      continue;
    // Text is a category only until it is encoded.
    const Field &Like = Own.field(Each.Name);
    if (Like.Kind != Each.Kind)
      continue;
    const Vocabulary Known{Like.CategoryNames, Like.Trained};
    numberCategories(Alone, Each, *plan::findNamed(Declared.Fields, Each.Name),
                     &Known, nullptr);
  }
}

Vocabulary vocabularyOf(const Field &Column) {
  Vocabulary Kept{{}, Column.Trained};
  for (int32_t I = 0; I < std::ssize(Column.CategoryNames); ++I) {
    if (!isTrained(Column, I))
      continue;
    Kept.Names.resize(I);
    Kept.Names.push_back(Column.CategoryNames[I]);
  }
  return Kept;
}

} // namespace gnnc::data
