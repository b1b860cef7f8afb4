#include "importer/infer/Edits.h"

#include "runtime/data/formats/Limits.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace gnnc::importer {
namespace {

using Pair = std::pair<std::string, std::string>;

/// Splits at `At`, or throws a UsageError that shows `Form`.
Pair splitAt(const std::string &Text, size_t At, std::string_view Form) {
  if (At == std::string::npos || At == 0 || At + 1 == Text.size())
    throw UsageError(
        fmt::format("{} does not have the form {}", quote(Text), Form));
  return {Text.substr(0, At), Text.substr(At + 1)};
}

std::vector<std::string> splitAtCommas(const std::string &Text) {
  std::vector<std::string> Parts;
  for (size_t Start = 0; Start <= Text.size(); Start += Parts.back().size() + 1)
    Parts.push_back(Text.substr(Start, Text.find(',', Start) - Start));
  return Parts;
}

class Editor {
public:
  explicit Editor(const Layout &Data) : Files(Data.Source) {
    Result.AssumesEnds = Data.AssumesOneSet;
    Result.Model.Tables = Data.Sets;
    for (const plan::Table &Set : Data.Sets)
      Result.Stated.insert(Set.Name);
    for (const data::TableSource &Table : Files.Tables) {
      if (!Result.Stated.contains(Table.Name))
        Result.Model.Tables.push_back(nodeSet(Table.Name));
      Result.find(Table.Name)->Origin.File = Table.Name;
    }
    for (const auto &[Table, Column] : Data.Named)
      markNames(Table + "." + Column);
  }

  Draft run(const Edits &Changes) {
    const auto Apply = [&](const std::vector<std::string> &Texts, auto Edit) {
      for (const std::string &Text : Texts)
        (this->*Edit)(Text);
    };
    Apply(Changes.TableRenames, &Editor::renameTable);
    for (const plan::Table &Set : Result.Model.Tables)
      Result.rename(Set.Name, identifierFor(Set.Name));
    // A table that is left out is never opened.
    std::vector<std::string> Columns = Changes.Skips;
    std::erase_if(Columns, [&](const auto &Text) { return skipTable(Text); });
    Apply(Changes.Headers, &Editor::setHeader);
    renameColumns(Changes.Renames);
    Apply(Changes.Keys, &Editor::setKey);
    Apply(Columns, &Editor::skipColumn);
    Apply(Changes.ForeignKeys, &Editor::addForeignKey);
    Apply(Changes.Ends, &Editor::setEnds);
    Apply(Changes.Names, &Editor::markNames);
    Apply(Changes.DateFormats, &Editor::setDateFormat);
    std::set<std::string> Names;
    for (plan::Table &Set : Result.Model.Tables) {
      Set.Origin.Style.Missing = Changes.Missing;
      if (!Names.insert(Set.Name).second)
        throw Error(fmt::format("{}: two tables would both be called {}; give "
                                "one another name with --rename-table",
                                Files.Origin, quote(Set.Name)));
    }
    return std::move(Result);
  }

private:
  /// By its name or by its file's.
  plan::Table *findTable(const std::string &Name) {
    plan::Table *Set = Result.find(Name);
    for (plan::Table &Each : Result.Model.Tables)
      if (Set == nullptr && !Each.Origin.File.empty() &&
          Files.find(Each.Origin.File)->File.filename() == Name)
        Set = &Each;
    return Set != nullptr && !Set->Origin.File.empty() ? Set : nullptr;
  }

  plan::Table &requireTable(const std::string &Name) {
    if (plan::Table *Found = findTable(Name))
      return *Found;
    std::vector<std::string> Names;
    for (const plan::Table &Set : Result.Model.Tables)
      if (!Set.Origin.File.empty())
        Names.push_back(Set.Name);
    throw Error(fmt::format("{}: there is no table {}; the tables are {}",
                            Files.Origin, quote(Name), data::listNames(Names)));
  }

  /// A set's name as the draft has it, if it has it.
  std::string setName(const std::string &Name) {
    if (const plan::Table *Set = Result.find(Name))
      return Set->Name;
    noteOnce("there is no table " + quote(Name) +
             ", so it becomes a node set of the ids that its edges name");
    return identifierFor(Name);
  }

