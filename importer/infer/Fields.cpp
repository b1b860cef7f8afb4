#include "importer/infer/Fields.h"

#include "importer/infer/Edits.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::importer {

FieldFinder::FieldFinder(const data::RowSource &Table, bool IsEdges,
                         bool CommasMakeLists, const std::string &DateFormat)
    : Origin(Table.Origin), Headings(Table.Headings),
      DecimalCommas(Table.DecimalCommas), Surveys(Headings.size()) {
  using enum ColumnSurvey::Commas;
  How = {DecimalCommas ? InNumbers : InSingleNumbers, DateFormat};
  How.Comma = CommasMakeLists ? InLists : How.Comma;
  std::set<std::string> Ignored{"id", "split", "graph"};
  if (IsEdges)
    Ignored.insert({"src", "dst"});
  for (size_t I = 0; I < Headings.size(); ++I) {
    const std::string Plain = data::plainName(Headings[I]);
    if (data::isIndexHeading(Headings[I]) || Ignored.contains(Plain))
      continue;
    Columns.push_back(I);
    ByName.emplace(Plain, I);
  }
}

void FieldFinder::select(std::vector<bool> &Wanted) const {
  for (const size_t Column : Columns)
    Wanted[Column] = true;
}

void FieldFinder::addRow(const data::RowSource &Table) {
  for (const size_t Column : Columns)
    Surveys[Column].add(Table.Cells[Column], How);
}

std::string FieldFinder::placeOf(size_t Column) const {
  return fmt::format("{}: column {}", Origin, quote(Headings[Column]));
}

/// A name that finds this column and no other, or an empty one.
std::string FieldFinder::nameOf(size_t Column) const {
  const std::string &Heading = Headings[Column];
  const std::string Plain = data::plainName(Heading);
  if (!Plain.empty() && ByName.count(Plain) == 1)
    return identifierFor(Plain);
  const auto [First, Last] = ByName.equal_range(Plain);
  const auto Twins = std::count_if(First, Last, [&](const auto &Other) {
    return Headings[Other.second] == Heading;
  });
  if (Twins > 1)
    throw Error(placeOf(Column) + " appears twice; remove or rename one");
  return identifierFor(Heading) == Heading ? Heading : "";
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
  const std::string Place = placeOf(Column),
                    Path = quote(Set + "." + Headings[Column]);
  const std::vector<std::string> &Formats = Surveys[Column].dateFormats();
  if (Field.Kind == plan::FieldKind::Time && Formats.size() > 1)
    throw Error(
        fmt::format("{} holds dates that could be in any of the formats "
                    "{}; choose with --date-format FORMAT",
                    Place, data::listNames(Formats)));
  if (Surveys[Column].mayHaveThousands() && Field.Shape.front() > 1)
    throw Error(Place +
                " could hold lists, or numbers with thousands "
                "separators; remove the separators, or put each list in "
                "brackets, or declare the field and pass --model");
  if (const std::string Example = Surveys[Column].nearNumber();
      !Example.empty() && Formats.empty())
    throw Error(fmt::format(
        "{0} holds values such as {1}, which is neither a plain number nor a "
        "date in a known format; write them as 1234.5 or 2024-01-31, or pass "
        "--date-format FORMAT, or --names {2} if they are names, or --skip {2}",
        Place, quote(Example), Path));
}

void FieldFinder::leaveOut(plan::Table &Set, size_t Column,
                           std::string_view Why) const {
  note(fmt::format("{} is left out: {}", placeOf(Column), Why));
  std::ranges::copy(ownHeadings(Set, Headings[Column]),
                    std::back_inserter(Set.Origin.Skipped));
}

void FieldFinder::addColumn(
    plan::Table &Set, size_t Column,
    const std::map<std::string, plan::Field> &Known) const {
  const ColumnSurvey &Values = Surveys[Column];
  const auto Stated = Known.find(data::plainName(Headings[Column]));
  std::string Why = "a model could not name it; use --rename";
  auto Field = Stated != Known.end() ? Stated->second : Values.decide(Why);
  if (Field && Stated == Known.end())
    checkSettled(Column, *Field, Set.Name);
  if (!Field || (Field->Name = nameOf(Column)).empty()) {
    leaveOut(Set, Column, Why);
    return;
  }
  if (Values.hasDecimalCommas() && !DecimalCommas &&
      Field->Kind == plan::FieldKind::Float)
    note(placeOf(Column) + " is read as numbers with decimal commas; if they "
                           "are lists of two, declare that in a model and pass "
                           "--model");
  plan::CellStyle Style{Values.markers()};
  if (Field->Kind == plan::FieldKind::Time && !Values.dateFormats().empty())
    Style.DateFormat = Values.dateFormats().front();
  if (Stated == Known.end() && !Style.Missing.empty())
    note(fmt::format("{}: {} is taken as an empty cell; --names keeps it",
                     placeOf(Column), data::listNames(Style.Missing)));
  if (Stated == Known.end() &&
      (!Style.Missing.empty() || !Style.DateFormat.empty()))
    Set.Origin.FieldStyles[Field->Name] = Style;
  Set.Fields.push_back(std::move(*Field));
}

void FieldFinder::finish(plan::Table &Set, const std::set<std::string> &Taken,
                         const std::map<std::string, plan::Field> &Known) {
  for (size_t Column = 0; Column < Headings.size(); ++Column)
    if (Set.Kind == plan::TableKind::Edges &&
        data::plainName(Headings[Column]) == "id")
      leaveOut(Set, Column, "edges have no ids");
  const auto IsTaken = [&](size_t I) { return Taken.contains(Headings[I]); };
  std::erase_if(Columns, IsTaken);
  std::erase_if(ByName, [&](const auto &Each) { return IsTaken(Each.second); });
  std::map<std::string, size_t> Groups;
  for (const size_t Column : Columns) {
    const std::string Plain = data::plainName(Headings[Column]);
    if (const auto Numbered = data::splitNumbered(Plain)) {
      const auto [Group, New] = Groups.emplace(Numbered->first, 0);
      if (New)
        Group->second = groupWidth(Group->first);
      if (New && Group->second > 0)
        Set.Fields.push_back({.Name = identifierFor(Group->first),
                              .Shape = {static_cast<int64_t>(Group->second)},
                              .Label = true});
      if (Numbered->second < Group->second)
        continue;
    }
    addColumn(Set, Column, Known);
  }
}

} // namespace gnnc::importer
