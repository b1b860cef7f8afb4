#include "runtime/model/TimeBound.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Schema.h"
#include "runtime/data/Times.h"
#include "runtime/data/Totals.h"
#include "runtime/data/formats/Rows.h"
#include "runtime/feed/links/Copies.h"
#include "runtime/feed/structure/Inputs.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc {

static void checkTimeInputs(const plan::Plan &Plan, const data::Dataset &Data,
                            const std::string &Time) {
  for (const auto &[Value, Set] : timeInputsOf(Plan)) {
    const data::Table &Table = Data.Tables[rootTable(Plan, Set)];
    const std::string &Field = Value.Operands.front().Field;
    const std::string Call = fmt::format(
        "`{}({}.{})`", plan::spellingOf(Value.Function), Table.Name, Field);
    if (Value.Function == plan::TimeFunction::Age && Time.empty())
      throw Error(Call + " is counted from a seed's time, so it needs a time "
                         "bound; write `time = SET.FIELD` in `train` or give "
                         "--time, with a time field of the first loss's set");
    if (plan::isCalendarPart(Value.Function) && !data::holdsDates(Data) &&
        data::hasTimes(Table.field(Field)))
      throw Error(Call + " needs dates, but that field holds integers; "
                         "`date_format = \"%s\"` in the data block reads "
                         "seconds since 1970 as dates");
  }
}

void checkTimes(const plan::Plan &Plan, const data::Dataset &Data,
                const std::string &Time) {
  checkTimeInputs(Plan, Data, Time);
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
    if (auto Undated = data::countValue(Data, Table, data::timesOf(Table, Time),
                                        data::NoTime))
      note(
          fmt::format("no seed sees the rows of {} that have no time: {} of {}",
                      quote(Table.Name), Undated, data::wholeRows(Table)));
  }
}

RowList edgesBeforeTheirEnds(const data::Dataset &Data, const data::Table &Rows,
                             const std::string &Time) {
  RowList Early;
  std::span<const int64_t> Own = data::timesOf(Rows, Time);
  if (Rows.Kind != plan::TableKind::Edges || Own.empty())
    return Early;
  auto IsLater = [&](int Nodes, const auto &Ends) {
    return [Own, Ends = asRows(Ends),
            Times = data::timesOf(Data.Tables[Nodes], Time)](int32_t Row) {
      return !Times.empty() && data::seenAfter(Times[Ends[Row]]) > Own[Row];
    };
  };
  auto AtSource = IsLater(Rows.SourceTable, Rows.Sources),
       AtDestination = IsLater(Rows.DestinationTable, Rows.Destinations);
  for (int32_t Row = 0; Row < Rows.Rows; ++Row)
    if (AtSource(Row) || AtDestination(Row))
      Early.push_back(Row);
  return Early;
}

std::string describeEarlyEdges(const data::Dataset &Data,
                               const data::Table &Edges, RowSpan Early,
                               std::string_view Fate) {
  auto IsEarly = [&](int32_t Row) {
    return std::ranges::binary_search(Early, Row);
  };
  auto First = data::describeFirst(Data, Edges, IsEarly, [&](int32_t Row) {
    return std::to_string(data::globalRow(Edges, Row));
  });
  if (!First)
    return {};
  return fmt::format(
      "{} of the {} rows of {}, such as row {}, have an end that is later than "
      "they are, or undated, so they {}; a node's time must say when its "
      "fields became known",
      data::countRows(Data, Edges, IsEarly), data::wholeRows(Edges),
      quote(Edges.Name), *First, Fate);
}

void selectDatedEdges(const plan::Plan &Plan, Selection &Rows,
                      const std::string &Time) {
  const data::Dataset &Data = Rows.dataset();
  for (int Table : reachedTables(Plan)) {
    if (Data.Tables[Table].Kind != plan::TableKind::Edges)
      continue;
    std::vector<int64_t> Times =
        data::latestTimes(Data, Data.Tables[Table], Time);
    if (std::ranges::count(Times, data::Never) > 0)
      Rows.selectEdges(
          Table, [&](int32_t Edge) { return Times[Edge] != data::Never; });
  }
}

