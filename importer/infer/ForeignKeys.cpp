#include "importer/infer/ForeignKeys.h"

#include "importer/infer/Headings.h"
#include "importer/infer/KeyChoice.h"
#include "runtime/data/tables/DateColumns.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace gnnc::importer {
namespace {

/// With this many values or fewer, numbers are more likely codes than ids.
constexpr double FewIds = 16;

struct ForeignKey {
  const IdColumn *Column;
  std::string Target;
};

class ForeignKeyFinder {
public:
  ForeignKeyFinder(TableIds &Own, const std::deque<TableIds> &All, Draft &Given)
      : Own(Own), All(All), Given(Given) {}

  std::vector<plan::Table> run() {
    std::vector<const IdColumn *> Unnamed;
    for (const IdColumn &Column : Own.Columns) {
      if (!isFree(Column))
        continue;
      if (const auto Named = namedTargets(Column); !Named.empty())
        add(Column, Named);
      else
        Unnamed.push_back(&Column);
    }
    const std::vector<ForeignKey> Named = Found;
    std::erase_if(Unnamed, [&](const IdColumn *Column) {
      return addByData(*Column, Named);
    });
    const auto Loose = std::ranges::count_if(Unnamed, namesNewSet);
    for (const IdColumn *Column : Unnamed)
      if (namesNewSet(Column) &&
          (Column->distinct() > FewIds ||
           (Own.Key == nullptr && std::ssize(Found) + Loose == 2)))
        addNewSet(*Column);
    std::ranges::sort(Found, {}, [](const ForeignKey &Each) {
      return Each.Column->Position;
    });
    // A key into a table of days also dates its row.
    for (const auto &[Column, Target] : Found)
      if (!data::isTimeName(Column->Heading) &&
          (isKeyName(Column->Heading) ||
           isOwnKeyName(Column->Heading, Target) ||
           Column->distinct() > FewIds))
        Own.Taken.insert(Column->Heading);
    if (!isReferred())
      chooseLeadingKey(Own);
    return makeEdges();
  }

  /// Asks about a column that has most of the ids of one of `Unlinked`, and no
  /// others.
  void checkUnlinked(const std::set<const TableIds *> &Unlinked) const {
    for (const IdColumn &Column : Own.Columns) {
      if (!isFree(Column) || Column.distinct() <= 2)
        continue;
      const Candidates Tables =
          tablesWith(Column, 1, [&](const TableIds &Other) {
            return &Other != &Own && Unlinked.contains(&Other) &&
                   Column.distinct() >= 0.8 * static_cast<double>(Other.Rows);
          });
      if (!Tables.empty())
        refuse(Column, Tables);
    }
  }

private:
  using Candidates = std::vector<const TableIds *>;

  /// Nothing has yet said what the column is.
  bool isFree(const IdColumn &Column) const {
    const auto Fields = Given.Fields.find(Own.Set->Name);
    return Column.Plausible && !Column.HasRole && !Column.Sample.empty() &&
           !Own.Taken.contains(Column.Heading) &&
           (Fields == Given.Fields.end() ||
            !Fields->second.contains(data::plainName(Column.Heading)));
  }

  Candidates
  tablesWith(const IdColumn &Column, double Share,
             const std::function<bool(const TableIds &)> &Accepts) const {
    Candidates Tables;
    for (const TableIds &Other : All)
      if (Other.Key != nullptr && !Other.isEdges() &&
          Column.shareIn(*Other.Key) >= Share && Accepts(Other))
        Tables.push_back(&Other);
    return Tables;
  }

  /// A name is enough, unless the ids belie it. Where it is only a table's, it
  /// could be that of a value, such as a `rating`.
  Candidates namedTargets(const IdColumn &Column) const {
    const std::string &Heading = Column.Heading;
    const bool IsKey =
        isKeyName(Heading) || data::plainName(Heading).ends_with("id");
    Candidates Tables = tablesWith(Column, 0.5, [&](const TableIds &Other) {
      return &Other != &Own && isSameColumn(Heading, Other.Key->Heading);
    });
    if (Tables.empty())
      Tables = tablesWith(Column, IsKey ? 0.5 : 0.95, [&](const auto &Other) {
        const bool ManyIds =
            Column.distinct() >
            std::min(FewIds, 0.2 * static_cast<double>(Other.Rows));
        return namesTable(Heading, Other.Subject) &&
               !(&Other == &Own && isOwnKeyName(Heading, Own.Subject)) &&
               (IsKey || !Column.Numeric || ManyIds);
      });
    if (Tables.empty() && namesOwnTable(Heading))
      Tables = tablesWith(
          Column, 0.95, [&](const TableIds &Other) { return &Other == &Own; });
    return Tables;
  }

  /// Texts and scattered numbers do not agree by chance. Numbers that count
  /// from 1 do, in every table that is long enough.
  bool addByData(const IdColumn &Column, const std::vector<ForeignKey> &Named) {
    if (Column.Numeric && !isIdName(Column.Heading) &&
        !namesAgent(Column.Heading))
      return false;
    const Candidates Tables =
        tablesWith(Column, 0.95, [&](const TableIds &Other) {
          if (!Column.Numeric || !Other.Key->isDense())
            return &Other != &Own || Column.Repeats || Column.Filled < Own.Rows;
          return &Other != &Own && std::ranges::count(Named, Other.Set->Name,
                                                      &ForeignKey::Target) == 0;
        });
    const bool AreCodes = Column.Numeric && Column.distinct() <= FewIds &&
                          Column.Least <= 1 && Column.isDense();
    if (Tables.empty() || AreCodes)
      return false;
    if (Column.Numeric && Tables.front()->Key->isDense())
      refuse(Column, Tables);
    add(Column, Tables);
    return true;
  }

