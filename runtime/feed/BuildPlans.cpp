#include "runtime/feed/BuildPlans.h"

#include "runtime/data/Shards.h"
#include "runtime/feed/Requirements.h"
#include "runtime/feed/Runner.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc {

using plan::BuildKind;

BuildHints BuildPlans::hints(size_t MemoryLimit) {
  return {[this](MapId Map) { return largestGroup(Map).Rows; },
          [this](SetId Set, int32_t Id) { return nameRow(Program, Set, Id); },
          MemoryLimit};
}

// Where the groups are no graphs of nodes, all rows are a bound.
BuildPlans::Largest BuildPlans::largestGroup(MapId Id) {
  if (auto Known = Groups.find(Id); Known != Groups.end())
    return Known->second;
  const plan::Plan &Plan = Program.plan();
  const plan::Map &Map = Plan.Maps[Id];
  if (Map.Kind != plan::MapKind::Graph)
    return Groups[Id] = {Whole.rows(Program.program(), Map.From)};
  const data::Dataset &Data = Program.dataset();
  const data::Table &Graphs = Data.Tables[rootTable(Plan, Map.To)];
  std::vector<int64_t> Sizes(Graphs.Rows + 1);
  for (int32_t Graph : asRows(Data.Tables[rootTable(Plan, Map.From)].Graphs))
    ++Sizes[Graph];
  auto Most = std::ranges::max_element(Sizes);
  return Groups[Id] = {
             *Most, *Most == 0
                        ? 0
                        : data::globalRow(Graphs, static_cast<int32_t>(
                                                      Most - Sizes.begin()))};
}

void BuildPlans::check() {
  // A pair's number is known by its low 32 bits.
  constexpr int64_t MostPaired = 1 << 16;
  const plan::Plan &Plan = Program.plan();
  for (const plan::Step &Step : Program.program().Steps) {
    if (Step.Kind != plan::StepKind::Build && Step.Kind != plan::StepKind::Rank)
      continue;
    const std::string What =
        (Step.Places.empty() ? "" : Step.Places.front() + ": ") +
        (Step.Kind == plan::StepKind::Rank ? "`rank`"
                                           : Plan.Sets[Step.Set].Name);
    if (Program.halos())
      throw Error(What +
                  " needs whole graphs, and a part has only some of "
                  "this one; use the store that the parts were cut from");
    if (Step.Kind == plan::StepKind::Rank || !Plan.Sets[Step.Set].Recipe.Groups)
      continue;
    const plan::SetRecipe &Recipe = Plan.Sets[Step.Set].Recipe;
    const plan::Map &Map = Plan.Maps[Recipe.Groups];
    const bool InGraphs = Plan.Sets[Map.To].Kind == plan::SetKind::Table;
    if (!InGraphs && Program.divides(Map.From) &&
        Program.peers().Self.Size > 1 &&
        (Program.program().Role != plan::Role::Predict ||
         Program.dataset().Part))
      throw Error(What + " joins the graphs of a step, and each rank has only "
                         "some of those; use one rank");
    if (builtSetOf(Plan, Map.From))
      continue;
    Largest Group = largestGroup(Recipe.Groups);
    if (!InGraphs)
      Group.Rows = Program.capacity().Rows[Map.From];
    if (Recipe.Kind == BuildKind::Complete && Group.Rows > MostPaired)
      throw Error(fmt::format(
          "{} would join {} rows{} in {} pairs, and the limit is {} rows; use "
          "`knn`, `radius`, or sums with `over =` as linear attention does",
          What, Group.Rows,
          InGraphs ? nameRow(Program, Map.To, Group.Graph) : "",
          Group.Rows * Group.Rows, MostPaired));
  }
}

double BuildPlans::measureDegree(const BuiltSets &Built,
                                 const plan::Step &Step) {
  const plan::Plan &Plan = Program.plan();
  const plan::Program &Own = Program.program();
  const plan::IndexReads &Reads = Step.Reads;
  PerBuffer<Address> Addresses(Own.Buffers.size());
  for (BufferId Id : {Reads.Values, Reads.Cells, Reads.Owners, Reads.Order,
                      Reads.Offsets, Reads.Ids})
    if (Id)
      Addresses[Id] = toAddress(Whole.onHost(Own, Id));
  const plan::Map &Map = Plan.Maps[Plan.Sets[Step.Set].Recipe.Groups];
  Sizes All(Plan);
  for (SetId Set : {Map.From, Map.To})
    All.Rows[Set] = Whole.rows(Own, Set);
  HostIndexer Ops(std::bind_front(&Device::spreadOnHost, &Program.device()));
  const SearchOutcome Found =
      estimateWithinRadius(Ops,
                           BuildStep(Plan, Own, Step, Ops, All, Addresses,
                                     Built.largestGroup(Step, All))
                               .points(),
                           Step.Reach);
  // An estimate near the limit is left to the search itself.
  const bool IsOneStep =
      !Program.divides(Map.From) && Found.Edges > 2 * int64_t{INT32_MAX};
  Built.admit(Step, Found, IsOneStep ? INT32_MAX : INT64_MAX,
              Reads.Ids ? RowSpan(pointerTo<int32_t>(Addresses[Reads.Ids]),
                                  All.Rows[Map.To])
                        : RowSpan());
  return static_cast<double>(Found.Edges) /
         static_cast<double>(std::max<int64_t>(All.Rows[Map.From], 1));
}

int64_t BuildPlans::expectedEdges(const BuiltSets &Built,
                                  const plan::Step &Step,
                                  const Sizes &Capacity) {
  constexpr double AssumedDegree = 32;
  const plan::Plan &Plan = Program.plan();
  const plan::SetRecipe &Recipe = Plan.Sets[Step.Set].Recipe;
  const auto Rows = static_cast<double>(Capacity.Rows[Recipe.Destinations]);
  const auto IsData = [&](BufferId Id) {
    return !Id || Program.program().Buffers[Id].Kind == plan::BufferKind::Field;
  };
  double Degree = 0;
  if (Recipe.Kind == BuildKind::Turns) {
    const SetId Nodes =
        Plan.Maps[Program.program().Buffers[Step.Reads.Owners].Map].To;
    Degree =
        Rows / static_cast<double>(std::max<int64_t>(Capacity.Rows[Nodes], 1));
  } else if (IsData(Step.Reads.Values) && IsData(Step.Reads.Cells) &&
             (Plan.Maps[Recipe.Groups].Kind == plan::MapKind::Graph ||
              !Program.divides(Recipe.Destinations))) {
    if (!Degrees.contains(Step.Set))
      Degrees[Step.Set] = measureDegree(Built, Step);
    Degree = Degrees[Step.Set];
  } else {
    Degree =
        Step.Reads.Cells
            ? AssumedDegree
            : std::min(AssumedDegree,
                       static_cast<double>(Built.largestGroup(Step, Capacity)));
  }
  return std::llround(Rows * Degree);
}

} // namespace gnnc
