#include "runtime/data/Encoding.h"
#include "runtime/data/Totals.h"
#include "runtime/data/Words.h"
#include "runtime/data/tables/FieldReader.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

namespace gnnc::data {
namespace {

/// Whether a column holds numbers or names is known only at its end, so rows
/// first get the number of their spelling, and are renumbered afterwards.
class CategoryReader final : public FieldReader {
public:
  explicit CategoryReader(FieldInput Input)
      : FieldReader(std::move(Input)), Column(In.Columns.front()),
        Size(holdsText(In.Declared)
                 ? SIZE_MAX
                 : static_cast<size_t>(In.Declared.Categories)) {}

  void read(int64_t Row) override {
    auto Text = cellText(In.Table.Cells[Column], Scratch);
    if (!Text && holdsText(In.Declared))
      Text = spellList(In.Table.Cells[Column]);
    if (!Text)
      refuse(Row, Column, "holds several numbers, not one category");
    if (Text->empty())
      allowEmpty(Row, Column);
    Codes.append(Text->empty() ? NoCategory : intern(*Text, Row));
  }

  /// Every rank gets the spellings of all, in the order of their first rows.
  void share(Channel &Peers, const Table &Rows) override {
    if (holdsText(In.Declared) && !In.Declared.Label) {
      for (const std::string &Text : gatherTexts(Peers, samplesOfKinds()))
        intern(Text, -1);
      return;
    }
    std::vector<std::string> Own;
    std::vector<int32_t> OwnFirsts;
    for (size_t I = 0; I < Spellings.size(); ++I) {
      Own.push_back(Spellings[I]);
      OwnFirsts.push_back(globalRow(Rows, static_cast<int32_t>(FirstRows[I])));
    }
    const std::vector<std::string> All = gatherTexts(Peers, Own);
    const std::vector<int32_t> Firsts = Peers.gather<int32_t>(OwnFirsts);
    std::vector<size_t> Order(All.size());
    std::iota(Order.begin(), Order.end(), 0);
    std::ranges::sort(Order, {}, [&](size_t I) { return Firsts[I]; });

    Spellings.clear();
    FirstRows.clear();
    Index = NameIndex(Spellings);
    for (const size_t I : Order) {
      const int32_t Row = localRow(Rows, Firsts[I]);
      intern(All[I], Row < floatRows(Rows) ? Row : -1);
    }
    const std::vector<int32_t> Shared = findEach(Names(Own), Spellings);
    for (int32_t &Code : Codes)
      Code = Code == NoCategory ? Code : Shared[Code];
  }

  Field finish() override {
    Field Result{In.Declared.Name, plan::FieldKind::Category};
    const bool HoldsNames = holdsNames();
    const std::vector<int32_t> Final =
        HoldsNames ? numberNames(Result.CategoryNames) : readNumbers();
    const bool ListsFilled = In.Declared.Fill && HoldsNames;
    Array<float> Empty;
    for (int32_t Row = 0; int32_t &Code : Codes) {
      Code = Code == NoCategory ? Code : Final[Code];
      if (Code == NoCategory && ListsFilled)
        Result.FilledRows.push_back(Row);
      if (Code == NoCategory && In.Declared.ReadsMissing) {
        Empty.resize(Codes.size());
        Empty[Row] = 1;
      }
      Code = Code == NoCategory ? fill() : Code;
      ++Row;
    }
    Codes.reserve(1);
    Result.Categories = std::move(Codes);
    Result.Empty = std::move(Empty);
    return Result;
  }

private:
  int32_t fill() const {
    return static_cast<int32_t>(In.Declared.Fill.value_or(NoCategory));
  }

  std::string_view spellList(const Cell &Value) {
    std::vector<std::string> Items;
    for (size_t I = 0; I < Value.Size; ++I) {
      const double Item = Value.number(I);
      const Cell Single =
          Value.Kind == Cell::Type::Integers
              ? Cell::of(static_cast<const int64_t *>(Value.Data) + I)
              : Cell::of(&Item);
      Items.emplace_back(cellText(Single, Scratch).value_or(""));
    }
    return Scratch = fmt::format("[{}]", fmt::join(Items, ", "));
  }

  int32_t intern(std::string_view Text, int64_t Row) {
    if (const int32_t Code = Index.find(Text); Code >= 0)
      return Code;
    Spellings.append(Text);
    FirstRows.push_back(Row);
    return Index.insert(static_cast<int32_t>(FirstRows.size() - 1));
  }

  /// A word and a number, if there are any. Texts are too many to share, and
  /// `findMissing` needs no more of them.
  std::vector<std::string> samplesOfKinds() const {
    std::map<bool, std::string> ByKind;
    for (size_t I = 0; I < Spellings.size() && ByKind.size() < 2; ++I)
      if (const auto Value = parseNumber(Spellings.packed(I));
          !Value || !std::isnan(Value->Value))
        ByKind.try_emplace(Value.has_value(), Spellings.packed(I));
    std::vector<std::string> Samples;
    for (const auto &Entry : ByKind)
      Samples.push_back(Entry.second);
    return Samples;
  }

