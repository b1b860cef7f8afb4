// A sampled program names its hops. In a program for whole sets they are found
// by going back from the outputs: each step that walks edges adds one.

#include "runtime/infer/serve/Reach.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/feed/structure/PackedGraphs.h"

namespace gnnc::serve {
namespace {

using plan::BufferKind;
using plan::MapKind;
using plan::SetKind;

constexpr const char *DrawsRandomly =
    "it draws random numbers, which follow from each row's place";
constexpr const char *SumsOverSet = "a value combines all rows of a set";
constexpr const char *BuildsEdges =
    "it builds or ranks edges, and not within each graph of a graph set";

bool isEnd(const plan::Map &Map) {
  return Map.Kind == MapKind::Source || Map.Kind == MapKind::Destination;
}

/// Whether a set's rows follow from the data's.
bool holdsRows(const plan::Plan &Plan, SetId Set) {
  return Set && Plan.Sets[Set].Kind != SetKind::Range;
}

/// The walks that give each node its edges in a whole set.
std::vector<Walk> walksOf(const plan::Plan &Plan, CountedEnd At, WalkUse Use) {
  const auto [Set, AtSource] = At;
  const int Table = rootTable(Plan, Set);
  // A node's graph is always reached with it.
  if (Plan.Sets[Set].Kind == SetKind::Members && AtSource)
    return {};
  for (SetId Each = Set; Each; Each = Plan.Sets[Each].Base)
    if (Plan.Sets[Each].Kind == SetKind::Undirected)
      return {{Table, false, Use}, {Table, true, Use}};
  return {{Table, AtSource, Use}};
}

/// Collects what one program needs.
class Tracer {
public:
  Tracer(const plan::Plan &Plan, const plan::Program &Program)
      : Plan(Plan), Program(Program), Levels(Program.Buffers.size(), -1) {}

  void traceSample();
  /// Goes back from these buffers of a program for whole sets.
  void traceBack(std::span<const BufferId> Needed);
  /// Adds the walks for degrees that no other walk gives.
  void addDegrees(bool Timed, std::set<CountedEnd> &Stored);
  bool crossesRows() const {
    return !Walks.empty() || !Counted.empty() || NeedsGraphs;
  }

  Hops Walks;
  std::string NeedsAll;
  /// Whether a step looks at all the rows of a graph.
  bool NeedsGraphs = false;

private:
  void add(size_t Hop, const Walk &Next) {
    Walks.resize(std::max(Walks.size(), Hop + 1));
    Walks[Hop].insert(Next);
  }
  void add(size_t Hop, CountedEnd At, WalkUse Use) {
    for (const Walk &Each : walksOf(Plan, At, Use))
      add(Hop, Each);
  }
  bool isHeld(size_t Hop, Walk Wanted) const;
  bool addGroups(int Hop, const plan::Map &Map, WalkUse Use);
  void traceStep(const plan::Step &Step);
  void traceInput(const plan::Buffer &Input, int Hop);

