#include "importer/init/ModelText.h"

#include "runtime/data/formats/Rows.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gnnc::importer {
namespace {

/// A wider category gets a table of its own.
constexpr int64_t MostOneHot = 64;

constexpr const char *RecencyLayer =
    R"(# An age on a log scale, and as weights that fade at several speeds.
layer Recency(days: float[1]) {
  return concat(log(1 + days) / 3, exp(-days / [3, 10, 30, 100, 300]))
}
)";

/// `Value` has the field's columns.
std::string withoutGiveaways(const Use &Field, const std::string &Value) {
  if (Field.Giveaways.empty())
    return Value;
  std::set<int64_t> Ends = Field.Giveaways;
  Ends.insert(Field.Values.Field->Width);
  Terms Kept;
  int64_t From = 0;
  for (const int64_t To : Ends) {
    if (From < To)
      Kept.push_back(fmt::format("slice({}, {}, {})", Value, From, To));
    From = To + 1;
  }
  return Kept.size() == 1 ? Kept.front()
                          : fmt::format("concat({})", fmt::join(Kept, ", "));
}

} // namespace

void ModelText::define(const std::string &Item) {
  if (std::ranges::count(Items, Item) == 0)
    Items.push_back(Item);
}

void ModelText::line(const std::string &Line) {
  Body += Line.empty() ? "\n" : "  " + Line + "\n";
}

void ModelText::bind(const std::string &Name, const Terms &Sum,
                     const std::string &Indent) {
  line(fmt::format("{}{} = {}", Indent, Name,
                   fmt::join(Sum, " +\n    " + Indent)));
}

/// Integers have no known unit, so their span counts as a year.
void ModelText::defineAges() {
  const Summary &Span = Chosen.Bound->Values;
  const auto &Styles =
      Chosen.Block.Tables[Chosen.positionOf(*Chosen.Target)].Origin.FieldStyles;
  const auto Style = Styles.find(Chosen.Bound->Declared.Name);
  const bool Dated = Span.Field->Dated || (Style != Styles.end() &&
                                           !Style->second.DateFormat.empty());
  define(
      fmt::format("# How long before the prediction a row came about{}.\n"
                  "layer Days(t: time) {{ return abs(age(t)) / {:.6g} }}\n",
                  Dated ? "" : ", if the data spans a year",
                  Dated ? 86400 : std::max(Span.Most - Span.Least, 1.0) / 365));
  define(RecencyLayer);
}

Terms ModelText::numbersOf(const Use &Field) {
  const std::string Path = Field.path();
  // With ages, links that differ in time could share no values.
  const bool HasAges = Chosen.Bound != nullptr && Chosen.Goal != Task::Links;
  Terms Numbers;
  switch (Field.Kind) {
  case Use::Role::Category:
    return {"one_hot(" + Path + ")"};
  case Use::Role::Time:
    if (!HasAges || (&Field == Chosen.Bound && isTaskTable(Chosen)))
      return {};
    defineAges();
    return {"Recency(Days(" + Path + "))"};
  case Use::Role::Birthday:
    return HasAges ? Terms{"age(" + Path + ") / 1e9"} : Terms{};
  case Use::Role::Raw:
    Numbers = {Path};
    break;
  case Use::Role::Standardized:
    Numbers = {"standardize(" + Path + ")"};
    break;
  case Use::Role::Skewed:
    Numbers = {"standardize(" + Path + ", log = true)"};
    break;
  default:
    return {};
  }
  if (Field.Declared.FillsWithMean)
    Numbers.push_back("missing(" + Path + ")");
  for (std::string &Value : Numbers)
    Value = withoutGiveaways(Field, Value);
  return Numbers;
}

Terms ModelText::inputsOf(const data::Table *Set) {
  Terms Result, Numbers;
  for (const Use &Field : Chosen.Uses) {
    if (Field.Values.Table != Set || &Field == Chosen.Relation)
      continue;
    // A product skips the zeros of a wide field only if it has it alone.
    if (Field.Kind == Use::Role::Category &&
        Field.Declared.Categories > MostOneHot)
      Result.push_back(
          fmt::format("0.1 * Embedding({}, $hidden)", Field.path()));
    else if (Field.Kind == Use::Role::Raw &&
             Field.Declared.Shape.front() > MostOneHot)
      for (const std::string &Value : numbersOf(Field))
        Result.push_back(fmt::format("Linear({}, $hidden)", Value));
    else
      std::ranges::copy(numbersOf(Field), std::back_inserter(Numbers));
  }
  if (Numbers.size() == 1)
    Result.push_back(fmt::format("Linear({}, $hidden)", Numbers.front()));
  else if (!Numbers.empty())
    Result.push_back(fmt::format("Linear(concat(\n      {}), $hidden)",
                                 fmt::join(Numbers, ",\n      ")));
  return Result;
}

int64_t ModelText::inputWidth(const data::Table *Set) const {
  int64_t Width = 0;
  for (const Use &Field : Chosen.Uses)
    if (Field.Values.Table == Set && Field.isInput())
      Width += Field.Declared.Shape.front();
  return Width;
}

std::string ModelText::finish() const {
  std::string Whole;
  for (const std::string &Item : Items)
    Whole += Item + "\n";
  Whole += fmt::format("model {{\n{}}}\n\ntrain {{\n  {}\n}}\n", Body,
                       fmt::join(Settings, "\n  "));
  std::string Result;
  std::string_view Text = Whole;
  for (size_t Mark = 0; (Mark = Text.find('$')) != std::string_view::npos;) {
    const size_t End = Text.find_first_of(" \n,.)[]", Mark);
    std::string Name(Text.substr(Mark + 1, End - Mark - 1));
    while (std::ranges::count(Chosen.Data.Tables, Name, &data::Table::Name) > 0)
      Name += '_';
    Result.append(Text.substr(0, Mark)).append(Name);
    Text.remove_prefix(End);
  }
  return Result.append(Text);
}

} // namespace gnnc::importer
