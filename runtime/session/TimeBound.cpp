#include "runtime/session/TimeBound.h"

#include "runtime/data/Schema.h"
#include "runtime/data/Times.h"
#include "runtime/data/formats/Rows.h"
#include "runtime/graph/SetInfo.h"
#include "runtime/stream/RowBatches.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc {

void checkTimes(const plan::Plan &Plan, const data::Dataset &Data,
                const std::string &Time) {
  for (int Position : reachedTables(Plan)) {
    const data::Table &Table = Data.Tables[Position];
    if (!Table.UndeclaredDates.empty())
      throw Error(fmt::format(
          "the column {0} of {1} seems to hold dates, but the model gives {1} "
          "no time, so seeds would see its later rows; declare `{2}: time` in "
          "it, or write `{3} timeless` if every seed may see all of its rows",
          quote(Table.UndeclaredDates), quote(Table.Name),
          data::plainName(Table.UndeclaredDates),
          data::describe(Plan.Declared.Tables[Position])));
    if (auto Undated =
            std::ranges::count(data::timesOf(Table, Time), data::NoTime))
      note(
          fmt::format("no seed sees the rows of {} that have no time: {} of {}",
                      quote(Table.Name), Undated, Table.Rows));
  }
}

/// A seed and its ends are read whatever their times.
static std::vector<bool> markRowsUpTo(int64_t Latest, const data::Dataset &Data,
                                      const data::Table &Rows,
                                      const data::Table &Seeded, RowSpan Seeds,
                                      const std::string &Time) {
  std::vector<bool> Marks(Rows.Rows, true);
  std::span<const int64_t> Times = data::timesOf(Rows, Time);
  for (size_t Row = 0; Row < Times.size(); ++Row)
    Marks[Row] = data::seenAfter(Times[Row]) <= Latest;
  for (bool Source : {false, true}) {
    auto EndsOf = [&](const data::Table &Edges) {
      return asRows(Source ? Edges.Sources : Edges.Destinations);
    };
    auto NodesOf = [&](const data::Table &Edges) {
      int End = Source ? Edges.SourceTable : Edges.DestinationTable;
      return End < 0 ? nullptr : &Data.Tables[End];
    };
    if (const data::Table *Nodes = NodesOf(Rows)) {
      std::vector<bool> OfNodes =
          markRowsUpTo(Latest, Data, *Nodes, Seeded, Seeds, Time);
      for (size_t Row = 0; int32_t Node : EndsOf(Rows)) {
        Marks[Row] = Marks[Row] && OfNodes[Node];
        ++Row;
      }
    } else if (NodesOf(Seeded) == &Rows) {
      for (int32_t Seed : Seeds)
        Marks[EndsOf(Seeded)[Seed]] = true;
    }
  }
  for (int32_t Seed : &Rows == &Seeded ? Seeds : RowSpan())
    Marks[Seed] = true;
  return Marks;
}

data::RowFilter rowsInTrainingTime(const plan::Plan &Plan,
                                   const data::Dataset &Data,
                                   const data::Table &Rows,
                                   const std::string &Time) {
  const data::Table *Seeded = Time.empty() || Plan.Seeds == plan::None
                                  ? nullptr
                                  : &Data.Tables[rootTable(Plan, Plan.Seeds)];
  if (!Seeded || Seeded->Splits->empty())
    return [](int64_t) { return true; };
  RowList Seeds = rowsCovering(*Seeded, Coverage::Training);
  std::span<const int64_t> Times = data::timesOf(*Seeded, Time);
  int64_t Latest = data::NoTime;
  for (int32_t Seed : Seeds)
    Latest = std::max(Latest, Times[Seed]);
  return [Marks = markRowsUpTo(Latest, Data, Rows, *Seeded, Seeds, Time)](
             int64_t Row) { return Marks[Row]; };
}

} // namespace gnnc