  const plan::Plan &Plan;
  const plan::Program &Program;
  /// The furthest hop at which each buffer is needed, or -1. An edge is at the
  /// hop that has both its ends.
  PerBuffer<int> Levels;
  std::vector<std::pair<int, CountedEnd>> Counted;
};

void Tracer::traceSample() {
  for (const SetId Used : Program.Sets) {
    const SetId Set = combinedSetOf(Plan, Used);
    if (const plan::Set &Block = Plan.Sets[Set];
        Block.Kind == SetKind::Sampled && Block.Hop >= 0 &&
        isEdgeSet(Plan, Set))
      add(Block.Hop, {Block.Base, Block.Reversed}, WalkUse::Follow);
  }
  for (const plan::Buffer &Each : Program.Buffers)
    if (Each.Kind == BufferKind::RandomKey)
      NeedsAll = DrawsRandomly;
    else if (const auto At = countedEndOf(Plan, Each))
      Counted.emplace_back(Plan.Sets[Plan.Maps[Each.Map].From].Hop, *At);
}

/// Asks for the whole groups of a map, and says whether their rows have ends
/// at the next hop.
bool Tracer::addGroups(int Hop, const plan::Map &Map, WalkUse Use) {
  if (isMadeOf(Plan, Map.From, SetKind::Links) || !holdsRows(Plan, Map.From))
    return false;
  if (builtSetOf(Plan, Map.From) || Map.Kind == MapKind::Graph) {
    NeedsGraphs = true;
    return false;
  }
  if (isEnd(Map)) {
    add(Hop, {Map.From, Map.Kind == MapKind::Source}, Use);
    return true;
  }
  // Such a walk only brings together the rows that read the same weights.
  if (!holdsRows(Plan, Map.To) && Map.Kind != MapKind::All &&
      Use == WalkUse::Follow)
    return false;
  // The rows of a combination, and those combinations, belong to one node.
  const bool AreEdges = Map.Kind == MapKind::CombinationOf;
  const plan::Set &Both = Plan.Sets[AreEdges ? Map.To : Map.From];
  if (Both.Kind == SetKind::Combinations && holdsRows(Plan, Map.To))
    for (const auto &[End, Other] : {std::pair(Both.First, Both.Second),
                                     std::pair(Both.Second, Both.First)})
      if (isEnd(Plan.Maps[End]) && !holdsRows(Plan, Plan.Maps[Other].To))
        return addGroups(Hop, Plan.Maps[End], AreEdges ? Use : WalkUse::Hold) &&
               AreEdges;
  NeedsAll = SumsOverSet;
  return false;
}

void Tracer::traceInput(const plan::Buffer &Input, int Hop) {
  if (Input.Kind == BufferKind::RandomKey)
    NeedsAll = DrawsRandomly;
  if (const auto At = countedEndOf(Plan, Input))
    Counted.emplace_back(Hop, *At);
  else if (Input.Kind == BufferKind::Count || Input.Kind == BufferKind::Degree)
    addGroups(Hop, Plan.Maps[Input.Map], WalkUse::Hold);
}

void Tracer::traceStep(const plan::Step &Step) {
  const std::span<const BufferId> All = Step.Buffers;
  const bool HasRows = std::ranges::any_of(All, [&](BufferId Id) {
    return holdsRows(Plan, domainOf(Plan, Program.Buffers[Id]));
  });
  int Hop = -1;
  for (const BufferId Id : All.subspan(Step.Inputs)) {
    Hop = std::max(Hop, Levels[Id]);
    if (Levels[Id] >= 0 && HasRows && Step.Kind != plan::StepKind::Build &&
        !holdsRows(Plan, Program.Buffers[Id].Set))
      NeedsAll = SumsOverSet;
  }
  // Whatever is made from a built set needs the step that builds it.
  if (Step.Kind == plan::StepKind::Build && NeedsGraphs)
    Hop = std::max(Hop, 0);
  if (Hop < 0)
    return;
  if (Step.Reads.Owners) {
    NeedsGraphs = true;
    const MapId Owners = Program.Buffers[Step.Reads.Owners].Map;
    if (!holdsRows(Plan, Plan.Maps[Owners].To))
      NeedsAll = BuildsEdges;
  }
  bool Crosses = false;
  for (const BufferId Id : All) {
    const plan::Buffer &Each = Program.Buffers[Id];
    NeedsGraphs |= static_cast<bool>(Each.SizedBy);
    const bool Groups =
        Each.Kind == BufferKind::Offsets || Each.Kind == BufferKind::WorkList;
    if (const MapId Walked = Groups ? Each.Map : Each.Order)
      Crosses |= addGroups(Hop, Plan.Maps[Walked], WalkUse::Follow);
  }
  for (const BufferId Id : All.first(Step.Inputs))
    Levels[Id] = std::max(Levels[Id], Hop + (Crosses ? 1 : 0));
}

void Tracer::traceBack(std::span<const BufferId> Needed) {
  for (const BufferId Id : Needed)
    Levels[Id] = 0;
  for (const plan::Step &Step : std::views::reverse(Program.Steps))
    if (Step.Kind != plan::StepKind::AllReduce)
      traceStep(Step);
  for (const BufferId Id : Program.Buffers.ids())
    if (Levels[Id] >= 0)
      traceInput(Program.Buffers[Id], Levels[Id]);
}

/// A later hop walks from the nodes of the earlier ones too.
bool Tracer::isHeld(size_t Hop, Walk Wanted) const {
  for (; Hop < Walks.size(); ++Hop)
    for (const WalkUse Use : {WalkUse::Follow, WalkUse::Hold})
      if (Walks[Hop].contains({Wanted.Table, Wanted.AtSource, Use}))
        return true;
  return false;
}

void Tracer::addDegrees(bool Timed, std::set<CountedEnd> &Stored) {
  for (const auto &[Hop, At] : Counted) {
    // Under a bound each seed sees a degree of its own.
    const bool IsKnown = !Timed && Plan.Sets[At.first].Kind != SetKind::Members;
    for (const Walk &Each :
         walksOf(Plan, At, IsKnown ? WalkUse::Count : WalkUse::Hold)) {
      if (isHeld(Hop, Each))
        continue;
      add(Hop, Each);
      if (IsKnown)
        Stored.insert(At);
    }
  }
}

/// The graph table in which the rows of a set lie with all that they can
/// reach, or None.
int closedGraphsOf(const plan::Plan &Plan, const data::Dataset &Data,
                   SetId Set) {
  const int Graphs = graphTableOf(Plan.Declared, rootTable(Plan, Set));
  return Graphs != plan::None && PackedGraphs::obstacle(Data, Graphs).empty()
             ? Graphs
             : plan::None;
}

Hops walksOfWholeGraphs(const data::Dataset &Data, int Graphs) {
  Hops Both(2);
  for (int Table = 0; Table < std::ssize(Data.Tables); ++Table) {
    if (Table == Graphs || !PackedGraphs::belongs(Data, Table, Graphs))
      continue;
    if (Data.Tables[Table].Kind == plan::TableKind::Edges)
      Both[1].insert({Table, false, WalkUse::Hold});
    else
      Both[0].insert({Table, false, WalkUse::Follow});
  }
  return Both;
}

void traceWholeSets(const plan::Plan &Plan, const data::Dataset &Data,
                    bool Timed, Reach &Found) {
  const plan::Program &Program = findProgram(Plan.OnCpu, Found.Role);
  std::vector<BufferId> Results, Witnesses;
  for (const std::string &Name : Found.Outputs)
    Results.push_back(plan::findNamed(Program.Results, Name)->Buffer);
  for (const plan::Requirement &Each : Program.Requirements)
    Witnesses.push_back(Each.Witness);
  Tracer Outputs(Plan, Program), Checks(Plan, Program);
  Outputs.traceBack(Results);
  Checks.traceBack(Witnesses);
  Found.NeedsAll =
      Outputs.NeedsAll.empty() ? Checks.NeedsAll : Outputs.NeedsAll;
  if (!Found.NeedsAll.empty())
    return;
  const int Graphs =
      Outputs.NeedsGraphs || Checks.crossesRows()
          ? closedGraphsOf(
                Plan, Data,
                plan::findNamed(Program.Results, Found.Outputs[0])->Set)
          : plan::None;
  Found.WholeGraphs = Graphs != plan::None;
  if (Found.WholeGraphs) {
    Found.Walks = walksOfWholeGraphs(Data, Graphs);
  } else if (Outputs.NeedsGraphs) {
    Found.NeedsAll = BuildsEdges;
  } else {
    Outputs.addDegrees(Timed, Found.Degrees);
    Found.Walks = std::move(Outputs.Walks);
    Found.ChecksRim = Checks.crossesRows();
  }
}

/// A graph's reference is a sum over all its nodes.
void addReferenceNodes(const plan::Model &Model, Hops &Walks) {
  std::set<Walk> Members;
  for (const plan::Table &Table : Model.Tables)
    for (const plan::Field &Field : Table.Fields)
      if (!Field.ReferenceNodes.empty())
        Members.insert(
            {findTable(Model, Field.ReferenceNodes), false, WalkUse::Hold});
  if (!Members.empty())
    Walks.push_back(std::move(Members));
}

} // namespace

std::optional<CountedEnd> countedEndOf(const plan::Plan &Plan,
                                       const plan::Buffer &Input) {
  if (Input.Kind != BufferKind::Count && Input.Kind != BufferKind::Degree)
    return std::nullopt;
  const plan::Map &Map = Plan.Maps[Input.Map];
  const plan::Set &Edges = Plan.Sets[Map.From];
  if (!isEnd(Map) || Edges.Kind == SetKind::Built ||
      Edges.Kind == SetKind::Links)
    return std::nullopt;
  if (Edges.Kind != SetKind::Sampled)
    return CountedEnd(Map.From, Map.Kind == MapKind::Source);
  // A block's count is of the edges that it has anyway.
  return Input.Kind == BufferKind::Degree
             ? std::optional(CountedEnd(Edges.Base, Edges.Reversed))
             : std::nullopt;
}

Reach findReach(const plan::Plan &Plan, const data::Dataset &Data,
                plan::Role Role, std::vector<std::string> Outputs, bool Timed) {
  Reach Found{.Role = Role, .Outputs = std::move(Outputs)};
  const plan::Program &Sampled =
      findProgram(Plan.OnCpu, Role, plan::Mode::Sampled);
  const auto IsSampled = [&](const std::string &Name) {
    return plan::findNamed(Sampled.Results, Name) != nullptr;
  };
  const SetId First =
      plan::findNamed(findProgram(Plan.OnCpu, Role).Results, Found.Outputs[0])
          ->Set;
  if (std::ranges::all_of(Found.Outputs, IsSampled)) {
    Found.Mode = plan::Mode::Sampled;
    Tracer Blocks(Plan, Sampled);
    Blocks.traceSample();
    Blocks.addDegrees(Timed, Found.Degrees);
    Found.Walks = std::move(Blocks.Walks);
    Found.NeedsAll = std::move(Blocks.NeedsAll);
  } else if (Timed && (Plan.Declared.Scored.Table.empty() ||
                       isMadeOf(Plan, First, SetKind::Links))) {
    Found.Refusal =
        "a time bound needs samples, and this model cannot be sampled, "
        "because " +
        (Plan.NotSampledBecause.empty()
             ? "an output is not on the first loss's set"
             : Plan.NotSampledBecause);
  } else {
    traceWholeSets(Plan, Data, Timed, Found);
  }
  addReferenceNodes(Plan.Declared, Found.Walks);
  return Found;
}

} // namespace gnnc::serve