static std::map<int, int> dateMirrors(const plan::Plan &Plan,
                                      data::Dataset &Data,
                                      const std::string &Time) {
  std::map<int, int> Dated;
  auto IsUndated = [&](int Table) {
    return !Plan.Declared.Tables[Table].Timeless &&
           !data::timeField(Data.Tables[Table], Time);
  };
  // The model need not read the original.
  for (int Table = 0; Table < std::ssize(Data.Tables); ++Table) {
    const data::Table &Edges = Data.Tables[Table];
    if (Edges.Kind != plan::TableKind::Edges || !data::timeField(Edges, Time) ||
        Edges.Name == Plan.Declared.Scored.Table)
      continue;
    for (const Mirror &Copies :
         findMirrors(Plan, Data, Table, Time, IsUndated)) {
      data::Table &Rows = Data.Tables[Copies.Table];
      dateMirror(Data, Rows, Copies.Originals, Edges, Time);
      Rows.MayHideCells = true;
      note(quote(Rows.Name) + " mirrors " + quote(Edges.Name) +
           ", so its rows take their times from there");
      Dated[Copies.Table] = Table;
    }
  }
  return Dated;
}

std::map<int, int> applyBound(const plan::Plan &Plan, data::Dataset &Data,
                              const std::string &Time) {
  if (Time.empty() || Plan.Seeds == plan::None)
    return {};
  std::map<int, int> Dated = dateMirrors(Plan, Data, Time);
  data::Table &Seeded = Data.Tables[rootTable(Plan, Plan.Seeds)];
  RowList Early = edgesBeforeTheirEnds(Data, Seeded, Time);
  std::string Remark =
      describeEarlyEdges(Data, Seeded, Early, "are in no split");
  if (Remark.empty() || !data::hasSplit(Data, Seeded))
    return Dated;
  note(Remark);
  Array<data::Split> Splits(Seeded.Splits->span());
  for (int32_t Row : Early)
    Splits[Row] = data::Split::None;
  Seeded.Splits = std::move(Splits);
  Seeded.MayHideCells = true;
  return Dated;
}

/// A seed and its ends are read though they are not earlier than it.
static Lazy<Array<uint8_t>>
markRowsUpTo(int64_t Latest, const data::Dataset &Data, const data::Table &Rows,
             const data::Table &Seeded, RowSpan Seeds,
             const std::string &Time) {
  Array<uint8_t> Marks(Rows.Rows);
  std::ranges::fill(Marks, true);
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
      Lazy<Array<uint8_t>> OfNodes =
          markRowsUpTo(Latest, Data, *Nodes, Seeded, Seeds, Time);
      for (size_t Row = 0; int32_t Node : EndsOf(Rows)) {
        Marks[Row] = Marks[Row] && (*OfNodes)[Node];
        ++Row;
      }
    } else if (NodesOf(Seeded) == &Rows) {
      for (int32_t Seed : Seeds)
        Marks[EndsOf(Seeded)[Seed]] = true;
    }
  }
  for (int32_t Seed : &Rows == &Seeded ? Seeds : RowSpan())
    Marks[Seed] = true;
  // The halo may lack the seeds that end at it.
  Lazy<Array<uint8_t>> All = std::move(Marks);
  data::fillHalo(Data, Rows, All);
  return All;
}

data::RowFilter rowsInTrainingTime(const plan::Plan &Plan,
                                   const data::Dataset &Data,
                                   const data::Table &Rows,
                                   const std::string &Time) {
  const data::Table *Seeded = Time.empty() || Plan.Seeds == plan::None
                                  ? nullptr
                                  : &Data.Tables[rootTable(Plan, Plan.Seeds)];
  if (!Seeded || !data::hasSplit(Data, *Seeded))
    return [](int64_t) { return true; };
  RowList Seeds;
  for (int32_t Row = 0; Row < Seeded->Rows; ++Row)
    if ((*Seeded->Splits)[Row] == data::Split::Train)
      Seeds.push_back(Row);
  std::span<const int64_t> Times = data::timesOf(*Seeded, Time);
  int64_t Latest = data::NoTime;
  for (int32_t Seed : Seeds)
    Latest = std::max(Latest, Times[Seed]);
  Latest = data::greatestOfAll(*Data.Peers, Latest);
  return [Marks = markRowsUpTo(Latest, Data, Rows, *Seeded, Seeds, Time)](
             int64_t Row) { return (*Marks)[Row] != 0; };
}

} // namespace gnnc
