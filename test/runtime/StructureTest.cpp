// Sets, maps and inputs against their definitions, worked out by brute force.

#include "runtime/feed/structure/Inputs.h"
#include "runtime/support/Error.h"
#include "runtime/support/Half.h"
#include "test/runtime/Samples.h"

#include <cmath>

namespace gnnc::test {
namespace {

using plan::MapKind;

/// Reads a sample's inputs as they are built for some graphs, or for all.
class Built {
public:
  explicit Built(const Sample &Given)
      : Given(Given), Graph(Given.Plan, Given.Data),
        Indexes(Given.Plan, Graph.indexer(), Graph) {}

  void selectGraphs(const PackedGraphs &Packed, RowSpan Graphs) {
    Graph.selection().selectGraphs(Packed, Graphs);
    Graph.selectLinks({});
    Indexes.clear();
  }
  const plan::Plan &plan() const { return Given.Plan; }
  int64_t rows(SetId Set) { return Indexes.rows(Given.Inputs, Set).Most; }
  RowSpan globalIds(SetId Set) { return spanOf(Graph.globalIds(Set)); }
  data::Split split(SetId Set, int64_t Row) {
    return static_cast<data::Split>(Graph.splits(Set)[Row]);
  }
  RowSpan values(MapId Map, MapId Order = {}) {
    return find<int32_t>(rows(plan().Maps[Map].From),
                         [&](const plan::Buffer &Each) {
                           return Each.Kind == plan::BufferKind::Index &&
                                  Each.Map == Map && Each.Order == Order;
                         });
  }
  RowSpan order(MapId Map) {
    return values(Given.map(MapKind::Identity, plan().Maps[Map].From), Map)
        .first(offsets(Map).back());
  }
  std::span<const int64_t> offsets(MapId Map) {
    return find<int64_t>(
        rows(plan().Maps[Map].To) + 1, [&](const plan::Buffer &Each) {
          return Each.Kind == plan::BufferKind::Offsets && Each.Map == Map;
        });
  }
  template <typename T>
  std::span<const T> find(size_t Size, const auto &IsWanted) {
    BufferId Id(std::ranges::find_if(Given.Inputs.Buffers, IsWanted) -
                Given.Inputs.Buffers.begin());
    return {static_cast<const T *>(Indexes.build(Given.Inputs, Id)), Size};
  }

private:
  const Sample &Given;
  Structure Graph;
  IndexBuilder Indexes;
};

/// All in the dataset's numbering. `Origin` is the base's global id.
struct Edge {
  int32_t Source, Destination, Origin;
  data::Split Split;

