#include "runtime/graph/TimeInputs.h"

#include "runtime/data/Times.h"
#include "runtime/graph/SetInfo.h"

#include <chrono>

namespace gnnc {
namespace {

using plan::TimeFunction;
using plan::TimePlace;

/// The times of an operand, and the way to them from the rows of a set.
struct TimeColumn {
  int64_t operator[](int32_t Row) const {
    for (RowSpan Step : Steps)
      if ((Row = Step[Row]) < 0)
        return data::NoTime;
    return Times[Row];
  }

  std::span<const int64_t> Times;
  std::vector<RowSpan> Steps;
};

/// See plan::TimeOperand::Depth.
int derivationDepth(const plan::Plan &Plan, int Edges) {
  int Base = Plan.Sets[Edges].Base;
  return Base == plan::None || !isEdgeSet(Plan, Base)
             ? 0
             : 1 + derivationDepth(Plan, Base);
}

/// An operand that belongs to the edge that a scored link was made from.
TimeColumn timesOfOriginals(Structure &Graph, int Set,
                            const plan::TimeOperand &Operand) {
  const data::Table &Edges = Graph.tableOf(Set);
  if (Operand.Place == TimePlace::Own)
    return {Edges.field(Operand.Field).Times->span(), {Graph.tableRows(Set)}};
  bool AtSource = Operand.Place == TimePlace::Source;
  const data::Table &Nodes =
      Graph.dataset()
          .Tables[AtSource ? Edges.SourceTable : Edges.DestinationTable];
  return {Nodes.field(Operand.Field).Times->span(),
          {Graph.tableRows(Set),
           asRows(AtSource ? Edges.Sources : Edges.Destinations)}};
}

TimeColumn timeColumnOf(Structure &Graph, int Set,
                        const plan::TimeOperand &Operand) {
  const plan::Plan &Plan = Graph.plan();
  if (!isEdgeSet(Plan, Set))
    return {Graph.tableOf(Set).field(Operand.Field).Times->span(),
            {Graph.tableRows(Set)}};
  int Edges = wholeSetOf(Plan, Set), Table = rootTable(Plan, Set);
  if (Plan.Sets[Edges].Kind == plan::SetKind::Links && Operand.Depth == 0)
    return timesOfOriginals(Graph, Set, Operand);
  std::vector<RowSpan> Steps{Graph.listPlaces(Set)};
  for (; derivationDepth(Plan, Edges) > Operand.Depth;
       Edges = Plan.Sets[Edges].Base)
    Steps.push_back(Graph.listedEdges(Edges).Origins);
  if (Operand.Place != TimePlace::Own) {
    bool AtSource = Operand.Place == TimePlace::Source;
    const EdgeList &List = Graph.listedEdges(Edges);
    Steps.push_back(AtSource ? List.Sources : List.Destinations);
    Table = AtSource ? sourceTable(Plan, Set) : destinationTable(Plan, Set);
  }
  if (!Graph.selection().isWhole(Table))
    Steps.push_back(Graph.selection().ids(Table));
  return {Graph.dataset().Tables[Table].field(Operand.Field).Times->span(),
          std::move(Steps)};
}

/// The distance of two times may need all 64 bits, and is rounded only once.
float timeBetween(int64_t From, int64_t To, bool Dates) {
  constexpr double MicrosecondsInSecond = 1e6;
  if (To < From)
    return -timeBetween(To, From, Dates);
  uint64_t Distance = static_cast<uint64_t>(To) - static_cast<uint64_t>(From);
  return Dates ? static_cast<float>(static_cast<double>(Distance) /
                                    MicrosecondsInSecond)
               : static_cast<float>(Distance);
}

int64_t calendarPart(TimeFunction Part, int64_t Microseconds) {
  namespace chrono = std::chrono;
  auto Hours = chrono::floor<chrono::hours>(chrono::microseconds(Microseconds));
  auto Days = chrono::floor<chrono::days>(Hours);
  chrono::year_month_day Date{chrono::sys_days(Days)};
  switch (Part) {
  case TimeFunction::Year:
    return static_cast<int>(Date.year());
  case TimeFunction::Month:
    return static_cast<unsigned>(Date.month());
  case TimeFunction::Day:
    return static_cast<unsigned>(Date.day());
  case TimeFunction::Weekday:
    return chrono::weekday(chrono::sys_days(Days)).iso_encoding() - 1;
  default:
    return (Hours - Days).count();
  }
}

bool timesCompare(TimeFunction How, int64_t A, int64_t B) {
  switch (How) {
  case TimeFunction::Less:
    return A < B;
  case TimeFunction::LessOrEqual:
    return A <= B;
  case TimeFunction::Greater:
    return A > B;
  case TimeFunction::GreaterOrEqual:
    return A >= B;
  default:
    return (A == B) == (How == TimeFunction::Equal);
  }
}

/// An age is the seed's time `A` minus `B`. A calendar part's two are one.
float applyToTimes(TimeFunction Function, int64_t A, int64_t B, bool Dates) {
  if (A == data::NoTime || B == data::NoTime)
    return 0;
  if (Function == TimeFunction::Age || Function == TimeFunction::Minus)
    return timeBetween(B, A, Dates);
  if (plan::isCalendarPart(Function))
    return static_cast<float>(calendarPart(Function, A));
  return timesCompare(Function, A, B) ? 1 : 0;
}

} // namespace

std::optional<TimeInput> asTimeInput(const plan::Buffer &Buffer) {
  if (Buffer.Kind == plan::BufferKind::Field)
    if (auto Value = plan::timeValueNamed(Buffer.Name))
      return TimeInput{std::move(*Value), Buffer.Set};
  return std::nullopt;
}

std::vector<TimeInput> timeInputsOf(const plan::Plan &Plan) {
  std::vector<TimeInput> Found;
  for (const plan::Program &Program : Plan.OnCpu)
    if (Program.Mode == plan::Mode::Whole)
      for (const plan::Buffer &Buffer : Program.Buffers)
        if (std::optional<TimeInput> Input = asTimeInput(Buffer))
          Found.push_back(std::move(*Input));
  return Found;
}

bool readsAges(const plan::Plan &Plan) {
  return std::ranges::any_of(timeInputsOf(Plan), [](const TimeInput &Input) {
    return Input.Value.Function == TimeFunction::Age;
  });
}

int64_t presentTime(const plan::Plan &Plan, const data::Dataset &Data,
                    std::string_view Time) {
  int64_t Latest = data::Always;
  for (int Table : reachedTables(Plan))
    for (int64_t Each : data::timesOf(Data.Tables[Table], Time))
      Latest = std::max(Latest, Each);
  return Latest < data::Now ? Latest + 1 : data::Now;
}

void prepareTimeInput(Structure &Graph, const TimeInput &Input) {
  for (const plan::TimeOperand &Operand : Input.Value.Operands)
    timeColumnOf(Graph, Input.Set, Operand);
  if (Input.Value.Function == TimeFunction::Age)
    Graph.seedTimes(Input.Set);
}

void writeTimeInput(Structure &Graph, const TimeInput &Input, float *To) {
  const auto &[Function, Operands] = Input.Value;
  TimeColumn First = Function == TimeFunction::Age
                         ? TimeColumn{Graph.seedTimes(Input.Set), {}}
                         : timeColumnOf(Graph, Input.Set, Operands.front());
  TimeColumn Last = timeColumnOf(Graph, Input.Set, Operands.back());
  bool Dates = data::holdsDates(Graph.dataset());
  int64_t Rows = Graph.rows(Input.Set);
  for (int32_t Row = 0; Row < Rows; ++Row)
    To[Row] = applyToTimes(Function, First[Row], Last[Row], Dates);
}

} // namespace gnnc