  bool holdsNames() const {
    if (In.Declared.Names || holdsText(In.Declared) ||
        In.Known == Spelling::Names)
      return true;
    std::optional<size_t> FirstName;
    size_t Numbers = 0, Words = 0;
    for (size_t I = 0; I < Spellings.size(); ++I) {
      const auto Value = parseNumber(Spellings.packed(I));
      Numbers += Value && !std::isnan(Value->Value) ? 1 : 0;
      if (!Value && Words++ == 0)
        FirstName = I;
    }
    if (!FirstName)
      return false;
    const int64_t Row = FirstRows[*FirstName];
    if (In.Known == Spelling::Numbers)
      refuse(Row, Column,
             "is not a number, but the weights were trained on numbers");
    if (Numbers >= Words)
      refuse(Row, Column,
             "is not a number, as the column's other values are; empty the "
             "cell if it is missing, or declare `category(n, names)` if they "
             "are all names");
    return true;
  }

  std::vector<int32_t> readNumbers() const {
    std::vector<int32_t> Final;
    for (size_t I = 0; I < Spellings.size(); ++I) {
      const Number Value = parseNumber(Spellings.packed(I)).value_or(Number{});
      const int64_t Row = FirstRows[I];
      In.Marks.see(Spellings.packed(I), Value, Row, Column);
      if (std::isnan(Value.Value)) {
        allowEmpty(Row, Column);
        Final.push_back(NoCategory);
        continue;
      }
      const auto Whole = wholeNumber(Value.Value);
      if (Whole && In.Known && !In.Declared.Label) {
        Final.push_back(toCategory(*Whole));
        continue;
      }
      if (!Whole || *Whole < 0 || *Whole >= In.Declared.Categories)
        refuse(
            Row, Column,
            fmt::format("is out of range: it must be a whole number from 0 "
                        "to {}{}",
                        In.Declared.Categories - 1,
                        Whole && *Whole >= 0
                            ? ""
                            : " (leave a missing label empty, or add `names` "
                              "to number the values in order)"));
      Final.push_back(static_cast<int32_t>(*Whole));
    }
    return Final;
  }

  /// The spellings of a missing number, if all the others are numbers.
  std::vector<bool> findMissing() const {
    std::vector<bool> Missing;
    for (size_t I = 0; I < Spellings.size(); ++I) {
      const auto Value = parseNumber(Spellings.packed(I));
      if (!Value)
        return std::vector<bool>(Spellings.size());
      Missing.push_back(std::isnan(Value->Value));
    }
    if (std::ranges::count(Missing, false) == 0)
      Missing.flip();
    return Missing;
  }

  /// In byte order.
  std::vector<int32_t> numberNames(std::vector<std::string> &All) const {
    std::vector<size_t> Named;
    const std::vector<bool> Missing = findMissing();
    for (size_t I = 0; I < Spellings.size(); ++I) {
      if (Missing[I])
        allowEmpty(FirstRows[I], Column);
      else
        Named.push_back(I);
    }
    const int64_t FirstExtra = Named.size() > Size ? FirstRows[Named[Size]] : 0;
    std::ranges::sort(Named, {}, [&](size_t I) { return Spellings.packed(I); });
    std::vector<int32_t> Final(Spellings.size(), NoCategory);
    for (const size_t I : Named) {
      Final[I] = static_cast<int32_t>(All.size());
      All.push_back(Spellings[I]);
    }
    if (All.size() > Size && In.Known != Spelling::Names)
      refuse(FirstExtra, Column,
             fmt::format("is one name too many: the column has {0}, which are "
                         "{1}, so write `category({0}, names)`",
                         All.size(), listNames(All)));
    noteLookalikes(All);
    return Final;
  }

  /// Among many names, such as generated codes, some are alike by chance.
  void noteLookalikes(const std::vector<std::string> &All) const {
    constexpr size_t FewNames = 1000;
    if (All.size() > FewNames || holdsText(In.Declared))
      return;
    std::map<std::string, std::string> ByLook;
    for (const std::string &Name : All) {
      std::string Look = foldText(Name);
      std::erase(Look, ' ');
      if (Look.ends_with('.'))
        Look.pop_back();
      if (const auto [First, IsNew] = ByLook.emplace(Look, Name); !IsNew)
        return noteOnce(fmt::format(
            "{}: in column {}, {} and {} look alike, but are two categories",
            In.Table.Origin, quote(In.Table.fileHeading(Column)),
            quote(First->second), quote(Name)));
    }
  }

  size_t Column, Size;
  Names Spellings;
  NameIndex Index{Spellings};
  std::vector<int64_t> FirstRows;
  Array<int32_t> Codes;
  std::string Scratch;
};

} // namespace

std::unique_ptr<FieldReader> makeCategoryReader(FieldInput Input) {
  return std::make_unique<CategoryReader>(std::move(Input));
}

} // namespace gnnc::data
