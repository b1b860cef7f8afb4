#include "codegen/plan/steps/Steps.h"
#include "runtime/abi/SetInfo.h"

#include <algorithm>
#include <map>
#include <set>

namespace gnnc::codegen {
namespace {

using plan::BufferKind;
using plan::IndexKind;
using plan::MapKind;

void listSizes(const plan::Plan &Plan, plan::Program &Program) {
  std::set<SetId> Sets;
  std::set<int> Lists;
  auto AddExtent = [&](int Extent) {
    if (Extent != plan::None)
      Sets.insert(Plan.Extents[Extent].Sets.begin(),
                  Plan.Extents[Extent].Sets.end());
  };
  for (const plan::Buffer &Buffer : Program.Buffers) {
    Sets.insert({Buffer.Set, rowSetOf(Plan, Buffer)});
    // With the sampled sets that a composed map passes through.
    for (MapId Map = Buffer.Kind == BufferKind::Degree ? MapId() : Buffer.Map;
         Map;) {
      Sets.insert(Plan.Maps[Map].From);
      Map = Plan.Maps[Map].Second;
      if (Map && Plan.Sets[Plan.Maps[Map].From].Kind != plan::SetKind::Sampled)
        break;
    }
    if (Buffer.List != plan::None) {
      Lists.insert(Buffer.List);
      Sets.insert(Plan.Maps[Plan.Lists[Buffer.List].Map].To);
    }
    AddExtent(Buffer.Extent);
  }
  for (const plan::Step &Step : Program.Steps) {
    Sets.insert(Step.Set);
    for (const plan::Work &Each : Step.Arithmetic)
      Sets.insert(Each.Set);
    AddExtent(Step.Tasks);
  }
  for (const plan::Result &Result : Program.Results)
    Sets.insert(Result.Set);
  Sets.erase(plan::None);
  Program.Sets.assign(Sets.begin(), Sets.end());
  Program.Lists.assign(Lists.begin(), Lists.end());
}

class IndexPlanner {
public:
  IndexPlanner(plan::Plan &Plan, plan::Program &Program)
      : Plan(Plan), Program(Program) {
    for (BufferId Id : Program.Buffers.ids())
      if (const plan::Buffer &Each = Program.Buffers[Id];
          Each.Kind == BufferKind::Index || Each.Kind == BufferKind::Offsets)
        Known[{Each.Kind, Each.Map, Each.Order}] = Id;
    for (plan::Step &Step : Program.Steps)
      if (Step.Reads.Owners)
        addReads(Step);
  }

  /// The index of one end of a built set.
  BufferId ofEnds(SetId Set, MapKind End) {
    const plan::SetRecipe Recipe = Plan.Sets[Set].Recipe;
    bool AtSource = End == MapKind::Source;
    return declare(BufferKind::Index,
                   mapOf(End, Set,
                         AtSource ? Recipe.Sources : Recipe.Destinations,
                         AtSource ? "src" : "dst"));
  }

  void run() {
    for (BufferId Id : Program.Buffers.ids())
      if (isInput(Program.Buffers[Id]))
        Program.Inputs.push_back(Id);
    for (BufferId Id : Program.Inputs)
      planSteps(Id);
    for (SetId Set : Program.Sets)
      planRows(Set);
    for (BufferId Id : Program.Buffers.ids())
      addWholeRows(Id);
  }

private:
  void addReads(plan::Step &Step) {
    plan::IndexReads &Reads = Step.Reads;
    const MapId Groups = Program.Buffers[Reads.Owners].Map;
    const plan::Map Map = Plan.Maps[Groups];
    Reads.Offsets = declare(BufferKind::Offsets, Groups);
    if (Step.Kind == plan::StepKind::Rank) {
      // Rows are stored by destination, which is not the order of the input.
      if (!isSorted(Map) && !builtSetOf(Plan, Map.From))
        Reads.Ids = idsOf(Map.From);
    } else if (const plan::SetRecipe Recipe = Plan.Sets[Step.Set].Recipe;
               Recipe.Groups) {
      Reads.Order =
          declare(BufferKind::Index,
                  mapOf(MapKind::Identity, Map.From, Map.From, "identity"),
                  isSorted(Map) ? MapId() : Groups);
      if (Reads.Cells && Program.Buffers[Reads.Cells].Set)
        Reads.Ids = idsOf(Map.To);
    } else {
      SetId Nodes =
          Recipe.Kind == plan::BuildKind::Turns ? Map.To : Recipe.Sources;
      Reads.Sources = declare(BufferKind::Index,
                              mapOf(MapKind::Source, Map.From, Nodes, "src"));
    }
  }

  BufferId idsOf(SetId Set) {
    return declare(BufferKind::Index,
                   mapOf(MapKind::GlobalId, Set, Set, "global_id"));
  }

