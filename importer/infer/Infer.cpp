#include "importer/infer/Infer.h"

#include "importer/infer/Fields.h"
#include "importer/infer/ForeignKeys.h"
#include "importer/infer/Headings.h"
#include "importer/infer/KeyChoice.h"
#include "importer/infer/Links.h"
#include "runtime/data/tables/Keys.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

using plan::TableKind;

class Inference {
public:
  Inference(const Layout &Data, Draft &Given, ProgressLine &Meter)
      : Data(Data), Given(Given), Sets(Given.Model.Tables), Meter(Meter) {}

  void run() {
    takeHeaderFiles();
    for (plan::Table &Set : Sets)
      if (!Set.Origin.File.empty())
        survey(Set);
    std::vector<std::string> Names;
    for (const TableIds &Table : Tables)
      Names.push_back(Table.Set->Name);
    for (TableIds &Table : Tables)
      Table.Subject = subjectOf(Table.Set->Name, Names);
    matchIds(Tables);
    for (TableIds &Table : Tables)
      if (isOpen(Table))
        chooseNamedKey(Table);
    for (size_t I = 0; I < Tables.size(); ++I)
      settleEnds(Tables[I], Fields[I].headings());
    if (std::ranges::any_of(Tables, [&](auto &Each) { return isOpen(Each); }))
      chooseReferredKeys(Tables);
    resolveLinks(Tables);
    std::vector<plan::Table> ForeignKeys;
    for (TableIds &Table : Tables)
      if (isOpen(Table))
        std::ranges::move(findForeignKeys(Table, Tables, Given),
                          std::back_inserter(ForeignKeys));
    checkUnlinkedTables(Tables, ForeignKeys, Given);
    for (size_t I = 0; I < Tables.size(); ++I)
      Fields[I].finish(*Tables[I].Set, Tables[I].Taken,
                       Given.Fields[Tables[I].Set->Name]);
    markNulls();
    Tables.clear();
    addSets(std::move(ForeignKeys));
    checkKeys();
  }

private:
  /// Whether it is taken for nodes for want of other signs.
  bool isOpen(const TableIds &Table) const {
    return !Table.isEdges() && !Given.Stated.contains(Table.Set->Name);
  }

  /// Neo4j may keep the header of `person.csv` in `person_header.csv`.
  void takeHeaderFiles() {
    constexpr std::string_view Suffix = "_header";
    std::set<std::string> Taken;
    for (const plan::Table &Set : Sets) {
      plan::Table *Body =
          Set.Name.ends_with(Suffix) && !Set.Origin.File.empty()
              ? Given.find(Set.Name.substr(0, Set.Name.size() - Suffix.size()))
              : nullptr;
      if (Body == nullptr)
        continue;
      const data::Rows Input = openDraft(Data.Source, Given.Model, Set);
      if (Input->next())
        continue;
      note(fmt::format("{} has the header of '{}'", Input->Origin, Body->Name));
      Body->Origin.Header = Input->Headings;
      Given.Model.SkippedFiles.push_back(Set.Origin.File);
      Taken.insert(Set.Name);
    }
    std::erase_if(Sets,
                  [&](const auto &Set) { return Taken.contains(Set.Name); });
  }

  /// Gives columns such as `:START_ID` and `born:int` their plain names.
  static bool renameTyped(TableIds &Table,
                          const std::vector<std::string> &Headings) {
    const auto Typed = readTypedHeadings(Headings);
    for (size_t I = 0; Typed && I < Headings.size(); ++I) {
      const auto &[Name, IdSpace] = (*Typed)[I];
      if (Name.empty())
        Table.Set->Origin.Skipped.push_back(Headings[I]);
      else
        renameColumn(*Table.Set, Headings[I],
                     identifierFor(data::plainName(Name)));
      if (!IdSpace.empty())
        Table.IdSpaces[Name] = IdSpace;
    }
    return Typed.has_value();
  }

