#include "runtime/data/Times.h"

#include "runtime/support/Error.h"

namespace gnnc::data {

const Field *timeField(const Table &Rows, std::string_view Bound) {
  std::vector<const Field *> Found;
  for (const Field &Column : Rows.Fields) {
    if (Bound.empty() || Column.Kind != plan::FieldKind::Time)
      continue;
    if (Column.Name == Bound)
      return &Column;
    Found.push_back(&Column);
  }
  if (Found.size() > 1)
    throw Error(quote(Rows.Name) + " has several time fields; call the one " +
                "that says when a row can be seen " + quote(Bound));
  return Found.empty() ? nullptr : Found.front();
}

std::span<const int64_t> timesOf(const Table &Rows, std::string_view Bound) {
  const Field *Column = timeField(Rows, Bound);
  return Column != nullptr ? Column->Times->span() : std::span<const int64_t>();
}

std::vector<int64_t> latestTimes(const Dataset &Data, const Table &Rows,
                                 std::string_view Bound) {
  std::vector<int64_t> Latest;
  const auto Include = [&](const Table &Dated, std::span<const NodeId> Ends) {
    const auto Times = timesOf(Dated, Bound);
    if (Times.empty())
      return;
    Latest.resize(static_cast<size_t>(Rows.Rows), Always);
    for (size_t Row = 0; Row < Latest.size(); ++Row)
      Latest[Row] = std::max(
          Latest[Row],
          seenAfter(
              Times[Ends.empty() ? Row
                                 : static_cast<size_t>(rowOf(Ends[Row]))]));
  };
  Include(Rows, {});
  if (Rows.Kind == plan::TableKind::Edges) {
    Include(Data.Tables[Rows.SourceTable], Rows.Sources->span());
    Include(Data.Tables[Rows.DestinationTable], Rows.Destinations->span());
  }
  return Latest;
}

bool holdsDates(const Dataset &Data) {
  return std::ranges::any_of(Data.Tables, [](const Table &Rows) {
    return std::ranges::any_of(Rows.Fields, &Field::Dated);
  });
}

} // namespace gnnc::data