  void planIds(BufferId Id, SetId Set) {
    const plan::SetRecipe Recipe = Plan.Sets[Set].Recipe;
    bool IsDerived = Recipe.From && Recipe.Kind != plan::BuildKind::Turns;
    std::vector<BufferId> Reads{
        idsOf(IsDerived ? Recipe.From : Recipe.Sources),
        IsDerived ? declare(BufferKind::Index,
                            mapOf(MapKind::Origin, Set, Recipe.From, "origin"))
                  : ofEnds(Set, MapKind::Source),
        idsOf(Recipe.Destinations), ofEnds(Set, MapKind::Destination)};
    if (std::ranges::any_of(Program.Steps, [&](const plan::Step &Step) {
          return Step.Set == Set && Step.Reads.Cells;
        }))
      Reads.push_back(Program.Buffers.add(
          {.Kind = BufferKind::Images, .Set = Set, .Width = 3}));
    for (BufferId Read : Reads)
      planSteps(Read);
    add(IndexKind::Hash, std::move(Reads), {Id});
  }

  /// Adds it if the plan lacks it.
  MapId mapOf(MapKind Kind, SetId From, SetId To, const char *Name) {
    for (MapId Id : Plan.Maps.ids())
      if (const plan::Map &Each = Plan.Maps[Id];
          Each.Kind == Kind && Each.From == From && Each.To == To)
        return Id;
    return Plan.Maps.add({Plan.Sets[From].Name + "." + Name, Kind, From, To});
  }

  BufferId declare(BufferKind Kind, MapId Map, MapId Order = {}) {
    BufferId &Id = Known[{Kind, Map, Order}];
    if (Id)
      return Id;
    const plan::Map &Described = Plan.Maps[Map];
    bool IsIndex = Kind == BufferKind::Index;
    return Id = Program.Buffers.add(
               {.Kind = Kind,
                .Name = Described.Name,
                .Type =
                    IsIndex ? plan::ElementType::I32 : plan::ElementType::I64,
                .Set = IsIndex ? Described.From : Described.To,
                .Map = Map,
                .Order = Order});
  }

  BufferId values(MapId Map, MapId Order = {}) {
    return planSteps(declare(BufferKind::Index, Map, Order));
  }
  BufferId offsets(MapId Map) {
    return planSteps(declare(BufferKind::Offsets, Map));
  }
  BufferId order(MapId Map) {
    SetId From = Plan.Maps[Map].From;
    return values(mapOf(MapKind::Identity, From, From, "identity"), Map);
  }

  void add(IndexKind Kind, std::vector<BufferId> Reads,
           std::vector<BufferId> Writes) {
    for (BufferId Id : Writes)
      Program.Buffers[Id].BuiltBy = static_cast<int>(Program.IndexSteps.size());
    Program.IndexSteps.push_back({Kind, std::move(Reads), std::move(Writes)});
  }

  /// Only the rows of combinations are decided by a step.
  void planRows(SetId Set) {
    if (!Set || !Plan.Sets[Set].First || !Combined.insert(Set).second)
      return;
    const plan::Set &Described = Plan.Sets[Set];
    auto Result = [&](MapKind Kind, SetId From, SetId To, const char *Name) {
      return declare(BufferKind::Index, mapOf(Kind, From, To, Name));
    };
    add(IndexKind::Unique,
        {values(Described.First), values(Described.Second),
         order(Described.First)},
        {Result(MapKind::CombinationOf, combinedSetOf(Plan, Set), Set,
                "combination"),
         Result(MapKind::CombinationFirst, Set, Plan.Maps[Described.First].To,
                "first"),
         Result(MapKind::CombinationSecond, Set, Plan.Maps[Described.Second].To,
                "second")});
  }

  BufferId planSteps(BufferId Id) {
    // Copies, since both lists grow.
    const plan::Buffer Wanted = Program.Buffers[Id];
    if (!Wanted.Map || !Planned.insert(Id).second)
      return Id;
    const plan::Map Map = Plan.Maps[Wanted.Map];
    planRows(Map.From);
    planRows(Map.To);
    if (Wanted.Kind == BufferKind::Index)
      planIndex(Id, Wanted, Map);
    else if (Wanted.Kind == BufferKind::Offsets)
      add(IndexKind::Scan, {values(Wanted.Map)}, {Id});
    else if (Wanted.Kind == BufferKind::WorkList)
      add(IndexKind::Cut, {offsets(Wanted.Map)}, {Id});
    else if (Wanted.Kind == BufferKind::Count ||
             !isMadeOf(Plan, Map.From, plan::SetKind::Sampled))
      add(IndexKind::Sizes, {offsets(Wanted.Map)}, {Id});
    return Id;
  }