  bool operator==(const Edge &) const = default;
};

std::vector<Edge> tableEdges(const Sample &Given, bool AreMembers) {
  const data::Table &Table =
      Given.Data.Tables[AreMembers ? AtomTable : BondTable];
  std::vector<Edge> Edges;
  for (int32_t Row = 0; Row < Table.Rows; ++Row)
    Edges.push_back(
        {AreMembers ? Row : asRows(Table.Sources)[Row],
         asRows(AreMembers ? Table.Graphs : Table.Destinations)[Row],
         AreMembers ? Row : -1, (*Table.Splits)[Row]});
  return Edges;
}

/// By global id.
std::vector<Edge> define(const Sample &Given, SetId Set) {
  if (Set == Bonds || Set == Members)
    return tableEdges(Given, Set == Members);
  std::vector<Edge> Kept, Added;
  std::vector<Edge> Base = define(Given, Given.Plan.Sets[Set].Base);
  for (int32_t Id = 0; Id < std::ssize(Base); ++Id) {
    auto [From, To, Unused, Split] = Base[Id];
    if (Set == Undirected || From != To)
      Kept.push_back({From, To, Id, Split});
    if (Set == Undirected && std::ranges::none_of(Base, [&](const Edge &Other) {
          return Other.Source == To && Other.Destination == From;
        }))
      Added.push_back({To, From, Id, Split});
  }
  if (Given.Plan.Sets[Set].Kind == plan::SetKind::SelfLoops)
    for (int32_t Node = 0; Node < Given.Data.Tables[AtomTable].Rows; ++Node)
      Added.push_back({Node, Node, -1, data::Split::None});
  Kept.insert(Kept.end(), Added.begin(), Added.end());
  return Kept;
}

void expectDefinedEdges(const Sample &Given, Built &Graph, SetId Set) {
  SCOPED_TRACE(Given.Plan.Sets[Set].Name);
  std::vector<Edge> Defined = define(Given, Set);
  RowSpan Ends = Graph.globalIds(Set == Members ? Mols : Atoms);
  RowList Order;
  for (int32_t End : Ends)
    for (int32_t Id = 0; Id < std::ssize(Defined); ++Id)
      if (Defined[Id].Destination == End)
        Order.push_back(Id);
  ASSERT_EQ(copyOf(Graph.globalIds(Set)), Order);
  ASSERT_EQ(Graph.rows(Set), std::ssize(Order));

  auto At = [&](MapKind Kind, size_t Row) {
    return Graph.values(Given.map(Kind, Set))[Row];
  };
  for (size_t Row = 0; Row < Order.size(); ++Row) {
    int32_t Origin = Set == Bonds ? -1 : At(MapKind::Origin, Row);
    Edge Found{Graph.globalIds(Atoms)[At(MapKind::Source, Row)],
               Ends[At(MapKind::Destination, Row)],
               Origin < 0 ? -1
                          : Graph.globalIds(Given.Plan.Sets[Set].Base)[Origin],
               Graph.split(Set, Row)};
    ASSERT_EQ(Found, Defined[Order[Row]]) << "row " << Row;
  }
}

void expectGroups(Built &Graph, MapId Map) {
  RowSpan Values = Graph.values(Map);
  RowList Order;
  std::vector<int64_t> Offsets = {0};
  for (int32_t Group = 0; Group < Graph.rows(Graph.plan().Maps[Map].To);
       ++Group) {
    for (int32_t Row = 0; Row < std::ssize(Values); ++Row)
      if (Values[Row] == Group)
        Order.push_back(Row);
    Offsets.push_back(std::ssize(Order));
  }
  EXPECT_EQ(copyOf(Graph.order(Map)), Order) << "map " << Map.Number;
  EXPECT_EQ(copyOf(Graph.offsets(Map)), Offsets) << "map " << Map.Number;
}

void expectCombinations(const Sample &Given, Built &Graph) {
  auto Values = [&](MapKind Kind, SetId From) {
    return Graph.values(Given.map(Kind, From));
  };
  std::vector<std::pair<int32_t, int32_t>> Combinations;
  for (int64_t Row = 0; Row < Graph.rows(SourceKinds); ++Row)
    Combinations.emplace_back(
        Values(MapKind::CombinationSecond, SourceKinds)[Row],
        Values(MapKind::CombinationFirst, SourceKinds)[Row]);
  const Array<int32_t> &Kind =
      *Given.Data.Tables[BondTable].Fields[0].Categories;
  std::set<std::pair<int32_t, int32_t>> Distinct;
  for (int64_t Row = 0; Row < Graph.rows(Bonds); ++Row) {
    std::pair Pair(Kind[Graph.globalIds(Bonds)[Row]],
                   Values(MapKind::Source, Bonds)[Row]);
    Distinct.insert(Pair);
    ASSERT_EQ(Combinations.at(Values(MapKind::CombinationOf, Bonds)[Row]),
              Pair);
  }
  EXPECT_TRUE(std::ranges::equal(Combinations, Distinct));

  std::vector<Edge> Defined = define(Given, Looped);
  for (int64_t Row = 0; Row < Graph.rows(Looped); ++Row) {
    int32_t Origin = Defined[Graph.globalIds(Looped)[Row]].Origin;
    ASSERT_EQ(Values(MapKind::Compose, Looped)[Row],
              Origin < 0 ? -1 : Kind[Origin]);
  }
}

void expectDefinitions(const Sample &Given, Built &Graph) {
  for (SetId Set :
       {Bonds, Undirected, NoLoops, Looped, LoopedUndirected, Members})
    expectDefinedEdges(Given, Graph, Set);
  expectCombinations(Given, Graph);
  for (MapId Map : Given.Plan.Maps.ids())
    if (Given.Plan.Maps[Map].To != plan::None)
      expectGroups(Graph, Map);
}

TEST(Structure, FollowsTheDefinitionsOnWholeDatasets) {
  for (int32_t Graphs = 0; Graphs < 12; ++Graphs) {
    Sample Given(Graphs, Graphs);
    Built Graph(Given);
    expectDefinitions(Given, Graph);
  }
}

TEST(Structure, KeepsGlobalIdsAndForgetsTheLastBatch) {
  Sample Given(5, 12);
  PackedGraphs Packed(Given.Data, MolTable);
  Built Graph(Given);
  for (const RowList &Batch : std::vector<RowList>{
           {7, 2, 11, 0}, {3}, {}, {11, 10, 9, 8, 7, 6, 5, 4}, {0, 7}}) {
    Graph.selectGraphs(Packed, Batch);
    RowList Nodes;
    RowSpan GraphOf = asRows(Given.Data.Tables[AtomTable].Graphs);
    for (int32_t Chosen : Batch)
      for (int32_t Node = 0; Node < std::ssize(GraphOf); ++Node)
        if (GraphOf[Node] == Chosen)
          Nodes.push_back(Node);
    ASSERT_EQ(copyOf(Graph.globalIds(Mols)), Batch);
    ASSERT_EQ(copyOf(Graph.globalIds(Atoms)), Nodes);
    expectDefinitions(Given, Graph);
  }
}

TEST(Structure, RefusesToPackEdgesBetweenGraphs) {
  Sample Given(1, 6);
  EXPECT_EQ(PackedGraphs::obstacle(Given.Data, MolTable), "");
  Given.Data.Tables[BondTable].Sources =
      Array<data::NodeId>(Given.Data.Tables[BondTable].Rows);
  EXPECT_NE(PackedGraphs::obstacle(Given.Data, MolTable), "");
}

TEST(Inputs, PutEdgeFieldsInStoredOrderAndCheckTheirRange) {
  Sample Given(2, 6);
  Built Graph(Given);
  auto IsHalf = [](const plan::Buffer &Each) {
    return Each.Type == plan::ElementType::F16;
  };
  plan::Buffer Input = *std::ranges::find_if(Given.Inputs.Buffers, IsHalf);
  auto Written = Graph.find<uint16_t>(Graph.rows(Bonds) * 2, IsHalf);
  Lazy<Array<float>> &Values = Given.Data.Tables[BondTable].Fields[1].Floats;
  for (size_t I = 0; I < Written.size(); ++I)
    ASSERT_EQ(fromF16(Written[I]),
              (*Values)[(size_t{2} * Graph.globalIds(Bonds)[I / 2]) + (I % 2)]);
  EXPECT_NO_THROW(checkInputFits(Given.Plan, Given.Data, Input));

  Array<float> Large(Values->span());
  Large[5] = -70000;
  Values = std::move(Large);
  EXPECT_THROW(checkInputFits(Given.Plan, Given.Data, Input), Error);
  Input.Type = plan::ElementType::BF16;
  EXPECT_NO_THROW(checkInputFits(Given.Plan, Given.Data, Input));
}

template <typename Narrow, typename Widen>
void expectNearestEven(Narrow To, Widen From, uint16_t Infinity) {
  for (uint16_t Bits = 0; Bits + 1 < Infinity; ++Bits) {
    float Low = From(Bits), High = From(Bits + 1);
    float Middle = Low + ((High - Low) / 2);
    ASSERT_LT(Low, High);
    ASSERT_EQ(To(-Low), Bits | 0x8000);
    ASSERT_EQ(To(std::nextafter(Middle, Low)), Bits);
    ASSERT_EQ(To(Middle), Bits + (Bits & 1));
    ASSERT_EQ(To(std::nextafter(Middle, High)), Bits + 1);
  }
  EXPECT_EQ(From(To(1)), 1);
  EXPECT_EQ(To(INFINITY), Infinity);
  EXPECT_EQ(From(Infinity), INFINITY);
  EXPECT_TRUE(std::isnan(From(To(NAN))));
}

TEST(Half, RoundsToNearestEven) {
  expectNearestEven(toF16, fromF16, 0x7c00);
  expectNearestEven(toBF16, fromBF16, 0x7f80);
  EXPECT_EQ(fromF16(toF16(65519)), 65504);
  EXPECT_EQ(fromF16(toF16(65520)), INFINITY);
  EXPECT_EQ(fromF16(1), 0x1p-24F);
}

} // namespace
} // namespace gnnc::test
