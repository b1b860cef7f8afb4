#include "importer/infer/IdColumns.h"

#include "importer/infer/Edits.h"
#include "importer/infer/Headings.h"
#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Styles.h"
#include "runtime/support/Hash.h"

#include <algorithm>
#include <unordered_map>

namespace gnnc::importer {

static constexpr size_t SampleSize = 4096;

void IdColumn::addToSample(std::string_view Id, uint64_t Hash) {
  if (!Sample.insert(Hash).second) {
    Repeats = true;
    return;
  }
  const auto Number = data::parseInteger(Id);
  Numeric &= Number.has_value();
  Least = std::min(Least, static_cast<double>(Number.value_or(0)));
  Most = std::max(Most, static_cast<double>(Number.value_or(0)));
  constexpr size_t LongestId = 128;
  if (!Number && !HasRole &&
      (Id.size() > LongestId || data::parseNumber(Id) ||
       data::parseInstant(Id)))
    Plausible = false;
  if (Sample.size() > SampleSize) {
    Sample.erase(std::prev(Sample.end()));
    Threshold = *Sample.rbegin();
  }
}

void IdColumn::add(const data::Cell &Id) {
  std::optional<std::string_view> Text =
      Id.isText() ? Id.text() : cellText(Id, Scratch);
  Plausible &= HasRole || (Text && Id.Kind != data::Cell::Type::Instant);
  if (!Text || Text->empty())
    return;
  if (!HasRole) {
    if (!data::isDigit(Text->front()) && data::isMissing(*Text)) {
      Markers.emplace(*Text);
      return;
    }
    Text = data::withoutZeroFraction(*Text);
  }
  ++Filled;
  const uint64_t Hash = hashBytes(*Text);
  if (Hash <= Threshold)
    addToSample(*Text, Hash);
  if (MayBeKey)
    Hashes.append(Hash);
}

double IdColumn::distinct() const {
  return Threshold == UINT64_MAX
             ? static_cast<double>(Sample.size())
             : SampleSize * 0x1p64 / static_cast<double>(Threshold);
}

bool IdColumn::numbers(int64_t Count) const {
  // Three standard errors of the estimate.
  const double Error = Threshold == UINT64_MAX ? 0 : 3 / std::sqrt(SampleSize);
  return std::abs((distinct() / static_cast<double>(Count)) - 1) <= Error;
}

double IdColumn::shareIn(const IdColumn &Key) const {
  const auto Found = Hits.find(&Key);
  return Found == Hits.end() ? 0
                             : static_cast<double>(Found->second) /
                                   static_cast<double>(Sample.size());
}

void TableIds::start(const data::RowSource &Input, std::vector<bool> &Wanted) {
  // A wide table's further columns are measurements.
  constexpr size_t PlainColumns = 64, MostColumns = 256;
  Place = Input.Origin;
  for (size_t I = 0; I < Input.Headings.size(); ++I) {
    const std::string &Heading = Input.Headings[I];
    const std::string Plain = data::plainName(Heading);
    const bool IsEnd = Plain == "src" || Plain == "dst";
    const bool HasRole =
        (isEdges() ? IsEnd : Plain == "id" || Plain == "graph") &&
        findColumn(Input, Plain) == I;
    const bool MayHoldIds = !isEdges() && Columns.size() < MostColumns &&
                            !data::isIndexHeading(Heading) &&
                            Plain != "split" && !isRowCounterName(Heading) &&
                            (I < PlainColumns || isKeyName(Heading));
    if (!HasRole && !MayHoldIds)
      continue;
    IdColumn &Added = Columns.emplace_back();
    Added.Heading = Heading;
    Added.Position = I;
    Added.HasRole = HasRole;
    Added.MayBeKey = !HasRole || Plain == "id";
    Wanted[I] = true;
    if (HasRole)
      (Plain == "id" ? Key : Roles[Plain]) = &Added;
  }
  for (IdColumn &Column : Columns)
    Column.MayBeKey &= Key == nullptr || Key == &Column;
}

void TableIds::addRow(const data::RowSource &Input) {
  constexpr int64_t Stride = 1024;
  const bool Reviews = ++Rows % Stride == 0;
  for (IdColumn &Column : Columns) {
    if (Column.Plausible)
      Column.add(Input.Cells[Column.Position]);
    if (Reviews && Column.MayBeKey && !Column.HasRole &&
        (!Column.Plausible ||
         Column.distinct() < 0.8 * static_cast<double>(Rows))) {
      Column.MayBeKey = false;
      Column.Hashes = {};
    }
  }
}

const IdColumn *TableIds::find(std::string_view Heading) const {
  const auto Found = std::ranges::find(Columns, Heading, &IdColumn::Heading);
  return Found == Columns.end() ? nullptr : &*Found;
}

bool TableIds::isUnique(const IdColumn &Column) const {
  if (!Column.MayBeKey || !Column.Plausible || Column.Repeats ||
      Column.Filled != Rows)
    return false;
  Array<uint64_t> Sorted(Column.Hashes.span());
  std::ranges::sort(Sorted);
  return std::ranges::adjacent_find(Sorted) == Sorted.end();
}

void TableIds::assign(const std::string &Role, const IdColumn &Column) {
  (Role == "id" ? Key : Roles[Role]) = &Column;
  Taken.insert(Column.Heading);
  renameColumn(*Set, Column.Heading, Role);
}

void matchIds(std::deque<TableIds> &Tables) {
  std::unordered_multimap<uint64_t, IdColumn *> Sought;
  for (TableIds &Table : Tables)
    for (IdColumn &Column : Table.Columns)
      if (Column.Plausible && &Column != Table.Key)
        for (const uint64_t Hash : Column.Sample)
          Sought.emplace(Hash, &Column);
  const auto Match = [&](const IdColumn &Key, uint64_t Hash) {
    const auto [First, Last] = Sought.equal_range(Hash);
    for (auto Found = First; Found != Last; ++Found)
      ++Found->second->Hits[&Key];
  };
  for (const TableIds &Table : Tables) {
    if (Table.isEdges() || Sought.empty())
      continue;
    for (const IdColumn &Column : Table.Columns)
      if (Column.Plausible)
        for (const uint64_t Hash : Column.Hashes)
          Match(Column, Hash);
    for (int64_t Row = 0; Table.Key == nullptr && Row < Table.Rows; ++Row)
      Match(Table.RowNumbers, hashBytes(std::to_string(Row)));
  }
}

} // namespace gnnc::importer