  // A map that leaves a sample goes through rows that only the sampler has.
  void planIndex(BufferId Id, const plan::Buffer &Wanted,
                 const plan::Map &Map) {
    if (Wanted.Order && Map.Kind == MapKind::Identity)
      add(IndexKind::Sort, {values(Wanted.Order), offsets(Wanted.Order)}, {Id});
    else if (Wanted.Order)
      add(IndexKind::Compose, {values(Wanted.Map), order(Wanted.Order)}, {Id});
    else if (Map.Kind == MapKind::Identity || Map.Kind == MapKind::Prefix ||
             (Map.Kind == MapKind::GlobalId && Plan.Sets[Map.From].First))
      add(IndexKind::Enumerate, {}, {Id});
    else if (Map.Kind == MapKind::All)
      add(IndexKind::Zeros, {}, {Id});
    else if (Map.Kind == MapKind::GlobalId && builtSetOf(Plan, Map.From))
      planIds(Id, Map.From);
    else if (Map.Kind == MapKind::Compose &&
             Plan.Maps[Map.First].Kind != MapKind::Whole)
      add(IndexKind::Compose, {values(Map.Second), values(Map.First)}, {Id});
  }

  void addWholeRows(BufferId Id) {
    BufferKind Kind = Program.Buffers[Id].Kind;
    SetId Set = Program.Buffers[Id].Set;
    if ((Kind != BufferKind::Parameter && Kind != BufferKind::Gradient) ||
        !isMadeOf(Plan, Set, plan::SetKind::Sampled))
      return;
    BufferId Rows =
        values(mapOf(MapKind::Whole, Set, Plan.Sets[Set].Base, "whole"));
    Program.Buffers[Id].WholeRows = Rows;
    if (std::ranges::count(Program.Inputs, Rows) == 0)
      Program.Inputs.push_back(Rows);
  }

  plan::Plan &Plan;
  plan::Program &Program;
  std::map<std::tuple<BufferKind, MapId, MapId>, BufferId> Known;
  std::set<BufferId> Planned;
  std::set<SetId> Combined;
};

/// Whether a layer's caller has the buffer, with its rows in another order.
bool isReordered(const plan::Plan &Plan, const plan::Program &Program,
                 BufferId Id) {
  const plan::Buffer &Buffer = Program.Buffers[Id];
  return Buffer.Set && isEdgeSet(Plan, Buffer.Set) &&
         (Buffer.Kind == BufferKind::Field || Buffer.Kind == BufferKind::Seed ||
          Buffer.Kind == BufferKind::InputGradient ||
          std::ranges::count(Program.Results, Id, &plan::Result::Buffer) > 0);
}

void addLabels(const plan::Plan &Plan, plan::Program &Program,
               IndexPlanner &Indexes) {
  std::map<std::pair<BufferKind, SetId>, BufferId> Known;
  auto Labels = [&](BufferKind Kind, SetId Set) {
    BufferId &Id = Known[{Kind, Set}];
    return Id ? Id
              : Id = Program.Buffers.add({.Kind = Kind,
                                          .Name = Plan.Sets[Set].Name,
                                          .Type = plan::ElementType::I32,
                                          .Set = Set});
  };
  const bool IsLayer = Program.Role == plan::Role::Forward ||
                       Program.Role == plan::Role::Backward;
  for (plan::Result &Each : Program.Results)
    if (builtSetOf(Plan, Each.Set))
      for (auto [End, Nodes] :
           {std::pair(MapKind::Source, Plan.Sets[Each.Set].Recipe.Sources),
            std::pair(MapKind::Destination,
                      Plan.Sets[Each.Set].Recipe.Destinations)})
        Each.Ends.insert(Each.Ends.end(), {Indexes.ofEnds(Each.Set, End),
                                           Labels(BufferKind::RowIds, Nodes)});
    else if (Each.Set && !IsLayer)
      Each.Labels =
          Labels(Each.Kind == plan::ResultKind::Output ? BufferKind::RowIds
                                                       : BufferKind::Splits,
                 Each.Set);
  for (plan::Requirement &Each : Program.Requirements)
    if (Each.Set &&
        Plan.Sets[wholeSetOf(Plan, Each.Set)].Kind == plan::SetKind::Table)
      Each.Labels = Labels(BufferKind::RowIds, Each.Set);
  for (BufferId Id : Program.Buffers.ids())
    if (const SetId Set = Program.Buffers[Id].Set;
        IsLayer && isReordered(Plan, Program, Id)) {
      const BufferId Order = Labels(BufferKind::RowIds, Set);
      Program.Buffers[Id].WholeRows = Order;
    }
}

} // namespace

void addIndexSteps(plan::Plan &Plan, plan::Program &Program) {
  IndexPlanner Indexes(Plan, Program);
  // It runs on a caller's own rows, which that needs no help to know.
  if (Program.Role != plan::Role::Products)
    addLabels(Plan, Program, Indexes);
  listSizes(Plan, Program);
  Indexes.run();
}

} // namespace gnnc::codegen
