#include "importer/init/Encoders.h"

#include "importer/infer/Headings.h"
#include "runtime/data/NameSets.h"
#include "runtime/data/tables/DateColumns.h"

#include <algorithm>
#include <cmath>

namespace gnnc::importer {
namespace {

/// Room for the names of later exports, so that training on one needs no edit.
int64_t withRoom(int64_t Names) { return Names + (Names / 4) + 2; }

/// The different names in the cells, up to just past `MostDistinct`.
size_t countItems(std::span<const std::string> Texts, char Separator) {
  std::set<std::string> Items;
  for (size_t I = 0; I < Texts.size() && Items.size() <= Summary::MostDistinct;
       ++I)
    std::ranges::move(data::splitNames(Texts[I], {&Separator, 1}),
                      std::inserter(Items, Items.end()));
  return Items.size();
}

/// Lists, and names between bars, are sets. So are those between commas or
/// semicolons if few names make many combinations, unlike "Paris, France".
bool useAsSet(Use &Chosen) {
  const std::vector<std::string> &Texts = Chosen.Values.Field->CategoryNames;
  const bool AreLists = std::ranges::all_of(Texts, [](const std::string &Text) {
    return Text.starts_with('[') || Text.starts_with('{');
  });
  for (const char Separator : std::string_view(AreLists ? "," : "|;,")) {
    const auto Joined = static_cast<size_t>(
        std::ranges::count_if(Texts, [&](const std::string &Text) {
          return Text.find(Separator) != std::string::npos;
        }));
    if (!AreLists && Joined * 10 <= Texts.size())
      continue;
    const size_t Items = countItems(Texts, Separator);
    if (Items > Summary::MostDistinct ||
        (!AreLists && Separator != '|' && Items * 2 > Texts.size()))
      continue;
    Chosen.Declared.Cells = plan::CellForm::NameSet;
    Chosen.Declared.Separator = AreLists ? '|' : Separator;
    Chosen.Declared.Shape = {withRoom(static_cast<int64_t>(Items))};
    return true;
  }
  return false;
}

/// Scripts with no spaces count a word for every two characters.
bool useAsWords(Use &Chosen) {
  constexpr size_t FewTexts = 8;
  constexpr double ManyWords = 2.5;
  const std::vector<std::string> &Texts = Chosen.Values.Field->CategoryNames;
  double Words = 0;
  for (const std::string &Text : Texts)
    Words += 1 + static_cast<double>(std::ranges::count(Text, ' ')) +
             (0.5 * static_cast<double>(std::ranges::count_if(
                        Text, [](unsigned char C) { return C >= 0xE0; })));
  if (Texts.size() <= FewTexts ||
      Words < ManyWords * static_cast<double>(Texts.size()))
    return false;
  Chosen.Declared.Cells = plan::CellForm::Words;
  Chosen.Declared.Shape = {Texts.size() > Summary::MostDistinct ? 1024 : 256};
  return true;
}

/// A model would learn such values by heart.
bool identifiesRow(const Summary &Values) {
  constexpr size_t FewCodes = 64;
  const std::string &Name = Values.Field->Name;
  return Values.Distinct > FewCodes &&
         (isIdName(Name) ||
          (Values.Whole &&
           std::cmp_greater(
               2 * Values.Distinct,
               std::min<int64_t>(Values.Present, Summary::MostDistinct)) &&
           (Name.ends_with("id") ||
            hasWord(Name, {"email", "phone", "address", "url", "ip"}))));
}

/// Whole numbers are codes if their name says so, or if they are few and it
/// does not say otherwise. The atoms of molecules have many.
bool holdsCodes(const Summary &Values) {
  constexpr double MostEmbedded = 128, FewCodes = 20;
  const std::string &Name = Values.Field->Name;
  if (!Values.Whole || Values.Field->Width > 1 || isAmountName(Name))
    return false;
  if (isIdName(Name) || Name.ends_with("code") || Name.ends_with("type") ||
      hasWord(Name, {"kind", "type", "category", "code", "group", "status",
                     "element", "zip"}))
    return Values.Distinct <= Summary::MostDistinct;
  const bool InGraphs = Values.Table->GraphTable >= 0;
  return Values.Least >= 0 && Values.Most > 1 &&
         Values.Most < (InGraphs ? MostEmbedded : FewCodes);
}

void useAsCategory(Use &Chosen) {
  constexpr double MostNumbered = 128;
  const Summary &Values = Chosen.Values;
  Chosen.Kind = Use::Role::Category;
  declareCategory(Chosen, Values.Least < 0 || Values.Most >= MostNumbered);
  int64_t &Count = Chosen.Declared.Categories;
  Count = withRoom(Count);
  if (Values.Missing > 0) {
    Chosen.Declared.Fill = static_cast<double>(Count++);
    Chosen.Remark = "empty cells get a category of their own";
  }
}

void useAsNumbers(Use &Chosen, std::span<const data::Split> Splits) {
  constexpr double Moderate = 8, Skewed = 2;
  constexpr int64_t FewColumns = 64;
  Summary &Values = Chosen.Values;
  const bool Scalar = Values.Field->Width == 1;
  const double Largest = std::max(-Values.Least, Values.Most);
  Chosen.Declared.FillsWithMean = Values.Missing > 0;
  // Scaling each column would blow up the rare words of a bag.
  const bool IsWide = Values.Field->Width > FewColumns;
  if (Values.Field->Sparse ||
      (IsWide ? Largest <= Moderate : Values.Whole && Largest <= 1)) {
    Chosen.Kind = Use::Role::Raw;
    return;
  }
  Chosen.Kind = Use::Role::Standardized;
  if (!Scalar)
    return;
  Values.measure(Splits);
  if (const Moments &Own = Values.Columns.front();
      std::abs(Own.Skewness) > Skewed && std::abs(Own.Mean) < 3 * Own.Deviation)
    Chosen.Kind = Use::Role::Skewed;
}

} // namespace

bool isAmountName(std::string_view Name) {
  return data::isPeriodName(Name) ||
         hasWord(Name, {"age",    "count",    "counts",  "n",      "num",
                        "qty",    "quantity", "total",   "amount", "price",
                        "size",   "length",   "score",   "rating", "stars",
                        "days",   "months",   "years",   "hours",  "minutes",
                        "degree", "weight",   "duration"});
}

void declareCategory(Use &Chosen, bool ByName) {
  const Summary &Values = Chosen.Values;
  Chosen.Declared.Kind = plan::FieldKind::Category;
  Chosen.Declared.Names = ByName || Values.hasNames();
  double Count = Values.Most + 1;
  // Past `MostDistinct` the values are not counted, so they are bounded.
  if (ByName && !Values.hasNames())
    Count = Values.Distinct <= Summary::MostDistinct
                ? static_cast<double>(Values.Distinct)
                : std::min(Count - Values.Least,
                           static_cast<double>(Values.Present));
  Chosen.Declared.Categories = static_cast<int64_t>(Count);
}

void chooseEncoder(Use &Chosen, std::span<const data::Split> Splits) {
  const Summary &Values = Chosen.Values;
  if (Values.Field->Width == 1 && !Values.holdsTimes() && identifiesRow(Values))
    Chosen.Remark = "looks like an id";
  else if (Values.hasNames() && Values.Distinct > 1 &&
           (useAsSet(Chosen) || useAsWords(Chosen)))
    Chosen.Kind = Use::Role::Raw;
  else if (!Values.flaw().empty())
    Chosen.Remark = Values.flaw();
  else if (Values.hasNames() || holdsCodes(Values))
    useAsCategory(Chosen);
  else
    useAsNumbers(Chosen, Splits);
}

} // namespace gnnc::importer
