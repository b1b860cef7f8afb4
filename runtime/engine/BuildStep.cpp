#include "runtime/engine/BuildStep.h"

namespace gnnc {

using plan::BufferKind;
using plan::BuildKind;
using plan::MapKind;

BuildStep::BuildStep(const plan::Plan &Plan, const plan::Program &Program,
                     const plan::Step &Step, Indexer &Ops, Sizes &Within,
                     PerBuffer<Address> &Addresses, int64_t Largest)
    : Plan(Plan), Program(Program), Step(Step), Ops(Ops), Within(Within),
      Addresses(Addresses), Largest(Largest) {}

Count BuildStep::given(SetId Set) const {
  if (Plan.Sets[Set].Kind == plan::SetKind::Range)
    return {Plan.Sets[Set].Size};
  return {Within.Rows[Set],
          pointerTo<const int64_t>(Ops.isHost() ? 0 : Within.RowsInUse[Set])};
}

Count BuildStep::rows(SetId Set) {
  return Set == Step.Set ? Edges.Size : given(Set);
}

Groups BuildStep::groups() const {
  const plan::IndexReads &Reads = Step.Reads;
  const plan::Map &Map = Plan.Maps[Program.Buffers[Reads.Owners].Map];
  return {{read<int32_t>(Reads.Owners), read<int32_t>(Reads.Order),
           read<int64_t>(Reads.Offsets)},
          given(Map.From),
          given(Map.To),
          Largest};
}

Points BuildStep::points() const {
  const plan::IndexReads &Reads = Step.Reads;
  // A measurement has no addresses, but must know that there are cells.
  static constexpr float SomeCell = 0;
  const float *Cells = read<float>(Reads.Cells);
  return {groups(), read<float>(Reads.Values),
          Program.Buffers[Reads.Values].Width,
          Reads.Cells && !Cells ? &SomeCell : Cells,
          Reads.Cells && !Program.Buffers[Reads.Cells].Set};
}

BuiltEdges BuildStep::makeEdges(const EdgeRoom &Room) {
  const Groups In = groups();
  const BaseEdges From{{read<int32_t>(Step.Reads.Sources), In.Size},
                       In.Rows.Owners,
                       {In.Rows.Offsets, In.Number}};
  switch (recipe().Kind) {
  case BuildKind::Complete:
    return allPairs(Ops, In);
  case BuildKind::Radius:
    return withinRadius(Ops, points(), Step.Reach, Room);
  case BuildKind::Nearest:
    return nearestOf(Ops, points(), static_cast<int64_t>(Step.Reach));
  case BuildKind::Shuffle:
    return shuffleRows(Ops, In, read<float>(Step.Reads.Values));
  case BuildKind::Turns:
    return turnsOf(Ops, From, Room);
  case BuildKind::Keep:
    return keepEdges(Ops, From, read<float>(Step.Reads.Values));
  case BuildKind::Undirected:
  case BuildKind::WithoutLoops:
  case BuildKind::SelfLoops:
    break;
  }
  return deriveEdges(Ops, recipe().Kind, From);
}

std::optional<const void *> BuildStep::find(const plan::Buffer &Input, void *) {
  if (Input.SizedBy != Step.Set)
    return read<void>(BufferId(&Input - Program.Buffers.data()));
  if (Input.Kind == BufferKind::Images)
    return Edges.Images;
  if (!Input.Map || Input.Order || Plan.Maps[Input.Map].From != Step.Set)
    return std::nullopt;
  const MapKind Kind = Plan.Maps[Input.Map].Kind;
  const bool AtSource = Kind == MapKind::Source;
  if (Kind == MapKind::Origin && Input.Kind == BufferKind::Index)
    return Edges.Origins;
  if (!AtSource && Kind != MapKind::Destination)
    return std::nullopt;
  // The pairs look the same from both ends.
  const bool ArePairs = recipe().Kind == BuildKind::Complete;
  if (Input.Kind == BufferKind::Index)
    return ArePairs   ? endsOfPairs(Ops, groups(), Edges, AtSource)
           : AtSource ? Edges.Sources
                      : Edges.Destinations;
  if (Input.Kind == BufferKind::WorkList && ArePairs)
    return listPairs(Ops, groups());
  if (Input.Kind == BufferKind::Offsets && Edges.Offsets &&
      (ArePairs || !AtSource))
    return Edges.Offsets;
  return std::nullopt;
}

int64_t BuildStep::longestGroup(MapId Id) {
  const plan::Map &Map = Plan.Maps[Id];
  if (Map.From != Step.Set || Step.Reads.Cells || !recipe().Groups ||
      (Map.Kind != MapKind::Source && Map.Kind != MapKind::Destination))
    return INT64_MAX;
  // The list of the pairs is never cut.
  if (recipe().Kind == BuildKind::Complete ||
      recipe().Kind == BuildKind::Shuffle)
    return 1;
  return recipe().Kind == BuildKind::Nearest && Map.Kind == MapKind::Destination
             ? static_cast<int64_t>(Step.Reach)
             : Largest;
}

const SearchOutcome *BuildStep::run(const EdgeRoom &Room) {
  const auto Written = std::span(Step.Buffers).subspan(Step.Inputs);
  if (Step.Kind == plan::StepKind::Rank) {
    rankRows(Ops, groups(), read<float>(Step.Reads.Values),
             read<int32_t>(Step.Reads.Ids), read<float>(Written[0]));
    return nullptr;
  }
  Edges = makeEdges(Room);
  IndexBuilder Indexes(Plan, Ops, *this);
  auto Note = [&](SetId Set) {
    Count Rows = Indexes.rows(Program, Set);
    Within.Rows[Set] = Rows.Most;
    Within.RowsInUse[Set] = toAddress(Rows.InUse);
  };
  Note(Step.Set);
  for (const plan::IndexStep &Each : Program.IndexSteps)
    if (const plan::Buffer &Made = Program.Buffers[Each.Writes.back()];
        Each.Kind == plan::IndexKind::Unique && Made.SizedBy == Step.Set)
      Note(Made.Set);
  Indexes.buildAll(Program, Written, Addresses, Within);
  return Edges.Outcome;
}

} // namespace gnnc
