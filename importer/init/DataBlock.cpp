#include "importer/init/DataBlock.h"

#include "runtime/data/Schema.h"
#include "runtime/data/tables/Origins.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gnnc::importer {
namespace {

using Lines = std::vector<std::string>;

/// One string, a list of them, or `none`.
std::string literal(const Lines &Texts) {
  Lines Spelled;
  std::ranges::transform(Texts, std::back_inserter(Spelled),
                         data::stringLiteral);
  if (Spelled.size() <= 1)
    return Spelled.empty() ? "none" : Spelled.front();
  return fmt::format("[{}]", fmt::join(Spelled, ", "));
}

void addSetting(Lines &Out, std::string_view Key, const Lines &Texts) {
  if (!Texts.empty() && Texts != Lines{""})
    Out.push_back(fmt::format("{} = {}", Key, literal(Texts)));
}

void addStyle(Lines &Out, const plan::CellStyle &Style) {
  addSetting(Out, "missing", Style.Missing);
  addSetting(Out, "date_format", {Style.DateFormat});
}

std::string printField(const Use &Field, const plan::TableOrigin &Origin) {
  const plan::Field &Declared = Field.Declared;
  if (Field.Kind == Use::Role::Unused)
    return fmt::format("# {} is not used: {}", Declared.Name, Field.Remark);
  std::string Text = data::describe(Declared);
  if (Declared.FillsWithMean)
    Text += " = mean";
  else if (Declared.Fill)
    Text += fmt::format(" = {}", Declared.Categories - 1);
  else if (const auto Way = Origin.Inherited.find(Declared.Name);
           Way != Origin.Inherited.end())
    Text += fmt::format(" = {}.{}", Way->second.Edges, Way->second.Field);
  Lines Settings;
  if (Origin.Columns.contains(Declared.Name))
    addSetting(Settings, "column", Origin.Columns.at(Declared.Name));
  if (Origin.FieldStyles.contains(Declared.Name))
    addStyle(Settings, Origin.FieldStyles.at(Declared.Name));
  if (!Settings.empty())
    Text += fmt::format(" {{ {} }}", fmt::join(Settings, ", "));
  return Text + (Field.Remark.empty() ? "" : "  # " + Field.Remark);
}

/// The markers of empty cells, if all tables have the same.
Lines sharedMarkers(const plan::Model &Block) {
  std::set<Lines> Lists;
  for (const plan::Table &Set : Block.Tables)
    if (!Set.Origin.File.empty())
      Lists.insert(Set.Origin.Style.Missing);
  return Lists.size() == 1 ? *Lists.begin() : Lines();
}

Lines settingsOf(const plan::Table &Set, const Lines &SharedMarkers) {
  const plan::TableOrigin &Origin = Set.Origin;
  Lines Out;
  addSetting(Out, "file", {Origin.File});
  addSetting(Out, "columns", Origin.Header);
  addSetting(Out, "foreign_key", Origin.ForeignKey);
  for (const std::string Role : {"id", "src", "dst", "graph", "split"}) {
    const bool Applies =
        Role == "split" ||
        (Role == "graph"
             ? !Set.Graphs.empty()
             : (Role == "id") != (Set.Kind == plan::TableKind::Edges));
    if (Applies && Origin.Columns.contains(Role))
      Out.push_back(fmt::format("{} = {}", Role == "id" ? "key" : Role,
                                literal(Origin.Columns.at(Role))));
  }
  plan::CellStyle Own = Origin.Style;
  std::erase_if(Own.Missing, [&](const std::string &Marker) {
    return std::ranges::count(SharedMarkers, Marker) > 0;
  });
  addStyle(Out, Own);
  if (Origin.DropsDangling)
    Out.emplace_back("dangling = \"drop\"");
  return Out;
}

std::string printSet(const Recipe &Chosen, const data::Table &Table,
                     const TableSet &Read, const Lines &Markers) {
  const plan::Table &Set = Chosen.Block.Tables[Chosen.positionOf(Table)];
  Lines Body = settingsOf(Set, Markers), Skipped = Set.Origin.Skipped;
  for (const Use &Field : Chosen.Uses) {
    if (Field.Values.Table != &Table)
      continue;
    Body.push_back(printField(Field, Set.Origin));
    if (Field.Kind == Use::Role::Unused)
      Skipped.push_back(data::headingOf(Set.Origin, Field.Declared.Name));
  }
  addSetting(Body, "skip", Skipped);
  std::string Text =
      fmt::format("  {}{}", data::describe(shapeOf(Chosen.Data, Table)),
                  Chosen.Timeless.contains(&Table) ? " timeless" : "");
  std::string Remark = fmt::format("  # {} rows", Table.Rows);
  if (Chosen.Giveaways.contains(&Table))
    Remark += "; not used: where they lead follows from the label";
  else if (!Read.contains(&Table) && Table.Kind != plan::TableKind::Graphs)
    Remark += "; not used: the model's messages do not reach it";
  if (Body.empty())
    return Text + Remark + "\n";
  if (Body.size() == 1 && Body.front().find('#') == std::string::npos)
    return fmt::format("{} {{ {} }}{}\n", Text, Body.front(), Remark);
  return fmt::format("{} {{{}\n    {}\n  }}\n", Text, Remark,
                     fmt::join(Body, "\n    "));
}

} // namespace

std::string printDataBlock(const Recipe &Chosen, const TableSet &Read) {
  const Lines Markers = sharedMarkers(Chosen.Block);
  Lines Settings;
  addSetting(Settings, "encoding", {Chosen.Block.Encoding});
  addSetting(Settings, "missing", Markers);
  addSetting(Settings, "skip", Chosen.Block.SkippedFiles);
  std::string Text = "data {\n";
  for (const std::string &Line : Settings)
    Text += "  " + Line + "\n";
  for (const data::Table &Table : Chosen.Data.Tables)
    Text += printSet(Chosen, Table, Read, Markers);
  return Text + "}\n\n";
}

} // namespace gnnc::importer