  [[noreturn]] void refuse(const IdColumn &Column,
                           const Candidates &Tables) const {
    std::vector<std::string> Names;
    for (const TableIds *Table : Tables)
      Names.push_back(Table->Set->Name);
    const std::string Path = Own.Set->Name + "." + Column.Heading;
    throw Error(fmt::format(
        "{}: column {} could hold the ids of {}, or of a set with no table; "
        "say which with --foreign-key {}, or pass --names {} or --skip {} if "
        "it links to nothing",
        Own.Place, quote(Column.Heading), data::listNames(Names),
        quote(Path + "=SET"), quote(Path), quote(Path)));
  }

  void add(const IdColumn &Column, const Candidates &Tables) {
    if (Tables.size() > 1)
      refuse(Column, Tables);
    Found.push_back({&Column, Tables.front()->Set->Name});
  }

  static bool namesNewSet(const IdColumn *Column) {
    return isIdName(Column->Heading) && !data::isTimeName(Column->Heading) &&
           wordsOf(Column->Heading).size() > 1 &&
           Column->distinct() < 0.9 * static_cast<double>(Column->Filled);
  }

  void addNewSet(const IdColumn &Column) {
    const std::string Stem = identifierFor(stemOfKey(Column.Heading));
    const auto Named = std::ranges::find_if(All, [&](const TableIds &Other) {
      return &Other != &Own && !Other.isEdges() &&
             isOwnKeyName(Column.Heading, Other.Subject);
    });
    // A table of that name lacks these ids, which its reader will report.
    if (Named != All.end())
      Found.push_back({&Column, Named->Set->Name});
    else
      Found.push_back({&Column, data::namesMatch(Stem, Own.Set->Name)
                                    ? Stem + "_group"
                                    : Stem});
  }

  bool isReferred() const {
    return std::ranges::any_of(Given.Model.Tables, [&](const plan::Table &Set) {
      const std::string &Name = Own.Set->Name;
      return Set.Source == Name || Set.Destination == Name ||
             Set.Graphs == Name;
    });
  }

  bool linksTwoSets() const {
    return Own.Key == nullptr && Own.Roles.empty() && Found.size() == 2 &&
           !isReferred() && !Own.Set->Origin.Columns.contains("id") &&
           std::ranges::all_of(Found, [&](const ForeignKey &Each) {
             return Each.Column->Filled == Own.Rows;
           });
  }

  void becomeEdges() {
    if (hasWord(Found[0].Column->Heading,
                {"to", "dst", "target", "destination", "receiver"}))
      std::swap(Found[0], Found[1]);
    Own.Set->Kind = plan::TableKind::Edges;
    Own.Set->Source = Found[0].Target;
    Own.Set->Destination = Found[1].Target;
    note(fmt::format("'{}' holds edges from {} ('{}') to {} ('{}')",
                     Own.Set->Name, quote(Found[0].Column->Heading),
                     Found[0].Target, quote(Found[1].Column->Heading),
                     Found[1].Target));
    Given.Stated.insert(Own.Set->Name);
    Own.assign("src", *Found[0].Column);
    Own.assign("dst", *Found[1].Column);
  }

  std::vector<plan::Table> makeEdges() {
    std::vector<plan::Table> Sets;
    if (linksTwoSets()) {
      becomeEdges();
      return Sets;
    }
    for (const auto &[Column, Target] : Found) {
      note(fmt::format("column {} of '{}' is a foreign key to '{}'",
                       quote(Column->Heading), Own.Set->Name, Target));
      plan::Table &Edges = Sets.emplace_back(
          edgeSet(Own.Set->Name + "_" + stemOfKey(Column->Heading),
                  Own.Set->Name, Target));
      Edges.Origin.ForeignKey = ownHeadings(*Own.Set, Column->Heading);
      // "NA" is also a country's code.
      for (const std::string &Marker : Column->Markers)
        if (Column->Numeric || Marker != "NA")
          Edges.Origin.Style.Missing.push_back(Marker);
    }
    return Sets;
  }

  TableIds &Own;
  const std::deque<TableIds> &All;
  Draft &Given;
  std::vector<ForeignKey> Found;
};

} // namespace

void checkUnlinkedTables(std::deque<TableIds> &All,
                         std::span<const plan::Table> ForeignKeys,
                         Draft &Given) {
  std::set<std::string> Linked;
  for (const auto Sets :
       {ForeignKeys, std::span<const plan::Table>(Given.Model.Tables)})
    for (const plan::Table &Set : Sets)
      Linked.insert({Set.Source, Set.Destination, Set.Graphs});
  std::set<const TableIds *> Unlinked;
  for (const TableIds &Table : All)
    if (!Linked.contains(Table.Set->Name) && Table.Set->Graphs.empty())
      Unlinked.insert(&Table);
  for (TableIds &Table : All)
    ForeignKeyFinder(Table, All, Given).checkUnlinked(Unlinked);
}

std::vector<plan::Table> findForeignKeys(TableIds &Table,
                                         const std::deque<TableIds> &All,
                                         Draft &Given) {
  return ForeignKeyFinder(Table, All, Given).run();
}

} // namespace gnnc::importer
