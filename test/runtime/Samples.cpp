#include "test/runtime/Samples.h"

#include "codegen/plan/steps/Steps.h"
#include "runtime/device/cpu/CpuDevice.h"
#include "runtime/support/Error.h"

#include <random>

namespace {
std::atomic<size_t> Allocations = 0;
} // namespace

void *operator new(size_t Bytes) {
  ++Allocations;
  if (void *Block = std::malloc(std::max<size_t>(Bytes, 1)))
    return Block;
  throw std::bad_alloc();
}
void operator delete(void *Block) noexcept { std::free(Block); }
void operator delete(void *Block, size_t) noexcept { std::free(Block); }

namespace gnnc::test {
namespace {

using plan::BufferKind;
using plan::ElementType;
using plan::MapKind;
using plan::None;
using plan::SetKind;
using plan::TableKind;

constexpr int KindCount = 3;

template <typename T> Array<T> arrayOf(const RowList &Values) {
  Array<T> Result(size_t{0});
  for (int32_t Value : Values)
    Result.append(static_cast<T>(Value));
  return Result;
}

data::Dataset randomGraphs(uint32_t Seed, int32_t Graphs) {
  std::mt19937 Random(Seed);
  auto Draw = [&](size_t Count, uint32_t Below) {
    RowList Values(Count);
    for (int32_t &Value : Values)
      Value = static_cast<int32_t>(Random() % Below);
    return Values;
  };
  RowList GraphOf, Sources, Destinations;
  for (int32_t Graph = 0; Graph < Graphs; ++Graph)
    GraphOf.insert(GraphOf.end(), Random() % 8, Graph);
  std::shuffle(GraphOf.begin(), GraphOf.end(), Random);
  for (int32_t From : Draw(GraphOf.size() * 2, GraphOf.size())) {
    int32_t To = 0;
    do
      To = Draw(1, GraphOf.size())[0];
    while (GraphOf[To] != GraphOf[From]);
    Sources.push_back(From);
    Destinations.push_back(To);
  }

  data::Dataset Data;
  Data.Tables = {{"mol", TableKind::Graphs, Graphs},
                 {"atom", TableKind::Nodes, std::ssize(GraphOf), MolTable},
                 {"bond", TableKind::Edges, std::ssize(Sources), -1, AtomTable,
                  AtomTable}};
  for (data::Table &Table : Data.Tables) {
    Table.Ids = data::Names::rowNumbers(Table.Rows);
    Table.Splits = arrayOf<data::Split>(Draw(Table.Rows, 4));
  }
  Data.Tables[AtomTable].Graphs = arrayOf<data::NodeId>(GraphOf);
  data::Table &Edges = Data.Tables[BondTable];
  Edges.Sources = arrayOf<data::NodeId>(Sources);
  Edges.Destinations = arrayOf<data::NodeId>(Destinations);
  Edges.Fields = {{"kind", plan::FieldKind::Category},
                  {"w", plan::FieldKind::Float, 2}};
  Edges.Fields[0].Categories = arrayOf<int32_t>(Draw(Edges.Rows, KindCount));
  Edges.Fields[1].Floats = arrayOf<float>(Draw(Edges.Rows * 2, 100));
  return Data;
}

void addMaps(Sample &To) {
  plan::Plan &Plan = To.Plan;
  auto Add = [&](MapKind Kind, SetId From, SetId Into, MapId First = None,
                 MapId Second = None) {
    return Plan.Maps.add({"", Kind, From, Into, "kind", First, Second});
  };
  for (SetId Set :
       {Bonds, Undirected, NoLoops, Looped, LoopedUndirected, Members}) {
    Add(MapKind::Source, Set, Atoms);
    Add(MapKind::Destination, Set, Set == Members ? Mols : Atoms);
    Add(MapKind::Identity, Set, Set);
    Add(MapKind::GlobalId, Set, None);
    if (Set != Bonds)
      Add(MapKind::Origin, Set, Plan.Sets[Set].Base);
  }
  Add(MapKind::Identity, SourceKinds, SourceKinds);
  MapId Kind = Add(MapKind::Field, Bonds, Kinds);
  Add(MapKind::Compose, Looped, Kinds, To.map(MapKind::Origin, Looped), Kind);
  Add(MapKind::CombinationOf, Bonds, SourceKinds);
  Add(MapKind::CombinationFirst, SourceKinds, Atoms);
  Add(MapKind::CombinationSecond, SourceKinds, Kinds);
  Plan.Sets[SourceKinds].First = To.map(MapKind::Source, Bonds);
  Plan.Sets[SourceKinds].Second = Kind;
}

plan::Program everyInput(plan::Plan &Plan) {
  plan::Program Program;
  auto Add = [&](BufferKind Kind, ElementType Type, SetId Set, MapId Map = None,
                 MapId Order = None) {
    Program.Buffers.push_back({Kind, "w", "", Type, Set, None, None,
                               Kind == BufferKind::Field ? 2 : 1, Map, Order});
  };
  for (MapId Map : Plan.Maps.ids()) {
    const plan::Map &Grouping = Plan.Maps[Map];
    Add(BufferKind::Index, ElementType::I32, Grouping.From, Map);
    if (Grouping.To == None)
      continue;
    Add(BufferKind::Offsets, ElementType::I64, Grouping.To, Map);
    Plan.Lists.push_back({Map, 2, 3, Map.Number % 2 == 0});
    Program.Buffers.push_back(
        listInput(Plan, static_cast<int>(Plan.Lists.size()) - 1));
    Add(BufferKind::Count, ElementType::F32, Grouping.To, Map);
    for (MapId Other : Plan.Maps.ids())
      if (Plan.Maps[Other].From == Grouping.From)
        Add(BufferKind::Index, ElementType::I32, Grouping.From, Other, Map);
  }
  for (SetId Set : Plan.Sets.ids()) {
    if (Set != SourceKinds)
      Add(BufferKind::TrainMask, ElementType::F32, Set);
    Add(BufferKind::RowCount, ElementType::I64, Set);
  }
  for (ElementType Type :
       {ElementType::F32, ElementType::F16, ElementType::BF16})
    Add(BufferKind::Field, Type, Bonds);
  return Program;
}

} // namespace

void OnEveryDevice::SetUp() {
  if (std::string_view(GetParam()) == "cpu") {
    Target = openCpuDevice([](const std::string &) { return nullptr; }, 3);
    return;
  }
  try {
    Target = openCudaDevice({}, "");
  } catch (const Error &Absent) {
    ASSERT_EQ(std::getenv("GNNC_REQUIRE_CUDA"), nullptr) << Absent.what();
    GTEST_SKIP() << Absent.what();
  }
}

Sample::Sample(uint32_t Seed, int32_t Graphs)
    : Data(randomGraphs(Seed, Graphs)) {
  Plan.Declared.Tables = {{"mol", TableKind::Graphs},
                          {"atom", TableKind::Nodes, "mol"},
                          {"bond", TableKind::Edges, "", "atom", "atom"}};
  Plan.Sets = {{"mol", SetKind::Table, MolTable},
               {"atom", SetKind::Table, AtomTable},
               {"bond", SetKind::Table, BondTable},
               {"kinds", SetKind::Range, None, KindCount},
               {"undirected", SetKind::Undirected, None, 0, Bonds},
               {"no loops", SetKind::WithoutLoops, None, 0, Bonds},
               {"looped", SetKind::SelfLoops, None, 0, Bonds},
               {"looped undirected", SetKind::SelfLoops, None, 0, Undirected},
               {"members", SetKind::Members, None, 0, Atoms},
               {"combinations", SetKind::Combinations}};
  addMaps(*this);
  Inputs = complete(everyInput(Plan));
}

MapId Sample::map(MapKind Kind, SetId From) const {
  auto Found = std::ranges::find_if(Plan.Maps, [&](const plan::Map &Map) {
    return Map.Kind == Kind && Map.From == From;
  });
  return MapId(Found - Plan.Maps.begin());
}

plan::Program Sample::complete(plan::Program Program) {
  codegen::addCollectiveSteps(Plan, Program);
  codegen::addIndexSteps(Plan, Program);
  Plan.OnCpu.push_back(std::move(Program));
  codegen::numberContents(Plan);
  codegen::markSlices(Plan);
  return Plan.OnCpu.back();
}

plan::Buffer listInput(const plan::Plan &Plan, int List) {
  return {.Kind = BufferKind::WorkList,
          .Type = ElementType::I32,
          .List = List,
          .Width = 4,
          .Map = Plan.Lists[List].Map};
}

size_t allocationCount() { return Allocations; }

} // namespace gnnc::test