  /// Opens the table, and sets its kind as far as its headings tell.
  data::Rows open(TableIds &Table) const {
    plan::Table &Set = *Table.Set;
    data::Rows Input = openDraft(Data.Source, Given.Model, Set);
    const auto Has = [&](const char *Heading) {
      return findColumn(*Input, Heading).has_value();
    };
    const auto Ends = Table.isEdges() && !Has("src") && !Has("dst")
                          ? findEnds(Input->Headings)
                          : std::nullopt;
    if (Ends) {
      renameColumn(Set, Input->Headings[Ends->first], "src");
      renameColumn(Set, Input->Headings[Ends->second], "dst");
    }
    if (Ends || renameTyped(Table, Input->Headings))
      Input = openDraft(Data.Source, Given.Model, Set);
    if (isOpen(Table) && Set.Origin.Header.empty())
      data::checkHeader(*openDraft(Data.Source, Given.Model, Set), Set.Name);
    if (isOpen(Table) && (Has("src") || Has("dst"))) {
      Set.Kind = TableKind::Edges;
      Set.Source = Set.Destination = UnknownSet;
    } else if (isOpen(Table) && Has("graph") && !isForeignKey(Set, "graph")) {
      Set.Graphs = UnknownSet;
    }
    std::string Cure;
    for (const char *End : {"src", "dst"})
      Cure += Table.isEdges() && !Has(End)
                  ? fmt::format(" --rename OLD={}", End)
                  : "";
    if (!Cure.empty())
      throw Error(fmt::format("{}: edges need the columns 'src' and 'dst', but "
                              "the columns are {}; use{}",
                              Input->Origin, data::listNames(Input->Headings),
                              Cure));
    return Input;
  }

  bool isForeignKey(const plan::Table &Owner,
                    const std::string &Heading) const {
    return std::ranges::any_of(Sets, [&](const plan::Table &Set) {
      return Set.Source == Owner.Name &&
             Set.Origin.ForeignKey == ownHeadings(Owner, Heading);
    });
  }

  void survey(plan::Table &Set) {
    TableIds &Table = Tables.emplace_back();
    Table.Set = &Set;
    const data::Rows Input = open(Table);
    FieldFinder &Finder = Fields.emplace_back(
        *Input, Table.isEdges(), Data.CommasMakeLists, Given.DateFormat);
    std::vector<bool> Wanted(Input->Headings.size());
    Finder.select(Wanted);
    if (std::ranges::any_of(Sets, [&](const plan::Table &Each) {
          return !Given.Stated.contains(Each.Name);
        }))
      Table.start(*Input, Wanted);
    for (const std::string &Heading : Input->Headings)
      if (isForeignKey(Set, Heading))
        Table.Taken.insert(Heading);
    if (std::ranges::count(Wanted, true) == 0 && !isOpen(Table))
      return;
    Input->select(Wanted);
    for (int64_t Row = 0; Input->next(); ++Row) {
      if (Row % ProgressLine::Stride == 0)
        Meter.show("examining", Set.Name, Row);
      Finder.addRow(*Input);
      Table.addRow(*Input);
    }
    Meter.clear();
  }

  bool hasTable(const IdColumn &Ids) const {
    return std::ranges::any_of(Tables, [&](const TableIds &Other) {
      return Ids.shareIn(Other.key()) > 0.5 ||
             std::ranges::any_of(Other.Columns, [&](const IdColumn &Column) {
               return Other.Key == nullptr && Other.find(Ids.Heading) != &Ids &&
                      Ids.shareIn(Column) > 0.5;
             });
    });
  }

  /// Headings such as `source` and `target` make an edge table, unless the
  /// table has ids of its own that they do not outweigh.
  void settleEnds(TableIds &Table, const std::vector<std::string> &Headings) {
    const auto Ends = isOpen(Table) ? findEnds(Headings) : std::nullopt;
    if (!Ends || (Table.Key != nullptr && !Table.Key->HasRole))
      return;
    const std::string &From = Headings[Ends->first],
                      &To = Headings[Ends->second];
    if (Table.Taken.contains(From) || Table.Taken.contains(To))
      return;
    const IdColumn *Sources = Table.find(From), *Targets = Table.find(To);
    const auto HoldsIds = [&](const IdColumn *Column) {
      return Column != nullptr && Column->Plausible &&
             Column->Filled == Table.Rows;
    };
    const bool OtherEdges = std::ranges::any_of(Tables, &TableIds::isEdges);
    const bool MayBeEdges = HoldsIds(Sources) && HoldsIds(Targets);
    if (!MayBeEdges || !hasTable(*Sources) || !hasTable(*Targets)) {
      if (Table.Key != nullptr && OtherEdges)
        return;
      if (!MayBeEdges)
        throw Error(fmt::format(
            "{}: the columns {} and {} look like the ends of edges, but do not "
            "hold an id in every row; if they are ends, pass --rename {} "
            "--rename {}, and otherwise give one another name",
            Table.Place, quote(From), quote(To),
            quote(Table.Set->Name + "." + From + "=src"),
            quote(Table.Set->Name + "." + To + "=dst")));
    }
    note(fmt::format("'{}' holds edges from {} to {}", Table.Set->Name,
                     quote(From), quote(To)));
    Table.Set->Kind = TableKind::Edges;
    Table.Set->Graphs.clear();
    Table.Set->Source = Table.Set->Destination = UnknownSet;
    Table.Key = nullptr;
    for (IdColumn &Column : Table.Columns)
      Column.HasRole |= &Column == Sources || &Column == Targets;
    Table.assign("src", *Sources);
    Table.assign("dst", *Targets);
  }

