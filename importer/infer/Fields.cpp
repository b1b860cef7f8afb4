#include "importer/infer/Fields.h"

#include "importer/layouts/Layout.h"
#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::importer {

FieldFinder::FieldFinder(const data::RowSource &Table,
                         const std::set<std::string> &Ignored,
                         bool CommasMakeLists)
    : Table(Table), Surveys(Table.Headings.size()) {
  using enum ColumnSurvey::Commas;
  Rule = Table.DecimalCommas ? InNumbers : InSingleNumbers;
  Rule = CommasMakeLists ? InLists : Rule;
  for (size_t I = 0; I < Table.Headings.size(); ++I) {
    const std::string Plain = data::plainName(Table.Headings[I]);
    if (data::isIndexHeading(Table.Headings[I]) || Ignored.contains(Plain))
      continue;
    Columns.push_back(I);
    ByName.emplace(Plain, I);
  }
}

void FieldFinder::select(std::vector<bool> &Wanted) const {
  for (const size_t Column : Columns)
    Wanted[Column] = true;
}

void FieldFinder::addRow() {
  for (const size_t Column : Columns)
    Surveys[Column].add(Table.Cells[Column], Rule);
}

/// A name that finds this column and no other, or an empty one.
std::string FieldFinder::nameOf(size_t Column) const {
  const std::string &Heading = Table.Headings[Column];
  const std::string Plain = data::plainName(Heading);
  if (!Plain.empty() && ByName.count(Plain) == 1)
    return identifierFor(Plain);
  return identifierFor(Heading) == Heading && findColumn(Table, Heading)
             ? Heading
             : "";
}

/// How many columns from `Stem_0` on make one float field.
size_t FieldFinder::groupWidth(const std::string &Stem) const {
  if (ByName.contains(Stem))
    return 0;
  size_t Width = 0, Scalars = 0;
  for (;; ++Width) {
    const auto Found = ByName.find(fmt::format("{}_{}", Stem, Width));
    if (Found == ByName.end())
      return Scalars * 2 > Width ? Width : 0;
    Scalars += Surveys[Found->second].isScalar() ? 1 : 0;
  }
}

void FieldFinder::checkSettled(size_t Column, const plan::Field &Field,
                               const std::string &Set) const {
  const std::string Place =
      fmt::format("{}: column {}", Table.Origin, quote(Table.Headings[Column]));
  if (Surveys[Column].mayHaveThousands() && Field.Shape.front() > 1)
    throw Error(Place +
                " could hold lists, or numbers with thousands "
                "separators; remove the separators, or put each list in "
                "brackets, or declare the field and pass --model");
  if (const std::string Example = Surveys[Column].nearNumber();
      !Example.empty())
    throw Error(fmt::format(
        "{0} holds values such as {1}, which is neither a plain number nor an "
        "ISO 8601 time; write them as 1234.5 or 2024-01-31, or pass --names "
        "{2} if they are names, or --skip {2}",
        Place, quote(Example), quote(Set + "." + Table.Headings[Column])));
}

std::vector<plan::Field>
FieldFinder::finish(const std::string &Set,
                    const std::set<std::string> &Named) const {
  std::vector<plan::Field> Fields;
  std::map<std::string, size_t> Groups;
  for (const size_t Column : Columns) {
    const std::string Plain = data::plainName(Table.Headings[Column]);
    if (const auto Numbered = data::splitNumbered(Plain)) {
      const auto [Group, New] = Groups.emplace(Numbered->first, 0);
      if (New)
        Group->second = groupWidth(Group->first);
      if (New && Group->second > 0)
        Fields.push_back({.Name = identifierFor(Group->first),
                          .Shape = {static_cast<int64_t>(Group->second)},
                          .Label = true});
      if (Numbered->second < Group->second)
        continue;
    }
    const std::string Place = fmt::format("{}: column {}", Table.Origin,
                                          quote(Table.Headings[Column]));
    std::string Why = "a model could not name it; use --rename";
    auto Field = Surveys[Column].decide(Why);
    if (Named.contains(Plain))
      Field = {.Kind = plan::FieldKind::Category,
               .Shape = {1},
               .Categories = data::MaxRows,
               .Names = true,
               .Label = true};
    else if (Field)
      checkSettled(Column, *Field, Set);
    if (!Field || (Field->Name = nameOf(Column)).empty()) {
      note(fmt::format("{} is left out: {}", Place, Why));
      continue;
    }
    if (Surveys[Column].hasDecimalCommas() && !Table.DecimalCommas &&
        Field->Kind == plan::FieldKind::Float)
      note(Place + " is read as numbers with decimal commas; if they are lists "
                   "of two, declare that in a model and pass --model");
    Fields.push_back(std::move(*Field));
  }
  return Fields;
}

} // namespace gnnc::importer
