#include "importer/infer/KeyChoice.h"

#include "importer/infer/Headings.h"
#include "runtime/data/tables/Keys.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>

namespace gnnc::importer {
namespace {

constexpr double MostIds = 0.9;

bool lacksKey(const TableIds &Table) {
  return Table.Key == nullptr && !Table.isEdges() &&
         !Table.Set->Origin.Columns.contains("id");
}

void takeKey(TableIds &Table, const std::vector<const IdColumn *> &Found) {
  std::vector<std::string> Headings;
  for (const IdColumn *Column : Found)
    Headings.push_back(Column->Heading);
  if (Found.size() > 1)
    throw Error(fmt::format("{}: any of the columns {} could be its key; "
                            "choose with --key {}=COLUMN",
                            Table.Place, data::listNames(Headings),
                            Table.Set->Name));
  if (Found.empty())
    return;
  note(fmt::format("the key of '{}' is {}", Table.Set->Name,
                   quote(Headings.front())));
  Table.assign("id", *Found.front());
}

/// Whether `Reference` names the rows of `Table` by `Column`.
bool refersBy(const IdColumn &Reference, const TableIds &Table,
              const IdColumn &Column) {
  if (Reference.shareIn(Column) < MostIds)
    return false;
  if (isSameColumn(Reference.Heading, Column.Heading) &&
      (isKeyName(Column.Heading) || data::endsAsKey(Column.Heading)))
    return true;
  if (Reference.shareIn(Table.RowNumbers) == 1)
    return false;
  return Reference.HasRole || namesTable(Reference.Heading, Table.Subject) ||
         (!Reference.Numeric && Reference.Repeats);
}

bool hasTarget(const IdColumn &Reference, const std::deque<TableIds> &Tables) {
  return std::ranges::any_of(Tables, [&](const TableIds &Table) {
    return Table.Key != nullptr && Reference.shareIn(*Table.Key) >= MostIds &&
           (!Reference.Numeric || Reference.HasRole ||
            isSameColumn(Reference.Heading, Table.Key->Heading));
  });
}

} // namespace

bool isSameColumn(std::string_view First, std::string_view Second) {
  const auto Letters = [](std::string_view Heading) {
    std::string Plain = data::plainName(Heading);
    if (const size_t Gap = Plain.find('_'); Gap <= 2 && Plain.size() > Gap + 4)
      Plain.erase(0, Gap);
    std::erase(Plain, '_');
    return Plain;
  };
  return Letters(First) == Letters(Second);
}

void chooseNamedKey(TableIds &Table) {
  if (!lacksKey(Table))
    return;
  // A few duplicates or gaps are faults for the table's reader to name.
  std::vector<const IdColumn *> Found;
  for (const IdColumn &Column : Table.Columns)
    if (isOwnKeyName(Column.Heading, Table.Subject) && Column.Plausible &&
        Column.MayBeKey &&
        Column.distinct() + 1 >= MostIds * static_cast<double>(Table.Rows))
      Found.push_back(&Column);
  const auto IsId = [](const IdColumn *Each) {
    return isIdName(Each->Heading);
  };
  if (std::ranges::any_of(Found, IsId))
    std::erase_if(Found, std::not_fn(IsId));
  takeKey(Table, Found);
}

void chooseReferredKeys(std::deque<TableIds> &Tables) {
  // Of two tables that both have every id once, the larger is the parent.
  std::vector<TableIds *> Keyless;
  for (TableIds &Table : Tables)
    if (lacksKey(Table))
      Keyless.push_back(&Table);
  std::ranges::sort(Keyless, {}, [](const TableIds *Table) {
    return std::pair(-Table->Rows, Table->Set->Name);
  });
  for (TableIds *Table : Keyless) {
    const auto IsReferred = [&](const IdColumn &Column) {
      return std::ranges::any_of(Tables, [&](const TableIds &Other) {
        return &Other != Table &&
               std::ranges::any_of(Other.Columns, [&](const IdColumn &Each) {
                 return Each.Plausible && refersBy(Each, *Table, Column) &&
                        !hasTarget(Each, Tables);
               });
      });
    };
    std::vector<const IdColumn *> Found;
    for (const IdColumn &Column : Table->Columns)
      if (Column.MayBeKey && IsReferred(Column) && Table->isUnique(Column))
        Found.push_back(&Column);
    takeKey(*Table, Found);
  }
}

void chooseLeadingKey(TableIds &Table) {
  if (!lacksKey(Table) || Table.Columns.empty())
    return;
  const IdColumn &First = Table.Columns.front();
  if (!Table.Taken.contains(First.Heading) && isKeyName(First.Heading) &&
      Table.isUnique(First))
    takeKey(Table, {&First});
}

} // namespace gnnc::importer