  /// Its heading, or the stem of its numbered columns.
  std::optional<std::string> findHeading(const plan::Table &Set,
                                         const std::string &Name) const {
    data::Request Wanted = requestEverything();
    Wanted.Columns.push_back(Name);
    const data::Rows Input =
        data::followOrigin(*Files.find(Set.Origin.File), Set).Open(Wanted);
    if (const auto Column = findColumn(*Input, Name))
      return Input->Headings[*Column];
    return findNumberedColumns(*Input, Name).empty() ? std::nullopt
                                                     : std::optional(Name);
  }

  std::string requireHeading(const plan::Table &Set,
                             const std::string &Name) const {
    if (const auto Heading = findHeading(Set, Name))
      return *Heading;
    const data::Rows Input = openDraft(Files, Result.Model, Set);
    throw Error(fmt::format("{}: there is no column {}; the columns are {}",
                            Input->Origin, quote(Name),
                            data::listNames(Input->Headings)));
  }

  std::pair<plan::Table &, std::string> requireColumn(const std::string &Text) {
    const auto [Table, Column] = splitAt(Text, Text.find('.'), "TABLE.COLUMN");
    plan::Table &Set = requireTable(Table);
    return {Set, requireHeading(Set, Column)};
  }

  void renameTable(const std::string &Text) {
    const auto [Old, New] = splitAt(Text, Text.rfind('='), "OLD=NEW");
    const plan::Table *Set = Result.find(Old);
    Result.rename((Set != nullptr ? *Set : requireTable(Old)).Name, New);
  }

  /// False if `Text` names a column.
  bool skipTable(const std::string &Text) {
    if (Text.find('.') != std::string::npos && findTable(Text) == nullptr)
      return false;
    const plan::Table Skipped = requireTable(Text);
    Result.Model.SkippedFiles.push_back(Skipped.Origin.File);
    std::erase_if(Result.Model.Tables, [&](const plan::Table &Set) {
      return Set.Origin.File == Skipped.Origin.File;
    });
    return true;
  }

  void setHeader(const std::string &Text) {
    const auto [Table, Names] =
        splitAt(Text, Text.find('='), "TABLE=NAME,NAME...");
    requireTable(Table).Origin.Header = splitAtCommas(Names);
  }

  /// All at once, so that two columns can swap names.
  void renameColumns(const std::vector<std::string> &Renames) {
    std::vector<std::pair<plan::Table *, Pair>> Found;
    for (const std::string &Text : Renames) {
      const auto [Old, New] = splitAt(Text, Text.rfind('='), "[TABLE.]OLD=NEW");
      const size_t Dot = Old.find('.'), Before = Found.size();
      if (plan::Table *Set = Dot == std::string::npos
                                 ? nullptr
                                 : findTable(Old.substr(0, Dot))) {
        Found.push_back(
            {Set, {requireHeading(*Set, Old.substr(Dot + 1)), New}});
        continue;
      }
      for (plan::Table &Set : Result.Model.Tables)
        if (const auto Heading =
                Set.Origin.File.empty() ? std::nullopt : findHeading(Set, Old))
          Found.push_back({&Set, {*Heading, New}});
      if (Found.size() == Before)
        throw Error(fmt::format("{}: no table has a column {} to rename",
                                Files.Origin, quote(Old)));
    }
    for (const auto &[Set, Names] : Found)
      Set->Origin.Columns[identifierFor(data::plainName(Names.second))] = {
          Names.first};
  }

  void setKey(const std::string &Text) {
    const auto [Table, Names] =
        splitAt(Text, Text.find('='), "TABLE=COLUMN[,COLUMN...]");
    plan::Table &Set = requireTable(Table);
    std::vector<std::string> Key;
    for (const std::string &Name : splitAtCommas(Names))
      if (Names != "none")
        std::ranges::copy(ownHeadings(Set, requireHeading(Set, Name)),
                          std::back_inserter(Key));
    Set.Origin.Columns["id"] = Key;
  }

  void skipColumn(const std::string &Text) {
    const auto [Set, Heading] = requireColumn(Text);
    std::ranges::copy(ownHeadings(Set, Heading),
                      std::back_inserter(Set.Origin.Skipped));
    Set.Origin.Columns.erase(Heading);
  }

