#include "runtime/model/GraphChoice.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/support/Error.h"

namespace gnnc {
namespace {

using data::Split;

template <typename Range>
std::vector<int> tablesOf(const plan::Plan &Plan, const Range &OnSets) {
  std::vector<int> Tables;
  for (const auto &Item : OnSets) {
    int Table = Item.Set == plan::None ? plan::None : rootTable(Plan, Item.Set);
    if (Table != plan::None && std::ranges::count(Tables, Table) == 0)
      Tables.push_back(Table);
  }
  return Tables;
}

bool holdsRow(const data::Dataset &Data, const PackedGraphs &Packed, int Table,
              int32_t Graph, Coverage Rows) {
  std::span<const Split> Splits = Data.Tables[Table].Splits->span();
  if (Splits.empty() || !Packed.holds(Table))
    return false;
  int32_t End = Packed.start(Table, Graph + 1);
  for (int32_t Position = Packed.start(Table, Graph); Position < End;
       ++Position)
    if (covers(Rows, Splits[Packed.rowAt(Table, Position)]))
      return true;
  return false;
}

} // namespace

std::vector<int> lossTables(const plan::Plan &Plan) {
  return tablesOf(Plan, Plan.Losses);
}

int batchedGraphTable(const plan::Plan &Plan) {
  std::vector<int> Tables = lossTables(Plan);
  if (Tables.empty())
    Tables =
        tablesOf(Plan, findProgram(Plan.OnCpu, plan::Role::Predict).Results);
  if (!Tables.empty())
    return graphTableOf(Plan.Declared, Tables[0]);
  const auto Graphs = std::ranges::find(
      Plan.Declared.Tables, plan::TableKind::Graphs, &plan::Table::Kind);
  if (Graphs == Plan.Declared.Tables.end())
    return plan::None;
  return static_cast<int>(Graphs - Plan.Declared.Tables.begin());
}

std::string batchingObstacle(const plan::Plan &Plan,
                             const data::Dataset &Data) {
  int Graphs = batchedGraphTable(Plan);
  if (Graphs == plan::None)
    return "the first loss is not on a graph set, or on its nodes or edges";
  for (int Table : lossTables(Plan))
    if (graphTableOf(Plan.Declared, Table) != Graphs)
      return "the loss on " + quote(Data.Tables[Table].Name) +
             " is outside the graph set " + quote(Data.Tables[Graphs].Name);
  for (const plan::Parameter &Parameter : Plan.Declared.Parameters)
    if (!Parameter.Table.empty() &&
        graphTableOf(Plan.Declared,
                     findTable(Plan.Declared, Parameter.Table)) == Graphs)
      return "the parameter " + quote(Parameter.Name) +
             " has a row for each row of " + quote(Parameter.Table);
  return std::ranges::max(
      Data.Peers->gatherBytes(PackedGraphs::obstacle(Data, Graphs)));
}

RowList inTrainingGraphs(const data::Table &Table, RowList Rows) {
  if (const data::Field *Counted = Table.findField(plan::CountedField))
    std::erase_if(Rows, [Ones = Counted->Floats->span()](int32_t Row) {
      return Ones[Row] == 0;
    });
  return Rows;
}

RowList graphsCovering(const plan::Plan &Plan, const data::Dataset &Data,
                       const PackedGraphs &Packed, Coverage Rows) {
  std::vector<int> Tables =
      Rows == Coverage::Training
          ? lossTables(Plan)
          : tablesOf(Plan,
                     findProgram(Plan.OnCpu, plan::Role::Evaluate).Results);
  const int Own = Packed.graphTable();
  if (Rows == Coverage::Training &&
      (Tables.empty() ? !Data.Tables[Own].Splits->span().empty()
                      : Tables[0] == Own))
    Tables = {Own};
  RowList Graphs;
  fillIdentity(Graphs, Packed.graphCount());
  if (Rows == Coverage::Everything || Tables.empty())
    return Graphs;
  std::erase_if(Graphs, [&](int32_t Graph) {
    return std::ranges::none_of(Tables, [&](int Table) {
      return holdsRow(Data, Packed, Table, Graph, Rows);
    });
  });
  if (Rows == Coverage::Training)
    Graphs =
        inTrainingGraphs(Data.Tables[Packed.graphTable()], std::move(Graphs));
  Graphs.shrink_to_fit();
  return Graphs;
}

} // namespace gnnc