  /// A tool that wrote its null in one table may do so in any, another day.
  void markNulls() {
    if (std::ranges::none_of(Fields, &FieldFinder::hasNulls))
      return;
    for (const TableIds &Table : Tables)
      if (auto &Missing = Table.Set->Origin.Style.Missing;
          std::ranges::count(Missing, ColumnSurvey::NullMarker) == 0)
        Missing.emplace_back(ColumnSurvey::NullMarker);
  }

  /// With the sets that are referred to and have no table, in a model's order.
  void addSets(std::vector<plan::Table> ForeignKeys) {
    for (plan::Table &Edges : ForeignKeys) {
      while (Given.find(Edges.Name) != nullptr)
        Edges.Name += "_key";
      Given.Stated.insert(Edges.Name);
      Sets.push_back(std::move(Edges));
    }
    std::vector<plan::Table> Implied;
    for (const plan::Table &Set : Sets)
      Implied.insert(Implied.end(), {graphSet(Set.Graphs), nodeSet(Set.Source),
                                     nodeSet(Set.Destination)});
    for (const plan::Table &Set : Implied) {
      const auto Found = std::ranges::find(Sets, Set.Name, &plan::Table::Name);
      if (Found == Sets.end() && !Set.Name.empty())
        Sets.push_back(Set);
      else if (Found != Sets.end() && Set.Kind == TableKind::Graphs)
        Found->Kind = Set.Kind;
    }
    std::vector<plan::Table> Ordered;
    for (const auto Kind :
         {TableKind::Graphs, TableKind::Nodes, TableKind::Edges})
      std::ranges::copy_if(Sets, std::back_inserter(Ordered),
                           [&](const auto &Set) { return Set.Kind == Kind; });
    Sets = std::move(Ordered);
    if (Data.Format == "tables" && !Sets.empty() &&
        Sets.back().Kind != TableKind::Edges)
      note(Data.Source.Origin +
           ": no table has the columns 'src' and 'dst' or a foreign key, so "
           "there are no edges; name them with --rename OLD=src, or use "
           "--foreign-key");
  }

  /// Nearly any column may be a table's key, as no model has said that it is a
  /// field. Ids that were found in no table may be those of any.
  void checkKeys() const {
    const data::Request Wanted = requestEverything();
    const data::DataSource Source =
        data::followOrigins(Data.Source, Given.Model);
    for (const plan::Table &Set : Sets) {
      if (Set.Kind == TableKind::Edges || Set.Origin.File.empty() ||
          Given.Stated.contains(Set.Name) || Set.Origin.Columns.contains("id"))
        continue;
      std::vector<data::Referrer> Referrers;
      for (const plan::Table &From : Sets) {
        std::map<std::string, std::vector<std::string>> ByTarget;
        for (const auto &[Heading, Target] : data::referencesOf(From))
          if (&From != &Set && data::namesOtherRows(From, Heading) &&
              (Target == Set.Name ||
               (!Given.Stated.contains(From.Name) && !Target.empty() &&
                Source.find(Target) == nullptr)))
            ByTarget[Target].push_back(Heading);
        for (const auto &Entry : ByTarget)
          Referrers.push_back({Source.find(From.Name), Wanted, Entry.second});
      }
      data::checkKey(*Source.find(Set.Name), Wanted, Wanted.Columns, Referrers);
    }
  }

  const Layout &Data;
  Draft &Given;
  std::vector<plan::Table> &Sets;
  ProgressLine &Meter;
  /// One of each for every set that has a table.
  std::deque<TableIds> Tables;
  std::deque<FieldFinder> Fields;
};

} // namespace

void inferSchema(const Layout &Data, Draft &Given, ProgressLine &Meter) {
  Inference(Data, Given, Meter).run();
}

} // namespace gnnc::importer