  void addForeignKey(const std::string &Text) {
    const auto [Left, Target] =
        splitAt(Text, Text.rfind('='), "[EDGES:]TABLE.COLUMN=TARGET");
    const size_t Colon = Left.find(':');
    const size_t Start = Colon < Left.find('.') ? Colon + 1 : 0;
    const auto [Owner, Heading] = requireColumn(Left.substr(Start));
    plan::Table Edges = edgeSet(
        identifierFor(Start > 0 ? Left.substr(0, Colon)
                                : Owner.Name + "_" + data::plainName(Heading)),
        Owner.Name, setName(Target));
    Edges.Origin.ForeignKey = ownHeadings(Owner, Heading);
    Result.Stated.insert(Edges.Name);
    Result.Model.Tables.push_back(std::move(Edges));
  }

  void setEnds(const std::string &Text) {
    constexpr std::string_view Form = "EDGES=SOURCE:DESTINATION";
    const auto [Edges, Ends] = splitAt(Text, Text.rfind('='), Form);
    const auto [Source, Destination] = splitAt(Ends, Ends.rfind(':'), Form);
    plan::Table &Set = requireTable(Edges);
    Set.Kind = plan::TableKind::Edges;
    Set.Source = setName(Source);
    Set.Destination = setName(Destination);
    Result.Stated.insert(Set.Name);
    // The sets that were assumed have no table, and so no other rows.
    if (std::exchange(Result.AssumesEnds, false))
      std::erase_if(Result.Model.Tables, [](const plan::Table &Each) {
        return Each.Kind == plan::TableKind::Nodes && Each.Origin.File.empty();
      });
  }

  void markNames(const std::string &Text) {
    const auto [Set, Heading] = requireColumn(Text);
    Result.Fields[Set.Name][data::plainName(Heading)] = {
        .Kind = plan::FieldKind::Category,
        .Shape = {1},
        .Categories = data::MaxRows,
        .Names = true,
        .Label = true};
  }

  void setDateFormat(const std::string &Text) {
    const size_t Equals = Text.find('=');
    if (Equals == std::string::npos) {
      Result.DateFormat = Text;
      return;
    }
    const auto [Set, Heading] = requireColumn(Text.substr(0, Equals));
    const std::string Plain = data::plainName(Heading);
    Result.Fields[Set.Name][Plain] = {.Kind = plan::FieldKind::Time,
                                      .Shape = {1}};
    Set.Origin.FieldStyles[identifierFor(Plain)].DateFormat =
        Text.substr(Equals + 1);
  }

  const data::DataSource &Files;
  Draft Result;
};

} // namespace

plan::Table *Draft::find(std::string_view Name) {
  for (const bool Exact : {true, false})
    for (plan::Table &Set : Model.Tables)
      if (Exact ? Set.Name == Name : data::namesMatch(Set.Name, Name))
        return &Set;
  return nullptr;
}

void Draft::rename(const std::string &Old, const std::string &New) {
  // Either may be one of the names that change.
  const Pair Names{Old, New};
  if (Old == New)
    return;
  for (plan::Table &Set : Model.Tables)
    for (std::string *Name :
         {&Set.Name, &Set.Graphs, &Set.Source, &Set.Destination})
      if (!Name->empty() && *Name == Names.first)
        *Name = Names.second;
  if (Stated.erase(Names.first) > 0)
    Stated.insert(Names.second);
  if (auto Moved = Fields.extract(Names.first))
    Fields[Names.second] = std::move(Moved.mapped());
}

Draft makeDraft(const Layout &Data, const Edits &Changes) {
  return Editor(Data).run(Changes);
}

std::vector<std::string> ownHeadings(const plan::Table &Set,
                                     const std::string &Heading) {
  const auto Found = Set.Origin.Columns.find(Heading);
  return Found == Set.Origin.Columns.end() ? std::vector{Heading}
                                           : Found->second;
}

void renameColumn(plan::Table &Set, const std::string &Heading,
                  const std::string &Name) {
  if (data::plainName(Heading) == Name)
    return;
  Set.Origin.Columns[Name] = ownHeadings(Set, Heading);
  Set.Origin.Columns.erase(Heading);
}

data::Rows openDraft(const data::DataSource &Files, const plan::Model &Model,
                     const plan::Table &Set) {
  return data::followOrigin(*data::findOrigin(Files, Model, Set), Set)
      .Open(requestEverything());
}

data::Request requestEverything() {
  return {{"id", "src", "dst", "graph", "split", "x", "y", "label"},
          {"id", "src", "dst", "graph"},
          /*Everything=*/true};
}

} // namespace gnnc::importer
